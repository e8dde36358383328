#!/usr/bin/env bash
# A call that hangs costs only itself.
# shellcheck disable=SC2317 # functions that run inside slowfs look unreachable
source "$(dirname "$0")/walk_lib.sh"

# with_server OPTIONS FUNCTION: the function gets the folder that holds the mounts
with_server() {
    needs_slowfs
    # shellcheck disable=SC2016
    printf 'set -euo pipefail\n%s\n%s "$1"\n' "$(declare -f)" "$2" >script
    with-slowfs "$1" bash script {}
}

# walk_until FILTER ARGUMENT...: ends the walk once a snapshot satisfies the filter
walk_until() {
    local filter=$1
    shift
    : >stream
    "${program:-walktop}" --stream --interval 100 "$@" >stream 2>errors &
    local walker=$!
    # shellcheck disable=SC2064
    trap "kill -KILL $walker 2>/dev/null" EXIT
    has_come() {
        last_whole_line stream | jq -se ".[0] | $filter" >/dev/null 2>&1
    }
    eventually has_come
    kill -TERM $walker
    wait $walker || true
    trap - EXIT
    tail -n 1 stream >report.json
}

stuck_locations() {
    jq -r '.workers[].path | select(. != null and . != "")' report.json | sort
}

test_dead_mounts_among_a_roots_children_leave_the_rest_counted() {
    inside() {
        for i in {1..20}; do make-tree "$1/live$i" even 10 3 0; done
        walk_until '.totals.dirs == 201 and .verdict.stuck_calls == 16' --report summary.md "$1"
        equal "$(grep -c "Stuck:.* in $1/" summary.md)" 16
        holds report.json '.totals.entries == 201 and (.complete | not)'
        equal "$(stuck_locations)" "$(printf '%s\n' "$1"/{0..15} | sort)"
    }
    with_server clients=16,hang_root inside
}

test_dead_roots_leave_the_others_counted() {
    make-tree t even 50 3 2
    echo data >file
    inside() {
        walk_until ".totals.bytes == $(du_bytes t file)" -j1 "$1/0" t "$1/1" t/dir-0 file "$1/2"
        holds report.json '.totals.entries == 151'
        equal "$(stuck_locations)" "$(printf '%s\n' "$1"/{0..2})"
    }
    with_server clients=3,hang_root inside
}

test_a_hung_worker_gives_up_its_chunk_and_its_results() {
    inside() {
        walk_until '.totals.bytes == 89 * 4096' -j1 -c64 --list list "$1"
        equal "$(tr -cd '\0' <list | wc -c) $(stuck_locations)" "89 $1/d2"
    }
    with_server dirs=9,latency_us=100,hang_dir=3 inside
}

test_a_stuck_call_is_charged_to_its_directory_and_those_above() {
    inside() {
        walk_until '.elapsed_ns > 2e9' -j2 "$1"
        # shellcheck disable=SC2016
        holds report.json --arg root "$1" '(.workers | map(.stalled_ns) | max) as $stuck |
            def charged($path): map(select(.path == $root + $path) | .work_ns / $stuck) |
                length == 1 and .[0] > 0.9 and .[0] < 1.2;
            (.subtrees | charged("/d0")) and (.slowest_dirs | charged("/d0/d0")) and
            (.directories | charged("") and charged("/d0") and charged("/d0/d0"))'
    }
    with_server dirs=7,fanout=2,files=1,latency_us=100,hang_dir=3 inside
}

test_a_close_that_hangs_costs_only_itself() {
    mkdir -p t/{a,b}/c u/hangs v
    echo data | tee t/{hangs,a/file,b/c/file} >/dev/null
    # The one worker hangs on a file in t, and its substitute on a directory in u.
    HANG_CLOSE=hangs program=walktop-faulty walk_until '.totals.dirs == 8' -j1 --op read t u v
    equal "$(stuck_locations | xargs)" "t u/hangs"
}

# The server stands still for 2.6 s, a moment after the first listing.
test_a_stalled_server_gets_few_more_workers_and_loses_nothing() {
    needs_slowfs
    with-slowfs dirs=120,slots=64,stall_every_ms=2900,stall_ms=2600 walktop --json -j8 {} >report.json
    holds report.json '.complete and .totals.entries == 1320 and .totals.bytes == 1320 * 4096'
    holds report.json '.workers | length <= 12'
}

run_tests "$@"
