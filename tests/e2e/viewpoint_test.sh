#!/usr/bin/env bash
# A watched program is seen from where it stands: its root, links, mounts, CPUs and cgroup.
# shellcheck disable=SC2016 # jq's, perl's and inner shells' variables
# shellcheck source=tests/e2e/terminal.sh
source "$(dirname "$0")/terminal.sh"

# By path alone, so that no descriptor shows the mount. It first enters the root $JAIL, if set.
readonly STATS='chroot $ENV{JAIL} and chdir "/" if $ENV{JAIL}; stat "$ARGV[0]/d$_/f$_" for 0 .. 7'

needs_root() {
    ((EUID == 0)) || skip "it takes root"
}

# is_on_slowfs_at PATH: by report.json
is_on_slowfs_at() {
    holds report.json --arg path "$1" '.roots == [.roots[0] + {$path, fs_type: "fuse.slowfs"}]' ||
        fail "$(jq -c .roots report.json)"
    holds report.json --arg path "$1" 'any(.storage[]; .fs_type == "fuse.slowfs" and .mount == $path)'
}

says_the_paths_are_its_own() {
    holds report.json "any(.caveats[]; contains(\"its own root\")) == $1"
}

test_a_mount_in_its_own_namespace() {
    needs_root
    mount_slowfs dirs=9,latency_us=200000 # nothing is timed in a job's first 2 s
    mkdir data
    walktop --json --run unshare -m sh -c 'mount --bind slow data && exec perl -e "$0" "$PWD/data"' "$STATS" >report.json
    is_on_slowfs_at "$PWD/data"
    says_the_paths_are_its_own true
    holds report.json '.response.requests > 0'
}

test_a_mount_that_only_it_has() {
    needs_root
    needs_slowfs
    walktop --json --run unshare -m with-slowfs dirs=9,latency_us=40000 \
        sh -c 'echo {} >point && exec perl -e "$0" {}' "$STATS" >report.json
    is_on_slowfs_at "$(<point)"
}

test_another_root() {
    needs_root
    mount_slowfs dirs=90,latency_us=40000
    local path
    for path in /slow slow; do
        JAIL=$PWD walktop --json --run perl -e "$STATS" $path >report.json
        is_on_slowfs_at /slow
        says_the_paths_are_its_own true
    done
    JAIL=$PWD/slow/d0 walktop --json --run perl -e "${STATS/d\$_/}" "" >report.json
    is_on_slowfs_at /
}

test_links_on_the_way() {
    [[ $(printf '%s\n' 5.12 "$(uname -r)" | sort -V | head -n 1) == 5.12 ]] || skip "it takes Linux 5.12"
    mount_slowfs dirs=9,latency_us=40000
    mkdir links
    ln -s ../absolute links/relative
    ln -s "$PWD/slow" absolute
    walktop --json --run perl -e "$STATS" links/../links/relative >report.json
    is_on_slowfs_at "$PWD/slow"
    says_the_paths_are_its_own false
}

test_its_cpus() {
    (($(nproc) > 1)) || skip "it takes two CPUs"
    local first
    first=$(taskset -cp $$ | grep -oE '[0-9]+' | sed -n 2p)
    sleep 1000 &
    at_exit kill $!
    taskset -c "$first" walktop --json --duration 0.3 -p $! >report.json
    holds report.json ".host.cpus == $(walktop --json . | jq .host.cpus)"
    exits 143 walktop --json --duration 1 --run sh -c "taskset -c $first yes >/dev/null; exit" >report.json
    holds report.json '.host.cpus == 1'
}

test_its_cgroups_quota() {
    local group=/sys/fs/cgroup/walktop-test-$BASHPID file=cpu.max quota="50000 100000"
    [[ ! -d /sys/fs/cgroup/cpu ]] || group=/sys/fs/cgroup/cpu/${group##*/} file=cpu.cfs_quota_us quota=50000
    mkdir "$group" 2>/dev/null || skip "no cgroup can be made here"
    at_exit rmdir "$group"
    echo "$quota" 2>/dev/null >"$group/$file" || skip "no CPU quota can be set here"
    walktop --json --run sh -c 'echo $$ >"$0/cgroup.procs" && exec sleep 1' "$group" >report.json
    holds report.json '.host.cpus == 0.5'
}

test_the_proc_of_another_pid_namespace_is_refused() {
    unshare -rpf true 2>/dev/null || skip "no pid namespaces here"
    exits 2 unshare -rpf walktop --json --run touch started 2>err
    contains err "another pid namespace"
    [[ ! -e started ]]
}

test_an_ioctl_on_a_file_is_storage() {
    mount_slowfs dirs=1,latency_us=100
    local server=$!
    # The number asks for the file's flags, as lsattr does.
    walktop --json --run perl -e 'open FOLDER, "slow" or die; kill STOP => $ARGV[0];
        fork or exec "sh", "-c", "sleep 1; kill -CONT $ARGV[0]";
        ioctl FOLDER, 0x80086601, my $flags = ""' "$server" >report.json
    holds report.json '.park_ns.storage_metadata > 3e8'
}

test_a_disk_whose_counters_stay_zero_has_no_requests() {
    needs_mounts
    walktop --json /usr/share/doc >report.json || true
    [[ $(jq -r '.storage[0].counters' report.json) == block ]] || skip "/usr is on no disk"
    awk '{ for (i = 4; i <= NF; i++) $i = 0; print }' /proc/diskstats >zeroes
    unshare -rm sh -c 'mount --bind zeroes /proc/diskstats && walktop --json /usr/share/doc' >report.json || true
    holds report.json '.storage[0] | has("requests") and .requests == null'
}

run_tests "$@"
