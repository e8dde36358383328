#!/usr/bin/env bash
# The process behind the screen: stopped, hung up on, stuck, idle, short of threads, or crashing.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

test_hang_up_with_the_signal_ignored() {
    mount_endless
    local state
    for state in "" "type  "; do
        equal "$(printf '%s\n' "await quit" ${state:+"$state" "await paused"} hangup |
            on_pty 80x24 raw env --ignore-signal=HUP walktop --report report.json slow)" "exit 129"
        holds report.json '.ended_by == "signal" and .complete == false'
        rm report.json
    done
}

test_a_hang_up_ends_the_run() {
    mount_endless
    equal "$(printf '%s\n' "await quit" hangup "signal 1" "idle 5" "signal 1" |
        on_pty 80x24 raw walktop --report report.json --report report.md slow)" "exit 129"
    holds report.json '.ended_by == "signal"'
    contains report.md slow
}

enter() {
    press "$1" Enter
}

start_as_job() {
    open_shell
    enter "(echo \$BASHPID >pid; exec walktop $*)"
    sees "q quit"
    pid=$(<pid)
}

test_ctrl_z_gives_the_terminal_back() {
    mount_endless
    local size started_ms stopped_at_ms stopped_ms=0
    started_ms=$(now_ms)
    start_as_job -j 4 --report report.json slow
    for size in 100x30 130x36; do
        press C-z
        soon is_stopped
        stopped_at_ms=$(now_ms)
        soon terminal_is_back
        resize $size
        enter "sleep 0.5; echo usable at $size | tr a-z A-Z"
        sees "USABLE AT ${size^^}"
        stopped_ms=$((stopped_ms + $(now_ms) - stopped_at_ms))
        enter fg
        sees "^ walktop .{$((${size%x*} - 18))} running$"
        [[ $(sed -n "${size#*x}p" screen) == *"q quit" ]] || fail "no keys: $(<screen)"
        press '?' Down
        sees "↑.* more"
        press Escape
    done
    press q
    eventually test -s report.json
    # Four workers cannot do more than 400 requests of 10 ms a second.
    holds report.json --argjson running_ms $(($(now_ms) - started_ms - stopped_ms)) \
        '.elapsed_ns <= $running_ms * 1e6 and .entries_seen / .elapsed_ns * 1e9 < 450'
}

test_stopped_from_outside() {
    mount_endless
    start_as_job -j 4 slow
    kill -STOP "$pid"
    sees "Stopped"
    enter fg
    sees "q quit"
    press + # reaches it only if the terminal has left line mode again
    sees "workers 5 "
}

test_a_job_sent_to_the_background_walks_on() {
    small_tree
    start_as_job --loop --report report.json tree
    press C-z
    sees Stopped
    enter "clear; bg; sleep 0.3; jobs"
    sees Running
    terminal_is_back
    enter fg
    sees looping
    press C-z
    soon is_stopped
    enter "kill %1"
    eventually test -s report.json
    holds report.json '.ended_by == "signal"'
}

test_a_hung_directory_is_named_and_keys_still_work() {
    mount_slowfs dirs=20,hang_dir=3,latency_us=500
    show -j 4 -c 1 --report report.json slow
    sees STUCK "▸[0-3] ×+ stuck " " [0-9]+ s in slow/d2"
    local worker
    worker=$(on_screen '▸[0-3] ×' | tr -cd 0-9)
    sees_change "[0-9]+ s in slow"
    sees_change "$CLOCK"
    press 2
    sees "^ ▸? +$worker .*×+ +(100|9[0-9])% .*slow/d2"
    press q
    soon terminal_is_back
    sees "walktop: worker $worker has been stuck for .* in slow/d2"
    eventually test -s report.json
    holds report.json '.ended_by == "quit" and .complete == false
        and any(.workers[]; .path == "slow/d2" and .attribution.work_ns >= 1e9)'
}

test_ctrl_c_in_a_serial_walk() {
    mount_slowfs dirs=20,hang_dir=3,latency_us=500
    show --serial --report report.json slow
    sees STUCK " s in slow/d2"
    press C-c
    soon terminal_is_back
    sees "has been stuck for .* in slow/d2"
    eventually test -s report.json
    holds report.json '.ended_by == "signal"'
}

test_counts_move_within_a_directory() {
    mount_slowfs dirs=1,files=20000,latency_us=10000
    show -j 1 slow
    sees_change "$ENTRIES"
    sees_change "$ENTRIES"
    shows running
}

# The status of each thread but the first. Those that walktop starts have names, unlike a sanitizer's.
other_threads() {
    local task
    for task in "/proc/$pid"/task/*; do
        [[ $(<"$task/comm") == walktop ]] || cat "$task/status"
    done
}

count_switches() {
    awk '/ctxt_switches/ { sum += $2 } END { print sum }'
}

switches() {
    other_threads | cat - "/proc/$pid/status" | count_switches
}

# No thread runs at all for a while, which one that polled could never manage.
is_asleep() {
    local before
    before=$(switches)
    sleep 0.3
    (($(switches) == before))
}

# The conductor and the threads that measure the storage keep time, like the poller. The conductor
# also wakes the merger, to charge the stuck call to its directory. A pause shows that all can sleep.
workers_switches() {
    other_threads | awk '$1 == "Name:" { walks = $2 ~ /^worker/ } walks' | count_switches
}

the_workers_sleep() {
    local before
    before=$(workers_switches)
    sees_change "$CLOCK"
    ((before > 0 && $(workers_switches) == before))
}

test_waiting_costs_nothing() {
    mount_slowfs dirs=20,hang_dir=3,latency_us=500
    show -j 16 slow
    sees "stuck"
    eventually the_workers_sleep
    press Space
    sees paused
    eventually is_asleep

    small_tree
    show tree
    sees finished
    eventually is_asleep
}

test_only_the_screen_is_ever_put_first() {
    mount_endless
    local ours
    ours=$(nice)
    show -j 2 slow
    press w 6 Enter r 2
    sees "workers 6 " repeat "^ +5 "
    equal "$(ps -L -o tid=,ni= -p "$pid" | awk -v pid="$pid" '$1 != pid { print $2 }' | sort -u)" "$ours"

    launch 120x40 nice -n 1 walktop slow
    sees "q quit"
    equal "$(ps -L -o ni= -p "$pid" | sort -u | xargs)" "$(nice -n 1 nice)"
}

test_a_fatal_signal_gives_the_terminal_back() {
    small_tree
    ulimit -c 0
    export ASAN_OPTIONS=handle_segv=0:handle_abort=0 UBSAN_OPTIONS=handle_segv=0 \
        TSAN_OPTIONS=handle_segv=0
    local signal
    for signal in SEGV ABRT XCPU USR1; do
        show tree
        kill -$signal "$pid"
        ends_with $((128 + $(kill -l $signal)))
    done
}

# A fault in a thread that blocks its signal ends the process without running the handler.
test_a_crash_in_any_thread_would_be_caught() {
    mount_endless
    show -j 2 slow
    press 2
    sees '^ +1 '
    other_threads | grep SigBlk >masks
    local mask
    while read -r _ mask; do
        (((0x$mask >> ($(kill -l SEGV) - 1) & 1) == 0)) || fail "SIGSEGV is blocked: $mask"
    done <masks
}

test_no_thread_to_spare() {
    ((EUID == 0)) || skip "needs root, to become a user with no other processes"
    grep -q "^WALKTOP_SANITIZE:STRING=." "$WALKTOP_BUILD/CMakeCache.txt" &&
        skip "a sanitizer needs threads of its own"
    small_tree
    chmod 777 .
    find "$WALKTOP_BUILD" -maxdepth 1 \( -name walktop -o -name 'walktop-*.so' \) -exec cp {} . \;
    launch 120x40 env HOME="$PWD" setpriv --reuid $((50000 + $$ % 4000)) --regid 65534 \
        --clear-groups prlimit --nproc=7 ./walktop -j 64 --loop --report report.json tree
    sees "workers 3 " "ulimit -u"
    press s
    sees "Saved .*txt|no thread to spare" # pango would abort
    press l
    sees "Wrote report.json"
    quit
}

run_tests "$@"
