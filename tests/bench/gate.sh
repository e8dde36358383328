#!/usr/bin/env bash
# Measures the library's gate, and prints Markdown tables.
#
#   gate.sh [examples] [network] [limit] [cost]
#
# All are the default, and take about 6 minutes. Every pool has 128 threads, and rates are over the
# best that the server's options allow. RUNS (3) is the number of runs of 20 s, and JOBS (3) servers
# are measured side by side. Exits with 1 if a target is missed.
# shellcheck disable=SC2016,SC2317 # jq's variables; functions are called by name
# shellcheck source=lib/tables.sh
source "$(dirname "$0")/lib/tables.sh"
# shellcheck source=lib/servers.sh
source "$source_dir/tests/bench/lib/servers.sh"
: "${RUNS:=3}"

untidy=(
    "slots=28,latency_us=20000,thrash_pct=2,random"
    "slots=36,latency_us=8000,soft_pct=2,thrash_pct=1,tail_pm=10,tail_x=20"
    "slots=16,latency_us=10000,thrash_pct=3,stall_every_ms=2000,stall_ms=500")
# Slots, latency in microseconds and thrash; for the limit, the most slowdown too.
network=("24 10000 2" "8 5000 4" "64 40000 1")
limit=("24 10000 0 1.25" "24 10000 2 2" "8 5000 0 1.5")

# Reads a server's log, and prints [[requests, mean latency], ...] for its first 20 seconds.
read_log() {
    jq -Rs 'split("\n")[:20] | map(split(" ")[1:3] | map(tonumber))'
}

# rate_row NAME OPTIONS [BEST]: reads the logs of all runs. A rate is reached once it has been
# the mean of four seconds, which hold two of any stall's periods. It must also last.
rate_row() {
    jq -rs --arg name "$1" --arg server "$2" --argjson rates "$(true_rates "$2" | jq -s .)" \
        --argjson known "${3:-null}" "$JQ_HELPERS"'
        ($known // ($rates | max)) as $best | def share: (map(.[0]) | add / length) / $best * 100 | round;
        map(first(range(4; 21) as $second | select(.[$second - 4:$second] | share >= 90) | $second) // 99) as $reached |
        map(.[6:10] | share) as $early | map(.[10:] | share) as $late |
        [$name, "`\($server)`", (($rates | last) / $best | percent), "\($reached | span) s", "\($early | span)%",
         "\($late | span)%"] | row(($reached | max) <= 10 and ($late | min) >= 90)'
}

# The first listing starts slowfs's log. Perl makes one request for it, where find would make many.
examples_rows() {
    local language=${1%% *} options=${1#* } run program=(gate_example)
    [[ $language == C ]] || program=(python3 "$source_dir/docs/gate_example.py")
    for ((run = 0; run < RUNS; run++)); do
        LD_LIBRARY_PATH=$WALKTOP_BUILD with-slowfs "dirs=2,files=1000000,$options,log=$PWD/log" bash -c \
            'perl -e "opendir D, shift; readdir D" "$1"
            seq -f "$1/f%.0f" 0 999999 | timeout 21 "${@:2}"; (($? == 124))' - {} "${program[@]}"
        read_log <log
    done | rate_row "$language" "$options"
}

# pool_logs ARGUMENTS
pool_logs() {
    local arguments run
    read -ra arguments <<<"$1"
    for ((run = 0; run < RUNS; run++)); do
        { timeout 21 loopback_pool "${arguments[@]}" || true; } | read_log
    done
}

network_rows() {
    local slots latency_us thrash_pct
    read -r slots latency_us thrash_pct <<<"$1"
    pool_logs "$1" |
        rate_row C "slots=$slots,latency_us=$latency_us,thrash_pct=$thrash_pct" $((slots * 1000000 / latency_us))
}

limit_rows() {
    pool_logs "$1" | jq -rs --argjson server "[${1// /,}]" "$JQ_HELPERS"'
        $server as [$slots, $latency_us, $thrash_pct, $limit] | map(.[4:]) |
        map((map(.[0] * .[1]) | add) / (map(.[0]) | add) * 1000 / $latency_us | figure) as $slowdowns |
        ["`slots=\($slots),latency_us=\($latency_us),thrash_pct=\($thrash_pct)`", $limit, ($slowdowns | span),
         "\(map((map(.[0]) | add / length) * $latency_us / 1e4 / $slots | round) | span)%"] | row($slowdowns | max <= $limit)'
}

cost_rows() {
    gate_bench | jq -rs "$JQ_HELPERS"'(.[0] < 200) as $met | map("\(.) ns") | row($met)'
}

measure_part() {
    local rates="| Pool | Server | With no gate, by formula | At 90% after | Seconds 7 to 10 | Seconds 11 to 20 |"
    case $1 in
    examples) table examples "$rates" "${untidy[@]/#/C }" "${untidy[@]/#/Python }" ;;
    network) table network "${rates/Server/Loopback server}" "${network[@]}" ;;
    limit) table limit "| Loopback server | Limit | Slowdown from second 5 | Rate |" "${limit[@]}" ;;
    cost) table cost "| Enter and leave | Amid work of 30 microseconds | One reading of the clock |" uncontended ;;
    *) return 1 ;;
    esac
}

(($#)) || set -- examples network limit cost
measure_parts "$@"
