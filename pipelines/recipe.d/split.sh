#!/bin/bash
# Lists a folder's videos in train.list and held.list. The first two scenes are held out, and then
# every eighth. Videos whose names agree up to the end of a match of SCENE show one scene.
# Usage: SCENE=REGEX split.sh FOLDER
set -e -o pipefail
psi-decode --list --videos "$1" | awk '
    {
        name = scene = $0
        sub(/.*\//, "", name)
        if (match(name, ENVIRON["SCENE"]))
            scene = substr($0, 1, length($0) - length(name) + RSTART + RLENGTH - 1)
        if (!(scene in number))
            number[scene] = ++scenes
        print >(number[scene] <= 2 || number[scene] % 8 == 0 ? "held.list" : "train.list")
    }
    END {
        if (scenes < 3) {
            print "the folder has videos of fewer than three scenes; see SCENE"
            exit 1
        }
    }' >&2
