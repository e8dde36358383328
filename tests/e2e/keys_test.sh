#!/usr/bin/env bash
# Every key, pressed in a real terminal: in a live walk, after it, and in a replay.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

# after KEYS REGEX...: presses the keys, which are split at spaces, and sees the result
after() {
    local keys
    read -ra keys <<<"$1"
    press "${keys[@]}"
    sees "${@:2}"
}

test_knobs() {
    mount_endless
    show -j 4 --report report.json slow
    after + "workers 5 "
    after "=" "workers 6 "
    after - "workers 5 "
    after '*' "workers 10 "
    after / "workers 5 "
    after '/ / / - -' "workers 1 "
    after ']' "chunk 8 "
    after '[ [' "chunk 2 "
    after '[ [' "chunk 1 "
    after 'c 4096 Enter ]' "chunk 4096 "
    after 'c 9 Enter w 12 Enter' "workers 12 +chunk 9 " "all 12 $BAR|[0-9] others $BAR"
    quit
    holds report.json '.active_workers == 12 and .chunk == 9 and .ended_by == "quit"
        and .settings[0].workers == 4 and (.workers | length) == 12'
}

test_prompts() {
    small_tree
    show -j 4 tree
    after 'w 1 x 7' "Workers \(1 to 1,024\): 17_"
    after 'BSpace 2 Enter' "workers 12 "
    after 'w 1025 Enter' "1025 is out of range" "workers 12 "
    after 'c 0 Enter' "0 is out of range" "chunk 4 "
    after 'w 99999999999999999999 Enter' "out of range" "workers 12 "
    after 'w 7 Escape +' "workers 13 "
    after 'w Enter +' "workers 14 "
    after 'w 1024 Enter + ]' "workers 1024 +chunk 8 "
    press w
    quit
}

test_more_workers_raise_the_rate() {
    mount_endless
    show -j 4 --report report.json slow
    after 5 "▸ +4 +[0-9.]+ +±"
    after '* *' "▸ +16 +[0-9.]+( k)? +±"
    after 1 "Speed against workers" "─4─.*─16─" "list and stat +(9[0-9]|100)%"
    quit
    holds report.json '[.settings_tried[] | {key: "\(.workers)", value: .entries_per_s}]
        | from_entries | .["16"] > 2 * .["4"]'
}

test_enter_takes_the_advice() {
    mount_endless
    show -j 4 --report report.json slow
    sees "Enter use the advice"
    press Enter
    sees "workers ([5-9]|[1-9][0-9]+) +chunk"
    quit
    holds report.json '.active_workers > 4'
}

test_auto_and_tuner() {
    mount_endless
    show slow
    sees "workers [0-9]+ \(auto\)"
    after ']' "\(auto\) +chunk 8"
    after 'w 3 Enter' "workers 3 +chunk"
    after a "\(auto\)" "Auto is on"
    after a "workers [0-9]+ +chunk" "Auto is off"
    after 'w 3 Enter t' "\(tuner\)"
    sees_change "workers [0-9]+"
    after t "workers 3 +chunk 8" "Tuning stopped"
    after t "\(tuner\)"
    after + "workers [0-9]+ +chunk"
    quit
}

test_pause() {
    mount_endless
    local started_ms paused_at_ms paused_ms
    started_ms=$(now_ms)
    show -j 4 --report report.json slow
    after Space paused
    paused_at_ms=$(now_ms)
    after + "workers 5 " paused
    sleep 0.5 # the time that must not be counted
    paused_ms=$(($(now_ms) - paused_at_ms))
    after '2 Space' running "^ +4 $BAR"
    after Space paused
    quit
    holds report.json --argjson running_ms $(($(now_ms) - started_ms - paused_ms)) \
        '.elapsed_ns <= $running_ms * 1e6 and .ended_by == "quit"'
}

test_again() {
    mount_endless
    show -j 2 --report report.json slow
    sees "first pass"
    after '+ Space' paused
    after r "repeat" "workers 3 " running
    quit
    holds report.json '[.settings[].workers] == [3] and .repeat'
}

test_loop() {
    small_tree
    show --loop --report report.json tree
    sees looping repeat
    after l finished "Wrote report.json"
    holds report.json '.passes > 1 and .entries_seen == .passes * 25'
    after l looping
    quit
}

test_views_window_and_detail() {
    mount_endless
    show -j 2 slow
    after 2 "main wait"
    after 3 "calls by duration" "^ scan "
    after d "Detail is full" "^ stat "
    after d "Detail is off"
    after d "Detail is basic"
    after 4 "Slowest directories"
    after 5 "[Pp]ress t"
    after Tab "^ Storage"
    after Tab "Why they wait"
    after Tab "main wait"
    after 'BTab BTab BTab' "[Pp]ress t"
    after 1 "Workers +last 2 s"
    after i "Workers +since the start"
    after i "Workers +last 2 s"
    after '?' "^ Keys"
    after '?' "Entries a second"
    after '? 2' "main wait"
}

cursor_is_on() {
    shows "^ ▸ +$1 $BAR"
}

end_reaches_the_last() {
    press End Up
    cursor_is_on 99
}

# The Profile view gains a row when a reason first has time, so End may have to be pressed again.
end_reaches_the_bottom() {
    press End
    shows "↑ more"
}

test_scrolling() {
    mount_endless
    show -j 100 slow
    after 2 "Workers 1 to [0-9]+ of 101"
    soon cursor_is_on 0
    press Down Down Down Up
    soon cursor_is_on 2
    press NPage
    soon cursor_is_on "[1-3][0-9]"
    press PPage
    soon cursor_is_on 2
    soon end_reaches_the_last
    sees "to 101 of 101"
    press Home
    soon cursor_is_on 0

    resize 80x24
    after 3 "↓ more"
    after Down "↑↓ more"
    soon end_reaches_the_bottom
}

test_going_down_into_directories() {
    mkdir -p tree/{many/inner,large,empty}
    touch tree/many/inner/{1..50}
    head -c 1M /dev/urandom >tree/large/file
    show tree
    sees finished
    after '4 o' "^ tree +by entries" "▸.* many/"
    after Enter "^ tree/many " "▸.* 51 .* inner/"
    after Down "▸.*files and smaller"
    after BSpace "^ tree " "▸.* many/"
    after 'o Home Enter' "^ tree/large +by size" "1.00 MiB"
    quit
}

test_clients() {
    local mpirun="mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none"
    if [[ ! -x $WALKTOP_BUILD/walktop-rank ]] || ! command -v "${mpirun%% *}" >/dev/null; then
        skip "there is no Open MPI"
    fi
    mount_endless
    show --launcher "$mpirun -n 3" -j 2 --report report.json slow
    sees "clients 3 of 3 +workers 2 each" "2 Clients" "< > clients"
    after '>' "All the clients that were launched take part"
    after '< < <' "clients 1 of 3" "sits out"
    after '> +' "clients 2 of 3 +workers 3 each" "├2×3"
    quit
    holds report.json '(.ranks | length) == 3'
}

test_the_verdict_stays_after_quitting() {
    mount_endless
    show -j 4 slow
    sees STORAGE-BOUND
    quit
    sees "^STORAGE-BOUND " "entries/s" "^Workers +4 .*(storage|served) [0-9]+%" "^Storage .*waits/s"
    hides "q quit"
}

test_keys_after_the_end() {
    small_tree
    show -j 2 --report report.json tree
    sees finished "since the start" "Wrote report.json"
    after Space "The walk has ended" finished
    after '* ]' "workers 4 +chunk 8 " "Press r"
    touch tree/new
    after r "26 entries" finished "Wrote report.json"
    quit
    holds report.json '.active_workers == 4 and .chunk == 8 and .totals.entries == 26
        and .ended_by == "finished"'
}

test_tuning_again_after_the_end() {
    small_tree
    show --tune tree
    sees finished
    after t "Tuning. Press 5" repeat
}

test_again_without_a_root() {
    small_tree
    show --report report.json tree
    sees "Wrote report.json"
    rm -r tree
    press r
    ends_with 2
    sees "cannot read tree"
    holds report.json '.totals.entries == 25'
}

test_serial_says_why_the_knobs_are_off() {
    small_tree
    show --serial --loop tree
    local key
    for key in + - '*' / w ']' '[' c t a; do
        after "$key" "A serial walk has one thread and no knobs"
        press x
        soon hides "A serial walk"
    done
    after Space paused
    after r looping
    quit
}

test_a_recording_is_of_one_run() {
    small_tree
    show --record trace --list list tree
    sees finished
    after r "A recording holds one run"
    quit
    equal "$(walktop --replay trace --json | jq .totals.entries)" 25
    equal "$(sort -z list | tr '\0' ' ')" "$(find tree -print0 | sort -z | tr '\0' ' ')"
}

saved() {
    find "$1" -type f -name 'walktop-*' -size +0 | wc -l
}

test_screenshots() {
    small_tree
    show tree
    after s "Saved .*/state/walktop/walktop-"
    after 'x 2' "main wait"
    press s
    quit
    equal "$(saved state/walktop)" 2
    sees "Saved "
}

test_a_failed_screenshot_is_told() {
    small_tree
    mkdir shots
    show --loop --screenshot-dir shots tree
    rmdir shots && touch shots
    after s "Cannot save shots.*: Not a directory" looping
    rm shots
    after s "Saved shots/"
    quit
}

test_a_failed_report_is_told() {
    small_tree
    mkdir out
    show --loop --report out/report.json tree
    rmdir out
    after l "[Cc]annot write out/report.json" finished
    after 2 "main wait"
    press q
    ends_with 2
    sees "walktop: cannot write out/report.json"

    mkdir out
    show --loop --report out/report.json tree
    rmdir out
    after l "[Cc]annot write out/report.json"
    mkdir out
    quit
    holds out/report.json .complete
}

test_a_failed_list_or_trace_is_told() {
    small_tree
    local option
    for option in --list --record; do
        show --loop $option /dev/full tree
        sees "Cannot write /dev/full: No space left" looping
        press q
        ends_with 2
    done
}

test_replay() {
    mount_endless
    walktop -b -j 2 --at 2:workers=8 --duration 3 --record trace slow >/dev/null
    show --replay trace --report report.json
    after 'Space r Space' "replay +paused" "workers 2 " "0:00/0:03"
    after 'Right Right' "0:0[12]/0:03"
    after 'Right Right' "0:03/0:03" "workers 8 "
    after 'Left Left' "0:0[01]/0:03" "workers 2 "
    after s "Saved "
    after '4' "Slowest directories"
    after '- - - - - Space' "replay 0.125×"
    after '+ =' "replay 0.5×"
    after '+ + + + + +' "0:03/0:03" "replay stopped"
    after '- - - - - - - - Space' "0:00/0:03" "replay 0.125×"
    after '?' "Seek forward"
    quit
    holds report.json '.active_workers == 8 and .ended_by == "duration"'
}

catches_up() {
    press Right
    shows following
}

test_follow_from_a_second_terminal() {
    mount_endless
    show -j 2 --record trace.zst slow
    mkdir second
    (
        cd second
        cleanups=()
        trap run_cleanups EXIT
        show --replay ../trace.zst --follow
        sees following "workers 2 "
        (cd .. && press w 9 Enter)
        sees following "workers 9 "
        after Space paused
        press Space
        soon catches_up
        (cd .. && quit)
        sees "replay stopped"
        quit
    )
}

test_follow_a_file_that_is_still_empty() {
    small_tree
    touch trace
    show --replay trace --follow
    walktop -b --record trace tree >/dev/null
    sees "25 entries" "replay finished"
    quit
}

run_tests "$@"
