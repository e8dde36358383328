#!/usr/bin/env bash
# Holds the tuner's answers against the truth, and prints Markdown tables.
#
#   tuning.sh [mixtures] [advice] [untidy] [tidy] [brief] [disk] [nfs]    all by default, in about 40 minutes
#
# RUNS (5) is the number of tunings on each server, each on a fresh mount. slowfs mostly sleeps, so
# JOBS (3) servers are measured side by side. SEED is the first of the 1,000 mixtures. `disk` needs
# root. Exits with 1 if a target is missed.
# shellcheck disable=SC2016,SC2317 # jq's variables; functions are called by name
# shellcheck source=tests/bench/lib/tables.sh
source "$(dirname "$0")/lib/tables.sh"
# shellcheck source=tests/bench/lib/servers.sh
source "$(dirname "$0")/lib/servers.sh"
: "${RUNS:=5}" "${SEED:=7000000}"

readonly ENDLESS=dirs=4000000
readonly ANSWER='{seconds: (.elapsed_ns / 1e9), conclusive: .tuning.conclusive,
    workers: (.tuning | .recommended_workers // .provisional_workers)}'

# Of answers, given $rates: lines of {workers, rate}, between which the rate is taken as straight.
readonly JUDGED='
    ([{workers: 0, rate: 0}] + $rates | sort_by(.workers)) as $curve |
    def rate_at($count): ($curve | map(select(.workers <= $count)) | last) as $low |
        (first($curve[] | select(.workers > $count)) // ($low | .workers += 1)) as $high |
        $low.rate + ($high.rate - $low.rate) * ($count - $low.workers) / ($high.workers - $low.workers);
    ($curve | map(.rate) | max) as $best |
    first(range(1; 129) | select(rate_at(.) >= 0.95 * $best)) as $needed |
    map(. + {$needed, wrong: (.workers and (rate_at(.workers) < 0.9 * $best or .workers > 1.5 * $needed))})'

# score NAME SECONDS: a row for the files `answers` and `rates`, and its share of the part's score
score() {
    jq -s --slurpfile rates rates --argjson limit "$2" \
        "$JUDGED"' | map(.timely = (.conclusive and .seconds <= $limit))' answers >judged
    jq -r --arg name "$1" "$JQ_HELPERS"'
        map(select(.conclusive)) as $firm |
        ["`\($name)`", .[0].needed, ($firm | map(.workers) | span), ($firm | map(select(.wrong)) | length),
         "\(map(select(.timely)) | length) of \(length)", "\(map(.seconds | round) | span) s"] | row(true)' judged
}

# total PART MOST_WRONG: the last row, by which the part is judged
total() {
    jq -rs --argjson most "$2" "$JQ_HELPERS"'
        add | (map(select(.conclusive and .wrong)) | length) as $wrong | (map(select(.timely)) | length) as $timely |
        ($wrong <= $most and $timely >= 0.9 * length) as $met |
        ["All", "", "", $wrong, "\($timely) of \(length)", ""] | row($met)' "$results/$1".*/judged
}

# tune_slowfs OPTIONS SECONDS
tune_slowfs() {
    local run
    true_rates "$1" | jq -s 'to_entries[] | {workers: (.key + 1), rate: .value}' >rates
    for ((run = 0; run < RUNS; run++)); do
        with-slowfs "$ENDLESS,$1" walktop --tune --json --duration "$2" {} | jq "$ANSWER"
    done >answers
}

untidy_rows() {
    tune_slowfs "$1" 150
    score "$1" 45
}

tidy_rows() {
    tune_slowfs "$1" 150
    score "$1" 30
}

# A provisional answer is only a guess, so it is counted and not judged.
brief_rows() {
    tune_slowfs "$1" 15
    jq -rs --slurpfile rates rates --arg name "$1" "$JQ_HELPERS$JUDGED"' | map(select(.workers)) as $guesses |
        ["`\($name)`", .[0].needed, ($guesses | map(.workers) | span), "\($guesses | length) of \(length)",
         ($guesses | map(select(.wrong)) | length)] | row($guesses | length > 0)' answers
}

# The kernel lets through thousands of reads on credit, so only a long run shows a count's rate.
# Each run has a device of its own, and they mostly sleep.
disk_rows() {
    local disk=iops=$1,dirs=$((120 * $1)) workers run
    for workers in 1 2 4 16; do
        with-capped-disk "$disk" walktop --json -j $workers --duration 90 {} |
            jq '{workers: .active_workers, rate: (.entries_seen * 1e9 / .elapsed_ns)}' >>rates &
    done
    wait
    for ((run = 0; run < RUNS; run++)); do
        with-capped-disk "$disk" walktop --tune --json {} | jq "$ANSWER" >>answers &
    done
    wait
    score "iops=$1" 150
}

# One boot serves all runs, and the client forgets between them. The emulator's speed drifts, so one
# walk holds each count for 6 s on the way up and again on the way down; the first second is left out.
nfs_rows() {
    local workers at=8 turns=()
    for workers in 16 24 28 32 48 96 96 48 32 28 24 16; do
        turns+=(--at "$at:workers=$workers")
        ((at += 6))
    done
    with-nfs "$1,dirs=0,limit_s=$((400 + 200 * RUNS))" bash -c '
        make-tree /run/export/tree even 5000 70 10
        walk() { echo 2 >/proc/sys/vm/drop_caches && walktop "$@"; }
        walk --stream --interval 500 -j 20 "${@:2}" "$0"
        for ((run = 0; run < $1; run++)); do walk --json --tune "$0"; done' \
        {}/tree "$RUNS" "${turns[@]}" --duration $at >output
    jq -s 'map(select(.tuning == null and .elapsed_ns > 8e9)) | [range(3; length) as $i | .[$i - 3:$i + 1] |
            select(first.active_workers == last.active_workers) | {workers: last.active_workers,
                entries: (last.entries_seen - .[2].entries_seen), ns: (last.elapsed_ns - .[2].elapsed_ns)}] |
        group_by(.workers)[] | {workers: first.workers, rate: ((map(.entries) | add) * 1e9 / (map(.ns) | add))}' output >rates
    jq "select(.tuning) | $ANSWER" output >answers
    score "$1" 150
}

measure_part() {
    local header="| Workers needed | Picks | Wrong | Conclusive"
    case $1 in
    mixtures) echo && { mixtures_bench "$SEED" 1000 || echo MISSED; } ;;
    advice) echo && { advice_bench "$SEED" 1000 || echo MISSED; } ;;
    untidy) table untidy "| Untidy server $header within 45 s | Time |" "${UNTIDY_SERVERS[@]}" && total untidy 1 ;;
    tidy) table tidy "| Tidy server $header within 30 s | Time |" "${TIDY_SERVERS[@]}" && total tidy 0 ;;
    brief) table brief "| A walk of 15 s | Workers needed | Guesses | Given | Wrong |" "${UNTIDY_SERVERS[@]}" ;;
    disk) table disk "| Capped loop device $header | Time |" 300 && total disk 0 ;;
    nfs) table nfs "| NFS $header | Time |" vers=4.2,delay_ms=60,nordirplus && total nfs 0 ;;
    *) return 1 ;;
    esac
}

(($#)) || set -- mixtures advice untidy tidy brief disk nfs
measure_parts "$@"
