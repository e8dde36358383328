#!/usr/bin/env bash
# Measures the tuner and `auto` against a sweep of fixed counts, and prints Markdown tables.
#
#   tuning.sh [servers] [switch] [cached]     all three by default, in about 25 minutes
#
# RUNS (10) is the number of tuner runs for each server, and AUTO_RUNS (3) that of whole walks.
# slowfs mostly sleeps, so JOBS (3) servers are measured side by side. Every run has a fresh mount.
# SERVER="SLOTS LATENCY_US THRASH_PCT SKEW" measures that one alone. Exits with 1 if a target is missed.
# shellcheck disable=SC2016 # jq's variables
set -euo pipefail
source_dir=$(readlink -f "$(dirname "$0")/../..")
export WALKTOP_BUILD=${WALKTOP_BUILD:-$source_dir/build}
PATH=$WALKTOP_BUILD:$source_dir/tests/tools:$PATH
: "${RUNS:=10}" "${AUTO_RUNS:=3}" "${JOBS:=3}"
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

# Slots, latency in microseconds, thrash_pct and skew.
servers=("96 20000 0 0" "64 20000 4 0" "48 10000 0 0" "24 5000 4 3" "16 2000 0 4" "12 2000 4 0"
    "4 500 0 0")
[[ -z ${SERVER:-} ]] || servers=("$SERVER")
readonly ENDLESS=dirs=4000000
readonly JQ_HELPERS='
    def median: sort | .[length / 2 | floor];
    def figure: . * 100 | round / 100;
    def percent: "\(. * 100 | round)%";
    def span: if min == max then "\(min)" else "\(min) to \(max)" end;
    def row(met): "| " + (map(tostring) + [if met then "yes" else "MISSED" end] | join(" | ")) + " |";'

running=0

# in_background COMMAND...: once fewer than JOBS are running
in_background() {
    wait_until_running $((JOBS - 1))
    "$@" &
    ((++running))
}

# wait_until_running COUNT: fails if a job did
wait_until_running() {
    for (( ; running > $1; running--)); do wait -n; done
}

# fixed_rate OPTIONS WORKERS: entries a second, once the tree has opened up
fixed_rate() {
    with-slowfs "$ENDLESS,$1" walktop --stream -j "$2" --duration 4 {} |
        jq -s '(map(select(.elapsed_ns < 1.5e9)) | last) as $from | last |
            (.entries_seen - $from.entries_seen) * 1e9 / (.elapsed_ns - $from.elapsed_ns)'
}

# sweep OPTIONS COUNT...: a line {workers, rate} for each count
sweep() {
    local options=$1 workers
    shift
    for workers in $(printf '%s\n' "$@" | sort -nu); do
        ((workers < 1 || workers > 128)) ||
            echo "{\"workers\": $workers, \"rate\": $(fixed_rate "$options" "$workers")}"
    done
}

# counts_around SLOTS
counts_around() {
    local percent
    for percent in 50 75 88 94 97 100 106 112 125 150 200; do echo $((($1 * percent + 50) / 100)); done
    echo 128
}

# measure_server FOLDER SLOTS LATENCY THRASH SKEW
measure_server() {
    local folder=$1 slots=$2 latency=$3 skew=$5 run best dirs counts
    local even=slots=$2,latency_us=$3,thrash_pct=$4
    local options=$even,skew=$skew
    mkdir "$folder"
    for ((run = 0; run < RUNS; run++)); do
        with-slowfs "$ENDLESS,$options" walktop --tune --json --duration 60 {} |
            jq '{seconds: (.elapsed_ns / 1e9), workers: (.tuning.recommended_workers // 0)}'
    done >"$folder/tuned"

    # Skew scales every count's rate alike, but short runs would see different parts of it.
    mapfile -t counts < <(counts_around "$slots" && jq .workers "$folder/tuned")
    sweep "$even" "${counts[@]}" >"$folder/sweep"
    best=$(jq -s 'max_by(.rate).workers' "$folder/sweep")

    # A directory is 12 requests. This many take the best count a little over 10 s.
    dirs=$((slots * 880000 * 2 / latency / (skew ? skew + 1 : 2)))
    for ((run = 0; run < AUTO_RUNS; run++)); do
        with-slowfs "dirs=$dirs,$options" walktop --json -j "$best" {} >>"$folder/fixed"
        with-slowfs "dirs=$dirs,$options" walktop --json {} >>"$folder/auto"
    done
}

# report_server FOLDER SLOTS LATENCY THRASH SKEW
report_server() {
    jq -nr --slurpfile sweep "$1/sweep" --slurpfile tuned "$1/tuned" --slurpfile fixed "$1/fixed" \
        --slurpfile auto "$1/auto" --argjson server "[$2, $3, $4, $5]" "$JQ_HELPERS"'
        # The count in force for the longest in the second half of a walk.
        def settled: (.elapsed_ns / 2) as $half |
            .settings | map(select(.start_ns + .duration_ns > $half)) | group_by(.workers) |
            max_by(map(.duration_ns) | add)[0].workers;
        ($sweep | map(.rate) | max) as $best |
        ($sweep | map(select(.rate >= 0.95 * $best).workers) | min) as $needed |
        ($tuned | map(.workers as $count | select(.seconds <= 30 and $count <= 1.5 * $needed and
            any($sweep[]; .workers == $count and .rate >= 0.9 * $best))) | length) as $good |
        ($fixed | map(.elapsed_ns) | median) as $fixed_ns |
        ($auto | map(.elapsed_ns / $fixed_ns)) as $ratios |
        ($auto | map(settled)) as $settled |
        ["\($server[0]) slots, \($server[1] / 1000) ms" +
            (if $server[2] > 0 then ", thrash \($server[2])%" else "" end) +
            (if $server[3] > 0 then ", skew \($server[3])" else "" end),
         $needed, ($tuned | map(.workers) | span), "\($good) of \($tuned | length)",
         "\($tuned | map(.seconds) | max | round) s", "\($fixed_ns / 1e8 | round / 10) s",
         ($ratios | map(figure) | span), ($settled | span)] |
        row($good >= 0.9 * ($tuned | length) and ($ratios | max) <= 1.2 and
            ($settled | max) <= 2 * $needed)'
}

bench_servers() {
    local i server
    for i in "${!servers[@]}"; do
        read -ra server <<<"${servers[i]}"
        in_background measure_server "$results/$i" "${server[@]}"
    done
    wait_until_running 0
    echo "| Server | Workers needed | Tuner chose | Good | Slowest answer | Best fixed walk | auto / best | auto settled on | Met |"
    echo "|---|---|---|---|---|---|---|---|---|"
    for i in "${!servers[@]}"; do
        read -ra server <<<"${servers[i]}"
        report_server "$results/$i" "${server[@]}"
    done
}

# measure_switch BEFORE AFTER THRASH
# slowfs switches 5 to 6 s after its first request, on a whole second of the wall clock. So the
# walk starts just after one, and is judged on the second that ends 5 s after the switch.
measure_switch() {
    local options=latency_us=5000,thrash_pct=$3 run best counts
    mapfile -t counts < <(counts_around "$2")
    best=$(sweep "$options,slots=$2" "${counts[@]}" | jq -s 'map(.rate) | max')
    for ((run = 0; run < RUNS; run++)); do
        with-slowfs "$ENDLESS,$options,slots=$1,slots_after=$2,switch_s=6" bash -c \
            'sleep "0.$(printf %09d $((999999999 - 10#$(date +%N))))"
             walktop --stream --duration 11 "$0"' {} |
            jq -s --argjson best "$best" '
                . as $polls | map(select(.elapsed_ns >= 6e9) | . as $from |
                    first($polls[] | select(.elapsed_ns >= $from.elapsed_ns + 0.9e9)) |
                    {after: (.elapsed_ns / 1e9 - 6), share: ((.entries_seen - $from.entries_seen) *
                        1e9 / (.elapsed_ns - $from.elapsed_ns) / $best)}) |
                {back: (first(.[] | select(.share >= 0.85).after) // 99), share: last.share}'
    done | jq -sr --arg name "$1 to $2 slots, 5 ms, thrash $3%" "$JQ_HELPERS"'
        (map(.back) | max) as $slowest |
        [$name, "\(map(.back * 10 | round / 10) | span) s", (map(.share) | median | percent)] |
        row($slowest <= 5)'
}

bench_switch() {
    echo "| Change | Back at 85% after | Median rate at 5 s | Met |"
    echo "|---|---|---|---|"
    in_background measure_switch 8 48 0 >"$results/up"
    in_background measure_switch 8 48 4 >"$results/up_thrashing"
    in_background measure_switch 48 8 4 >"$results/down"
    wait_until_running 0
    cat "$results"/{up,up_thrashing,down}
}

# Unreadable directories under /usr give status 1, and do not matter here.
walk_usr() {
    walktop --json --loop "$@" /usr 2>/dev/null || (($? == 1))
}

bench_cached() {
    local cpus run workers
    cpus=$(walk_usr --duration 1 | jq '.host.cpus | ceil')
    for ((run = 0; run < RUNS; run++)); do
        for workers in $(shuf -e auto "$cpus" $((cpus + 1)) $((2 * cpus))); do
            walk_usr -j "$workers" --duration 1 |
                jq --arg workers "$workers" '{$workers, cost: (.elapsed_ns / .entries_seen)}'
        done
    done >"$results/costs"
    for ((run = 0; run < AUTO_RUNS; run++)); do
        walk_usr --tune --duration 60 | jq '.tuning.recommended_workers // 0'
    done >"$results/tuned"

    echo "| Tree | CPUs | Best fixed count | auto / best | Tuner chose | Met |"
    echo "|---|---|---|---|---|---|"
    jq -sr --argjson cpus "$cpus" --slurpfile tuned "$results/tuned" "$JQ_HELPERS"'
        group_by(.workers) | map({workers: .[0].workers, cost: (map(.cost) | median)}) |
        (map(select(.workers != "auto")) | min_by(.cost)) as $best |
        (.[] | select(.workers == "auto").cost / $best.cost) as $ratio |
        ["Cached /usr", $cpus, $best.workers, ($ratio | figure), ($tuned | span)] |
        row($ratio <= 1.05 and ($tuned | min > 0 and max <= $cpus + 1))' "$results/costs"
}

(($#)) || set -- servers switch cached
for part; do
    case $part in
    servers) bench_servers ;;
    switch) bench_switch ;;
    cached) bench_cached ;;
    *) echo "usage: tuning.sh [servers] [switch] [cached]" >&2 && exit 2 ;;
    esac
    echo
done | tee "$results/tables"
if grep -q MISSED "$results/tables"; then exit 1; fi
