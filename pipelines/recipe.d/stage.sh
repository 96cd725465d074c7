#!/bin/bash
# The recipes' shell: runs a stage, and adds its start and length to seconds.tsv.
# Usage: stage.sh TARGET COMMANDS
set -e
mkdir -p "$(dirname "$1")"
began=$(date +%s.%N)
bash -e -o pipefail -c "$2"
LC_ALL=C awk -v target="$1" -v began="$began" -v now="$(date +%s.%N)" \
    'BEGIN { printf "%s\t%.1f\t%.1f\n", target, began, now - began }' >>seconds.tsv
