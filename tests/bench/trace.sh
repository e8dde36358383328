#!/bin/bash
# What recording costs, how fast traces decode, and how an hour's recording opens.
# usage: trace.sh [cost] [decode] [hour]      Exits with 1 if a target is missed.
# shellcheck source=lib/judge.sh
source "$(dirname "$0")/lib/judge.sh"

# Microseconds for one pass of /usr, from the start of the process to its end.
time_pass() {
    local begin=${EPOCHREALTIME/./}
    walktop -b "$@" /usr >/dev/null 2>&1 || (($? == 1))
    echo $((${EPOCHREALTIME/./} - begin))
}

# Nanoseconds for an entry in a loop, where the cap on spans is in force.
# shellcheck disable=SC2317 # called by name
time_loop() {
    { walktop --json --loop --duration 0.5 "$@" /usr 2>/dev/null || (($? == 1)); } |
        jq '.elapsed_ns / .entries_seen'
}

# extra_percent TIMER ROUNDS FILE: the median over pairs of runs, which take turns to go first
extra_percent() {
    local round with without
    for ((round = 0; round < $2; round++)); do
        rm -f "$3"
        ((round % 2)) || without=$($1)
        with=$($1 --record "$3")
        ((round % 2 == 0)) || without=$($1)
        awk "BEGIN { print 100 * ($with / $without - 1) }"
    done | median
}

bench_cost() {
    time_pass --detail basic >/dev/null # warms the cache
    for ending in trace zst gz; do
        judge "recording cached /usr, one pass, .$ending" "$(extra_percent time_pass 41 "$scratch/a.$ending")" % '<=' 5
        judge "recording cached /usr, looped, .$ending" "$(extra_percent time_loop 11 "$scratch/a.$ending")" % '<=' 5
    done
}

bench_decode() {
    for ending in trace zst gz; do
        trace_bench generate "$scratch/a.$ending" 120 64
        judge "decoding a recording, .$ending" "$(trace_bench decode "$scratch/a.$ending")" 'M rows/s' '>=' 10
    done
    for sample in "$root"/../shared/trace/samples/*.trace.*; do
        [[ -e $sample ]] || continue
        judge "decoding ${sample##*/}" "$(trace_bench decode "$sample")" 'M rows/s' '>=' 10
    done
}

bench_hour() {
    local file seconds kib
    for ending in trace zst gz; do
        file=$scratch/hour.$ending
        trace_bench generate "$file" 3600 64
        command time -o "$scratch/time" -qf '%e %M' walktop --replay "$file" --json >"$scratch/hour.json" 2>/dev/null || (($? == 1))
        jq -e '.elapsed_ns == 3600e9 and (.workers | length) == 64' "$scratch/hour.json" >/dev/null
        read -r seconds kib <"$scratch/time"
        judge "an hour at 64 workers, .$ending: size" $(($(stat -c %s "$file") >> 20)) MiB
        judge "  opening" "$seconds" s '<=' 5
        judge "  peak memory" $((kib >> 10)) MiB '<=' 256
        judge "  slowest seek" "$(trace_bench seek "$file")" ms '<=' 50
        rm "$file"
    done
}

(($#)) || set -- cost decode hour
for part; do
    case $part in
    cost) bench_cost ;;
    decode) bench_decode ;;
    hour) bench_hour ;;
    *) echo "usage: trace.sh [cost] [decode] [hour]" >&2 && exit 2 ;;
    esac
done
exit $status
