#!/bin/bash
# Pools behind the library's gate. tests/bench/gate.sh has their rates.
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

# Sets `example` to the command for C or Python.
choose_example() {
    example=(gate_example)
    [[ $1 == C ]] && return
    ! grep -q '^WALKTOP_SANITIZE:.*=.' "$WALKTOP_BUILD/CMakeCache.txt" ||
        skip "Python cannot load a sanitized library"
    example=(env "LD_LIBRARY_PATH=$WALKTOP_BUILD" python3 "$WALKTOP_SOURCE/docs/gate_example.py")
}

adds_up_the_sizes() {
    choose_example "$1"
    find "$WALKTOP_SOURCE/src" -type f -printf '%s\n' -fprint names >sizes
    echo missing >>names
    equal "$("${example[@]}" <names)" "$(jq -s add sizes) bytes"
}

test_the_examples_add_up_the_sizes() {
    side_by_side "adds_up_the_sizes C" "adds_up_the_sizes Python"
}

# stays_between FILE LOW HIGH: for three lines in a row, the fourth column of a server's log does
stays_between() {
    awk -v low="$2" -v high="$3" '{ row = $4 >= low && $4 <= high ? row + 1 : 0 }
        row == 3 { found = 1 } END { exit !found }' "$1"
}

# start_pool ARGUMENTS...: sets `pool` to its pid
start_pool() {
    loopback_pool "$@" >log &
    pool=$!
    disown
    at_exit kill "$pool"
    eventually test -s log
}

example_finds_the_slots() {
    choose_example "$1"
    mount_slowfs "dirs=2,files=100000,slots=16,latency_us=20000,thrash_pct=3,random,log=$PWD/log"
    perl -e 'opendir D, shift; readdir D' slow # the first listing starts the log
    seq -f slow/f%.0f 0 99999 >names
    "${example[@]}" <names &
    disown
    at_exit kill $!
    eventually stays_between log 11 32
}

pool_finds_the_slots() {
    start_pool 16 20000 3
    eventually stays_between log 11 32
}

test_128_threads_are_kept_near_the_slots_of_a_server() {
    side_by_side "example_finds_the_slots C" "example_finds_the_slots Python" pool_finds_the_slots
}

# reports FILTER OPTION...: the report that --attach gives with those options
reports() {
    walktop --attach "$pool" --json "${@:2}" >report.json
    jq -e "$1" report.json >/dev/null
}

rate_is_between() {
    awk -v low="$1" -v high="$2" 'END { exit $2 < low || $2 > high }' log
}

attaching_shows_the_gate_and_its_probes_and_turns_its_knobs() {
    start_pool 16 10000 0
    reports '.title == "A pool of callers" and .gate.calls > 0 and .operators.request.invocations > 0'
    reports '.active_workers == 3' -j 3
    reports '.active_workers == 128' -j 500
    reports '.limits.max_rate == 50 and .limits.max_slowdown == 1.25' -j 4 --max-rate 50 --gentle
    eventually rate_is_between 1 55
    show --attach "$pool"
    press 2
    sees "A pool of callers" "tcp://localhost"
    press g a
    sees "\(auto\)"
}

a_pause_ends_when_whoever_attached_has_gone() {
    start_pool 16 10000 0
    show --attach "$pool"
    press Space
    sees paused
    eventually rate_is_between 0 0
    kill -KILL "$pid"
    eventually rate_is_between 1 1600
}

test_a_gate_that_listens_can_be_attached_to() {
    side_by_side attaching_shows_the_gate_and_its_probes_and_turns_its_knobs \
        a_pause_ends_when_whoever_attached_has_gone
}

run_tests "$@"
