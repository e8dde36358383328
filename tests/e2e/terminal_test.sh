#!/usr/bin/env bash
# The screen in real terminals of every kind, size and locale.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

readonly CLOCK=' [0-9]:[0-9][0-9] ' ENTRIES='[0-9.]+( k)? entries  '
readonly COLOR=$'\e''\[([0-9]+;)*(3[0-8]|4[0-8]|9[0-7])(;[0-9]+)*m'

# Runs until the walk of the tree has finished, and leaves what was sent in the file raw.
on_pty_to_the_end() {
    equal "$(printf '%s\n' "await finished" "type q" | on_pty 120x40 raw "$@" tree)" \
        "exit 0, modes restored"
}

is_ascii() {
    ! LC_ALL=C grep -qP '[\x80-\xff]' "$1"
}

test_live_bars_over_usr() {
    show --loop -j 2 /usr
    sees "walktop +/usr " looping '^ █+.*work [0-9.]+%' '^ +0 [█▒▓░·]{8}' '^ +1 [█▒▓░·]{8}' \
        "on CPU +[0-9.]+%"
    sees_change '[0-9.]+ [kM] entries/s'
    press q
    soon test -s status
    [[ $(<status) == [01] ]] || fail "status $(<status)" # a plain user cannot read all of it
    soon terminal_is_back
}

test_u1_too_small() {
    small_tree
    launch 38x10 walktop --report report.json tree
    sees "too small" "38x10, needs"
    eventually test -s report.json
    press w 7 Enter
    resize 120x40
    sees "workers 7 " finished
    quit

    rm report.json
    launch 1x1 walktop --report report.json tree
    eventually test -s report.json
    quit
}

test_u1_no_size_at_all() {
    small_tree
    equal "$(printf '%s\n' "await 0x0 is too small" "type ?" "await Keys" "type q" |
        on_pty 0x0 raw walktop tree)" "exit 0, modes restored"
}

test_u2_resizing_fast() {
    mount_endless
    local workers i
    for workers in 1 256; do
        equal "$({
            echo "await quit"
            for ((i = 0; i < 60; i++)); do
                printf '%s\n' "size $((i * 37 % 260))x$((i * 11 % 75))" "type $((i % 5 + 1))" "idle 3"
            done
            printf '%s\n' "size 2000x2000" "idle 3" "size 100x30" "type ?" "await Keys" "type q"
        } | on_pty 80x24 raw walktop -j $workers slow)" "exit 0, modes restored"
    done
}

test_u2_no_leftovers() {
    small_tree
    launch 120x40 env LINES=40 COLUMNS=120 walktop -j 256 tree
    sees finished
    cp screen before
    local size
    for size in 30x8 200x60 81x25 5x50 160x3; do resize $size; done
    sees "too small"
    resize 120x40
    soon same_as before
}

same_as() {
    look && cmp -s screen "$1"
}

test_u3_hang_up_with_the_signal_ignored() {
    mount_endless
    local state
    for state in "" "type  "; do
        equal "$(printf '%s\n' "await quit" ${state:+"$state" "await paused"} hangup |
            on_pty 80x24 raw env --ignore-signal=HUP walktop --report report.json slow)" "exit 129"
        holds report.json '.ended_by == "signal" and .complete == false'
        rm report.json
    done
}

test_u3_hang_up() {
    mount_endless
    equal "$(printf '%s\n' "await quit" hangup "signal 1" "idle 5" "signal 1" |
        on_pty 80x24 raw walktop --report report.json --report report.md slow)" "exit 129"
    holds report.json '.ended_by == "signal"'
    contains report.md slow
}

test_u4_locales() {
    small_tree
    mkdir tree/é
    on_pty_to_the_end env LC_ALL=C walktop
    is_ascii raw
    on_pty_to_the_end env LC_ALL=xx_XX.UTF-8 walktop
    is_ascii raw
    on_pty_to_the_end env -u LC_ALL -u LANG LC_CTYPE=C.UTF-8 walktop
    contains raw █
}

test_u5_decimal_point() {
    localedef -i de_DE -f UTF-8 ./de_DE.UTF-8 2>/dev/null || skip "no sources of locales here"
    local german=(env LOCPATH="$PWD" LC_ALL=de_DE.UTF-8)
    equal "$("${german[@]}" printf %.1f 1)" 1,0
    small_tree
    launch 120x40 "${german[@]}" walktop --loop -j 1 --duration 0.25 --report report.json tree
    sees "Wrote report.json" "█ work [0-9]+\.[0-9]%"
    hides "[0-9],[0-9]%"
    quit
    holds report.json '.elapsed_ns >= 250e6 and .ended_by == "duration"'
}

test_u6_no_color() {
    small_tree
    on_pty_to_the_end env NO_COLOR= walktop
    grep -qE "$COLOR" raw
    on_pty_to_the_end env NO_COLOR=1 walktop
    if grep -qE "$COLOR" raw; then fail "there is colour"; fi
}

test_u7_default_colors() {
    small_tree
    show tree
    sees finished
    our_tmux capture-pane -p -e >screen
    grep -qE "$COLOR" screen
    # No ground of its own, and no ink that is black, white, yellow or a grey.
    local fixed='4[0-8]|3[037]|9[037]|38;5;([0378]|11|15|16|22[6-9]|2[345][0-9])'
    if grep -qE $'\e'"\[($fixed)[;m]" screen; then fail "a fixed colour: $(cat -v screen)"; fi
    on_pty_to_the_end walktop
    lacks raw $'\e]104' # which resets the palette
}

# Prints the characters that the legend gives the five states.
legend() {
    on_screen '. work .* other' | grep -oE '[^ ] (work|starved|lock-wait|send|other)' |
        sed 's/ .*//'
}

test_u8_u9_legend_tells_states_apart_without_color() {
    mount_slowfs fanout=1,files=2,latency_us=10000
    local style bar
    for style in NO_COLOR= NO_COLOR=1 LC_ALL=C; do
        launch 80x24 env $style walktop -j 2 slow
        sees "starved [1-9][0-9.]+%"
        legend | sort -u >characters
        equal "$(wc -l <characters)" 5
        bar=$(grep -B 1 'lock-wait .* other' screen | sed -nE '1s/([a-z-]+ )?[0-9][0-9.]*%| //gp')
        grep -o . <<<"$bar" | sort -u >drawn
        (($(wc -l <drawn) >= 2)) || fail "one state only: $bar"
        equal "$(comm -23 drawn characters)" ""
        quit
    done
}

test_u10_many_workers_at_80x24() {
    mount_endless
    launch 80x24 walktop -j 256 slow
    sees "workers 256" "entries/s" "work [0-9.]+%.*starved.*lock-wait.*send.*other" \
        "storage_metadata" "^ Workers " "\? help +q quit"
}

test_u11_affinity() {
    small_tree
    local cpu
    cpu=$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    launch 120x40 taskset -c "$cpu" walktop --loop tree
    sees "workers 1 \(auto\)" "CPU [0-9.]+ of 1 "
}

open_shell() {
    open_terminal 120x40 env PS1='ready> ' HISTFILE= bash --norc --noprofile -i
    sees "ready>"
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

test_u12_ctrl_z() {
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

test_u12_stopped_from_outside() {
    mount_endless
    start_as_job -j 4 slow
    kill -STOP "$pid"
    sees "Stopped"
    enter fg
    sees "q quit"
    press + # reaches it only if the terminal has left line mode again
    sees "workers 5 "
}

test_u12_background() {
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

test_u13_wide_and_combining_characters() {
    local wide=日本語日本語日本語日本語日本語日本語日本語
    mkdir -p tree/日本語日本語 tree/$wide tree/${wide}x tree/$'e\xcc\x81'
    launch 80x24 walktop tree
    sees finished
    press 4
    sees "tree/日本語日本語$" $'tree/e\xcc\x81$' "…(本?語)?(日本語)+x$" "…(本?語)?(日本語)+$"
    (($(wc -L <screen) <= 80))

    launch 80x24 walktop tree/$wide
    sees "^ walktop +…[日本語]+ .* finished$"
    equal "$(head -n 1 screen | wc -L)" 79
    lacks screen �
}

test_u14_no_braille() {
    small_tree
    on_pty_to_the_end env TERM=linux walktop
    if LC_ALL=C grep -qP '\xe2[\xa0-\xa3]' raw; then fail "there is braille"; fi
    on_pty_to_the_end env TERM=linux walktop --ascii
    is_ascii raw
    on_pty_to_the_end env TERM=vt100 walktop
}

test_u15_no_screen() {
    small_tree
    local setting
    for setting in TERM=nosuch TERM=dumb --unset=TERM; do
        equal "$(on_pty 80x24 raw env $setting walktop tree)" "exit 0, modes restored"
        contains raw "cannot show a screen"
        contains raw Entries
        lacks raw $'\e'
    done
    on_pty 80x24 raw sh -c 'walktop tree | cat' >/dev/null
    contains raw Entries
    lacks raw $'\e'
}

test_u16_escape() {
    small_tree
    launch 80x24 walktop tree
    sees finished
    press '?'
    sees "^ Keys"
    press Down
    sees "↑"
    press Escape
    sees finished

    # A user's delay holds a sequence together that comes in parts, and so makes this one an arrow.
    printf '%s\n' "await finished" "type ?" "await Keys" 'type \e' "idle 300" "type OB" "await ↑" \
        "type q" | on_pty 80x24 raw env ESCDELAY=20000 walktop tree >result
    equal "$(<result)" "exit 0, modes restored"
}

test_u16_unknown_sequences_turn_no_knob() {
    small_tree
    show -j 3 tree
    sees finished
    press $'\e[1;5D\e[999~\e[2;2R'
    press +
    sees "workers 4 +chunk 4 " "Settings tried"
}

test_u17_nothing_measured() {
    mkdir tree
    launch 120x40 walktop --interval 60000 --loop tree
    sees "N/A entries/s"
    hides Note
    local view
    for view in 2 3 4 5 1 l 2 3 4 5; do
        press $view w ${view/l/0}
        sees "Workers \(1 to 1,024\): ${view/l/0}"
        hides '\<(nan|inf)\>'
        press Escape
        [[ $view != l ]] || sees finished
    done
    quit
}

test_u18_keys_take_no_sample() {
    mount_endless
    show -j 4 --interval 60000 --report report.json slow
    our_tmux send-keys -N 40 +
    our_tmux send-keys -N 40 i
    sees "workers 44 " "N/A entries/s"
    quit
    holds report.json '(.history | length) <= 3 and .active_workers == 44
        and .attribution.accounted_ns <= .attribution.wall_ns'
}

test_u18_no_share_passes_100() {
    mount_endless
    show -j 1 --interval 10 slow
    local key
    for key in '*' '*' '*' '*' / / / '*' '*' / / /; do
        press "$key"
        sees_change "$ENTRIES"
        equal "$(grep -oE ' [0-9.]+%' screen | awk '$1 + 0 > 100')" ""
    done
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

test_u19_w29_w31_hung_directory() {
    mount_slowfs dirs=20,hang_dir=3,latency_us=500
    show -j 4 -c 1 --report report.json slow
    sees "Worker [0-3] stuck [0-9.]+ s in a file system call: slow/d2$"
    local worker
    worker=$(on_screen 'Worker [0-3]')
    sees_change "stuck [0-9.]+ s"
    sees_change "$CLOCK"
    press 2
    sees "^ +${worker#* } █+ +(100|9[0-9])[.0-9]*% .*storage_metadata.*slow/d2"
    press q
    soon terminal_is_back
    sees "walktop: ${worker,} has been stuck for .* in slow/d2"
    eventually test -s report.json
    holds report.json '.ended_by == "quit" and .complete == false
        and any(.workers[]; .path == "slow/d2" and .attribution.work_ns >= 1e9)'
}

test_w29_ctrl_c_in_a_serial_walk() {
    mount_slowfs dirs=20,hang_dir=3,latency_us=500
    show --serial --report report.json slow
    sees "stuck .* slow/d2"
    press C-c
    soon terminal_is_back
    sees "has been stuck for .* in slow/d2"
    eventually test -s report.json
    holds report.json '.ended_by == "signal"'
}

only_the_poller_runs() {
    local before
    before=$(other_threads | count_switches)
    sees_change "$CLOCK"
    ((before > 0 && $(other_threads | count_switches) == before))
}

test_w30_waiting_costs_nothing() {
    mount_slowfs dirs=20,hang_dir=3,latency_us=500
    show -j 16 slow
    sees "stuck"
    eventually only_the_poller_runs
    press Space
    sees paused
    eventually is_asleep

    small_tree
    show tree
    sees finished
    eventually is_asleep
}

test_w31_counts_move_within_a_directory() {
    mount_slowfs dirs=1,files=20000,latency_us=10000
    show -j 1 slow
    sees_change "$ENTRIES"
    sees_change "$ENTRIES"
    shows running
}

test_w21_hostile_names() {
    local root=$'tree/\e]2;owned\a'
    mkdir -p "$root"
    (cd "$root" && mkdir $'a\nb' $'\e[2J' $'\xc2\x9b' %s%n $'\xff')
    printf '%s\n' "await finished" "type 4" "await Slowest" "type q" |
        on_pty 160x40 raw walktop "$root" $'gone\e[31m' >result
    equal "$(<result)" "exit 1, modes restored"
    contains raw %s%n
    contains raw "cannot read gone\\"
    local bytes
    for bytes in $'\e]2' $'/\e[2J' $'\xc2\x9b' $'\xff' $'gone\e' $'\a'; do
        LC_ALL=C lacks raw "$bytes"
    done
}

test_u20_steady_screen() {
    mount_endless
    printf '%s\n' "await storage_metadata" "idle 300" mark "idle 1000" mark "type  " "await paused" \
        "idle 100" mark "type x" "idle 300" mark "type q" | on_pty 120x40 raw walktop -j 4 slow >result
    local parts
    mapfile -d '' parts < <(sed 's/<mark>/\x00/g' raw)
    [[ ${parts[1]} && ${parts[1]} != *$'\e[2J'* && ${parts[1]} != *$'\e[H\e[J'* ]] ||
        fail "cleared, or still"
    [[ ${parts[1]} != *walktop* && ${parts[1]} != *quit* ]] || fail "what stays was sent again"
    equal "${parts[3]}" ""
}

test_u20_one_write_a_frame() {
    strace -o /dev/null true 2>/dev/null || skip "strace cannot run here"
    mount_endless
    export ASAN_OPTIONS=detect_leaks=0 # which cannot work under ptrace
    printf '%s\n' "await storage_metadata" "idle 700" "type q" |
        on_pty 120x40 raw strace -o calls -e trace=write,poll,ppoll walktop -j 4 slow >result
    # Between two waits of the loop, leaving out the first and last frames, which change modes.
    awk '/poll\(.*fd=0, events=POLLIN.*fd=|poll\(.*fd=.*fd=0, events=POLLIN/ {
            if (writes) print writes; writes = 0 } /^write\(1,/ { writes++ }' calls |
        sed '1d;$d' | sort -u >counts
    equal "$(<counts)" 1
}

test_only_the_screen_is_ever_put_first() {
    mount_endless
    local ours
    ours=$(nice)
    show -j 2 slow
    press w 6 Enter r
    sees "workers 6 " repeat "^ +5 "
    equal "$(ps -L -o tid=,ni= -p "$pid" | awk -v pid="$pid" '$1 != pid { print $2 }' | sort -u)" "$ours"

    launch 120x40 nice -n 1 walktop slow
    sees "q quit"
    equal "$(ps -L -o ni= -p "$pid" | sort -u | xargs)" "$(nice -n 1 nice)"
}

test_a_crash_gives_the_terminal_back() {
    small_tree
    ulimit -c 0
    export ASAN_OPTIONS=handle_segv=0:handle_abort=0 UBSAN_OPTIONS=handle_segv=0 \
        TSAN_OPTIONS=handle_segv=0
    local signal
    for signal in SEGV ABRT; do
        show tree
        kill -$signal "$pid"
        ends_with $((128 + $(kill -l $signal)))
    done
}

# A fault in a thread that blocks its signal ends the process without running the handler.
test_a_crash_in_any_thread_would_be_caught() {
    mount_endless
    show -j 2 slow
    sees '^ +1 '
    other_threads | grep SigBlk >masks
    local mask
    while read -r _ mask; do
        (((0x$mask >> ($(kill -l SEGV) - 1) & 1) == 0)) || fail "SIGSEGV is blocked: $mask"
    done <masks
}

run_tests "$@"
