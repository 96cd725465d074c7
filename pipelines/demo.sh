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

step 'Eight frames, and where the model thinks that things can move' \
    'psi-decode --frames 8 --gap 0.1 --span-cuts --count 1 -- "$video" |
    psi-poke --camera 0,0,0 | psi-tokenize | psi-seq | psi-sample -o clip.psi
psi-render --show frames,motion -o motion.png clip.psi'

step 'Objects: poke the likeliest places, and see what moves along' \
    'psi-segment --probes 10 clip.psi | psi-render --show segments -o objects.png'

step 'Tracks, by KL tracing' \
    'psi-kltrace --peaks 10 -o tracks.psi clip.psi
psi-render --show tracks -o tracks.mp4 tracks.psi
psi-render --show tracks -o tracks.png tracks.psi'

step 'Futures: poke one place two ways, and sample flow, then the next frame' \
    'psi-poke --peaks 1 --directions 2 --length 8 clip.psi | psi-tokenize |
    psi-seq --layout rgb0,camera,flow,rgb1 | psi-sample | psi-tokenize --decode |
    psi-render --show pokes,futures.flow,futures -o futures.png'

printf '\nSee motion.png, objects.png, tracks.png, tracks.mp4 and futures.png in %s\n' "$PWD"
