#!/bin/sh
# A frame, its true flow, and the flow found: from flow tokens, and by KL tracing.
out=${out:?the folder for the pictures}
psi-synth --kind tabletop --seed 21 --size 256 | psi-flow | psi-render --show frames,truth.flow,flow -o "$out/flow.jpg"
psi-synth --kind tabletop --seed 21 | psi-kltrace --flow | psi-render --show frames,truth.flow,flow --scale 2 -o "$out/traced-flow.jpg"
