# shellcheck shell=bash
# For the tests and benchmarks, to be sourced by the command that with-nfs runs.

# requests_of MOUNT: mountstats' count of requests so far
requests_of() {
    awk -v mount="$1" '$1 == "device" { inside = $5 == mount }
        inside && $1 ~ /^[A-Z_]+:$/ { sum += $2 } END { print sum + 0 }' /proc/self/mountstats
}

# counted_walk NAME MOUNT ARGS...: a cold walk, as a line {name, mountstats, report}
counted_walk() {
    echo 2 >/proc/sys/vm/drop_caches
    counted_warm_walk "$@"
}

# Likewise, with whatever the client holds.
counted_warm_walk() {
    local before report
    before=$(requests_of "$2")
    report=$(walktop --json "${@:3}" "$2") || true
    echo "{\"name\": \"$1\", \"mountstats\": $(($(requests_of "$2") - before)), \"report\": $report}"
}

# changed_walk NAME MOUNT TREE COMMAND...: a walk of MOUNT/TREE, as a line {name, status, report}.
# The command runs once the walk has sent 30 requests, and the walk stands still meanwhile.
changed_walk() {
    local before status=0
    before=$(requests_of "$2")
    walktop --json -j2 "$2/$3" >/run/report 2>/dev/null &
    until (($(requests_of "$2") >= before + 30)); do kill -0 $!; done
    kill -STOP $!
    "${@:4}"
    kill -CONT $!
    wait $! || status=$?
    echo "{\"name\": \"$1\", \"status\": $status, \"report\": $(</run/report)}"
}

# mount_again FOLDER OPTIONS: the export, over NFS 3 unless the options name a version 4
mount_again() {
    local export=/run/export
    [[ $2 != *vers=4* ]] || export=/
    mkdir -p "$1"
    mount -t nfs -o "nolock,nosharecache,$2" "127.0.0.1:$export" "$1"
}
