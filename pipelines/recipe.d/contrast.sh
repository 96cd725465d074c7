#!/bin/bash
# For each line "FIRST SECOND SCORE LABEL..." of the input, prints the means of SCORE in FIRST.json and
# SECOND.json, and their paired difference with its 95% interval. A line that lacks a file is left out.
# Usage: contrast.sh <ROWS
set -e -o pipefail
printf '%-52s %8s %8s %8s  %s\n' '' from to change '95% interval'
while read -r first second score label; do
    [[ -e $first.json && -e $second.json ]] || continue
    psi-eval compare --tsv "$first.json" "$second.json" | LC_ALL=C awk -v score="$score" -v label="$label" '
        $1 == score { printf "%-52s %8.3f %8.3f %+8.3f  %+.3f to %+.3f\n", label, $3, $4, $5, $7, $8 }'
done
