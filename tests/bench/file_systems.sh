#!/usr/bin/env bash
# walktop on real file servers, beside du, dust, dua and gdu. Every run has a fresh mount.
# usage: file_systems.sh [CLIENT...] [PART...]
#   clients: nfs smb ceph ceph-fuse moosefs sshfs rclone s3fs
#   parts:   directory  one directory of 10,000 files: time and requests against du's
#            tree       a small tree; also SMB's counters against Samba's, and CephFS's forecast
#            auto       a large tree: walktop with no options against the best fixed count
# A cell has the seconds and the server's count of requests.
# The default is all of each. All clients but nfs need root. Exits with 1 if a target is missed.
# shellcheck disable=SC2016,SC2317 # jq expands these; parts are called by name
source "$(dirname "$0")/lib/tables.sh"
source "$(dirname "$0")/lib/peers.sh"
script=$(readlink -f "$0")

readonly PEER_LIMIT_S=20 LIMIT_S=90
readonly STEADY_MS=3000   # a run this long varies too little to be worth repeating
readonly MOST_WORKERS=128 # the default of --max-workers

# Each client's rig; its large tree, which takes the best count about 10 s; the count at which the
# search for the best begins; and the options for all its runs. Those with limit_s are emulated.
readonly CLIENTS='
nfs        with-nfs      dirs=1600,files=3,delay_ms=50   64   limit_s=900,vers=4.2,threads=64
smb        with-smb      dirs=3000,files=3,delay_ms=100  128  limit_s=900
ceph       with-ceph     dirs=4000,files=1,delay_ms=250  128  limit_s=900,kernel=1
ceph-fuse  with-ceph     dirs=3500,files=1,delay_ms=95   128
moosefs    with-moosefs  dirs=2200,files=3,delay_ms=20   16
sshfs      with-sshfs    dirs=2100,files=3,delay_ms=20   16
rclone     with-s3       dirs=2000,files=3,delay_ms=100  128  mounter=rclone
s3fs       with-s3       dirs=700,files=6,delay_ms=20    16   mounter=s3fs'

# ---- On the rig. Each run prints a line of JSON. ----

total_requests() {
    requests | awk '$1 == "total" { print $2 }'
}

# timed LIMIT_S COMMAND...: sets $took_ms and $status, and leaves the command's output in $output
timed() {
    local start=${EPOCHREALTIME/./}
    status=0
    timeout --signal KILL --foreground "$@" >"$output" </dev/null || status=$?
    took_ms=$(((${EPOCHREALTIME/./} - start) / 1000))
}

# print_run TOOL [MEMBERS]: of the latest run, with its report or total
print_run() {
    local result=null
    if ((status == 0)); then
        case $1 in
        walktop | best) result=$(<"$output") ;;
        du) result=$(cut -f 1 "$output") ;;
        esac
    fi
    echo "{\"tool\": \"$1\", \"ms\": $took_ms, \"status\": $status, \"result\": $result${2:+, $2}}"
}

# counted_run TOOL LIMIT_S
counted_run() {
    local before command=(walktop --json)
    [[ $1 == walktop ]] || read -ra command <<<"$(peer_command "$1")"
    "${command[@]}" /proc/sys/fs/inotify &>/dev/null # loads the program, which is slow in an emulator
    cold
    before=$(total_requests)
    timed "$2" "${command[@]}" "$mount"
    print_run "$1" "\"requests\": $(($(total_requests) - before))"
}

# race_peers ROUNDS: walktop and du take up to that many turns, and each other peer runs once
race_peers() {
    local round peer
    for ((round = 0; round < $1; round++)); do
        counted_run walktop $LIMIT_S
        counted_run du $LIMIT_S
        ((took_ms < STEADY_MS)) || break
    done
    for peer in dust dua gdu; do
        if command -v $peer >/dev/null; then counted_run $peer $PEER_LIMIT_S; fi
    done
}

# try_count WORKERS: succeeds if it is the best so far. A run ends as soon as it has lost.
try_count() {
    cold
    timed "${best_ms}e-3" walktop --json -j "$1" "$mount"
    print_run "-j$1"
    ((status == 0)) && best_ms=$took_ms best_count=$1
}

# race_counts FIRST_COUNT: doubles while that is faster, or else halves while that is. The best
# count then runs again between walktop's runs, since a server is not as quick at first as later.
race_counts() {
    local count round best_count=$1 best_ms=$((LIMIT_S * 1000))
    walktop /proc/sys/fs/inotify &>/dev/null
    try_count "$1"
    for ((count = $1 * 2; count <= MOST_WORKERS; count *= 2)); do try_count $count || break; done
    if ((best_count == $1)); then
        for ((count = $1 / 2; count >= 1; count /= 2)); do try_count $count || break; done
    fi
    for round in 1 2 3 4 5; do
        counted_run walktop $LIMIT_S
        ((round % 2 == 1)) || continue
        cold
        timed $LIMIT_S walktop --json -j "$best_count" "$mount"
        print_run best "\"workers\": $best_count"
    done
}

if [[ ${1-} == --inside ]]; then
    mount=$2 output=$(mktemp)
    trap 'rm -f "$output"' EXIT
    "${@:3}"
    exit
fi

# ---- Outside. Each part prints one row from those lines. ----

readonly JQ_RUNS=$JQ_HELPERS'
    def runs($tool): map(select(.tool == $tool));
    def seconds($tool): runs($tool) | map(.ms / 1000) | median;
    def requests($tool): runs($tool) | map(.requests) | median;
    def cell($tool): runs($tool) as $runs |
        if $runs == [] then "not installed"
        elif any($runs[]; .status == 137) then "over \($runs | map(.ms / 1000 | floor) | max) s"
        elif any($runs[]; .status != 0) then "failed"
        else "\(seconds($tool) | figure) s, \(requests($tool))" end;
    def cells: [cell("walktop", "du", "dust", "dua", "gdu")];
    def du_was_stopped: runs("du")[0].status == 137;
    def agrees_with_du: runs("du")[0].result as $bytes | du_was_stopped as $stopped |
        all(runs("walktop")[].result; .complete and ($stopped or .totals.bytes == $bytes));
    def against_du: (if du_was_stopped then "under " else "" end) +
        "\(seconds("walktop") / seconds("du") | figure) times du\u0027s time" +
        if agrees_with_du then "" else "; not du\u0027s total" end;'

# on_rig OPTIONS FUNCTION ARGUMENT: leaves the lines in ./runs. A rig that cannot run gets a row.
on_rig() {
    local status=0
    "$rig" "$1${rig_options:+,$rig_options}" bash "$script" --inside {} "${@:2}" >runs 2>errors || status=$?
    if ((status == 77)); then
        echo "| $client | skipped | | | | | | $(sed 's/.*cannot run here: //' errors) |"
    elif ((status)); then
        cat errors >&2
    fi
    return $status
}

# print_row WORK FILTER
print_row() {
    jq -rs --arg client "$client" --arg work "$1" "$JQ_RUNS$2" runs
}

part_directory() {
    local options=dirs=1,files=10000,delay_ms=8
    # By default rclone sends a request for each stat, and du would need a minute and a half.
    [[ $client != rclone ]] || options+=,use-server-modtime
    on_rig $options race_peers 3 || return
    print_row "10,000 files" '
        (agrees_with_du and all(runs("walktop")[]; .result.totals | .entries - .dirs == 10000) and
            seconds("walktop") <= 1.5 * seconds("du") + 0.1 and
            requests("walktop") <= 1.5 * requests("du") + 30) as $met |
        [$client, $work] + cells + [against_du] | row($met)'
}

part_tree() {
    on_rig dirs=100,files=10,delay_ms=20 race_peers 1 || return
    print_row "100 directories" '
        runs("walktop")[0] as $run | $run.result.storage[0].requests as $reported |
        $run.result.expected_entries as $expected |
        (if $client == "smb" then
            [$reported != null and ($reported - $run.requests | fabs) <= 0.05 * $run.requests,
             "; reports \($reported) requests"]
         elif $client | startswith("ceph") then
            [$expected == $run.result.totals.entries, "; expects \($expected) entries"]
         else [true, ""] end) as [$right, $note] |
        (agrees_with_du and $right) as $met |
        [$client, $work] + cells + [against_du + $note] | row($met)'
}

part_auto() {
    on_rig "$large_tree" race_counts "$first_count" || return
    print_row "$large_tree" '
        runs("best")[0] as $best | (seconds("walktop") / seconds("best")) as $ratio |
        all(runs("walktop")[].result; .complete and .totals == $best.result.totals) as $whole |
        (runs("walktop") | map(select(.result))) as $runs |
        ($runs | map(100 * (.result.response.requests // 0) / .requests) | max // 0) as $timed |
        ($runs | map(.result | select(.response.median_ns) | (.response | .requests * .median_ns) as $ns |
            100 * $ns / ($ns + .park_ns.storage_metadata)) | max) as $timed_time |
        [$client, $work, "\(seconds("walktop") | figure) s", "", "", "", "",
         "\($ratio | figure) times the \(seconds("best") | figure) s of `-j \($best.workers)`" +
            "; timed requests are \($timed | figure)% of all" +
            if $timed_time then " and \($timed_time | figure)% of the waiting" else "" end +
            if $whole then "" else "; totals differ" end] |
        row($whole and $ratio <= 1.25 and ($timed_time // $timed) <= 3)'
}

# Rows that only wait for a delayed link are measured side by side. An emulator needs the CPUs to
# itself, and so does the large directory.
client_rows() {
    local part client rig large_tree first_count rig_options start lock=--shared
    read -r part client <<<"$1"
    read -r _ rig large_tree first_count rig_options < <(grep "^$client " <<<"$CLIENTS")
    [[ $part != directory && $rig_options != *limit_s* ]] || lock=--exclusive
    {
        flock "$lock" 9
        start=$SECONDS
        "part_$part" || (($? == 77)) || return
    } 9<"$results"
    echo "After $((SECONDS - start)) s: $(<rows)" >&2
}

measure_part() {
    local part rows=()
    for part in "${parts[@]}"; do rows+=("${clients[@]/#/$part }"); done
    table client "| Client | Work | walktop | du | dust | dua | gdu | walktop's result |" "${rows[@]}"
}

clients=() parts=()
for word; do
    if declare -F "part_$word" >/dev/null; then
        parts+=("$word")
    elif cut -d ' ' -f 1 <<<"$CLIENTS" | grep . | grep -qxF -- "$word"; then
        clients+=("$word")
    else
        echo "${0##*/}: no client or part '$word'; see the top of $0" >&2
        exit 2
    fi
done
((${#parts[@]})) || parts=(directory tree auto)
((${#clients[@]})) || mapfile -t clients < <(awk 'NF { print $1 }' <<<"$CLIENTS")
measure_parts all
