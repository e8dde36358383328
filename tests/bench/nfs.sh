#!/usr/bin/env bash
# walktop on Linux's own NFS client and server, in an emulator.
# usage: nfs.sh [PART...]
#   requests  the requests of a walk against barewalk's, and its total against du's
#   again     the requests of a second walk, at once and after the attributes have expired
#   sharing   one directory whose stats cost a request each, with 1 worker and with 16
#   changes   files removed on the server, and an export withdrawn, during a walk
#   limits    whose limit the verdict names, and the requests reported against mountstats
#   disk      the same on a loop device; needs root
#   peers     requests and time beside whichever of du, dust and dua are installed
# The default is all of them, which take about half an hour. Exits with 1 if a target is missed.
# shellcheck disable=SC2016,SC2317 # jq and the inner shells expand these; parts are called by name
source "$(dirname "$0")/../e2e/walk_lib.sh"
source "$(dirname "$0")/../e2e/nfs_lib.sh"
set -euo pipefail
status=0

# on_rig OPTIONS NAME [ARG...]: runs this file's function inside_NAME in the emulator
on_rig() {
    with-nfs "$1,limit_s=1500" bash "$0" --inside "${@:2}"
}

# remount OPTIONS: /run/client is then a client that knows nothing yet
remount() {
    umount /run/client 2>/dev/null || true
    mount_again /run/client "$1"
}

# cost MOUNT_OPTIONS COMMAND... PATH: its requests. With "again" among the options, the client still
# holds the listings from an earlier walk, but no attributes.
cost() {
    local before
    remount "${1/,again/}"
    if [[ $1 == *again ]]; then
        barewalk 1 "${*: -1}" >/dev/null
        echo 2 >/proc/sys/vm/drop_caches
    fi
    before=$(requests_of /run/client)
    "${@:2}" >/run/output
    echo $(($(requests_of /run/client) - before))
}

# requests_row MOUNT_OPTIONS TREE
requests_row() {
    local path=/run/client/$2 bare count options
    bare=$(cost "$1" barewalk 1 "$path")
    printf '%-22s %-9s %8s' "$1" "$2" "$bare"
    for options in --workers=auto -j16; do
        count=$(cost "$1" walktop --json "$options" "$path")
        ((count <= bare * 11 / 10 + 30)) || { count+=! && status=1; }
        grep -q "\"bytes\": *$(du_bytes "/run/export/$2")," /run/output || fail "$2: not du's total"
        printf ' %8s' "$count"
    done
    echo
}

inside_requests() {
    local files options tree
    for files in 20 1000 10000; do make-tree "/run/export/1x$files" even 1 1 "$files"; done
    make-tree /run/export/20x100 even 20 8 100
    # The server lists the newest first, so the first call brings only subdirectories.
    make-tree /run/export/mixed even 1 1 1000
    mkdir /run/export/mixed/sub{1..30}
    # Empty files use nothing, and any walk would agree with du about that.
    find /run/export -type f -name '*7' -exec sh -c 'for file; do echo >"$file"; done' - {} +
    printf '%-22s %-9s %8s %8s %8s\n' mount tree barewalk walktop -j16
    for options in vers=3 vers=3,rsize=32768 vers=4.2 vers=4.2,rsize=32768; do
        for tree in 1x20 1x1000 1x10000 20x100 mixed; do requests_row "$options" "$tree"; done
    done
    requests_row vers=4.2,again 1x1000
    echo "Each total is du's. ! marks more than 1.1 times barewalk's requests, plus 30."
}

part_requests() {
    on_rig dirs=0 requests || status=1
}

# warm_cost COMMAND...: the requests of a walk of /run/client with whatever the client holds
warm_cost() {
    local before
    before=$(requests_of /run/client)
    "$@" /run/client >/run/output
    echo $(($(requests_of /run/client) - before))
}

inside_again() {
    local options first fresh du_fresh expired du_expired most
    printf '%-22s %8s %8s %8s %8s %8s\n' mount first "at once" du expired du
    walktop /run/export >/dev/null # loads the program
    for options in vers=3 vers=4.2 vers=3,nordirplus vers=4.2,nordirplus; do
        remount "$options,actimeo=600"
        first=$(warm_cost walktop --json)
        fresh=$(warm_cost walktop --json)
        du_fresh=$(warm_cost du -s)
        remount "$options,actimeo=10"
        walktop /run/client >/dev/null
        sleep 11
        expired=$(warm_cost walktop --json)
        grep -q "\"bytes\": *$(du_bytes /run/export)," /run/output || fail "$options: not du's total"
        sleep 11
        du_expired=$(warm_cost du -s)
        most=$((first * 3 / 2 + 30))
        [[ $options != *nordirplus ]] || most=$((du_expired * 11 / 10 + 30))
        ((fresh <= du_fresh + 30)) || { fresh+=! && status=1; }
        ((expired <= most)) || { expired+=! && status=1; }
        printf '%-22s %8s %8s %8s %8s %8s\n' "$options" "$first" "$fresh" "$du_fresh" "$expired" "$du_expired"
    done
    echo "! marks more than du's requests plus 30 at once, or after expiry more than 1.5 times the"
    echo "first walk's plus 30. With nordirplus, that second limit is 1.1 times du's plus 30."
}

part_again() {
    on_rig dirs=20,files=100 again || status=1
}

# inside_rate WORKERS SECONDS PATH: entries a second
inside_rate() {
    walktop --json -j "$1" --duration "$2" "$3" | jq '.totals.entries / .elapsed_ns * 1e9'
}

# judge_sharing WHERE RATE_OF_ONE RATE_OF_SIXTEEN
judge_sharing() {
    awk -v where="$1" -v one="$2" -v many="$3" 'BEGIN {
        printf "%s: %.0f entries/s with 1 worker, %.0f with 16: %.1f times (target 10)\n", where, one, many, many / one
        exit many < 10 * one }' || status=1
}

inside_sharing() {
    local options one
    make-tree /run/export/flat even 1 1 4000
    for options in vers=3,nordirplus vers=4.2,nordirplus; do
        remount "$options"
        one=$(inside_rate 1 15 /run/client/flat)
        remount "$options"
        judge_sharing "$options" "$one" "$(inside_rate 16 60 /run/client/flat)"
    done
}

part_sharing() {
    on_rig dirs=0,delay_ms=60,threads=32 sharing || status=1
    local slow=(with-slowfs "dirs=1,files=8000,latency_us=5000" bash "$0" --inside rate)
    judge_sharing slowfs "$("${slow[@]}" 1 5 {})" "$("${slow[@]}" 16 60 {})"
}

# Each walk's name is the mount's options and what happens to it.
inside_changes() {
    local options
    for options in vers=3 vers=4.2 vers=3,nordirplus vers=4.2,nordirplus; do
        make-tree /run/export/tree even 200 8 20
        remount "$options"
        changed_walk "$options, removed" /run/client tree rm -rf /run/export/tree
    done
    make-tree /run/export/tree even 200 8 20
    remount vers=3
    changed_walk "vers=3, withdrawn" /run/client tree exportfs -u 127.0.0.1:/run/export
}

part_changes() {
    printf '%-32s %8s %8s %8s %5s\n' mount entries vanished errors exit
    on_rig dirs=0,delay_ms=50 changes | jq -r '.report.totals as $totals |
        (if .name | test("removed") then .status == 0 and $totals.errors == 0 and $totals.vanished > 0
         else .status == 1 and $totals.errors > 0 end) as $right |
        [.name, $totals.entries, $totals.vanished, $totals.errors, .status,
         if $right then "" else "MISSED" end] | @tsv' |
        awk -F '\t' '{ printf "%-32s %8d %8d %8d %5d %s\n", $1, $2, $3, $4, $5, $6 }
            $6 { missed = 1 } END { exit missed }' || status=1
}

# Each walk's name is the situation, the ceiling that it should get, and a word of its remedy.
inside_limits() {
    counted_walk "4.2, 8 workers;none;" /run/nfs -j8 --duration 8
    counted_walk "4.2, 48 workers;client;NFS server takes" /run/nfs -j48
    umount /run/nfs
    remount vers=4.2,nordirplus,nconnect=8
    counted_walk "4.2, nconnect=8, 48 workers;client;NFS server takes" /run/client -j48
    echo 16 >/sys/module/nfs/parameters/max_session_slots
    remount vers=4.2,nordirplus
    counted_walk "4.2, max_session_slots=16, 48 workers;client;max_session_slots" /run/client -j48
    remount vers=3,nordirplus
    counted_walk "3, 48 workers;none;" /run/client -j48
    echo 16 >/proc/sys/sunrpc/tcp_max_slot_table_entries
    remount vers=3,nordirplus
    counted_walk "3, 16 RPC slots, 48 workers;client;slot_table" /run/client -j48
}

# Reads the lines of counted_walk.
judge_limits() {
    printf '%-38s %8s %8s %9s %6s  %s\n' "" reported kernel "in flight" queued ceiling
    jq -r '(.name / ";") as [$name, $ceiling, $word] | .mountstats as $truth | .report |
        .storage[0] as $mount |
        (((.verdict.ceiling == "client") == ($ceiling == "client")) and (.verdict.text | test($word)) and
         ($mount.requests - $truth | fabs) <= 0.02 * $truth) as $right |
        [$name, $mount.requests, $truth, $mount.most_in_flight // "-",
         ($mount | if .queue_ns then "\(100 * .queue_ns / (.queue_ns + .service_ns) | round)%" else "-" end),
         .verdict.ceiling // "null", if $right then "" else "MISSED" end, .verdict.text] | @tsv' |
        awk -F '\t' '{ printf "%-38s %8s %8s %9s %6s  %-8s %s\n    %s\n", $1, $2, $3, $4, $5, $6, $7, $8 }
            $7 { missed = 1 } END { exit missed }'
}

part_limits() {
    on_rig vers=4.2,delay_ms=100,nordirplus,dirs=40,files=100 limits | judge_limits || status=1
}

# inside_disk NAME PATH
inside_disk() {
    local count='{ print $1 + $5 + $12 + $16 }' before report
    before=$(awk "$count" "$CAPPED_DEVICE_STAT")
    report=$(walktop --json -j8 "$2")
    echo "{\"name\": \"$1\", \"report\": $report,
        \"mountstats\": $(($(awk "$count" "$CAPPED_DEVICE_STAT") - before))}"
}

part_disk() {
    with-capped-disk dirs=1 true || return 0
    {
        with-capped-disk iops=0,dirs=3000 bash "$0" --inside disk "loop device;none;" {}
        with-capped-disk iops=300,dirs=3000 bash "$0" --inside disk "300 reads a second;client;cgroup" {}
    } | judge_limits || status=1
}

# A tool is stopped after two minutes.
inside_peers() {
    local tool requests start tenths
    for tool; do
        read -ra tool <<<"$tool"
        "${tool[@]}" /run/export >/dev/null # loads the program
        remount vers=4.2
        requests=$(requests_of /run/client) start=${EPOCHREALTIME/./}
        timeout 120 "${tool[@]}" /run/client >/dev/null || (($? == 124))
        tenths=$(((${EPOCHREALTIME/./} - start) / 100000))
        printf '%-38s %8d %6d.%d\n' "${tool[*]}" $(($(requests_of /run/client) - requests)) \
            $((tenths / 10)) $((tenths % 10))
    done
}

part_peers() {
    local tools=("walktop -b" "walktop -b -j32" "du -s") tree
    ! command -v dust >/dev/null || tools+=("dust -d0 -P" "dust -d0 -P -T32")
    ! command -v dua >/dev/null || tools+=(dua "dua -t32")
    for tree in dirs=1,files=10000 dirs=200,files=20; do
        printf '%-38s %8s %8s\n' "NFS 4.2, 50 ms, $tree" requests seconds
        on_rig "delay_ms=50,$tree" peers "${tools[@]}"
    done
}

if [[ ${1:-} == --inside ]]; then
    "inside_$2" "${@:3}"
    exit $status
fi
with-nfs --check
(($#)) || set -- requests again sharing changes limits disk peers
for part; do
    declare -F "part_$part" >/dev/null || fail "no part '$part'; see the top of $0"
    printf '\n## %s\n' "$part"
    "part_$part"
done
exit $status
