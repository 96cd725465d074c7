#!/bin/bash
# Writes generated clips for the starter to learn from, with their ground truth as their labels.
# Usage: feed.sh KIND-TREATMENT SEED COUNT
#   whole     Pairs as they are made.
#   near      Some are zoomed, as psi-segment's views are. The camera stays known.
#   followed  All are zoomed and re-centred on what moves, as the views of psi-flow and psi-kltrace are.
#   long      Clips of four frames.
set -e -o pipefail
kind=${1%-*} treatment=${1#*-} seed=$2 count=$3

frames=2 window=()
case $treatment in
whole) ;;
near) window=(--share 0.5 --zoom 2.5) ;;
followed) window=(--zoom 4 --follow flow --shake 4) ;;
long) frames=4 ;;
*)
    echo "feed.sh: no treatment is named '$treatment'" >&2
    exit 2
    ;;
esac
psi-synth --kind "$kind" --frames $frames --seed "$seed" --count "$count" --threads 1 |
    psi-cat --rename truth.flow=flow --rename truth.depth=depth --rename truth.segments=segments --drop truth |
    psi-crop "${window[@]}" --noise 0.02 --flicker 0.025 --seed "$seed" --threads 1
