#!/bin/sh
# What psi-render draws: ground truth, and the model's per-patch maps.
out=${out:?the folder for the pictures}
psi-synth --kind tabletop --seed 4 --size 256 | psi-render --show frames,truth.segments,truth.flow,truth.depth -o "$out/truth.jpg"
psi-synth --kind tabletop --seed 4 --size 256 | psi-poke --points-from truth.points --move 16,0 | psi-tokenize | psi-seq | psi-sample | psi-render --show pokes,response,entropy.flow0 -o "$out/response.jpg"
