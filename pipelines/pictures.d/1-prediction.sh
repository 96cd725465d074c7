#!/bin/sh
## Prediction

# Two futures with no prompt, each through flow.
psi-synth --kind tabletop --seed 11 --size 256 | psi-tokenize |
    psi-seq --layout rgb0,flow:0,rgb1 | psi-sample --samples 2 --temperature 0.9 |
    psi-tokenize --decode | psi-render --scale 0.75 -o unconditional.jpg

# Two pokes, each with its flow and frame.
psi-synth --kind tabletop --seed 11 --size 256 |
    psi-poke --point 72,176 --move 20,0 --move 0,-20 | psi-tokenize |
    psi-seq --layout rgb0,camera,flow,rgb1 | psi-sample | psi-tokenize --decode |
    psi-render --show pokes,futures.flow,futures -o futures.jpg

# A poke that goes on for four frames, each generated from the one before.
psi-synth --kind tabletop --seed 11 --size 256 |
    psi-poke --point 72,176 --move 16,0 | psi-tokenize |
    psi-seq --layout rgb0,camera,flow,rgb1 | psi-sample --frames 4 | psi-tokenize --decode |
    psi-render --show pokes,futures --scale 0.75 -o rollout.jpg

# Sparse flow: two pushes in one future.
psi-synth --kind tabletop --seed 11 --size 256 |
    psi-poke --push 72,176,0,-16 --push 176,150,-16,0 | psi-tokenize |
    psi-seq --layout rgb0,camera,flow,rgb1 | psi-sample | psi-tokenize --decode |
    psi-render -o pushes.jpg

# Dense flow: frame 0, the true flow, and frame 1 generated from them.
psi-synth --kind tabletop --seed 21 --size 256 | psi-tokenize --flow-from truth.flow |
    psi-seq --layout rgb0,flow,rgb1:0 | psi-sample | psi-tokenize --decode |
    psi-render --show frames,truth.flow,futures -o dense.jpg

# True patches: frame 0, and frame 1 generated from a tenth of its own patches.
psi-synth --kind tabletop --seed 21 --size 256 | psi-tokenize |
    psi-seq --layout rgb0,rgb1:0.1 | psi-sample | psi-tokenize --decode |
    psi-render --show frames,futures -o patches.jpg

# Moved patches: a few are copied into frame 1, and the rest of their object follows.
psi-synth --kind tabletop --seed 11 --size 256 |
    psi-poke --copy 56,168,0,-32 --copy 88,168,0,-32 --copy 72,200,0,-32 | psi-tokenize |
    psi-seq --layout rgb0,camera,rgb1 | psi-sample | psi-tokenize --decode |
    psi-render --show frames,futures -o copies.jpg

# A camera move alone, to the right: the flow and the view that follow.
psi-synth --kind tabletop --seed 11 --size 256 | psi-poke --camera 0.2,0,0 | psi-tokenize |
    psi-seq --layout rgb0,camera,flow,rgb1 | psi-sample | psi-tokenize --decode |
    psi-render --show frames,futures.flow,futures -o camera.jpg

# Inpainting: a box is erased and generated anew.
psi-synth --kind tabletop --seed 11 --size 256 | psi-poke --erase 48,88,44,36 | psi-tokenize |
    psi-seq | psi-sample | psi-tokenize --decode | psi-render --show frames,futures -o erased.jpg

# Entropy, once the eight most uncertain patches have been revealed.
psi-synth --kind tabletop --seed 11 --size 256 | psi-tokenize |
    psi-seq | psi-sample --reveal 8 --sequential 0 | psi-tokenize --decode |
    psi-render --show frames,entropy.rgb1,futures -o entropy.jpg

# How likely each patch's likeliest code is in frame 1, given a tenth of it.
psi-synth --kind tabletop --seed 21 --size 256 | psi-tokenize |
    psi-seq --layout rgb0,rgb1:0.1 | psi-sample --likeliest 1 |
    psi-render --show frames,probabilities.rgb1 -o likeliest.jpg

# Surprise at frame 1, and the flow that caused it.
psi-synth --kind tabletop --seed 21 --size 256 | psi-tokenize |
    psi-seq --layout rgb0,rgb1 | psi-sample --score --sequential 0 |
    psi-render --show frames,truth.flow,surprise.rgb1 -o surprise.jpg

# Where each poke changes the distribution of flow.
psi-synth --kind tabletop --seed 11 --size 256 |
    psi-poke --point 72,176 --point 176,150 --move 16,0 | psi-tokenize | psi-seq |
    psi-sample --divergence | psi-render --show pokes,divergence.flow0 -o divergence.jpg

# The probability of motion, with the camera still.
psi-synth --kind desk --seed 11 --size 256 | psi-segment --motion |
    psi-render --show frames,motion -o motion.jpg

# The expected flow after each poke, and its entropy.
psi-synth --kind tabletop --seed 4 --size 256 |
    psi-poke --points-from truth.points --move 16,0 | psi-tokenize | psi-seq | psi-sample |
    psi-render --show pokes,response,entropy.flow0 -o response.jpg
