# shellcheck shell=bash
# walktop on Linux's own NFS client and server. One boot makes all the walks that the tests judge.
# shellcheck disable=SC2016 # jq and the inner shell expand these
source "$(dirname "$0")/lib.sh"

walks=$(mktemp)
trap 'rm -f "$walks"' EXIT
with-nfs vers=4.2,delay_ms=100,threads=64,nordirplus,dirs=16,files=100,limit_s=540 bash -ec '
    source "$1"
    counted_walk queued {} -j48 -c1
    mount_again /run/expiring vers=4.2,actimeo=8
    counted_walk first /run/expiring -j16
    sleep 8 &
    mount_again /run/nfs3 vers=3,actimeo=600
    counted_walk plus /run/nfs3 -j16
    counted_warm_walk fresh /run/nfs3 -j16
    echo "{\"name\": \"du\", \"bytes\": $(du -sB1 /run/nfs3 | cut -f1)}"
    wait
    counted_warm_walk expired /run/expiring -j16

    # The client mounts a nested export when it is first entered.
    mkdir /run/export/nested && mount -t tmpfs nested /run/export/nested
    touch /run/export/nested/{a,b,c}
    exportfs -i -o rw,fsid=1,no_subtree_check 127.0.0.1:/run/export/nested
    echo "{\"name\": \"automount\", \"report\": $(walktop --json -x {}/nested)}"

    mount_again /run/changing vers=3
    changed_walk removed /run/changing . rm -r /run/export/d*
' - "$WALKTOP_SOURCE/tests/e2e/nfs_lib.sh" >"$walks"
case $? in
0) ;;
"$SKIPPED") skip "the NFS rig cannot run here" ;;
*) fail "the NFS rig failed" ;;
esac

# walk NAME: puts its report in NAME.json, with mountstats' count or the exit status added
walk() {
    jq --arg name "$1" 'select(.name == $name) | .report + {mountstats, status}' "$walks" >"$1.json"
}

test_totals_are_dus() {
    local name
    for name in queued plus fresh expired; do
        walk $name
        holds $name.json --argjson du "$(jq 'select(.name == "du").bytes' "$walks")" \
            '.totals | .bytes == $du and .entries == 1617 and .errors == 0'
    done
}

test_requests_are_those_of_mountstats() {
    local name
    for name in queued plus; do
        walk $name
        holds $name.json '.mountstats as $truth | .storage | length == 1 and (.[0] |
            .counters == "nfs" and (.requests - $truth | fabs) <= 0.02 * $truth and
            (.operations | add) == .requests and .service_ns / .requests >= 100e6)'
    done
    holds queued.json '.storage[0] | .mount == "/run/nfs" and .operations.LOOKUP >= 1600'
    holds plus.json '.storage[0] | .fs_type == "nfs" and .operations.READDIRPLUS >= 17'
}

test_a_second_walk_has_expired_attributes_sent_with_the_names_again() {
    walk first
    walk expired
    holds expired.json --slurpfile first first.json '.mountstats <= 1.5 * $first[0].mountstats + 30'
}

test_a_second_walk_lists_nothing_again_while_the_attributes_are_fresh() {
    walk fresh
    holds fresh.json '.storage[0].operations | .READDIRPLUS == null and .GETATTR <= 2 * 17'
}

test_a_full_session_is_the_clients_limit() {
    walk queued
    holds queued.json '.verdict | .bound == "storage" and .ceiling == "client"'
    # This server grants about 30 slots, so a larger max_session_slots would not help.
    holds queued.json '(.verdict.text | test("NFS server takes") and (test("max_session_slots") | not)) and
        (.storage[0] | .most_in_flight >= 24 and .most_in_flight <= 36)'
    walk plus
    holds plus.json '.verdict.ceiling != "client"'
}

test_one_file_system_walks_a_root_that_is_an_automount_point() {
    walk automount
    holds automount.json '.totals.entries == 4 and .storage[0].mount == "/run/nfs/nested"'
}

test_what_is_removed_on_the_server_is_no_error() {
    walk removed
    holds removed.json '.status == 0 and .totals.errors == 0 and .totals.vanished > 0'
}

run_tests "$@"
