#!/bin/sh
# Finds objects in a video, tracks them, and imagines one being pushed.
# Usage: demo.sh OUT_DIR [VIDEO]
# The pipelines are in single quotes so that they are shown as they are typed.
# shellcheck disable=SC2016
set -eu
mkdir -p -- "$1"
video=${2:+$(realpath -e -- "$2")}
cd -- "$1"

step() {
    printf '\n# %s\n%s\n' "$1" "$2"
    eval "$2"
}

if [ -z "$video" ]; then
    video=scene.mp4
    step 'A generated clip, to stand in for yours' \
        'psi-synth --kind tabletop --seed 11 --size 384 --frames 25 --speed 0.15 | psi-render --show frames -o "$video"'
fi

# Prints the time of the clip whose flow was least certain, which is the one where most happens.
busiest() {
    sed -E 's/.*"times": ?\[([^],]*).*"logprob.flow0": ?\[+([^],]*).*/\2 \1/' | LC_ALL=C sort -g |
        awk 'NR == 1 { print ($2 > 0.001 ? $2 - 0.001 : 0) }'
}

step 'Find a moment at which something moves' \
    'start=$(psi-decode --frames 8 --gap 0.1 --span-cuts --count 6 --size 128 -- "$video" |
    psi-tokenize | psi-seq --layout rgb0,rgb1,flow | psi-sample |
    psi-dump --json --field logprob.flow0 | busiest)'

step 'Take eight frames from there, and see what moves in the first' \
    'psi-decode --start "${start:-0}" --frames 8 --gap 0.1 --span-cuts --count 1 -- "$video" |
    psi-tokenize | psi-seq --layout rgb0,rgb1,flow | psi-sample -o clip.psi
psi-render --show frames,motion -o motion.png clip.psi'

step 'Tracks: follow points on what moves, by KL tracing' \
    'psi-kltrace --peaks 4 --context 1 --masks 5 -o tracks.psi clip.psi
psi-render --show tracks -o tracks.mp4 tracks.psi
psi-render --show tracks -o tracks.png tracks.psi'

rm -f objects.png
if cause=$(psi-synth --size 16 | psi-depth 2>&1 >/dev/null); then
    objects='objects.png, '
    step 'Objects and depth: poke the first frame alone, and see what comes along' \
        'psi-segment clip.psi | psi-depth | psi-render --show frames,segments,depth -o objects.png'
else
    objects=
    printf '\n# Objects and depth are left out:\n# %s\n' "$cause"
fi

step 'Futures: poke one point two ways, and sample flow, then the next frame' \
    'psi-poke --peaks 1 --directions 2 --length 8 clip.psi | psi-tokenize |
    psi-seq --layout rgb0,camera,flow,rgb1 | psi-sample | psi-tokenize --decode |
    psi-render --show pokes,futures.flow,futures -o futures.png'

printf '\nSee motion.png, %stracks.png, tracks.mp4 and futures.png in %s\n' "$objects" "$PWD"
