#!/bin/bash
# Writes matches of generated pairs with their exact flow, for a matcher, on one core. Views are
# zoomed and follow their centre, as those of the trackers and of dense flow do.
# Usage: matcher-shard.sh MODEL NUMBER SCENES FILE
set -e -o pipefail
model=$1 number=$2 scenes=$3 file=$4

# The scenes' speed, the views' greatest zoom, and their shake in the model's pixels.
pairs() {
    seed=$((2000000 + 4 * number + $1))
    psi-synth --kind all --size 256 --speed "$2" --count $((scenes / 4)) --seed $seed --threads 1 |
        psi-cat --keep frames,truth.flow |
        psi-crop --size 128 --zoom "$3" --follow truth.flow --shake "$4" --variants 4 \
            --noise 0.012 --flicker 0.04 --seed $seed --threads 1 |
        psi-tokenize -m "$model" --from flow=truth.flow --codes-only --threads 1
}
psi-cat <(pairs 0 0.08 6 1.5) <(pairs 1 0.25 6 3) <(pairs 2 0.5 4 9) <(pairs 3 1 2 6) -o "$file"
