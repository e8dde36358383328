#!/usr/bin/env bash
# A terminal that sends what is no key, takes no output, or belongs to the shell.
# shellcheck disable=SC2016 # for the inner shell to expand
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

show_finished() {
    small_tree
    launch 120x40 "$@" walktop -j 3 tree
    sees finished
}

paste_text() {
    our_tmux set-buffer -- "$1" \; paste-buffer -p
}

# Whatever was sent before has been dealt with, and has turned nothing.
nothing_has_changed() {
    press +
    sees "workers 4 +chunk 4 " "first pass" "q quit"
}

test_the_keypad_does_what_the_main_keys_do() {
    local name
    for name in screen xterm-256color vt100; do
        show_finished env TERM=$name
        press $'\eOk\eOj\eOm'
        sees "workers 7 "
        press $'\eOo'
        sees "workers 3 "
        press w $'\eOq\eOr\eOM'
        sees "workers 12 "
    done
}

test_a_paste_changes_nothing_outside_a_prompt() {
    show_finished
    paste_text $'rm *.o\nsqueue\n'
    nothing_has_changed
    press w
    paste_text $'1,024\n'
    sees "1,024_"
    press Enter
    sees "workers 1024 "
}

test_paste_and_mouse_modes_are_off_afterwards() {
    small_tree
    printf '%s\n' "await finished" "type q" | on_pty 80x24 raw walktop tree >result
    local mode
    for mode in 2004 1000 1006; do
        equal "$(grep -aoP "\\[\\?${mode}\\K[hl]" raw | xargs)" "h l"
    done
}

test_no_byte_of_a_mouse_report_is_a_key() {
    local reports=$'\e[MCr*\e[<35;12;34M\e[MC[q\e[MC77'
    show_finished
    press "$reports"
    nothing_has_changed
    press w 1 "$reports" 2 Enter
    sees "workers 12 "
}

test_answers_of_the_terminal_are_no_keys() {
    show_finished
    press $'\e]11;rgb:1/2/3\a\eP>|quit\e\\\e[?1;2c'
    nothing_has_changed
}

# click_on TEXT: where the screen has it last
click_on() {
    sees "q quit"
    local row line
    row=$(grep -nF -- "$1" screen | tail -n 1)
    line=${row#*:} row=${row%%:*}
    line=${line%"$1"*}
    press $'\e'"[<0;$((${#line} + 1));${row}M"$'\e'"[<0;$((${#line} + 1));${row}m"
}

test_the_mouse_chooses_scrolls_and_quits() {
    small_tree
    launch 80x24 walktop -j 3 tree
    sees finished # from then on the key bar stands still
    click_on "? help"
    sees "^ Keys"
    press $'\e[<65;10;10M'
    sees "↑"
    click_on "3 Profile"
    sees "Operators"
    click_on "q quit"
    ends_with 0
}

test_help_and_quit_have_keys_in_every_layout() {
    show_finished
    press й F1
    sees "^ Keys"
    press F10
    ends_with 0
}

test_a_few_figures_stay_after_quitting() {
    mount_endless
    show -j 2 slow
    sees STORAGE-BOUND
    quit
    sees "^walktop .* entries .*\(partial\) .* entries/s$" "^Workers +2 .*(storage|served) [0-9]+%" "^STORAGE-BOUND  [A-Z]"
}

test_ctrl_c_stops_a_shell_loop() {
    mount_endless
    local mode
    for mode in -b --ascii; do
        open_shell
        press "for i in 1 2; do walktop $mode --report r\$i.json slow; done" Enter
        sees "entries"
        press C-c
        eventually test -s r1.json
        press 'echo status $?' Enter
        sees "^(ready> )?status 130"
        holds r1.json '.ended_by == "signal"'
        [[ ! -e r2.json ]]
        rm r1.json
    done
}

test_a_job_started_in_the_background_walks_and_leaves_the_terminal_alone() {
    small_tree
    open_shell
    press 'walktop --report r.json tree & wait $!; echo status $?' Enter
    sees "^status 0"
    holds r.json .complete
    terminal_is_back

    press 'clear; walktop --loop tree & sleep 0.3; jobs' Enter
    sees Running
    press fg Enter
    sees looping "q quit"
}

test_ctrl_s_holds_up_only_the_progress_line() {
    mount_endless
    launch 120x40 walktop -b --duration 1 --report r.json --record trace slow
    sees entries
    press C-s
    eventually test -s r.json
    holds r.json '.ended_by == "duration"'
    eventually has_ended trace
    press C-q
    sees "waiting for storage"
    ends_with 0
}

has_ended() {
    [[ $(walktop --replay "$1" --json | jq -r .ended_by) != null ]]
}

test_a_stalled_terminal_costs_only_frames() {
    mount_endless
    # Nothing is read meanwhile, so the terminal's buffer fills in the middle of a frame.
    printf '%s\n' "await quit" "exists r.json" "type q" |
        on_pty 250x70 raw walktop -j 32 --interval 20 --duration 2 --report r.json slow >result
    equal "$(<result)" "exit 0, modes restored"
    holds r.json '.ended_by == "duration"'
    contains <(tail -c 1000 raw) $'\e[?1049l'
}

test_a_signal_ends_a_run_whose_terminal_has_stalled() {
    mount_endless
    local mode
    for mode in "-b --report /dev/stderr" --ascii; do
        # The missing root gives it something to complain of at the end.
        # shellcheck disable=SC2086
        printf '%s\n' "await entries" stall "signal 15" ends |
            on_pty 250x70 raw walktop -j 2 $mode --report r.json slow nowhere >result
        equal "$(<result)" "exit 143, modes restored"
        holds r.json '.ended_by == "signal"'
        rm r.json
    done
}

test_a_piped_trace_gets_a_screen_and_keys() {
    small_tree
    walktop -b --record trace.zst tree >/dev/null
    launch 120x40 sh -c 'cat trace.zst | walktop --replay -'
    sees "replay finished" "25 entries"
    quit
}

run_tests "$@"
