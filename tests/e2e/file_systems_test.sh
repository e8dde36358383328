# shellcheck shell=bash
# walktop on a real MooseFS and a real sshfs. `./dev bench file_systems` has the heavier servers.
# shellcheck disable=SC2016 # jq expands these
source "$(dirname "$0")/walk_lib.sh"

# The server's count, without the statfs requests that measure its response time.
metadata_requests() {
    requests | awk '$1 !~ /^(total|statfs|statvfs)$/ { sum += $2 } END { print sum }'
}

# Both walks start on a fresh mount. MooseFS counts anew for each, so differences are taken.
walk_beside_du_and_find() {
    local before du_requests
    before=$(metadata_requests)
    du_bytes "$1" >bytes
    du_requests=$(($(metadata_requests) - before))
    cold
    before=$(metadata_requests)
    walktop --json "$1" >report.json
    echo "{\"du\": $du_requests, \"walktop\": $(($(metadata_requests) - before))}" >requests.json
    holds requests.json '.du >= 30 and .walktop >= 30 and .walktop <= 1.5 * .du + 30'
    holds report.json --argjson bytes "$(<bytes)" --arg mount "$1" '.complete and
        (.totals | .bytes == $bytes and .entries == 30 * 11 and .errors == 0) and
        (.storage | length == 1 and .[0].mount == $mount and .[0].requests == null)'
    walktop --list walked -j8 "$1" >/dev/null
    find "$1" -print0 >found
    same_paths walked found
}

test_moosefs_gives_the_totals_of_du_and_the_paths_of_find_for_as_few_requests() {
    on_rig with-moosefs dirs=30,files=10,delay_ms=2 walk_beside_du_and_find
}

test_sshfs_gives_the_totals_of_du_and_the_paths_of_find_for_as_few_requests() {
    on_rig with-sshfs dirs=30,files=10,delay_ms=2 walk_beside_du_and_find
}

# du needs 2 requests. A stat by any thread but the opener's is one more, and so is a late one.
walk_one_large_directory() {
    local options before
    for options in --workers=auto -j16 --gentle "-j4 --max-rate 500"; do
        cold
        before=$(metadata_requests)
        # shellcheck disable=SC2086 # several words
        walktop --json $options "$1" >report.json
        holds report.json --argjson sent $(($(metadata_requests) - before)) \
            '.complete and .totals.entries == 2001 and $sent <= 33'
    done
}

test_neither_workers_nor_a_limit_add_requests_in_a_large_moosefs_directory() {
    on_rig with-moosefs dirs=1,files=2000,delay_ms=8 walk_one_large_directory
}

# The benchmark holds the same figure against a real CephFS.
test_cephfs_tells_how_many_entries_to_expect_in_any_directory() {
    needs_slowfs
    local server=as_ceph,dirs=20,files=10,latency_us=100
    with-slowfs $server walktop --json {}/d0 >report.json
    holds report.json '.expected_entries == 9 * 11 and .totals.entries == 9 * 11'
    with-slowfs $server walktop --json --exclude f1 {} >report.json
    holds report.json '.expected_entries == null'
    with-slowfs $server walktop --json {}/f0 >report.json
    holds report.json '.expected_entries == null and .totals.entries == 1'
}

run_tests "$@"
