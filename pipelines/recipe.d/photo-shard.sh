#!/bin/bash
# Writes codes of generated scenes with their exact labels, for a photograph model, on one core.
# Most pictures are zoomed, as psi-segment's views are. Seeds from 2027 are kept for the scores.
# Usage: photo-shard.sh MODEL NUMBER SCENES FILE
set -e -o pipefail
model=$1 number=$2 scenes=$3 file=$4
psi-synth --kind all --size 256 --frames 1 --futures 6 --count "$scenes" \
    --seed $((1000000 + number)) --threads 1 |
    psi-cat --keep frames,truth.depth,truth.futures.flow |
    psi-cat --rename truth.depth=depth |
    psi-crop --share 0.7 --zoom 3 --seed "$number" --threads 1 |
    psi-tokenize -m "$model" --from flow=truth.futures.flow --codes-only --threads 1 -o "$file"
