#!/bin/sh
## Structure

# Every object with no prompt, and tracks by KL tracing.
psi-synth --kind tabletop --seed 11 --size 256 --frames 9 --speed 0.4 |
    psi-kltrace --points-from truth.points | psi-segment |
    psi-render --show frames,segments,tracks -o probes.jpg

# Tracks of a grid, from flow tokens. Hollow points are hidden in the last frame.
psi-synth --kind tabletop --seed 11 --size 256 --frames 4 | psi-flow --grid 36 |
    psi-render --show frames,tracks -o tracks.jpg

# The true flow, and that read from flow tokens.
psi-synth --kind tabletop --seed 21 --size 256 | psi-flow |
    psi-render --show frames,truth.flow,flow -o flow.jpg

# The true flow, and that found by KL tracing.
psi-synth --kind tabletop --seed 21 | psi-kltrace --flow |
    psi-render --show frames,truth.flow,flow --scale 2 -o traced-flow.jpg

# Sparse flow by KL tracing, as labels for training. Black is unknown.
psi-synth --kind tabletop --seed 21 | psi-kltrace --flow --sparse 0.5 |
    psi-render --show frames,truth.flow,flow --scale 2 -o sparse-flow.jpg

# Two objects from boxes, and their masks after eight more frames.
psi-synth --kind tabletop --seed 11 --size 256 --frames 9 --speed 0.4 |
    psi-segment --box 22,122,98,112 --box 148,76,70,100 | psi-segment --follow |
    psi-render --show segments,masks -o follow.jpg

# The object at a point, and its shadow.
psi-synth --kind tabletop --seed 11 --size 256 |
    psi-segment --model starter --point 176,150 --shadows |
    psi-render --show segments,shadows.segments -o shadows.jpg

# The object at a point by moved patches, with no flow tokens.
psi-synth --kind tabletop --seed 11 --size 256 | psi-segment --point 72,176 --by rgb |
    psi-render --show frames,segments -o by-patches.jpg

# Depth, and the truth.
psi-synth --kind tabletop --seed 19 --size 256 | psi-depth |
    psi-render --show frames,depth,truth.depth -o depth.jpg

# The same from the starter, by parallax between generated views.
psi-synth --kind tabletop --seed 19 --size 256 | psi-depth --via views |
    psi-render --show frames,depth,truth.depth -o depth-by-views.jpg

# A scene's ground truth: objects, flow and depth.
psi-synth --kind tabletop --seed 4 --size 256 |
    psi-render --show frames,truth.segments,truth.flow,truth.depth -o truth.jpg
