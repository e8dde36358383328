#!/usr/bin/env bash
# A real tree, against du and find.
source "$(dirname "$0")/walk_lib.sh"

test_every_worker_count_agrees_with_du_and_find() {
    find /usr -print0 >found 2>/dev/null || true
    local bytes
    bytes=$(du_bytes /usr)
    for options in --serial -j1 -j2 -j8 -j64 --workers=auto; do
        walk --json --list list $options /usr >report.json
        holds report.json ".totals.bytes == $bytes"
        same_paths list found
    done
    walk --json --op list --list list /usr >report.json
    holds report.json '.totals.bytes == null'
    same_paths list found
}

test_a_serial_walk_fills_only_wall_work_and_send() {
    walk --json --serial /usr >report.json
    holds report.json '.attribution | .work_ns > 0 and .send_ns > 0
        and .starved_ns + .lock_wait_ns + .claims + .lock_ops + .lock_contended == 0'
    holds report.json '.helpers == []'
}

test_subtrees_agree_with_du() {
    make-tree t random 7 3000
    chmod -R u+rwX t
    find t -links +1 -type f -delete
    find t -mindepth 1 -maxdepth 1 ! -name 'n[0-9]*' -exec rm -r {} +
    walktop --json -j4 t >report.json
    holds report.json '[.subtrees[].work_ns] | length > 5 and . == (sort | reverse)'
    jq -r '.subtrees[] | "\(.path) \(.entries) \(.bytes)"' report.json >rows
    while read -r path entries bytes; do
        equal "$entries $bytes" "$(find "$path" -printf . | wc -c) $(du_bytes "$path")"
    done <rows
}

# heavy_directories_agree ROOT: du's rows against the report's. Either may give a file with several
# links to any directory that has one, so their bytes are a tolerance there.
heavy_directories_agree() {
    walk --json -j4 "$1" >report.json
    jq -r '.directories[] | "\(.entries)\t\(.bytes)\t\(.path)"' report.json >ours
    { du -B1 "$1" || true; } 2>/dev/null >bytes
    { du --inodes -l "$1" || true; } 2>/dev/null >entries
    { find "$1" ! -type d -links +1 -printf '%b\t%i\t%n\t%h\n' || true; } 2>/dev/null >linked
    awk -F '\t' -v root="$1" '
        FILENAME == "ours" { entries[$3] = $1; bytes[$3] = $2 }
        FILENAME == "bytes" { du_bytes[$2] = $1 }
        FILENAME == "entries" { du_entries[$2] = $1 }
        FILENAME == "linked" {
            size[$2] = 512 * $1; links[$2]++
            for (dir = $4; length(dir) >= length(root); dir = substr(dir, 1, match(dir, /\/[^\/]*$/) - 1))
                under[dir, $2]++
        }
        END {
            for (key in under) { split(key, part, SUBSEP); if (under[key] < links[part[2]]) leeway[part[1]] += size[part[2]] }
            for (dir in du_bytes) {
                heavy = 100 * (du_bytes[dir] - leeway[dir]) >= du_bytes[root] || 100 * du_entries[dir] >= du_entries[root]
                if (!heavy && !(dir in bytes)) continue
                checked++
                if (entries[dir] != du_entries[dir] || (bytes[dir] - du_bytes[dir]) ^ 2 > leeway[dir] ^ 2) {
                    print dir ": " entries[dir], bytes[dir] ", but du has " du_entries[dir], du_bytes[dir]
                    wrong = 1
                }
            }
            exit wrong || checked < 10
        }' ours bytes entries linked
}

test_heavy_directories_agree_with_du() {
    heavy_directories_agree /usr
    for seed in 11 12 13; do
        make-tree t$seed random $seed 3000
        chmod -R u+rwX t$seed
        find t$seed -mindepth 1 -type d ! -name 'n[0-9]*' -prune -exec rm -r {} +
        heavy_directories_agree t$seed
    done
}

test_detail_decides_which_operators_run() {
    make-tree t random 3 300
    chmod -R u+rwX t
    walktop --json --detail off t >report.json
    holds report.json '(.operators // {} | length) == 0 and (.steps.count // 0) == 0 and .cpu_ns > 0'
    walktop --json t >report.json
    holds report.json '(.operators | keys) == ["merge", "scan", "send"] and .steps.count == .attribution.claims'
    walktop --json --detail full --op read t >report.json
    holds report.json '(.operators | keys) == ["list", "merge", "read", "scan", "send", "stat"]'
    holds report.json '.operators.list.invocations == .totals.dirs'
}

run_tests "$@"
