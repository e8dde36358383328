#!/usr/bin/env bash
# Where a real walk's time goes, against the kernel's own accounting. These need the machine to
# themselves.
source "$(dirname "$0")/walk_lib.sh"

test_every_snapshot_adds_up_and_nothing_goes_down() {
    mapfile -t turns < <(random_turns 2 200 10)
    walk --stream --interval 10 --loop --duration 2 "${turns[@]}" /usr >stream
    # shellcheck disable=SC2016 # the variable is jq's
    holds stream -s 'length > 20 and all(.[] | ., .workers[]?; .attribution as $a
        | $a.accounted_ns <= $a.wall_ns and $a.lock_contended <= $a.lock_ops
        and $a.accounted_ns == $a.work_ns + $a.starved_ns + $a.lock_wait_ns + $a.send_ns
        and .cpu_ns + (.park_ns | add) <= $a.wall_ns)'
    holds stream -s 'map([.elapsed_ns, .entries_seen, .totals[], .attribution[], .cpu_ns, .park_ns[]])
        | [.[:-1], .[1:]] | transpose | all(transpose | all(.[0] <= .[1]))'
    holds stream -s '.[-1] | .cpu_ns + (.park_ns | add) >= 0.98 * .attribution.wall_ns'
}

# blames_no_storage COMMAND...: the command runs walktop, and gets its other arguments here
blames_no_storage() {
    du_bytes /usr >/dev/null
    "$@" --json --loop --duration 3 /usr >report.json 2>errors || (($? == 1))
    holds report.json '.park_ns.storage_metadata <= 0.02 * .attribution.wall_ns'
    holds report.json '.park_ns.unattributed < 0.01 * .attribution.wall_ns'
    holds report.json '.cpu_ns + (.park_ns | add) >= 0.98 * .attribution.wall_ns'
}

test_waiting_for_a_cpu_is_not_blamed_on_storage() {
    is_sanitized && skip "a sanitizer's own locks block"
    blames_no_storage walktop -j32
    blames_no_storage walktop -j128
}

# The page faults of the first workers must not queue behind the mappings for the later ones.
test_starting_many_workers_is_not_blamed_on_storage() {
    is_sanitized && skip "a sanitizer's own locks block"
    du_bytes /usr >/dev/null
    for _ in {1..9}; do walktop --json -j128 /usr 2>errors || (($? == 1)); done >reports.json
    holds reports.json -s 'map(.park_ns.storage_metadata / .attribution.wall_ns) | sort[4] < 0.01'
}

first_cpu() {
    taskset -cp $$ | grep -oP ': \K\d+'
}

# On a loaded machine other processes take the CPU, and `scheduler` is then the truth.
test_a_worker_for_each_cpu() {
    make_cached_tree
    taskset -c "$(first_cpu)" walktop --json -j 1 --loop --duration 1 tree >report.json
    holds report.json '.verdict.bound == "cpu"'
    holds report.json '.verdict.cause == "cpu" or .park_ns.scheduler > 1.4 * .cpu_ns'
}

test_sixteen_workers_for_each_cpu() {
    make_cached_tree
    taskset -c "$(first_cpu)" walktop --json -j 16 --loop --duration 1 tree >report.json
    holds report.json '.verdict | .bound == "cpu" and .cause == "scheduler" and .advice.workers == 1'
}

test_a_cpu_that_others_take() {
    local cpu
    cpu=$(first_cpu)
    make_cached_tree
    for _ in 1 2 3; do
        taskset -c "$cpu" sha256sum /dev/zero &
        at_exit kill $!
    done
    taskset -c "$cpu" walktop --json -j 1 --loop --duration 1 tree >report.json
    holds report.json '.verdict.bound == "cpu" and (.verdict.text | contains("Other programs"))'
}

test_waiting_for_the_one_allowed_cpu_is_not_blamed_on_storage() {
    is_sanitized && skip "a sanitizer's own locks block"
    local cpu
    cpu=$(first_cpu)
    blames_no_storage taskset -c "$cpu" walktop -j32
    holds report.json '.host.cpus == 1'
}

test_throttling_is_not_blamed_on_storage() {
    is_sanitized && skip "a sanitizer's own locks block"
    local group=/sys/fs/cgroup/walktop-test-$$ quota=(cpu.max "50000 100000")
    if [[ -d /sys/fs/cgroup/cpu ]]; then
        group=/sys/fs/cgroup/cpu/walktop-test-$$ quota=(cpu.cfs_quota_us 50000)
    fi
    mkdir "$group" 2>/dev/null || skip "cannot make a cgroup here"
    at_exit rmdir "$group"
    echo "${quota[1]}" >"$group/${quota[0]}" || skip "cannot set a CPU quota here"
    # shellcheck disable=SC2016
    blames_no_storage bash -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" walktop -j32
    holds report.json '.host.cpus == 0.5'
}

test_cpu_time_agrees_with_the_kernel() {
    command time -o kernel -f '%U + %S' walktop --json -j8 --loop --duration 3 /usr >report.json ||
        (($? == 1))
    holds report.json "(.cpu_ns + ([.helpers[].cpu_ns] | add)) / 1e9 / ($(tail -n 1 kernel))
        | . > 0.95 and . < 1.05"
}

test_the_slow_subtrees_come_first() {
    needs_slowfs
    with-slowfs dirs=73,latency_us=500,skew=8 walktop --json -j8 {} >report.json
    holds report.json '[.subtrees[:4][].path[-2:]] | sort == ["d0", "d2", "d4", "d6"]'
    holds report.json '.slowest_dirs | length == 20 and all(.path | test("/d[0246](/d.)?$"))'
}

test_a_lowered_chunk_acts_at_once() {
    needs_slowfs
    with-slowfs dirs=201,fanout=200,files=2,latency_us=4000 \
        walktop --json -j8 -c4096 --at 0.3:chunk=1 {} >report.json
    holds report.json '.totals.entries == 603 and ([.workers[].entries] | max < 300)'
}

test_waiting_for_a_cpu_is_part_of_work() {
    walk --json -j $((4 * $(nproc))) --loop --duration 1 /usr >report.json
    holds report.json '.attribution | .accounted_ns >= 0.85 * .wall_ns'
}

test_a_large_directory_costs_few_clock_reads() {
    is_sanitized && skip "slices are sized by time, and a sanitizer makes more of them"
    make-tree t even 1 1 100000
    FAULT_COUNTS=counts walktop-faulty --json -j2 t >report.json
    holds report.json '.totals.entries == 100001'
    local reads
    reads=$(awk '$1 == "clock" { print $2 }' counts)
    echo "$reads clock reads"
    ((reads > 0 && reads < 2000))
}

test_reading_writing_and_syncing_have_their_own_reasons() {
    [[ $(stat -f -c %T .) != tmpfs ]] || skip "the temporary folder is in memory"
    mkdir t
    for i in {1..40}; do head -c 65536 /dev/urandom >"t/$i"; done
    sync t/*
    for file in t/*; do dd if="$file" iflag=nocache count=0 status=none; done
    walktop --json --op read --list list t >report.json
    holds report.json '.park_ns.storage_read > 0'
    holds report.json '.helpers[0] | .name == "merger" and .park_ns.storage_sync > 0 and .park_ns.operator_pending > 0'
    walktop --json --list >(sleep 0.3 && cat >/dev/null) /usr >report.json 2>errors || (($? == 1))
    holds report.json '.helpers[0].park_ns.storage_write > 0 and .park_ns.peers > 0'
}

test_turning_both_knobs_at_random_loses_nothing() {
    mapfile -t turns < <(random_turns 1 400 1)
    walk --stream --interval 10 --list list -j2 "${turns[@]}" /usr >stream
    tail -n 1 stream >report.json
    holds report.json ".totals.bytes == $(du_bytes /usr) and (.settings | length > 10)"
    holds report.json '([.settings[].entries] | add) == .totals.entries'
    same_paths list <(find /usr -print0 2>/dev/null)
}

run_tests "$@"
