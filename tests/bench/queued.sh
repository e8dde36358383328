#!/usr/bin/env bash
# Holds the queued share of the blocked time against slowfs's log, and prints a Markdown table.
#
# Each run has a fixed count from its start, lasts DURATION (8) seconds and has a fresh mount. There
# are RUNS (3) of each, and JOBS (3) servers side by side. Exits with 1 if a share is more than 10
# points off, or if fewer than nine runs in ten are divided.
# shellcheck disable=SC2016,SC2317 # jq's variables; functions are called by name
# shellcheck source=tests/bench/lib/tables.sh
source "$(dirname "$0")/lib/tables.sh"
: "${RUNS:=3}" "${DURATION:=8}"

readonly LATENCY_MS=4

# The log has a line for each second: its number, its requests, and their mean time at the server.
true_share() {
    awk -v idle=$LATENCY_MS '{ count += $2; ms += $2 * $3 } END { print 1 - idle * count / ms }' log
}

shares_rows() {
    local workers run
    for workers in 4 16 24 32 96; do
        for ((run = 0; run < RUNS; run++)); do
            with-slowfs "dirs=4000000,latency_us=${LATENCY_MS}000,log=$PWD/log,$1" \
                walktop --json -j $workers --duration "$DURATION" {} >report
            jq --argjson truth "$(true_share)" '{workers: .active_workers, $truth,
                share: (.storage_wait | if . then .queued_ns / (.queued_ns + .served_ns) else null end)}' report
        done
    done >runs
    jq -rs --arg server "$1" "$JQ_HELPERS"'group_by(.workers)[] | map(select(.share)) as $divided |
        ["`\($server)`", first.workers, (map(.truth) | median | percent),
         (map(.share | if . then percent else "undivided" end) | join(", "))] |
        row($divided | all(.share - .truth | fabs <= 0.1))' runs
}

measure_part() {
    table shares "| Server | Workers | Queued, by its log | By walktop |" slots=16{,\,random,\,local_statfs}
    jq -rs "$JQ_HELPERS"'(map(select(.share)) | length) as $divided | length as $all |
        ["All", "", "", "\($divided) of \($all) divided"] | row($divided >= 0.9 * $all)' "$results"/*/runs
}

measure_parts shares
