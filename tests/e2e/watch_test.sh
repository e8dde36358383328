#!/usr/bin/env bash
# What is seen of a watched program, against the server's log, the probes and the shell's times.
# shellcheck disable=SC2016 # jq's and inner shells' variables
# shellcheck source=tests/e2e/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

# in_background COMMAND...: leaves its id in $pid, and ends it with the test
in_background() {
    "$@" &
    pid=$!
    at_exit kill -KILL $pid
    disown
}

is_named() {
    [[ $(</proc/"$1"/comm) == "$2" ]]
}

has_caveat() {
    holds report.json --arg words "$1" 'any(.caveats[]; contains($words))'
}

needs_root() {
    ((EUID == 0)) || skip "it takes root to be two users"
}

test_blocked_time_is_what_the_server_logged() {
    needs_slowfs
    admit_plain_user
    on_slowfs dirs=6,latency_us=20000 ./walktop --json --run \
        sh -c 'find {} -type f | xargs -n 20 -P 2 stat -c %s | sort | tail -n 1' >report.json 2>output
    equal "$(<output)" 1000
    holds report.json --argjson served "$(served_ns)" '.park_ns.storage_metadata / $served | . > 0.8 and . < 1.2'
    holds report.json '.verdict.bound == "storage" and .roots[0].fs_type == "fuse.slowfs"'
    holds report.json '.storage | any(.fs_type == "fuse.slowfs")'
    holds report.json '[.workers[].name] | contains(["sh", "find", "xargs", "stat", "sort"])'
    holds report.json '[.totals, .entries_seen, .attribution.lock_wait_ns, .calls] | all(. == null)'
    has_caveat sampled
}

test_idle_parents_and_helpers_leave_the_verdict_to_rsync() {
    needs_slowfs
    command -v rsync >/dev/null || skip "no rsync here"
    with-slowfs dirs=4,latency_us=20000 walktop --json --record run.trace --run rsync -an {}/ copy >report.json
    holds report.json '.waits > 0'
    holds report.json '.watched | .processes == 3 and .exit_status == 0'
    holds report.json '.verdict.text | test("rsync had one thread at work, waiting for storage")'
    holds report.json '.roots[0].path as $root | .verdict.text | contains("walktop --tune " + $root)'
    walktop --replay run.trace --json >replayed.json
    local figures='[.watched, .verdict, .park_ns, .waits, (.workers[] | .tid, .name, .park_ns)]'
    equal "$(jq -c "$figures" replayed.json)" "$(jq -c "$figures" report.json)"
    walktop --compare report.json replayed.json >comparison
    contains comparison rsync
}

test_a_program_that_waits_on_one_file_is_given_its_directory_to_tune() {
    needs_slowfs
    with-slowfs dirs=2,latency_us=300000 walktop --json --run stat {}/d0/f0 >report.json 2>output
    holds report.json '.roots[0].path | endswith("/d0")'
}

test_its_own_walk_looks_the_same_from_outside() {
    needs_slowfs
    with-slowfs dirs=100000,latency_us=10000 walktop --json --run \
        walktop -b -j 8 --duration 1.5 --report inside.json {} >outside.json 2>/dev/null
    shares_apart outside.json inside.json >shares.json
    holds shares.json '.gap <= 3'
}

test_the_cpu_time_of_brief_children_is_not_lost() {
    walktop --json --run bash -c 'for i in {1..400}; do env true; done; times >used' >report.json
    local used
    used=$(tr ms '  ' <used | awk '{ sum += 60 * ($1 + $3) + $2 + $4 } END { print sum }')
    holds report.json --argjson used "$used" '.cpu_ns / 1e9 - $used | fabs < 0.07 + $used / 50'
    holds report.json '.cpu_ns == ([.workers[].cpu_ns] | add)'
}

test_waits_too_brief_to_be_counted_are_null() {
    needs_slowfs
    with-slowfs dirs=1,latency_us=3000 walktop --json --run \
        bash -c 'for i in {1..150}; do stat {}/f1; done >/dev/null' >report.json
    holds report.json '.waits == null and .park_ns.storage_metadata > 0'
}

test_past_the_limit_threads_are_grouped_with_few_descriptors() {
    needs_slowfs
    ! is_sanitized || skip "too many threads for a sanitizer"
    with-slowfs hang_dir=1 bash -c '
        walktop -b -j 1024 {} >/dev/null &
        until (($(ls /proc/$!/task | wc -l) > 1024)); do sleep 0.05; done
        prlimit --nofile=64 walktop --json --duration 0.5 -p $! >report.json
        kill -KILL $!'
    holds report.json '.watched.threads > 1024 and (.workers | length) < 20'
    holds report.json 'any(.workers[]; (.name | test("^worker x1,0")) and .tid == null)'
    holds report.json '.attribution.wall_ns == ([.workers[].attribution.wall_ns] | add)'
}

test_a_call_that_never_returns_is_named_with_its_path() {
    needs_slowfs
    exits 143 with-slowfs latency_us=100,dirs=9,hang_dir=3 walktop --json --duration 2 --run du {} \
        >report.json 2>/dev/null
    holds report.json '.verdict.cause == "stuck" and (.verdict.text | contains("/d2"))'
}

test_a_process_is_left_as_it_was() {
    in_background sleep 1000
    eventually is_named $pid sleep
    eventually grep -q sleeping /proc/$pid/status
    grep ctxt_switches /proc/$pid/status >before
    walktop --json --duration 0.3 -p $pid >report.json
    grep ctxt_switches /proc/$pid/status | cmp - before
    holds report.json ".watched | .pid == $pid and .command == \"sleep ...\" and .exit_status == null"
    holds report.json '.cpu_ns == 0 and .park_ns.operator_pending == .attribution.wall_ns'
    holds report.json '.ended_by == "duration" and .verdict.bound != "storage"'
}

# The response time is taken on that mount. A descriptor kept there would make it busy.
test_the_program_can_unmount_what_it_has_walked() {
    needs_slowfs
    with-slowfs dirs=30,latency_us=10000 walktop --json --run bash -c \
        "$(declare -f eventually fail); du -s {} && eventually fusermount3 -qu {}" >report.json 2>output ||
        fail "$(<output)"
    holds report.json '.response.requests > 0'
}

test_a_stopped_process_is_not_stuck_on_storage() {
    in_background bash -c 'while :; do test -e /; done'
    kill -STOP $pid
    eventually grep -q stopped /proc/$pid/status
    walktop --json --duration 0.2 -p $pid >report.json
    holds report.json '.park_ns.unattributed == .attribution.wall_ns'
}

test_a_reused_pid_is_not_mistaken_for_it() {
    unshare -rpf --mount-proc sh -c 'echo 9 >/proc/sys/kernel/ns_last_pid' 2>/dev/null || skip "no pid namespaces here"
    unshare -rpf --mount-proc bash -c '
        sleep 1000 &
        first=$!
        walktop --stream -p $first >lines &
        watcher=$!
        until [[ -s lines ]]; do sleep 0.02; done
        kill -STOP $watcher
        kill $first
        wait $first
        echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
        tail -f /dev/null &
        (($! == first)) && kill -CONT $watcher || exit 1
        until wait $watcher; do kill -0 $watcher || exit 1; done'
    tail -n 1 lines >report.json
    holds report.json '.ended_by == "finished" and [.workers[].name] == ["sleep"]'
}

test_a_closed_folder_on_the_path_does_not_make_a_program_forbidden() {
    admit_plain_user
    mkdir -m 0 closed
    mkdir -m 755 open && touch open/plain
    exits 127 as_plain_user env PATH=closed:open ./walktop --run no-such-program 2>errors
    contains errors "No such file"
    exits 126 as_plain_user env PATH=closed:open ./walktop --run plain 2>errors
}

test_no_such_process() {
    true &
    wait $!
    refused "no running process $!" -p $!
}

test_of_another_users_process_a_part_is_shown() {
    needs_root
    admit_plain_user
    in_background sleep 1000
    eventually is_named $pid sleep
    as_plain_user ./walktop --json --duration 0.3 -p $pid >report.json
    has_caveat "another user"
    holds report.json '.verdict.bound == "unknown" and .park_ns.unattributed > 0'
}

test_a_hidden_process_gets_one_clear_message() {
    needs_root
    admit_plain_user
    unshare -mpf mount -t proc proc /proc 2>/dev/null || skip "no pid namespaces here"
    for level in 1 2; do
        exits 2 unshare -mpf bash -c "$(declare -f as_plain_user)
            mount -t proc -o hidepid=$level proc /proc && as_plain_user ./walktop -p 1; exit" 2>err
        contains err hidepid
        equal "$(wc -l <err)" 1
    done
}

# Its call 162 is nanosleep, where a 64-bit program's is sync.
test_a_32_bit_program_is_not_misread() {
    printf '%s\n' '.globl _start' '_start: mov $162, %eax' 'mov $time, %ebx' 'xor %ecx, %ecx' 'int $0x80' \
        'mov $1, %eax' 'xor %ebx, %ebx' 'int $0x80' 'time: .long 0, 200000000' >nap.s
    { as --32 -o nap.o nap.s && ld -m elf_i386 -o nap nap.o && ./nap; } 2>/dev/null || skip "no 32-bit programs here"
    walktop --json --run ./nap >report.json
    holds report.json '.park_ns | .storage_sync == 0 and .operator_pending > 0'
    has_caveat 32-bit
}

run_tests "$@"
