#!/usr/bin/env bash
# Each kind of limit, for real. The queue lock's turn is in unit/verdict_test.c, since it takes
# more CPUs than a test can count on.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

verdict_is() {
    holds report.json --arg bound "$1" --arg cause "$2" \
        '.verdict.bound == $bound and .verdict.cause == $cause'
}

test_slow_storage() {
    needs_slowfs
    with-slowfs latency_us=10000 walktop --json -j 8 --duration 1.5 {} >report.json
    verdict_is storage storage_metadata
    holds report.json '.verdict.text | contains("Try 16 workers")'
}

test_a_chain_of_directories() {
    needs_slowfs
    with-slowfs fanout=1,files=2,latency_us=5000 walktop --json -j 16 --duration 1 {} >report.json
    verdict_is coordination starved
}

test_a_chunk_that_swallows_the_queue() {
    needs_slowfs
    with-slowfs dirs=400,fanout=400,latency_us=500 \
        walktop --json -j 16 -c 4096 --duration 1.5 {} >report.json
    verdict_is coordination starved
    holds report.json '.verdict.text | contains("chunk of 4096")'
}

test_a_list_into_a_slow_pipe() {
    local deep
    deep=tree$(printf '/%0200d' {1..10}) # long paths, to fill every buffer on the way
    mkdir -p "$deep"/{1..100}
    (cd "$deep" && touch {1..100}/{1..100})
    mkfifo pipe
    while read -r -N 4096 _; do sleep 0.05; done < <(tr '\0' '\n' <pipe || true) &
    at_exit kill $!
    walktop --json -j 2 --duration 1 --list pipe tree >report.json
    verdict_is coordination send
}

test_the_ceiling_says_whether_more_workers_would_help() {
    local model=dirs=9000,slots=8,latency_us=10000
    needs_slowfs
    with-slowfs $model walktop --json -j 1 --at 1.5:workers=2 --duration 3 {} >few.json &
    with-slowfs $model walktop --json -j 1 --at 1:workers=64 --duration 3 {} >many.json &
    with-slowfs $model walktop --json --max-workers 3 --max-slowdown off --duration 3 {} >most.json &
    with-slowfs $model walktop --json -j 64 --max-rate 50 --duration 3 {} >held.json &
    wait
    holds few.json '.verdict.ceiling == "none"'
    holds many.json '.verdict | .ceiling == "storage" and (.text | contains("or in this machine"))'
    holds most.json '.verdict | .ceiling == "setting" and (.text | contains("--max-workers"))'
    holds held.json '.verdict | .ceiling == "setting" and .cause == "held" and (.text | contains("--max-rate"))'
}

test_a_disk_that_the_cgroup_caps() {
    needs_capped_disk
    with-capped-disk iops=100,dirs=800 walktop --json --duration 2.5 {} >report.json || true
    verdict_is storage storage_metadata
    holds report.json '.verdict | .ceiling == "client" and (.text | contains("100 reads"))'
}

test_a_frozen_cgroup_is_not_blamed_on_storage() {
    local group file=freezer.state frozen=FROZEN thawed=THAWED
    if ! group=$(findmnt -fno TARGET -t cgroup -O freezer); then
        group=$(findmnt -fno TARGET -t cgroup2) || skip "no cgroups here"
        file=cgroup.freeze frozen=1 thawed=0
    fi
    group+=/walktop-test-$BASHPID
    mkdir "$group" 2>/dev/null || skip "no cgroup can be made here"
    at_exit rmdir "$group"
    make_cached_tree
    (echo "$BASHPID" >"$group/cgroup.procs" &&
        exec walktop --stream -j 1 --loop --duration 1.5 --report report.json tree >stream.json) &
    at_exit wait $!
    at_exit dd of="$group/$file" status=none if=thawed
    echo $thawed >thawed
    eventually test -s stream.json
    echo $frozen >"$group/$file"
    sleep 2
    echo $thawed >"$group/$file"
    wait $!
    holds report.json '.verdict.bound == "cpu" and .park_ns.storage_metadata < 0.2 * .elapsed_ns'
}

test_a_walks_tail_does_not_decide() {
    needs_slowfs
    with-slowfs dirs=800,slots=32,latency_us=8000 walktop --json {} >report.json
    verdict_is storage storage_metadata
    holds report.json '.verdict.text | test("[Ww]orkers waited for")'
}

test_a_directory_that_hangs_and_its_replay() {
    needs_slowfs
    with-slowfs dirs=40,hang_dir=3 walktop --json --record trace --duration 2 {} >report.json || true
    verdict_is storage stuck
    holds report.json '.verdict.text | test("no answer for [0-9]+ s from .*/d2")'
    walktop --replay trace --json >replay.json || true
    equal "$(jq -c '.verdict, .settings_tried' replay.json)" \
        "$(jq -c '.verdict, .settings_tried' report.json)"
}

test_a_dead_mount() {
    needs_slowfs
    with-slowfs hang_root walktop --json --duration 0.8 {} >report.json || true
    verdict_is storage stuck
}

test_a_large_chunk_is_not_blamed_for_a_chain() {
    needs_slowfs
    with-slowfs fanout=1,files=2,latency_us=5000 \
        walktop --json -j 16 -c 4096 --duration 0.8 {} >report.json
    verdict_is coordination starved
    holds report.json '.verdict.text | contains("chunk") | not'
}

test_too_little_measured() {
    mkdir empty
    walktop --json empty >report.json
    holds report.json '.verdict.cause == "unknown" or .elapsed_ns >= 30e6'
}

test_the_verdict_follows_a_change() {
    needs_slowfs
    with-slowfs fanout=1,files=2,latency_us=5000 \
        walktop --stream -j 1 --at 1:workers=32 --duration 4 {} >stream.json
    equal "$(jq -r '.verdict.cause | select(. != "unknown")' stream.json | uniq | xargs)" \
        "storage_metadata starved"
}

test_the_verdict_names_the_descriptor_limit() {
    needs_slowfs
    with-slowfs dirs=30,latency_us=10000 prlimit --nofile=32 walktop --json -j16 {} >report.json
    holds report.json '.verdict.text | contains("ulimit -n")'
}

test_workers_with_nothing_to_do_are_not_said_to_queue() {
    needs_slowfs
    with-slowfs dirs=100000,slots=1,latency_us=5000 \
        prlimit --nofile=40 walktop --json -j32 --duration 4 {} >report.json
    holds report.json '(.park_ns.storage_metadata / .elapsed_ns) as $waiting |
        .verdict.text | capture("About (?<n>[0-9]+) of the 32 workers only wait").n | tonumber < $waiting + 1'
}

run_tests "$@"
