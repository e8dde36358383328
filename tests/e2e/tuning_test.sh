#!/usr/bin/env bash
# The tuner and `auto` in the real program. How well they do is for tests/bench/tuning.sh.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

test_ten_files_are_inconclusive() {
    mkdir tree
    touch tree/{1..10}
    walktop --tune --json tree >report.json
    holds report.json '.ended_by == "finished" and .stopped_by_tuner == false and .totals.entries == 11'
    holds report.json '.tuning | .conclusive == false and .recommended_workers == null'
    walktop --tune --batch tree >summary.txt
    contains summary.txt --loop
}

test_the_tuner_finds_the_knee_within_its_limit_and_stops() {
    needs_slowfs
    with-slowfs dirs=1000000,slots=3,thrash_pct=30,latency_us=25000 \
        walktop --tune --max-workers 6 --json {} >report.json
    holds report.json '.stopped_by_tuner and .complete == false and ([.settings[].workers] | max) <= 6'
    # This server thrashes only from 5 workers on: 3 and 4 get the same rate, and noise may part them.
    holds report.json '.tuning | .conclusive and (.recommended_workers == 3 or .recommended_workers == 4)'
    holds report.json --argjson pick "$(jq .tuning.recommended_workers report.json)" \
        '.verdict.text | contains("recommends " + ($pick | tostring) + " workers")'
    holds report.json '.tuning.curve | length >= 4 and all(.low < .entries_per_s and .entries_per_s < .high)'
}

test_auto_climbs_on_slow_storage_up_to_its_limit() {
    needs_slowfs
    with-slowfs dirs=1000000,slots=64,latency_us=10000 \
        walktop --max-workers 20 --duration 2 --json {} >report.json
    holds report.json '([.settings[].workers] | max) == 20'
    holds report.json '([.settings[].entries] | add) == .entries_seen'
    holds report.json '([.settings[].duration_ns] | add) == .elapsed_ns'
}

test_auto_leaves_a_cached_tree_alone() {
    make_cached_tree
    walktop --loop --duration 1 --json tree >report.json
    holds report.json '(.host.cpus | ceil) as $cpus | .active_workers == ([$cpus, 128] | min)'
}

run_tests "$@"
