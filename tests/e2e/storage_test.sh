# shellcheck shell=bash
# The storage's counters in a report, held against a loop device's own.
# shellcheck disable=SC2016 # jq and the inner shells expand these
source "$(dirname "$0")/lib.sh"

# walk_disk OPTIONS ARGS...: leaves report.json, and in `requests` the device's count of them
walk_disk() {
    needs_capped_disk
    with-capped-disk "$1" bash -ec '
        count() { awk "{ print \$1 + \$5 + \$12 + \$16 }" "$CAPPED_DEVICE_STAT"; }
        before=$(count)
        walktop --json "$@" >report.json
        echo $(($(count) - before)) >requests' - "${@:2}" {}
}

test_requests_are_the_devices_own_count() {
    walk_disk iops=0,dirs=1500 -j4
    holds report.json --argjson truth "$(<requests)" '.storage | length == 1 and (.[0] |
        .counters == "block" and .fs_type == "ext4" and $truth > 1000 and
        (.requests - $truth | fabs) <= 0.02 * $truth and .operations == {read: .requests} and
        .queue_ns == null and .reads_per_s_limit == null)'
    holds report.json '.verdict.ceiling != "client" and .waits > 0'
}

test_a_cgroups_limit_is_the_clients() {
    walk_disk iops=200,dirs=3000,files=4 -j8 --duration 4 --record run.trace
    holds report.json '.verdict | .bound == "storage" and .ceiling == "client" and
        (.text | test("cgroup.* 200 reads"))'
    holds report.json '.storage[0].reads_per_s_limit == 200'
    walktop --replay run.trace --json >replayed.json
    equal "$(jq -c '.storage, .verdict' replayed.json)" "$(jq -c '.storage, .verdict' report.json)"
}

test_each_mount_met_is_listed_by_its_real_name() {
    needs_mounts
    mkdir -p 'tree/a b' tree/covered/under
    unshare -rm bash -ec '
        mount -t tmpfs "" "tree/a b"
        mount -t ramfs x tree/covered/under
        mount -t tmpfs y tree/covered
        walktop --json tree >report.json'
    holds report.json --arg tree "$(pwd -P)/tree" '.storage[1:] |
        map([.mount, .fs_type, .counters, .requests, .operations]) | sort ==
        [[$tree + "/a b", "tmpfs", null, null, null], [$tree + "/covered", "tmpfs", null, null, null]]'
}

test_mounts_beyond_the_limit_are_counted() {
    needs_mounts
    mkdir -p tree/{1..70}
    unshare -rm bash -ec 'for each in tree/*; do mount -t tmpfs x "$each"; done
        walktop --json tree >report.json'
    holds report.json '(.storage | length) == 64 and .unlisted_mounts == 7'
}

# The kernel gives a new mount the lowest free id, as it would under an automounter.
test_a_mount_that_gets_the_id_of_one_that_has_gone_is_a_new_mount() {
    needs_mounts
    needs_slowfs
    mkdir -p old tree/new
    with-slowfs dirs=30,latency_us=5000 unshare -rm bash -ec 'mount -t tmpfs x old
        BEFORE_OPEN="new:umount old && mount --bind $1 tree/new" \
            walktop-faulty --json --max-workers 1 old tree >report.json' - {}
    holds report.json '.totals.entries == 332 and .response.requests > 0 and .limits.max_slowdown == 2 and
        (.storage | map(select(.fs_type == "fuse.slowfs").mount / "/" | last)) == ["new"]'
}

test_a_mount_that_hangs_is_still_described() {
    needs_slowfs
    with-slowfs dirs=9,hang_dir=3 walktop --json -j4 --duration 0.5 {} >report.json
    holds report.json '.storage | map([.fs_type, .counters]) == [["fuse.slowfs", null]]'
}

run_tests "$@"
