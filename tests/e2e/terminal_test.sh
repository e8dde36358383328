#!/usr/bin/env bash
# The screen in real terminals of every kind, size and locale.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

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
    sees "walktop +/usr " looping "^ $BAR{2}" "^ +(all 2|▸[01]) $BAR{2}" \
        "^ work [0-9.]+% .* CPU [0-9.]+%"
    sees_change '[0-9.]+ [kM] entries/s'
    press q
    soon test -s status
    [[ $(<status) == [01] ]] || fail "status $(<status)" # a plain user cannot read all of it
    soon terminal_is_back
}

test_a_small_terminal_says_so() {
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

test_a_terminal_without_a_size_gets_a_usual_one() {
    small_tree
    equal "$(printf '%s\n' "await size is 0x0" "type ?" "await Keys" "type q" |
        on_pty 0x0 raw walktop tree)" "exit 0, modes restored"
}

test_fast_resizing_ends_at_the_last_size() {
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

test_resizing_leaves_nothing_over() {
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

test_the_locale_chooses_unicode_or_ascii() {
    small_tree
    mkdir tree/é
    on_pty_to_the_end env LC_ALL=C walktop
    is_ascii raw
    on_pty_to_the_end env LC_ALL=xx_XX.UTF-8 walktop
    is_ascii raw
    on_pty_to_the_end env -u LC_ALL -u LANG LC_CTYPE=C.UTF-8 walktop
    contains raw █
}

test_figures_have_a_decimal_point_in_every_locale() {
    localedef -i de_DE -f UTF-8 ./de_DE.UTF-8 2>/dev/null || skip "no sources of locales here"
    local german=(env LOCPATH="$PWD" LC_ALL=de_DE.UTF-8)
    equal "$("${german[@]}" printf %.1f 1)" 1,0
    small_tree
    launch 120x40 "${german[@]}" walktop --loop -j 1 --duration 0.25 --report report.json tree
    sees "Wrote report.json" "^ work [0-9]+\.[0-9]%"
    hides "[0-9],[0-9]%"
    quit
    holds report.json '.elapsed_ns >= 250e6 and .ended_by == "duration"'
}

test_no_color_is_honoured() {
    small_tree
    on_pty_to_the_end env NO_COLOR= walktop
    grep -qE "$COLOR" raw
    on_pty_to_the_end env NO_COLOR=1 walktop
    if grep -qE "$COLOR" raw; then fail "there is colour"; fi
}

test_the_terminals_own_ground_is_kept() {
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

# Prints the characters that the legend gives the states.
legend() {
    on_screen '^ work .*' | grep -oE \
        '[^ (a] (CPU|waiting for a CPU|storage|served|queued|starved|lock-wait|send|other)' |
        sed 's/ .*//'
}

test_legend_tells_states_apart_without_color() {
    mount_slowfs fanout=1,files=2,latency_us=10000
    local style bar
    for style in NO_COLOR= NO_COLOR=1 LC_ALL=C; do
        launch 120x24 env $style walktop -j 2 slow
        sees "starved [1-9][0-9.]+%" "(storage|served) [1-9][0-9.]+%"
        legend | sort >characters
        equal "$(uniq -d characters)" ""
        (($(wc -l <characters) >= 4))
        bar=$(grep -B 1 '^ work ' screen | sed -nE '1s/ [a-zA-Z -]+ [0-9]+%( +[a-zA-Z/ ,]+)? | //gp')
        grep -o . <<<"$bar" | sort -u >drawn
        (($(grep -cxFf characters drawn) >= 2)) || fail "the legend does not explain $bar"
        quit
    done
}

test_many_workers_at_80x24() {
    mount_endless
    launch 80x24 walktop -j 256 slow
    sees "workers 256" "entries/s" "work [0-9]+%.*(storage|queued).*starved" \
        "Storage: list and stat" "^ +all 256 $BAR" "^ Entries a second" "Speed against workers" \
        "^ workers ├256" "\? help +q quit"
}

test_cpus_follow_the_affinity() {
    small_tree
    local cpu
    cpu=$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    launch 120x40 taskset -c "$cpu" walktop --loop tree
    sees "workers 1 \(auto\)" "CPU [0-9.]+ of 1 "
}

test_wide_and_combining_characters() {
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

test_no_braille() {
    small_tree
    on_pty_to_the_end env TERM=linux walktop
    if LC_ALL=C grep -qP '\xe2[\xa0-\xa3]' raw; then fail "there is braille"; fi
    on_pty_to_the_end env TERM=linux walktop --ascii
    is_ascii raw
    on_pty_to_the_end env TERM=vt100 walktop
}

test_a_terminal_without_a_screen_gets_batch_mode() {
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

test_a_lone_escape_acts_at_once() {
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

test_ctrl_s_does_not_freeze_the_screen() {
    small_tree
    show -j 3 tree
    sees finished
    press C-s +
    sees "workers 4 "
}

test_unknown_sequences_turn_no_knob() {
    small_tree
    show -j 3 tree
    sees finished
    press $'\e[1;5D\e[999~\e[2;2R'
    press +
    sees "workers 4 +chunk 4 " "Why they wait"
}

test_no_figure_is_nan_at_the_start() {
    mkdir tree
    launch 120x40 walktop -j 2 --interval 60000 --loop tree # auto would poll for itself
    sees "entries/s"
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

test_keys_take_no_sample() {
    mount_endless
    show -j 4 --interval 60000 --report report.json slow
    our_tmux send-keys -N 40 +
    our_tmux send-keys -N 40 i
    sees "workers 44 "
    quit
    # A few are taken as the walk opens, for the storage's idle response time.
    holds report.json '(.history | length) <= 10 and .active_workers == 44
        and .attribution.accounted_ns <= .attribution.wall_ns'
}

test_no_share_passes_100() {
    mount_endless
    show -j 1 --interval 10 slow
    local key
    for key in '*' '*' '*' '*' / / / '*' '*' / / /; do
        press "$key"
        sees_change "$ENTRIES"
        equal "$(grep -oE ' [0-9.]+%' screen | awk '$1 + 0 > 100')" ""
    done
}

test_hostile_names() {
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

test_the_screen_is_never_cleared_between_frames() {
    mount_endless
    printf '%s\n' "await Storage:" "idle 300" mark "idle 1000" mark "type  " "await paused" \
        "idle 700" mark "type x" "idle 300" mark "type q" | on_pty 120x40 raw walktop -j 4 slow >result
    local parts
    mapfile -d '' parts < <(sed 's/<mark>/\x00/g' raw)
    [[ ${parts[1]} && ${parts[1]} != *$'\e[2J'* && ${parts[1]} != *$'\e[H\e[J'* ]] ||
        fail "cleared, or still"
    [[ ${parts[1]} != *quit* ]] || fail "what stays was sent again"
    equal "${parts[3]}" ""
}

test_one_write_a_frame() {
    strace -o /dev/null true 2>/dev/null || skip "strace cannot run here"
    mount_endless
    export ASAN_OPTIONS=detect_leaks=0 # which cannot work under ptrace
    printf '%s\n' "await Storage:" "idle 700" "type q" |
        on_pty 120x40 raw strace -y -o calls -e trace=write,poll,ppoll walktop -j 4 slow >result
    # Between two waits of the loop, leaving out the first and last frames, which change modes.
    awk '/poll\(.*fd=0<[^ ]*, events=POLLIN.*fd=|poll\(.*fd=.*fd=0<[^ ]*, events=POLLIN/ {
            if (writes) print writes; writes = 0 } /^write\([0-9]+<.dev.(tty|pts)/ { writes++ }' calls |
        sed '1d;$d' | sort -u >counts
    equal "$(<counts)" 1
}

run_tests "$@"
