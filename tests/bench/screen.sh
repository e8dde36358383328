#!/usr/bin/env bash
# screen.sh [cpu|keys|response|hang|memory]: what the screen costs, and how soon a key has its effect.
# shellcheck source=../e2e/terminal.sh
source "$(dirname "$0")/../e2e/terminal.sh"

readonly SIZE=120x40 MEASURED_S=5 PRESSES=40

main_thread_cpu_ns() {
    cut -d " " -f 1 "/proc/$pid/task/$pid/schedstat"
}

# measure_cpu LABEL TARGET: of the main thread, which polls and draws
measure_cpu() {
    sleep 1
    local before_ns started_ms
    before_ns=$(main_thread_cpu_ns) started_ms=$(now_ms)
    sleep $MEASURED_S
    awk -v label="$1" -v target="$2" -v ns=$(($(main_thread_cpu_ns) - before_ns)) \
        -v ms=$(($(now_ms) - started_ms)) \
        'BEGIN { printf "%-40s %6.2f%%   %s\n", label, ns / ms / 1e4, target }'
}

# On slowfs, so that CPUs are to spare and every poll is made.
cpu() {
    mount_slowfs dirs=1000000,latency_us=20000,slots=128
    printf '%-40s %7s   %s\n' "Main thread at $SIZE, 10 polls a second" "of a core" target
    local workers target
    for workers in 64 1024; do
        target=$((workers == 64 ? 1 : 3))%
        launch $SIZE walktop -j $workers slow
        sees "workers $workers"
        measure_cpu "$workers workers, Overview" $target
        press 2
        measure_cpu "$workers workers, Workers" $target
        press 6
        measure_cpu "$workers workers, Storage" $target
    done
    press Space
    measure_cpu "paused" "about 0"
    quit
    launch $SIZE walktop -j 64 /usr
    sees finished
    measure_cpu "finished" "about 0"
}

# Each key replaces the whole screen, and is timed until the tabs at its foot have been sent.
presses() {
    echo "await quit"
    echo "idle 2000"
    for ((i = 0; i < PRESSES / 2; i++)); do
        printf '%s\n' "type ?" "await 1 Overview" time "idle $((50 + RANDOM % 100))" \
            "type 1" "await 1 Overview" time "idle $((50 + RANDOM % 100))"
    done
    echo "type q"
}

# measure_keys WORKERS LABEL [WRAPPER...]
measure_keys() {
    presses | on_pty $SIZE raw "${@:3}" walktop --loop -j "$1" /usr | grep -x '[0-9]*' | sort -n |
        awk -v label="$1 workers$2" '{ ms[NR] = $1 / 1000 } END {
            printf "%-40s %7.1f %7.1f %7.1f\n", label, ms[int(NR / 2)], ms[int(NR * .95)], ms[NR] }'
}

keys() {
    du -s /usr >/dev/null 2>&1 || true
    printf '%-40s %7s %7s %7s   %s\n' "Key to frame in ms, cached /usr looped" median p95 worst \
        "target 50"
    local workers
    for workers in 2 64 1024; do
        if ((EUID == 0)); then
            measure_keys $workers ", as root"
            measure_keys $workers "" setpriv --bounding-set -sys_nice
        else
            measure_keys $workers ""
        fi
    done
}

shown_rate() {
    look
    on_screen "[0-9.]+( k)? entries/s" | awk '{ print $1 * ($2 == "k" ? 1000 : 1) }'
}

# time_ms COMMAND... <STEPS
time_ms() {
    on_pty $SIZE raw "$@" | awk 'NR == 1 { printf "%.1f ms\n", $1 / 1000 }'
}

response() {
    mount_slowfs dirs=1000000,slots=32
    show -j 4 slow/d1
    sleep 3
    local before after
    before=$(shown_rate)
    press '*' '*'
    sleep 2
    after=$(shown_rate)
    echo "4 to 16 workers on 32 slots: $before entries/s, and $after on the screen 2 s later," \
        "$(awk "BEGIN { printf \"%.2f\", $after / $before }") times (target 3.2);" \
        "$(on_screen "Storage: list and stat +[0-9]+%" | xargs) (target 90%)"
    quit
    printf "Esc to its frame (target 100 ms): "
    printf '%s\n' "await quit" "type ?" "await Keys" "idle 200" 'type \e' "await 1 Overview" time \
        "type q" | time_ms walktop slow/d1
}

hang() {
    mount_slowfs dirs=100,hang_dir=3
    printf "q to the terminal and the report, with a hung directory (target 1 s): "
    printf '%s\n' "await stuck" "type q" "await has been stuck" time "signal 9" |
        time_ms walktop -j 4 -c 1 --report report.json slow
}

# peak_kib TREE: with the screen on Paths, once the walk has finished
peak_kib() {
    show "$1"
    press 4
    until shows finished; do sleep 1; done
    awk '$1 == "VmHWM:" { print $2 }' "/proc/$pid/status"
    press q
}

memory() {
    local entries usr_kib large_kib
    entries=$({ find /usr -printf . || true; } 2>/dev/null | wc -c)
    make-tree large even "$entries" 8 9
    peak_kib /usr >usr
    peak_kib large >tenfold
    usr_kib=$(<usr) large_kib=$(<tenfold)
    awk -v entries="$entries" -v usr="$usr_kib" -v large="$large_kib" 'BEGIN {
        printf "Peak memory: %.1f MiB for /usr (%d entries), %.1f MiB for ten times as many, %.2f times",
            usr / 1024, entries, large / 1024, large / usr; print " (targets 16 MiB and 1.5)" }'
}

(($#)) || set -- cpu keys response hang memory
run_tests "$@"
