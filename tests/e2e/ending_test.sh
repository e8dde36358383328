#!/usr/bin/env bash
# How a run goes and ends: signals, time limits, and readers that stall or leave.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

in_background() {
    "$@" &
    pid=$!
    at_exit kill -KILL $pid
}

has_lines() {
    [[ -f $1 ]] && (($(wc -l <"$1") >= $2))
}

# A FIFO that is open for reading on descriptor 5, and that nobody reads until the test does.
stalled_pipe() {
    mkfifo pipe
    exec 6<>pipe # or opening one end would wait for the other
    exec 5<pipe 6>&-
}

fill_pipe() {
    dd if=/dev/zero of=pipe bs=4096 oflag=nonblock 2>/dev/null || true
}

catches_signals() {
    local mask
    mask=$(awk '$1 == "SigCgt:" { print $2 }' "/proc/$pid/status")
    [[ $(<"/proc/$pid/comm") == walktop ]] && ((0x$mask >> ($(kill -l TERM) - 1) & 1))
}

test_signals_with_a_screen() {
    mount_endless
    local signal
    for signal in INT TERM HUP; do
        show --report $signal.json --report $signal.txt --record $signal.trace slow
        kill -$signal "$pid"
        ends_with $((128 + $(kill -l $signal)))
        holds $signal.json '.ended_by == "signal" and .complete == false'
        contains $signal.txt stopped
        equal "$(walktop --replay $signal.trace --json | jq -r .ended_by)" signal
    done
}

test_a_signal_after_the_end_leaves_the_report_complete() {
    small_tree
    show --report report.json tree
    sees finished
    press C-c
    ends_with 130
    holds report.json '.ended_by == "finished" and .complete'
}

test_signals_without_a_screen() {
    mount_endless
    local signal
    for signal in INT TERM HUP USR1 USR2 ALRM XCPU RTMIN; do
        in_background walktop --stream --report $signal.json slow >$signal.lines
        eventually has_lines $signal.lines 1
        kill -$signal "$pid"
        exits $((128 + $(kill -l $signal))) wait "$pid"
        holds $signal.json '.ended_by == "signal" and .complete == false'
        holds $signal.lines -s '.[0].ended_by == null and .[-1].ended_by == "signal"'
    done
}

has_ended() {
    [[ $(ps -o state= -p "$pid") != [RSDT] ]]
}

# hang_up_after REGEX ARGS...: the walk's clock runs twenty times as fast as ours
hang_up_after() {
    launch 100x30 env FAKETIME="+0 x20" LD_PRELOAD="$(faketime -m -f +0 printenv LD_PRELOAD)" \
        walktop -j 2 "${@:2}" slow
    sees "$1"
    our_tmux kill-session
    eventually has_ended
}

test_a_long_walk_that_loses_its_terminal_saves_its_report() {
    command -v faketime >/dev/null || skip "no faketime here"
    ! grep -q '^WALKTOP_SANITIZE:STRING=.' "$WALKTOP_BUILD/CMakeCache.txt" || skip "a sanitizer must be loaded first"
    mount_endless
    hang_up_after " 0:[0-9][0-9] "
    hang_up_after " 1:[0-9][1-9] " --report asked.json
    [[ ! -e state ]]
    hang_up_after " 1:[0-9][1-9] "
    holds state/walktop/*.json '.ended_by == "signal" and .elapsed_ns > 60e9'
}

test_nohup_is_honoured() {
    mount_endless
    in_background nohup walktop --stream slow >lines
    eventually has_lines lines 1
    kill -HUP "$pid"
    eventually has_lines lines $(($(wc -l <lines) + 2))
    kill "$pid"
    exits 143 wait "$pid"
}

test_stopped_time_is_left_out() {
    mount_endless
    local started_ms stopped_at_ms stopped_ms=0
    started_ms=$(now_ms)
    in_background walktop -j 4 --stream slow >lines
    for _ in 1 2; do
        eventually has_lines lines $(($(wc -l <lines) + 1))
        kill -STOP "$pid"
        eventually is_stopped
        stopped_at_ms=$(now_ms)
        sleep 0.6 # the time that must not be counted
        stopped_ms=$((stopped_ms + $(now_ms) - stopped_at_ms))
        kill -CONT "$pid"
    done
    kill "$pid"
    exits 143 wait "$pid"
    # A stop is noticed only at the next tick, so up to 100 ms of each may count.
    holds lines -s --argjson most_ms $(($(now_ms) - started_ms - stopped_ms + 2 * 101)) \
        '.[-1] | .elapsed_ns <= $most_ms * 1e6 and .attribution.wall_ns <= 4 * $most_ms * 1e6'
}

test_stream_at_and_duration() {
    mount_endless
    walktop --stream --interval 20 -j 2 --at 0.5:workers=6 --at 1.2:chunk=16 --duration 1.9 slow >lines
    holds lines -s '(.[:-1] | all(has("schema") | not)) and .[-1].schema == 1
        and (map(.elapsed_ns) | . == sort) and (map(.entries_seen) | . == sort)'
    holds lines -s '.[-1] | .ended_by == "duration" and .elapsed_ns >= 1.9e9 and .complete == false
        and (.settings | map([.workers, .chunk]) == [[2, 4], [6, 4], [6, 16]]
            and .[1].start_ns >= 5e8 and .[2].start_ns >= 1.2e9)'
}

test_loop() {
    small_tree
    in_background walktop --stream --loop tree >lines
    eventually grep -qE '"passes": ?([2-9]|[0-9]{2})' lines
    kill "$pid"
    exits 143 wait "$pid"
    holds lines -s '.[-1] | .complete and .repeat and .totals.entries == 25 and .entries_seen >= 50'
}

test_progress_line() {
    mount_endless
    equal "$(printf '%s\n' "await entries" "await entries" "signal 2" |
        on_pty 50x24 raw sh -c 'exec walktop slow >summary')" "signal 2, modes restored"
    contains summary Entries
    equal "$(wc -l <raw)" 0
    lacks raw $'\e'
    (($(tr '\r' '\n' <raw | wc -L) < 50)) || fail "it would wrap: $(cat -v raw)"
    grep -qE $'\r +\r$' raw || fail "it was not cleared: $(cat -v raw)"

    walktop -b --duration 0.25 slow 2>errors >summary
    equal "$(<errors)" ""
}

test_a_closed_pipe_ends_the_run() {
    mount_endless
    exits 141 bash -o pipefail -c 'walktop --stream --report report.json slow 2>errors | head -n 1 >line'
    holds report.json '.complete == false'
    equal "$(<errors)" ""
}

test_a_list_that_nobody_reads_ends_the_run() {
    mount_slowfs dirs=1000000,latency_us=200
    exits 2 bash -o pipefail -c 'walktop -j 8 --list - slow 2>errors | true'
    contains errors "Broken pipe"
}

test_standard_output_that_cannot_be_written() {
    small_tree
    local mode
    for mode in --batch --json "--stream --loop"; do
        # shellcheck disable=SC2086
        exits 2 walktop $mode --report report.json tree >/dev/full 2>errors
        equal "$(<errors)" "walktop: cannot write to standard output: No space left on device"
        holds report.json '.schema == 1'
        rm report.json
    done
    exits 2 walktop --json tree >&- 2>errors
    contains errors "cannot write to standard output"
}

test_a_stalled_pipe_holds_up_nothing_else() {
    mount_endless
    stalled_pipe
    in_background walktop --stream --interval 10 -j 64 --at 0.3:workers=8 --duration 0.5 \
        --report report.json slow >pipe
    eventually test -s report.json
    holds report.json '.ended_by == "duration" and .active_workers == 8'
    cat <&5 >lines
    wait "$pid"
    holds lines -s 'length > 1 and .[-1].ended_by == "duration"'
}

test_a_signal_ends_the_wait_for_a_stalled_pipe() {
    mount_endless
    stalled_pipe
    fill_pipe
    in_background walktop --stream --report report.json slow >pipe
    eventually catches_signals
    kill "$pid"
    exits 143 wait "$pid"
    holds report.json '.ended_by == "signal"'
}

test_a_signal_ends_a_list_into_a_stalled_pipe() {
    small_tree
    stalled_pipe
    fill_pipe
    export ASAN_OPTIONS=detect_leaks=0 # the stuck merger keeps the walk, which is not on the heap
    in_background walktop --json --list pipe tree >report.json
    eventually catches_signals
    kill "$pid"
    exits 143 wait "$pid"
    holds report.json '.ended_by == "signal"'
}

is_ended_by_another_signal() {
    ! kill "$pid" 2>/dev/null
}

test_a_later_signal_ends_a_report_that_hangs() {
    small_tree
    stalled_pipe
    fill_pipe
    ln -s pipe report.json
    in_background walktop -b --report report.json tree
    eventually catches_signals
    eventually is_ended_by_another_signal
    exits 143 wait "$pid"
}

test_a_replay_waits_for_its_reader_and_loses_no_line() {
    mount_endless
    walktop -b -j 128 --duration 1.2 --record trace slow >/dev/null
    walktop --replay trace --stream --interval 10 >direct
    (($(wc -c <direct) > 1500000)) || fail "too short to fill the buffer"
    walktop --replay trace --stream --interval 10 | { sleep 0.4 && cat; } >piped
    cmp direct piped
}

test_a_bad_root_destroys_nothing() {
    local file files=(--list list --record trace --report report.json)
    refused "cannot read nowhere" "${files[@]}" nowhere
    equal "$(echo *)" "err out"

    for file in list trace report.json; do echo precious >$file; done
    refused "cannot read nowhere" "${files[@]}" nowhere
    refused "cannot read nowhere" --list list --report report.json nowhere
    equal "$(on_pty 80x24 raw walktop --list list --report report.json nowhere)" \
        "exit 2, modes restored"
    equal "$(grep -c 'walktop: ' raw)" 1
    equal "$(cat list trace report.json | xargs)" "precious precious precious"

    small_tree
    exits 1 walktop "${files[@]}" nowhere tree >out 2>err
    equal "$(walktop --replay trace --json | jq .totals.entries)" 25
}

run_tests "$@"
