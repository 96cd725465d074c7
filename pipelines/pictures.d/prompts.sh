#!/bin/sh
# Tracks, objects and futures.
out=${out:?the folder for the pictures}
scene() { psi-synth --kind tabletop --seed 11 --size 256 "$@"; }
scene --frames 9 --speed 0.4 | psi-kltrace --points-from truth.points | psi-segment | psi-render --show frames,segments,tracks -o "$out/probes.jpg"
scene | psi-poke --point 72,176 --move 20,0 --move 0,-20 | psi-tokenize | psi-seq --layout rgb0,camera,flow,rgb1 | psi-sample | psi-tokenize --decode | psi-render --show pokes,futures.flow,futures -o "$out/futures.jpg"
scene | psi-poke --camera 0,0,0 | psi-tokenize | psi-seq | psi-sample | psi-render --show frames,motion -o "$out/motion.jpg"
scene | psi-tokenize | psi-seq | psi-sample --reveal 8 --sequential 0 | psi-tokenize --decode | psi-render --show frames,entropy.rgb1,futures -o "$out/entropy.jpg"
scene | psi-tokenize | psi-seq --layout rgb0,flow:0,rgb1 | psi-sample --samples 2 --temperature 0.9 | psi-tokenize --decode | psi-render --scale 0.75 -o "$out/unconditional.jpg"
scene | psi-poke --push 72,176,0,-16 --push 176,150,-16,0 | psi-tokenize | psi-seq --layout rgb0,camera,flow,rgb1 | psi-sample | psi-tokenize --decode | psi-render -o "$out/pushes.jpg"
scene | psi-poke --erase 48,88,44,36 | psi-tokenize | psi-seq | psi-sample | psi-tokenize --decode | psi-render --show frames,futures -o "$out/erased.jpg"
scene | psi-segment --point 176,150 --shadows | psi-render --show segments,shadows.segments -o "$out/shadows.jpg"
