#!/bin/bash
# What listening costs, how soon --attach shows and acts, and what it costs the run.
# usage: attach.sh [start] [hour] [gentle] [cost]      Exits with 1 if a target is missed.
# shellcheck source=lib/judge.sh
source "$(dirname "$0")/lib/judge.sh"

# shellcheck disable=SC2317 # called by name
now_ms() {
    echo $((${EPOCHREALTIME/./} / 1000))
}

await_socket() {
    until grep -qF "@walktop/$1/" /proc/net/unix; do sleep 0.05; done
}

# With fewer than 64 descriptors, walktop does not listen.
bench_start() {
    judge "listening, in a new process" "$(for _ in {1..201}; do attach_bench listen; done | median)" us '<=' 200
    mkdir "$scratch/empty"
    judge "added to a walk of an empty directory" "$(
        race 1000 "without=prlimit --nofile=63 walktop -b $scratch/empty" \
            "with=prlimit --nofile=64 walktop -b $scratch/empty" |
            awk 'NR == 1 { seconds = $2 } NR == 2 { printf "%.0f", 1e6 * seconds * ($3 - 1) }'
    )" us '<=' 200
}

# first_frame_ms PID: from the start of --attach until its first frame is on the terminal
first_frame_ms() {
    printf 'type x\nawait quit\ntime\ntype q\n' |
        TERM=xterm-256color on_pty 120x40 "$scratch/raw" walktop --attach "$1" | awk 'NR == 1 { print $1 / 1000 }'
}

bench_hour() {
    for workers in 64 1024; do
        attach_bench serve 3600 $workers &
        await_socket $!
        judge "first frame of an hour-old walk, $workers workers" "$(for _ in {1..11}; do first_frame_ms $!; done | median)" ms '<=' 1000
        kill $!
    done
}

# on_server OPTIONS FUNCTION ARGUMENT...: calls it in the scratch directory, with the mount point first
on_server() {
    (cd "$scratch" && with-slowfs "$1" bash -c "set -euo pipefail; $(declare -f); $2 {} ${*:3}")
}

# Until the log has a line with under half the requests at the server. That line is written at the end
# of its second, so the time is an upper bound. The delay moves the order through that second.
# shellcheck disable=SC2317 # called by name
time_gentle() {
    walktop -b -j 64 "$1" >/dev/null &
    sleep "4.$2"
    local before lines begin_ms
    before=$(awk 'END { print $4 }' log) lines=$(wc -l <log) begin_ms=$(now_ms)
    walktop --attach $! --gentle -b >/dev/null
    echo $(($(now_ms) - begin_ms)) >>commands
    until awk "NR > $lines && (\$4 < $before / 2 || NR > $lines + 20) { found = 1 } END { exit !found }" log; do sleep 0.02; done
    echo $(($(now_ms) - begin_ms))
    kill $!
    wait
}

bench_gentle() {
    local tenths
    for tenths in 1 3 5 7 9; do
        on_server "dirs=1000000,latency_us=4000,slots=8,log=$scratch/log" time_gentle $tenths
    done >"$scratch/times"
    judge "--attach --gentle -b, until it has ended" "$(median <"$scratch/commands")" ms
    judge "  until the server's log shows half the load" "$(median <"$scratch/times")" ms '<=' 2000
    judge "  the slowest of five" "$(sort -n "$scratch/times" | tail -n 1)" ms '<=' 2000
}

# shellcheck disable=SC2317 # called by name
loop_percent() {
    local before after
    read -r before _ <"/proc/$1/schedstat"
    sleep 5
    read -r after _ <"/proc/$1/schedstat"
    awk "BEGIN { printf \"%.2f \", ($after - $before) / 5e7 }"
}

# shellcheck disable=SC2317 # called by name
time_viewer() {
    walktop -b -j "$2" "$1" >/dev/null &
    local run=$!
    sleep 15 # a young run fits its curve more often
    loop_percent "$run"
    walktop --attach "$run" --stream >/dev/null &
    sleep 1
    loop_percent "$run"
    kill -STOP $!
    sleep 6
    loop_percent "$run"
    kill -KILL $! "$run"
}

bench_cost() {
    local alone watched stalled
    for workers in 64 1024; do
        read -r alone watched stalled <<<"$(on_server dirs=1000000,latency_us=50000,slots=64 time_viewer $workers)"
        judge "the run's event loop, $workers workers" "$alone" '% of a CPU'
        judge "  with one attached" "$watched" '% of a CPU'
        judge "  once that one has stalled" "$stalled" '% of a CPU'
    done
}

(($#)) || set -- start hour gentle cost
for part; do
    case $part in
    start) bench_start ;;
    hour) bench_hour ;;
    gentle) bench_gentle ;;
    cost) bench_cost ;;
    *) echo "usage: attach.sh [start] [hour] [gentle] [cost]" >&2 && exit 2 ;;
    esac
done
exit $status
