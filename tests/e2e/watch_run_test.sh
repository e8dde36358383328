#!/usr/bin/env bash
# --run as a way to start a program: its streams, state, signals and exit status.
# shellcheck disable=SC2016 # inner shells' variables
# shellcheck source=tests/e2e/terminal.sh
source "$(dirname "$0")/terminal.sh"

has_ended() {
    [[ $(ps -o state= -p "$1") != [RSDT] ]]
}

test_the_program_keeps_its_streams_and_its_options() {
    echo in | exits 7 walktop --run sh -c 'cat; echo "$@" >&2; exit 7' sh --json -- -j >out 2>err
    equal "$(<out)" in
    equal "$(head -n 1 err)" "--json -- -j"
    contains err "exit status 7"
}

test_json_has_standard_output_to_itself() {
    for option in --json --stream; do
        walktop $option --run echo hello >report.json 2>err
        equal "$(<err)" hello
        holds report.json '.watched | .command == "echo ..." and .exit_status == 0'
    done
}

test_a_program_that_cannot_start_costs_no_file() {
    echo earlier | tee old.trace old.json >plain
    exits 127 walktop --record old.trace --report old.json --run no-such-program 2>err
    equal "$(<err)" "walktop: cannot run no-such-program: No such file or directory"
    cmp old.trace plain
    cmp old.json plain
    exits 126 walktop --record new.trace --run ./plain 2>err
    [[ ! -e new.trace ]]
    refused missing/run.trace --record missing/run.trace --run touch started
    [[ ! -e started ]]
}

test_it_starts_with_what_walktop_was_given() {
    local given=(nice -n 3 prlimit --nofile=200: env "--ignore-signal=CHLD,INT" --block-signal=USR1)
    local state=(grep -hE '^(Sig(Blk|Ign)|Max |prio )' /proc/self/{status,limits,sched})
    "${given[@]}" "${state[@]}" >expected
    "${given[@]}" walktop --run "${state[@]}" 2>/dev/null | diff expected -
    ls /proc/self/fd <&- >expected
    walktop --record run.trace --report report.md --run ls /proc/self/fd <&- 2>/dev/null | diff expected -
}

test_a_signal_is_passed_on_and_outlasted() {
    walktop --json --run sh -c 'trap "exit 9" TERM; touch ready; while :; do sleep 0.05; done' >report.json &
    eventually test -e ready
    kill $!
    exits 9 wait $!
    holds report.json '.ended_by == "signal" and .watched.exit_status == 9'
    exits 137 walktop --run sh -c 'kill -KILL $$' 2>/dev/null
}

test_the_programs_own_signal_is_not_sent_back() {
    walktop --json --run bash -c 'trap "exit 9" TERM; kill $PPID
        until grep -q "^ShdPnd:\s0*$" /proc/$PPID/status; do :; done; sleep 0.2' >report.json
}

test_under_nohup_a_hang_up_is_not_what_ended_it() {
    exits 3 env --ignore-signal=HUP walktop --json --run sh -c '(kill -HUP $PPID); exit 3' >report.json
    holds report.json '.ended_by == "finished" and .complete'
}

test_a_reader_that_leaves_does_not_end_the_program() {
    walktop --stream --interval 10 --run sh -c 'sleep 0.3; touch finished' | head -n 1 >/dev/null
    [[ -e finished ]]
}

test_under_a_screen_output_waits_until_the_end() {
    launch 100x30 walktop --run bash -c 'echo $((6 * 7))a; echo $((6 * 7))b >/dev/stderr
        echo $((6 * 7))c 2>/dev/null >/dev/tty; cat; exit 5'
    sees "exit 5"
    hides "42[abc]"
    press q
    ends_with 5
    sees "^42a" "^42b"
}

test_q_asks_and_then_ends_all_of_it() {
    launch 100x30 walktop --run sh -c 'sleep 1000 & echo $! >grandchild; wait; touch went-on'
    sees "q quit"
    eventually test -s grandchild
    press +
    sees "with --steer"
    press q
    sees "End sh\?"
    press n
    soon hides "End sh\?"
    kill -0 "$(<grandchild)"
    press q y
    ends_with 143
    eventually has_ended "$(<grandchild)"
    [[ ! -e went-on ]]
}

test_the_wait_for_a_stubborn_program_is_told_where_the_user_looks() {
    local program=(--run bash -c 'trap "" TERM; until [[ -e enough ]]; do sleep 0.05; done')
    launch 100x30 bash -c 'exec walktop "$@" 2>err' bash --duration 0.5 "${program[@]}"
    sees "waiting for bash"
    [[ ! -s err ]]
    press q y
    soon grep -q "^walktop: waiting for bash" err
    touch enough
    ends_with 0
}

test_ctrl_c_reaches_it_once() {
    for mode in --ascii --batch; do
        rm -f ready heard
        launch 100x30 walktop $mode --run bash -c 'trap "echo once >>heard" INT; touch ready
            until [[ -e heard ]]; do sleep 0.05; done; sleep 0.2; exit 6'
        eventually test -e ready
        [[ $mode == --batch ]] || sees "q quit"
        press C-c
        ends_with 6
        equal "$(<heard)" once
    done
}

test_ctrl_c_ends_a_shell_loop() {
    launch 100x30 bash -c 'for i in 1 2; do walktop -b --run sh -c "touch began$i; exec sleep 1000"; done'
    eventually test -e began1
    press C-c
    ends_with 130
    sees "exit status 130"
    [[ ! -e began2 ]]
}

test_q_leaves_a_running_process_alone() {
    sleep 1000 &
    local sleeper=$!
    at_exit kill $sleeper
    show -p $sleeper
    sees "sleep"
    quit
    kill -0 $sleeper
}

run_tests "$@"
