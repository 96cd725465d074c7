#!/bin/sh
## Applications

# An object moved and turned in 3D.
psi-synth --kind tabletop --seed 19 --size 256 |
    psi-edit --segments-from truth.segments --object -1 --move 0.08,-0.1,0 --turn 0,0,25 |
    psi-render --show frames,futures.flow,futures -o edit.jpg

# A new view, from the camera's exact flow.
psi-synth --kind tabletop --seed 19 --size 256 |
    psi-edit --depth-from truth.depth --camera-move 0.4,0,0 --camera-turn 0,-6,0 |
    psi-render --show frames,futures.flow,futures -o view.jpg

# An object removed, and two frames of the future after that.
psi-synth --kind tabletop --seed 19 --size 256 |
    psi-edit --segments-from truth.segments --object -1 --remove --future 2 |
    psi-render --show frames,futures --scale 0.75 -o removed.jpg

# Jenga: what carries what, and the scene after each removal.
psi-synth --kind tabletop --seed 19 --size 256 |
    psi-jenga --segments-from truth.segments --steps 3 | psi-render -o jenga.jpg

# A plan: pokes that bring a point to a target, and the frame imagined after each.
psi-synth --kind tabletop --seed 11 --size 256 | psi-plan --point 72,176 --target 110,210 |
    psi-render --scale 0.75 -o plan.jpg
