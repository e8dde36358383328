#!/usr/bin/env bash
# A program under --run must see what it sees when it is run directly, and come to no harm.
# shellcheck disable=SC2016 # inner shells' and perl's variables
# shellcheck source=tests/e2e/terminal.sh
source "$(dirname "$0")/terminal.sh"

# Notes each signal in the file `seen`, and leaves after a SIGHUP. With an argument, it first makes
# a process group of its own, as timeout does.
readonly LISTENER='
    setpgrp if @ARGV;
    open SEEN, ">>", "seen";
    $SIG{$_} = sub { syswrite SEEN, "$_[0]\n"; $over ||= $_[0] eq "HUP" }
        for qw(HUP INT QUIT TERM USR1 USR2 ALRM VTALRM PIPE XCPU XFSZ URG WINCH CONT PWR RTMIN);
    open READY, ">", "pid"; print READY $$; close READY; rename "pid", "ready";
    select undef, undef, undef, 0.02 until $over;
    exit 4'

# as_a_job COMMAND...: as a shell with job control starts it. Leaves its id in $pid.
as_a_job() {
    perl -e 'setpgrp; $SIG{$_} = "DEFAULT" for qw(INT QUIT TSTP); exec @ARGV' "$@" <&0 &
    pid=$!
    at_exit kill -KILL -- -$pid
}

has_ended() {
    [[ $(ps -o state= -p "$1") != [RSDT] ]]
}

# ---- What is done to a program. A signal that came twice would come before the last SIGHUP. ----

await_signal() {
    eventually grep -qx "$1" seen
}

to_it() {
    local signal
    eventually test -s ready
    for signal; do
        kill -s "$signal" "$pid"
        await_signal "$signal"
    done
    kill -HUP "$pid"
}

to_its_group() {
    local signal
    eventually test -s ready
    for signal; do
        kill -s "$signal" -- "-$pid"
        await_signal "$signal"
    done
    kill -HUP "$pid"
}

# As systemd ends a service: process by process.
to_each_process() {
    eventually test -s ready
    # shellcheck disable=SC2046 # the pids are words
    kill "-$1" "$pid" $(pgrep -g "$pid" | grep -vx "$pid") 2>/dev/null || true
    await_signal "$1"
    kill -HUP "$pid"
}

to_its_group_and_then_to_it() {
    eventually test -s ready
    kill -s "$1" -- "-$pid"
    await_signal "$1"
    kill -s CONT "$pid"
    await_signal CONT
    : >seen
    to_it "$1"
}

program_is() {
    [[ $(ps -o state= -p "$(<ready)") == [$1] ]]
}

# suspend_it [-]: with a minus, the whole group
suspend_it() {
    eventually test -s ready
    kill -TSTP -- "${1:-}$pid"
    eventually program_is T
    eventually is_stopped
    kill -CONT -- "${1:-}$pid"
    await_signal CONT
    kill -HUP "$pid"
}

kill_it() {
    eventually test -s ready
    kill "-$1" -- "${2:-}$pid"
    eventually has_ended "$(<ready)"
}

# ---- The table: what is done, and to which shell command ----

readonly LISTENS='exec perl -e "$LISTENER"' SLEEPS='echo $$ >ready; exec sleep 1000'
readonly AWKWARD_PROGRAMS=(
    "to_it INT QUIT TERM" "$LISTENS"
    "to_it USR1 USR2 ALRM VTALRM PIPE XCPU XFSZ URG WINCH CONT PWR RTMIN" "$LISTENS"
    "to_its_group INT QUIT TERM" "$LISTENS"
    "to_its_group USR1 WINCH CONT RTMIN" "$LISTENS"
    "to_its_group INT TERM" "$LISTENS alone"
    "to_each_process TERM" "$LISTENS"
    "to_its_group_and_then_to_it TERM" "$LISTENS"
    "suspend_it" "$LISTENS"
    "suspend_it -" "$LISTENS"
    "suspend_it -" "$LISTENS alone"
    "kill_it USR2" "$SLEEPS"
    "kill_it KILL -" "$SLEEPS"
    "kill_it INT -" "exec timeout 1000 sh -c '$SLEEPS'"
    : 'trap "echo once" USR1; (kill -USR1 0); sleep 0.3'
    : 'cat; echo out; echo err >&2; echo third >&3; exit 255'
    : 'ls /proc/self/fd; cat /proc/self/limits; umask; grep -E "^(Sig[BIP]|Shd|Cpus|NoNew)" /proc/self/status'
    : 'env | grep -vE "^(_|PWD|OLDPWD)=" | sort'
    : '(sleep 0.1 &); sleep 0.3; wait; echo "no child of its own: $?"'
    : '(sh -c "until [ -e over ]; do sleep 0.02; done; echo lives on" &)'
)

# observe FOLDER DEED PROGRAM WRAPPER...: leaves there all that the program and its parent saw
observe() {
    mkdir "$1"
    cd "$1"
    local status=0
    # The FIFO ends once all that the program has left behind has ended too.
    mkfifo output
    cat output >out &
    local reader=$!
    as_a_job env "LISTENER=$LISTENER" "${@:4}" sh -c "$3" <<<input >output 2>err 3>third
    $2
    wait "$pid" 2>/dev/null || status=$?
    touch over
    wait $reader
    echo $status >status
    rm -f output ready
    sed -i '/^walktop$/,$d' err # the summary
    cd ..
}

test_awkward_programs_see_the_same_with_and_without_walktop() {
    local row way
    for ((row = 0; row < ${#AWKWARD_PROGRAMS[@]}; row += 2)); do
        observe "direct$row" "${AWKWARD_PROGRAMS[@]:row:2}"
        observe "wrapped$row" "${AWKWARD_PROGRAMS[@]:row:2}" walktop -b --run
        observe "gated$row" "${AWKWARD_PROGRAMS[@]:row:2}" walktop -b -j 1 --run
        for way in wrapped gated; do
            diff -r "direct$row" "$way$row" || fail "they differ: ${AWKWARD_PROGRAMS[*]:row:2}"
        done
    done
}

# ---- Signals ----

test_the_two_signals_of_timeout_arrive_as_one() {
    as_a_job walktop --json --run perl -e "$LISTENER" >report.json
    eventually test -s ready
    kill -STOP "$pid" # so that no delay between the two can part them
    kill -TERM -- "$pid" "-$pid"
    await_signal TERM
    kill -CONT "$pid"
    await_signal CONT
    kill -HUP "$pid"
    exits 4 wait "$pid"
    equal "$(grep -c TERM seen)" 1
}

test_a_signal_for_all_that_is_named_walktop_is_passed_on() {
    as_a_job walktop --json --run perl -e "$LISTENER" >report.json
    eventually test -s ready
    eventually pgrep -g "$pid" -x cat >/dev/null
    pkill -HUP -g "$pid" -f walktop
    exits 4 wait "$pid"
}

test_a_signal_that_the_program_survives_does_not_end_the_run() {
    as_a_job walktop --json --run sh -c 'trap "exit 3" USR1; echo $$ >ready; while sleep 0.02; do :; done' >report.json
    eventually test -s ready
    kill -USR1 "$pid"
    exits 3 wait "$pid"
    holds report.json '.ended_by == "finished"'
}

test_ctrl_c_reaches_a_program_in_a_group_of_its_own() {
    launch 100x30 walktop --run timeout 1000 sh -c "$SLEEPS"
    sees "q quit"
    eventually test -s ready
    at_exit kill "$(<ready)"
    press C-c
    ends_with 130
}

# ---- Stopped time ----

# stop_for_a_while TARGET SIGNAL PROGRAM...: leaves in $running_ms for how long the target was not
# stopped. The target is an expression for kill.
stop_for_a_while() {
    local started_ms stopped_ms
    started_ms=$(now_ms)
    rm -f ready enough
    as_a_job walktop --json --duration 1000 --run "${@:3}" sh -c \
        'echo $$ >ready; until [ -e enough ]; do :; done' >report.json
    eventually test -s ready
    eval "kill -$2 -- $1"
    stopped_ms=$(now_ms)
    sleep 1.5
    stopped_ms=$(($(now_ms) - stopped_ms))
    eval "kill -CONT -- $1"
    touch enough
    wait "$pid"
    running_ms=$(($(now_ms) - started_ms - stopped_ms))
}

# A stop is noticed at the next look, so a few tenths of a second of it may count.
test_stopped_time_is_left_out() {
    local stop
    for stop in '-$pid TSTP' '-$pid STOP' '-$pid TSTP timeout 1000' '$(<ready) STOP'; do
        # shellcheck disable=SC2086
        stop_for_a_while $stop
        holds report.json --argjson most_ms $((running_ms + 400)) \
            '[.elapsed_ns, .workers[].attribution.wall_ns] | all(. < $most_ms * 1e6)'
    done
}

test_a_stop_at_the_very_start_is_left_out() {
    local started_ms
    started_ms=$(now_ms)
    as_a_job walktop --json --run sh -c 'kill -STOP 0' >report.json
    eventually is_stopped
    sleep 1.5
    kill -CONT -- "-$pid"
    wait "$pid"
    holds report.json ".elapsed_ns < $(($(now_ms) - started_ms - 1500 + 400)) * 1e6"
}

test_time_counts_while_walktop_alone_is_stopped() {
    as_a_job walktop --json --run perl -e "$LISTENER" >report.json
    eventually test -s ready
    kill -STOP "$pid"
    sleep 1.5
    kill -CONT "$pid"
    await_signal CONT
    kill -HUP "$pid"
    exits 4 wait "$pid"
    holds report.json '.elapsed_ns > 1.5e9'
}

# ---- Orphans ----

test_orphans_are_followed_and_ended_with_the_program() {
    exits 143 walktop --json --duration 1 --run sh -c \
        '(tail -f /dev/null & echo $! >orphan); (setsid sleep 1000 & echo $! >daemon); sleep 1000' >report.json
    at_exit kill "$(<orphan)" "$(<daemon)"
    eventually has_ended "$(<orphan)"
    eventually has_ended "$(<daemon)"
    holds report.json '[.workers[].name] | any(. == "tail") and all(. != "cat")'
}

test_orphans_are_reaped() {
    walktop --json --run bash -c "$(declare -f eventually fail)"'
        (tail -f /dev/null & echo $! >orphan)
        parent=$(ps -o ppid= -p $(<orphan))
        kill $(<orphan)
        ((parent == PPID)) && eventually test ! -e /proc/$(<orphan)' >report.json
}

test_a_child_that_the_shell_handed_down_is_no_part_of_the_program() {
    exits 143 sh -c 'tail -f /dev/null & echo $! >other; exec walktop --json --duration 0.3 --run sleep 1000' >report.json
    kill "$(<other)"
    holds report.json '[.workers[].name] == ["sleep"]'
}

test_many_children_leave_descriptors_for_the_end() {
    local count
    for count in 200 300; do
        as_a_job prlimit --nofile=256 walktop -b --duration 2 --report "$count.json" --run sh -c \
            'for i in $(seq $0); do sleep 1000 & done; wait' $count 2>summary
        exits 143 wait "$pid"
        eventually lacks_processes
        holds "$count.json" '.ended_by == "duration"'
    done
}

lacks_processes() {
    ! pgrep -g "$pid" -r R,S,D,T >/dev/null
}

# ---- Output under a screen ----

test_output_leaves_the_program_room_on_its_disk_and_none_is_lost() {
    needs_mounts
    mkdir small
    # It is mounted late, since a sanitizer would put a file of its own there.
    launch 100x30 unshare -rm env TMPDIR="$PWD/small" walktop --run sh -c '
            mount -t tmpfs -o size=256k none small; until [ -e go ]; do sleep 0.02; done
            seq 80000 && head -c 200000 /dev/zero >small/its-own'
    sees "q quit"
    our_tmux pipe-pane "cat >$PWD/raw"
    touch go
    ends_with 0
    eventually grep -q "^80000" raw
    contains raw "is short of room"
    tr -d '\r' <raw | grep -axE '[0-9]+' | cmp - <(seq 80000)
}

test_output_that_the_terminal_never_took_is_in_a_named_file() {
    mkdir kept
    printf '%s\n' "await quit" "exists ready" hangup >steps
    TMPDIR=$PWD/kept on_pty 100x30 raw sh -c 'exec "$@" 2>err' sh walktop --run nohup sh -c \
        'echo before; touch ready; until grep -q waiting err; do sleep 0.05; done; echo after' <steps >ending
    contains ending "exit 0"
    equal "$(cat kept/walktop-output-* | xargs)" "before after"
    contains err "$(echo "$PWD"/kept/walktop-output-*)"
}

test_a_background_child_can_write_after_walktop_has_gone() {
    mkdir kept
    launch 100x30 env TMPDIR="$PWD/kept" walktop --run sh -c \
        'echo early; (until [ -s status ]; do sleep 0.02; done; echo $((6 * 7))late) &'
    sees "exit 0"
    quit
    sees "^early" "^42late"
    equal "$(ls kept)" ""
}

run_tests "$@"
