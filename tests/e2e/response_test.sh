#!/usr/bin/env bash
# The response time and the slowdown limit in the real program. How well the limit does is for
# tests/bench/neighbours.sh.
# shellcheck disable=SC2016,SC2317 # jq's variables; functions that other shells call
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

# until_streamed FILTER SLOWFS_OPTIONS WALKTOP_OPTION...: walks until a line of the stream passes
until_streamed() {
    needs_slowfs
    export -f last_whole_line
    with-slowfs "$2" bash -c 'walktop --stream --duration 90 "${@:2}" >stream &
        until last_whole_line stream | jq -e "$1" 2>/dev/null | grep -q true; do
            kill -0 $! || exit 1
            sleep 0.1
        done
        kill $! && wait' - "$1" "${@:3}" {} || fail "never true: $1"$'\n'"$(tail -n 1 stream | jq -c '{response, limits, active_workers}')"
}

test_a_crowded_server_answers_more_slowly_than_an_idle_one() {
    needs_slowfs
    with-slowfs dirs=100000,slots=4,latency_us=10000 walktop --json -j 16 --duration 2.5 {} >report.json
    holds report.json '.response | .median_ns > 25e6 and .p90_ns >= .median_ns'
    holds report.json '.response | .idle_ns == null or (.idle_ns > 9e6 and .idle_ns < .median_ns)'
    holds report.json '.response.requests > 0 and .response.requests < 20 + 0.06 * .waits'
    holds report.json '.limits.max_slowdown == null and .held_ns == 0'
}

test_nothing_is_timed_or_limited_on_a_local_tree() {
    mkdir -p tree/{1..20}
    touch tree/{1..20}/{1..20}
    walktop --json --loop --duration 0.3 tree >report.json
    holds report.json '.response == null and .limits.max_slowdown == null'
}

test_a_dead_mount_shows_in_the_response_time_and_does_not_delay_the_end() {
    until_streamed '.response.median_ns >= 1e9' hang_root
}

test_auto_measures_the_idle_time_and_obeys_the_usual_limit() {
    until_streamed '.limits.max_slowdown == 2 and .response.idle_ns >= 2e6' \
        dirs=1000000,slots=64,latency_us=2000
}

test_a_gentle_walk_gets_fewer_workers_than_it_asks_for() {
    until_streamed '.limits.held_by == "max_slowdown" and .active_workers < 16' \
        dirs=1000000,slots=4,latency_us=10000 --gentle -j 64
}

test_a_gentle_walk_is_paced_on_a_throttled_server() {
    until_streamed '.limits.held_by == "max_slowdown" and .held_ns > 0 and .active_workers == 1' \
        dirs=1000000,latency_us=1000,iops=80 --gentle
}

test_the_limit_holds_where_the_timed_request_never_reaches_the_server() {
    until_streamed '.limits.held_by == "max_slowdown" and .active_workers < 16 and
        .elapsed_ns > 3e9 and .response.median_ns == null' \
        dirs=1000000,slots=8,latency_us=20000,local_statfs --gentle -j 64
}

# The log has the second, the requests in it, their mean time, how many were there on average, and
# at most. Neither tree ends, so the walk is stopped once both servers show five good seconds at once.
test_each_of_two_mounts_gets_the_workers_that_it_can_take() {
    needs_slowfs
    both_are_served() {
        (($(join <(awk '$4 > 16 { print $1 }' wide | sort) \
            <(awk '$4 > 2 && $4 < 8 { print $1 }' narrow | sort) | wc -l) >= 5))
    }
    walk_both() {
        walktop --json --gentle -j 64 --duration 60 "$@" >report.json &
        until both_are_served || ! kill -0 $!; do sleep 0.5; done
        kill -INT $! || true
        wait
    }
    export -f both_are_served walk_both
    with-slowfs "dirs=1000000,slots=128,latency_us=40000,log=$PWD/wide" bash -c \
        'with-slowfs "$1" bash -c "walk_both \"\$0\" \"\$1\"" "$0" {""}' {} \
        "dirs=1000000,slots=4,latency_us=20000,log=$PWD/narrow"
    both_are_served || fail "$(paste wide narrow)"
    holds report.json '.errors | length == 0'
}

test_a_slow_statfs_neither_slows_a_watched_job_nor_delays_its_end() {
    needs_slowfs
    with-slowfs dirs=150,latency_us=2000,statfs_us=60000000 \
        timeout -s KILL 30 walktop --batch --report report.json --run ls -lR {} >/dev/null 2>&1
    holds report.json '.watched.exit_status == 0 and (.response.p90_ns // 0) < 1e9'
}

# A machine so busy that the job lasts 2 s makes it a long one, which has no such promise.
test_a_short_job_can_unmount_its_tree_at_the_first_try() {
    needs_slowfs
    with-slowfs dirs=2,files=4,latency_us=20000 walktop --batch --report report.json \
        --run sh -c 'ls -l "$0" && fusermount3 -qu "$0"' {} &>/dev/null || true
    jq -e '.elapsed_ns > 2e9' report.json >/dev/null && skip "the machine is too busy"
    holds report.json '.response == null and .watched.exit_status == 0'
}

test_slow_calls_are_not_taken_for_stuck_ones() {
    needs_slowfs
    with-slowfs "dirs=100,latency_us=1400000,slots=1000,log=$PWD/log" \
        walktop --json -j 1 --duration 8 {} >report.json || true
    equal "$(awk '$1 > 3 && $5 > most { most = $5 } END { print most }' log)" 1
}

test_a_limit_changes_no_total() {
    needs_slowfs
    with-slowfs dirs=30,slots=2,latency_us=2000 walktop --json --gentle {} >report.json
    holds report.json '.complete and .totals.entries == 330 and .totals.bytes == 330 * 4096'
}

run_tests "$@"
