#!/bin/bash
# What `check` and `bench` share. Both take the arguments BUILD WORK SECONDS.
#
# They run their steps, or those whose names match $ONLY, each in a process of its own under a
# time limit. A step leaves its output and its verdict in the folder WORK. One that already has a
# verdict is not run again, so a second run goes on where the first was stopped.
set -u
HERE=$(dirname "$(realpath "$0")")
mkdir -p "$2"
build=$(realpath "$1") work=$(realpath "$2") seconds=$3
PATH=$build/bin:$build/tests/kernels:$build/tests/lib:$build/tests:$HERE:$PATH
export PSI_TEST_CUDA=${PSI_TEST_CUDA:-$build/lib/psi/libpsi-cuda.so} DEVICE=${DEVICE:-cuda} LC_ALL=C
unset PSI_KERNELS
export PSI_MODEL=starter # a borrowed machine has no encoder
# The library's tests read models/ and tests/fixtures/.
cd "$HERE/../.." || exit

# These are the exit statuses of a skipped test, of timeout(1), and of work that is unfinished.
SKIPPED=77 TIMED_OUT=124 KILLED=137 UNFINISHED=75
AT_ONCE=$(($(nproc) / 2 + 1))
steps=()

verdict_of() {
    cat "$work/$1.verdict" 2>/dev/null || echo 'not run'
}

run_step() {
    local name=$1 limit=${LIMIT:-$2} left=$((seconds - SECONDS)) verdict
    shift 2
    if [ -s "$work/$name.verdict" ] || ((left <= 0)); then return; fi
    timeout -k 2 $((left < limit ? left : limit)) env "$@" </dev/null >"$work/$name.log" 2>&1
    case $? in
    0) verdict=passed ;;
    "$SKIPPED") verdict=skipped ;;
    "$TIMED_OUT" | "$KILLED")
        ((left >= limit)) || return
        verdict=HUNG
        ;;
    *) verdict=FAILED ;;
    esac
    echo "$verdict" >"$work/$name.verdict"
    echo "$verdict $name" >&2
}

# Usage: start NAME LIMIT [VARIABLE=VALUE...] COMMAND...
# The step runs beside others, until the next `wait`.
start() {
    [[ $1 =~ ${ONLY:-} ]] || return 0
    steps+=("$1")
    while (($(jobs -rp | wc -l) >= AT_ONCE)); do wait -n; done
    run_step "$@" &
}

# The same for a step that is timed, and so runs alone.
alone() {
    wait
    start "$@"
    wait
}

# Prints every verdict, then the output of the steps that did not pass or that match SHOWN. Its
# status is the script's. Usage: report SHOWN
report() {
    local name verdict failed=0 unfinished=0
    wait
    nvidia-smi --query-gpu=name,compute_cap,driver_version,memory.total --format=csv 2>/dev/null
    for name in "${steps[@]}"; do printf '%-8s %s\n' "$(verdict_of "$name")" "$name"; done
    for name in "${steps[@]}"; do
        verdict=$(verdict_of "$name")
        case $verdict in
        'not run') ((++unfinished)) && continue ;;
        FAILED | HUNG) ((++failed)) ;;
        passed) [[ $name =~ $1 ]] || continue ;;
        esac
        printf '\n== %s: %s\n' "$name" "$verdict"
        head -n 60 "$work/$name.log"
    done
    printf '\n%d steps: %d failed, %d not run\n' ${#steps[@]} $failed $unfinished
    ((!failed && ${#steps[@]})) || return 1
    ((!unfinished)) || return $UNFINISHED
}
