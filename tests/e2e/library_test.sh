#!/bin/bash
# Programs that link the shared library.
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

test_the_example_prints_its_breakdown() {
    example >out
    contains out '2000 claims'
    contains out 'hash: 2000 calls'
    grep -q '^network ' out
}

test_the_example_gets_the_reports_and_the_screen() {
    example pool.zst >/dev/null
    walktop --replay pool.zst --json --report screen.txt >report.json
    holds report.json '.title == "A thread pool" and .entries_seen == 2000 and .totals == null'
    holds report.json '.park_ns.network > 0 and .operators.hash.invocations == 2000 and .steps.count == 2000'
    holds report.json '(.workers | length) == 4 and ([.helpers[].name] | sort) == ["recorder", "saver"]'
    contains screen.txt network
}

test_the_headers_serve_cxx() {
    from_cxx >out
    contains out 'network Enter'
    walktop --replay cxx.trace --json >report.json
    holds report.json '(.workers | length) == 1'
    for header in "$WALKTOP_SOURCE"/include/walktop/*.h; do
        contains "$WALKTOP_SOURCE/tests/tools/from_cxx.cpp" "<walktop/${header##*/}>"
    done
}

run_tests "$@"
