#!/bin/bash
# Recording, replay and export, through the program.
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

make_tree() {
    local name
    for name in $'new\nline' $'latin\xe9' '"quoted" \xff' 'café' {1..40}; do
        mkdir -p "tree/$name/inner"
        touch "tree/$name/$name"
    done
}

# same_report LIVE.json TRACE: all of the report, but for the facts of the file
same_report() {
    walktop --replay "$2" --json >replayed.json
    diff <(jq 'del(.trace)' "$1") <(jq 'del(.trace)' replayed.json) >&2 || fail "the replay of $2 differs"
    holds replayed.json '.trace | .truncated == false and .spans == .rows.Start and .spans >= 5'
}

# reaches TRACE SECONDS
reaches() {
    walktop --replay "$1" --json 2>/dev/null | jq -se ".[0].elapsed_ns >= $2 * 1e9" >/dev/null
}

test_a_replay_reports_what_the_walk_did() {
    make_tree
    for version in 0 1; do
        for name in a.trace a.gz a.zst; do
            walktop --json -j 3 --detail full --title $'t\xe9' --trace-version $version --record $name tree >live.json
            same_report live.json $name
        done
        equal "$(head -c 7 a.trace)" TRACEv$version
        equal "$(gzip -dc a.gz | dd bs=7 count=1 status=none || true)" TRACEv$version
        gzip -t a.gz
        zstd -qt a.zst
    done
}

test_a_replay_can_be_given_another_title() {
    make_tree
    walktop -b --title recorded --record run.trace tree >/dev/null
    walktop --replay run.trace --title "given later" --json --report screen.txt >report.json
    holds report.json '.title == "given later"'
    contains screen.txt "given later"
}

test_a_replay_keeps_knobs_tuning_and_the_serial_walk() {
    make_tree
    walktop --json --loop --duration 0.6 --interval 10 -j 2 --at 0.2:workers=5 --at 0.3:chunk=9 \
        --at 0.4:workers=1 --record a.trace tree >live.json
    same_report live.json a.trace
    walktop --json --tune --loop --duration 1 --record a.trace tree >live.json
    same_report live.json a.trace
    holds replayed.json '.tuning != null'
    walktop --json --serial --op list --record a.trace tree >live.json
    same_report live.json a.trace
}

test_a_replay_of_slow_storage_has_the_same_verdict_and_pictures() {
    needs_slowfs
    exits 1 with-slowfs dirs=300,eio_dir=3 walktop -j 8 --json --record a.zst --report live.txt {} >live.json
    walktop --replay a.zst --json --report replayed.txt >replayed.json 2>/dev/null || true
    diff <(jq 'del(.trace)' live.json) <(jq 'del(.trace)' replayed.json)
    holds replayed.json '.verdict.bound == "storage" and (.errors | length) == 1'
    contains replayed.txt "Storage: list and stat"
}

# A quick disk may answer before the thread has gone to sleep, so one run need not show both.
recorder_has_waited() {
    walktop --json --loop --duration 0.3 --record a.trace tree |
        jq -e '.helpers[] | select(.name == "recorder").park_ns | .storage_write > 0 and .storage_sync > 0' >/dev/null
}

test_the_recorder_is_a_helper_that_waits_for_the_disk() {
    [[ $(stat -fc %T .) != @(tmpfs|ramfs|overlayfs) ]] || skip "nothing here waits for a disk"
    make_tree
    eventually recorder_has_waited
}

test_other_tools_may_recompress_a_trace() {
    make_tree
    walktop --json --record a.trace tree >live.json
    split -n 3 a.trace piece.
    for piece in piece.*; do gzip <"$piece"; done >members
    for piece in piece.*; do zstd -19 <"$piece"; done >frames
    same_report live.json members
    same_report live.json frames
    same_report live.json <(cat frames)
}

test_a_killed_recording_opens() {
    make_tree
    for name in a.trace a.gz a.zst; do
        walktop -b --loop --record $name tree >/dev/null &
        local walker=$!
        at_exit kill -9 $walker
        eventually reaches $name 0.5
        kill -9 $walker
        wait $walker 2>/dev/null || true
        walktop --replay $name --json >replayed.json 2>/dev/null
        holds replayed.json '.trace.truncated and .ended_by == null and .elapsed_ns >= 5e8 and (.workers | length) > 0'
    done
}

test_follow_ends_with_the_walk() {
    make_tree
    touch a.gz
    walktop --replay a.gz --follow --stream >followed.json &
    local follower=$!
    at_exit kill $follower
    walktop --json --loop --record a.gz tree >live.json &
    local walker=$!
    at_exit kill -9 $walker
    eventually grep -q '"passes":[1-9]' followed.json
    kill -TERM $walker
    exits 143 wait $walker
    wait $follower
    diff <(jq 'del(.trace)' live.json) <(tail -n 1 followed.json | jq 'del(.trace)')
}

test_a_disk_that_fills_costs_only_the_recording() {
    make_tree
    (ulimit -f 16 && exits 2 walktop --json --loop --duration 0.5 --record a.trace tree 2>errors) | cat >live.json
    contains errors 'a.trace: File too large'
    holds live.json '.ended_by == "duration" and .totals.entries == 133'
    walktop --replay a.trace --json >replayed.json 2>/dev/null
    holds replayed.json .trace.truncated
    exits 2 walktop --json --record /dev/full tree >live.json 2>errors
    contains errors 'No space left'
    holds live.json .complete
}

test_bad_files_are_refused_with_the_cause() {
    echo hello >text
    printf 'TRACEv0\1\0\1\177' >damaged
    (printf TRACEv0 && head -c 100M /dev/zero) | zstd >bomb
    exits 2 walktop --replay text 2>errors
    contains errors 'no magic'
    exits 2 walktop --replay damaged --perfetto out.json 2>errors
    contains errors 'offset 10'
    [[ ! -e out.json ]]
    (printf TRACEv0 && head -c 1M /dev/zero) | zstd --long=28 >long
    exits 2 walktop --replay long 2>errors
    contains errors 'limit of 128 MiB'
    exits 2 walktop --replay bomb 2>errors
    contains errors 'unpacks to over 256 times its size'
}

test_zstd_may_begin_with_any_kind_of_skippable_frame() {
    mkdir tree
    walktop --json --record a.zst tree >live.json
    local kind
    for kind in {0..9} {a..f}; do
        { printf '%b' "\\x5$kind" '\x2a\x4d\x18\x02\0\0\0hi' && cat a.zst; } >skipping.zst
        zstd -qt skipping.zst
        same_report live.json skipping.zst
    done
}

test_the_export_has_a_track_a_worker() {
    make_tree
    walktop -b -j 2 --loop --duration 0.2 --record a.zst tree >/dev/null
    walktop --replay a.zst --perfetto out.json >/dev/null
    holds out.json '[.traceEvents[] | select(.name == "thread_name").args.name] | sort ==
        ["merger", "passes", "recorder", "worker 0", "worker 1"]'
    holds out.json '[.traceEvents[] | select(.ph == "C").name] | unique == ["queue", "rate", "workers"]'
}

test_the_export_says_that_it_does_not_follow() {
    local trace=$WALKTOP_SOURCE/tests/fixtures/recording-1.0.0-v0.trace.gz
    walktop --replay "$trace" --perfetto plain.json 2>errors
    [[ ! -s errors ]]
    walktop --replay "$trace" --perfetto followed.json --follow 2>errors
    contains errors "--follow does not apply to --perfetto"
    cmp plain.json followed.json
}

run_tests "$@"
