#!/bin/sh
# Depth, edits in 3D and Jenga.
out=${out:?the folder for the pictures}
psi-synth --kind tabletop --seed 19 --size 256 | psi-depth | psi-render --show frames,depth,truth.depth -o "$out/depth.jpg"
psi-synth --kind tabletop --seed 19 --size 256 | psi-edit --segments-from truth.segments --object -1 --move 0.08,-0.1,0 --turn 0,0,25 | psi-render --show frames,futures.flow,futures -o "$out/edit.jpg"
psi-synth --kind tabletop --seed 19 --size 256 | psi-edit --depth-from truth.depth --camera-move 0.4,0,0 --camera-turn 0,-6,0 | psi-render --show frames,futures.flow,futures -o "$out/view.jpg"
psi-synth --kind tabletop --seed 19 --size 256 | psi-jenga --segments-from truth.segments --steps 3 | psi-render -o "$out/jenga.jpg"
