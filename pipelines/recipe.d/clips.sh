#!/bin/bash
# Writes pairs of frames for the cycle to learn from: generated scenes of a kind, unless WORLD has only
# one, or, if DATA is set, crops of train.psi. All training data comes through here, and so has no ground truth.
# Usage: clips.sh KIND SEED COUNT [THREADS]
set -e -o pipefail
kind=$1 seed=$2 count=$3 threads=${4:-3}

if [ -z "$DATA" ]; then
    [ "$WORLD" != slides ] || kind=slides
    psi-synth --kind "$kind" --size "${SIDE:-128}" --seed "$seed" --count "$count" --threads "$threads" | psi-cat --drop truth
    exit
fi
pairs=$(cat train.count)
for ((left = count; left > 0; left -= pairs)); do
    round=$((seed << 32 | left))
    psi-cat --shuffle --seed $round --take $left train.psi |
        psi-crop --square --size "$SIDE" --zoom 1.5 --seed $round --threads "$threads"
done
