#!/usr/bin/env bash
# Measures what walks on one slowfs server get, and what they cost a bystander. Prints Markdown.
#
#   neighbours.sh [crowd] [peers] [gentle] [turns] [lasting] [vain] [mounts] [unmount] [real] [mixtures]
#
# All run by default, in about 45 minutes.
#
# The load comes from the server's own log, less the requests that were only sent to be timed. The
# bystander looks up names on a spare client. slowfs mostly sleeps, so JOBS (3) servers
# are measured side by side. SERVER=OPTIONS measures that one alone. `peers` needs dua or dust,
# and `real` needs root, Ceph, rclone and s3fs.
# Exits with 1 if a target is missed.
# shellcheck disable=SC2016,SC2317 # jq's variables; functions are called by name
# shellcheck source=lib/tables.sh
source "$(dirname "$0")/lib/tables.sh"
# shellcheck source=lib/servers.sh
source "$(dirname "$0")/lib/servers.sh"

readonly UNMOUNTS=25
crowded=(
    "slots=28,latency_us=22000,thrash_pct=2" "slots=28,latency_us=22000,thrash_pct=2,random"
    "slots=40,latency_us=30000,thrash_pct=3" "slots=36,latency_us=18000,thrash_pct=3,random"
    "slots=28,latency_us=22000,thrash_pct=2,local_statfs")
spared=(
    "slots=8,latency_us=20000" "slots=8,latency_us=20000,local_statfs"
    "slots=24,latency_us=12000" "slots=20,latency_us=15000,thrash_pct=3"
    "slots=36,latency_us=18000,thrash_pct=3,random" "slots=16,latency_us=3000,iops=150"
    "slots=32,latency_us=8000,iops=500")
unqueued=(
    "slots=1000,latency_us=10000,switch_s=3,latency_after_us=50000"
    "slots=1000,latency_us=20000,stall_every_ms=200,stall_ms=120" "slots=1000,latency_us=1400000"
    "slots=1000,latency_us=20000,skew=4,random,local_statfs")
[[ -z ${SERVER:-} ]] || crowded=("$SERVER") spared=("$SERVER") unqueued=("$SERVER")

readonly COPIES=8 SECONDS_MEASURED=40 GAP_MS=80
export COPIES SECONDS_MEASURED GAP_MS

# The bystander asks less often while the server is slow, so a plain median would favour the quiet
# moments. Each answer counts for as long as the one before it kept the bystander from asking.
readonly MEDIAN_OVER_TIME='def median_over_time($gap):
    [range(1; length) as $i | {ms: .[$i], weight: (.[$i - 1] + $gap)}] | sort_by(.ms) |
    (map(.weight) | add / 2) as $half |
    first(foreach .[] as $wait (0; . + $wait.weight; select(. >= $half) | $wait.ms));'

# ---- These run inside a mount, whose path is their first argument, and write to the present folder.

idle() {
    for i in {1..4}; do bystander "$1/$i" 6 5 >"idle.$i" & done
    wait
}

# briefly MOUNT COMMAND...
briefly() {
    timeout 7.5 "${@:2}" "$1/0" &>/dev/null || true
}

# copies MOUNT COUNT APART COMMAND...: all end together, SECONDS_MEASURED after the last start
copies() {
    local mount=$1 count=$2 apart=$3 i limit
    shift 3
    for ((i = 0; i < count; i++)); do
        limit=$((SECONDS_MEASURED + apart * (count - 1 - i)))
        if [[ $1 == walktop ]]; then
            "$@" --stream --interval 1s --duration "$limit" "$mount/$i" >"copy.$i" &
        else
            timeout "$limit" "$@" "$mount/$i" &>/dev/null &
        fi
        ((i == count - 1)) || sleep "$apart"
    done
    bystander "$mount/$count" "$SECONDS_MEASURED" "$GAP_MS" >waits
    wait
}

# Another program comes for ten seconds, with as many requests at once as the server has slots.
visit() {
    walktop --stream --interval 250 --duration 32 "$1/0" >copy.0 &
    sleep 10
    timeout 10 barewalk "$2" "$1/1" || true
    wait
}

# beside_other MOUNT THREADS: the bystander's waits beside a program that comes and stays: from 5 s
# and from five minutes after that, and once the walk has ended
beside_other() {
    walktop --json --duration 345 "$1/0" >/dev/null &
    local walk=$!
    sleep 10
    timeout 375 barewalk "$2" "$1/1" &
    sleep 5
    bystander "$1/2" 30 "$GAP_MS" >waits.early
    sleep 265
    bystander "$1/3" 30 "$GAP_MS" >waits.late
    wait $walk
    bystander "$1/4" 30 "$GAP_MS" >waits.without
    wait
}

# both MOUNT OTHER_MOUNT: one gentle walk of the two, with a bystander on each
both() {
    walktop --json --gentle -j 64 --duration "$SECONDS_MEASURED" "$1/0" "$2/0" >/dev/null &
    bystander "$1/1" "$SECONDS_MEASURED" "$GAP_MS" >waits.1 &
    bystander "$2/1" "$SECONDS_MEASURED" "$GAP_MS" >waits.2
    wait
}

# beside_bystander MOUNT OPTION...: on a rig, with a fresh walk of its tree
beside_bystander() {
    bystander "$BYSTANDER" 3 "$GAP_MS" >idle
    bystander "$BYSTANDER" 600 "$GAP_MS" >waits &
    walktop --json --duration 15 "${@:2}" "$1" >report.json || true
    kill $!
}
export -f idle briefly copies visit beside_other both beside_bystander

# ---- The measurements

# on_server OPTIONS FUNCTION [ARGUMENT...]
on_server() {
    with-slowfs "dirs=4000000,clients=$((COPIES + 1)),log=$PWD/log,$1" \
        bash -c '"$0" "$@"' "$2" {} "${@:3}"
}

# logged_rate FROM SECONDS
logged_rate() {
    awk -v from="$1" -v span="$2" '$1 > from && $1 <= from + span { sum += $2; n++ }
        END { print sum / n }' log
}

# Sets $best, the most that the server can serve, and $idle_ms.
calibrate() {
    on_server "$1,iops=0" idle
    idle_ms=$(cat idle.* | jq -s "$JQ_HELPERS median")
    best=$(true_rates "$1" | jq -s max)
}

# outcome OPTIONS COUNT APART COMMAND...: prints {share, least, slowdown}
outcome() {
    local copy
    rm -f copy.*
    on_server "$1" copies "${@:2}"
    for copy in copy.*; do
        [[ ! -e $copy ]] || jq -s --argjson span "$SECONDS_MEASURED" '
            last as $to | (map(select(.elapsed_ns < $to.elapsed_ns - ($span - 0.5) * 1e9)) | last) as $from |
            {entries: ($to.entries_seen - ($from.entries_seen // 0)),
             timed: (($to.response.requests // 0) - ($from.response.requests // 0))}' "$copy"
    done | jq -s --slurpfile waits waits --argjson span "$SECONDS_MEASURED" --argjson best "$best" \
        --argjson idle "$idle_ms" --argjson rate "$(logged_rate $((($2 - 1) * $3)) "$SECONDS_MEASURED")" \
        --argjson gap "$GAP_MS" "$JQ_HELPERS $MEDIAN_OVER_TIME"'
        {share: (($rate - ((map(.timed) | add // 0) + ($waits | length)) / $span) / $best),
         least: (map(.entries) | if length > 0 then min * length / add else null end),
         slowdown: (($waits | median_over_time($gap)) / $idle)}'
}

crowd_rows() {
    local apart
    calibrate "$1"
    for apart in 0 3; do
        outcome "$1" "$COPIES" "$apart" walktop | jq -r --arg server "$1" --argjson apart "$apart" \
            "$JQ_HELPERS"'(.share >= 0.7 and .least >= 1 / 3 and .slowdown <= 2.5) as $met |
            ["`\($server)`", if $apart > 0 then "\($apart) s apart" else "together" end,
             (.share | percent), (.least | percent), (.slowdown | figure)] | row($met)'
    done
}

# best_threads OPTIONS COMMAND...: the count, of a few, with which that walker alone is fastest
best_threads() {
    local threads slots
    slots=$(slots_of "$1")
    for threads in "$slots" $((slots * 3 / 2)) $((slots * 2)); do
        on_server "$1" briefly "${@:2}" "$threads"
        echo "$(logged_rate 1 6) $threads"
    done | sort -rn | awk 'NR == 1 { print $2 }'
}

# peer_row OPTIONS COUNT COMMAND...
peer_row() {
    outcome "$1" "$2" 0 "${@:3}" | jq -r --arg server "$1" --arg copies "$2" --arg command "${*:3}" \
        "$JQ_HELPERS"'["`\($server)`", "`\($command)`", $copies, (.share | percent), (.slowdown | figure)] | row(true)'
}

# Each runs with the count that is best alone, and with an eighth of the slots, which is best for all.
peers_rows() {
    local server command threads
    read -ra command <<<"${1#* }"
    server=${1%% *}
    calibrate "$server"
    if [[ ${command[0]} == walktop ]]; then
        peer_row "$server" 1 walktop
        peer_row "$server" "$COPIES" "${command[@]}"
        return
    fi
    threads=$(best_threads "$server" "${command[@]}")
    peer_row "$server" 1 "${command[@]}" "$threads"
    peer_row "$server" "$COPIES" "${command[@]}" "$threads"
    peer_row "$server" "$COPIES" "${command[@]}" $((($(slots_of "$server") + COPIES - 1) / COPIES))
}

peers_table() {
    local server command cases=()
    for server in "${crowded[@]:0:2}"; do
        for command in "walktop --max-slowdown off" "dua -t" "dust -d0 -P -T"; do
            if command -v "${command%% *}" >/dev/null; then cases+=("$server $command"); fi
        done
    done
    table peers "| Server | Command | Copies | Of the best total | Bystander, times idle |" "${cases[@]}"
}

gentle_rows() {
    local workers
    calibrate "$1"
    for workers in auto 64; do
        outcome "$1" 1 0 walktop --gentle -j "$workers" | jq -r --arg server "$1" --arg workers "$workers" \
            "$JQ_HELPERS"'(.share >= (if $server | test("iops") then 0.4 else 0.6 end) and .slowdown <= 1.4) as $met |
            ["`\($server)`", $workers, (.share | percent), (.slowdown | figure)] | row($met)'
    done
}

# The times until a third of the workers have gone, and until the count is back at 80% of the slots.
turns_rows() {
    local slots
    slots=$(slots_of "$1")
    on_server "$1" visit "$slots"
    jq -rs --arg server "$1" --argjson slots "$slots" "$JQ_HELPERS"'
        def after($s; condition): (first(.[] | select(.elapsed_ns >= $s * 1e9 and condition)).elapsed_ns / 1e9 - $s) // 99;
        (map(select(.elapsed_ns > 5e9 and .elapsed_ns < 10e9).active_workers) | median) as $before |
        after(10; .active_workers <= $before * 2 / 3) as $gave | after(20; .active_workers >= 0.8 * $slots) as $took |
        ["`\($server)`", $before, "\($gave | figure) s",
         (map(select(.elapsed_ns > 13e9 and .elapsed_ns < 20e9).active_workers) | median), "\($took | figure) s"] |
        row($took < 99)' copy.0
}

lasting_rows() {
    local waits
    on_server "$1" beside_other $(($(slots_of "$1") * 3 / 2))
    for waits in waits.{without,early,late}; do
        jq -s --argjson gap "$GAP_MS" "$MEDIAN_OVER_TIME"' median_over_time($gap)' "$waits"
    done | jq -rs --arg server "$1" "$JQ_HELPERS"'.[0] as $without | (.[1:] | map(. / $without - 1)) as $added |
        ["`\($server)`", ($added[] | percent)] | row($added | max <= 0.25)'
}

# The requests at the server from 18 s on, with no options, over those with the limit off. As nothing
# queues, that is the ratio of the rates, even if the two walks are in subtrees of different speeds.
# Each is the median of three walks, since auto's climb differs from one to the next.
vain_rows() {
    local limit
    for limit in "" off "" off "" off; do
        with-slowfs "dirs=4000000,log=$PWD/log,$1" \
            walktop --json --duration 40 ${limit:+--max-slowdown "$limit"} {} >/dev/null
        awk '$1 > 18 && $1 <= 38 { sum += $4; n++ } END { print sum / n }' log
    done | jq -rs --arg server "$1" "$JQ_HELPERS"'[([.[0, 2, 4]], [.[1, 3, 5]]) | median] | (.[0] / .[1]) as $share |
        ["`\($server)`", (.[] | round), ($share | percent)] | row($share >= 0.8)'
}

mounts_rows() {
    local servers number rate
    read -ra servers <<<"$1"
    with-slowfs "dirs=4000000,clients=2,log=$PWD/log.1,${servers[0]}" bash -c \
        'with-slowfs "$1" bash -c "both \"\$0\" \"\$1\"" "$0" {""}' {} \
        "dirs=4000000,clients=2,log=$PWD/log.2,${servers[1]}"
    for number in 1 2; do
        cp "log.$number" log
        rate=$(logged_rate 0 "$SECONDS_MEASURED" 2>/dev/null || echo 0)
        calibrate "${servers[number - 1]}"
        best=$(true_rates "${servers[number - 1]}" | jq -s '.[:64] | max')
        jq -rs --arg server "${servers[number - 1]}" --argjson share "$(jq -n "$rate / $best")" \
            --argjson idle "$idle_ms" --argjson gap "$GAP_MS" "$JQ_HELPERS $MEDIAN_OVER_TIME"'
            (median_over_time($gap) / $idle) as $slowdown |
            ["`\($server)`", ($share | percent), ($slowdown | figure)] |
            row($slowdown <= 1.4 and $share >= 0.6)' "waits.$number"
    done
}

real_rows() {
    local rig options
    read -ra rig <<<"$1"
    for options in "-j 1" "-j 2" "-j 4" "-j 64" "--gentle -j 64" "" "--max-slowdown off"; do
        # shellcheck disable=SC2086 # the options are words
        "${rig[@]}" bash -c 'beside_bystander "$@"' - {} $options
        jq --arg options "$options" --slurpfile idle idle --slurpfile waits waits \
            --argjson gap "$GAP_MS" "$JQ_HELPERS $MEDIAN_OVER_TIME"'
            {options: $options, rate: (.entries_seen * 1e9 / .elapsed_ns),
             slowdown: (($waits | median_over_time($gap)) / ($idle | median))}' report.json
    done | jq -rs --arg rig "$1" "$JQ_HELPERS"'
        (map(select((.options | startswith("-j")) and .slowdown <= 1.5).rate) | max // 0) as $best |
        .[] | ((.options | contains("gentle") | not) or (.slowdown <= 1.5 and .rate >= 0.6 * $best)) as $met |
        ["`\($rig)`", .options, (.rate | round), (.slowdown | figure)] | row($met)'
}

# A watched job of that many directories ends by unmounting its tree, which a timed request may hold.
unmount_rows() {
    local run
    for ((run = 0; run < UNMOUNTS; run++)); do
        with-slowfs "dirs=$1,latency_us=20000" walktop --json \
            --run bash -c 'ls -lR "$0" >/dev/null; umount "$0"' {} 2>/dev/null || true
    done | jq -rs "$JQ_HELPERS"'(map(.elapsed_ns / 1e9) | median) as $seconds |
        (map(select(.watched.exit_status != 0)) | length) as $busy |
        [($seconds | figure), length, $busy] | row($seconds > 2 or $busy == 0)'
}

measure_part() {
    case $1 in
    crowd) table crowd "| Server | Started | Of the best total | Slowest copy, of the mean | Bystander, times idle |" "${crowded[@]}" ;;
    peers) peers_table ;;
    gentle) table gentle "| Server | -j | Of the best rate | Bystander, times idle |" "${spared[@]}" ;;
    turns) table turns "| Server | Workers before | A third fewer after | Workers meanwhile | Back after |" "${crowded[@]}" ;;
    lasting) table lasting "| Server | Added to a bystander's wait | After five minutes |" "${crowded[@]}" ;;
    mixtures) echo && { limit_bench "${SEED:-8000000}" 200 || echo MISSED; } ;;
    vain) table vain "| Server | Requests at once | With the limit off | Share |" "${unqueued[@]}" ;;
    mounts) table mounts "| Server | Of its best rate | Bystander, times idle |" \
        "latency_us=40000,slots=128 latency_us=5000,slots=4" ;;
    unmount) table unmount "| Seconds that the job lasts | Runs | The mount was busy |" 3 12 13 14 ;;
    real) JOBS=1 table real "| Rig | Options | Entries a second | Bystander, times idle |" \
        "with-ceph dirs=600,cpu_pct=4" "with-s3 mounter=s3fs,dirs=2000,files=6,cpu_pct=10" ;;
    *) return 1 ;;
    esac
}

(($#)) || set -- crowd peers gentle turns lasting vain mounts unmount real mixtures
measure_parts "$@"
