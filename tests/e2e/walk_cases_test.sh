#!/usr/bin/env bash
# Trees that have tripped up other walkers.
# shellcheck disable=SC2317 # functions that run inside with_mounts look unreachable
source "$(dirname "$0")/walk_lib.sh"

make_linked_pair() {
    mkdir a b
    seq 99999 >a/f
    ln a/f b/g
}

test_a_hard_linked_file_counts_once() {
    make_linked_pair
    for options in --serial -j1 -j2 -j64; do
        agrees_with_du "$options" a b
        holds report.json '.totals.entries == 4'
    done
}

test_identity_is_device_and_inode() {
    inside() {
        mkdir -p t/x t/y
        for mount in t/x t/y; do
            mount -t tmpfs none "$mount"
            seq 9999 >"$mount/f"
            ln "$mount/f" "$mount/g"
        done
        [[ $(stat -c %i t/x/f) == "$(stat -c %i t/y/f)" ]] || skip "this tmpfs shares inode numbers"
        agrees_with_du -j2 t
        holds report.json ".totals.apparent_bytes == 2 * $(stat -c %s t/x/f)"
    }
    with_mounts inside
}

test_a_hard_linked_file_has_one_apparent_size() {
    make_linked_pair
    walktop --json a b >report.json
    holds report.json ".totals.apparent_bytes == $(stat -c %s a/f)"
}

test_overlapping_roots_count_once() {
    mkdir -p p/c
    seq 9999 | tee p/f >p/c/g
    walktop --json p | jq .totals >alone.json
    for roots in "p p/c p" "p/c p" "p/f p ./p/c/g p/f"; do
        # shellcheck disable=SC2086
        agrees_with_du -j2 $roots
        equal "$(jq .totals report.json)" "$(cat alone.json)"
    done
    walktop --json --op list p/f p p/c >report.json
    holds report.json '.totals.entries == 4'
}

test_a_root_that_is_one_of_a_files_links_counts_once() {
    mkdir -p p/c
    seq 9999 >p/f
    ln p/f p/c/f
    agrees_with_du "--serial --list=list" p p/f
    same_paths list <(find p -print0)
    holds report.json '.attribution.lock_ops == 0'
}

test_directories_add_their_real_blocks() {
    inside() {
        mkdir t
        mount -t tmpfs none t
        mkdir -p e/{1..1000} t/e/{1..1000}
        agrees_with_du -j2 e
        agrees_with_du -j2 t/e
        holds report.json '.totals.dirs == 1001 and .totals.apparent_bytes == 0'
    }
    with_mounts inside
}

test_a_sparse_file_uses_nothing() {
    truncate -s 1T s
    agrees_with_du -j1 s
    holds report.json '.totals.apparent_bytes == 1099511627776 and .totals.bytes < 65536'
}

test_proc_uses_nothing_and_only_directories_are_opened() {
    is_sanitized && skip "the leak checker does not run under strace"
    strace -qq -f -o calls -e trace=openat walktop --json /proc >report.json 2>errors || (($? == 1))
    holds report.json '.complete and .totals.entries > 1000 and .totals.bytes < 1e6'
    grep -E 'openat\([0-9]' calls >relative
    equal "$(grep -c O_DIRECTORY relative)" "$(wc -l <relative)"
}

test_sizes_saturate() {
    inside() {
        mkdir t
        mount -t tmpfs none t
        truncate -s 7E t/a t/b t/c
        walktop --json t >report.json
        holds report.json '.totals.apparent_bytes >= 9.2e18'
        walktop --batch t >summary
        contains summary "16 EiB"
    }
    with_mounts inside
}

test_a_directory_that_is_its_own_ancestor_is_skipped() {
    inside() {
        mkdir -p a/b/c
        mount --bind a a/b/c
        agrees_with_du -j2 a
        holds report.json '.totals.entries == 2 and .totals.errors == 0'
        # Here the repeated directory is not the mount point but lies beneath it.
        walktop --json a/b >report.json
        holds report.json '.totals.entries == 2 and .totals.errors == 0'
    }
    with_mounts inside
}

test_one_file_system_leaves_mount_points_alone() {
    inside() {
        mkdir -p p/mounted
        seq 9999 >p/f
        touch p/bound
        mount -t tmpfs none p/mounted
        seq 99999 >p/mounted/g
        mount --bind p/mounted/g p/bound
        agrees_with_du -j2 -x p
        holds report.json '.totals.entries == 2'
        BEFORE_OPEN=mounted:false walktop-faulty -x p >/dev/null
        agrees_with_du -j2 -x p p/mounted
        holds report.json '.totals.entries == 4 and (.roots[1].fs_type == "tmpfs")'
    }
    with_mounts inside
}

test_one_file_system_walks_a_bind_mount_of_the_same() {
    inside() {
        mkdir -p p/bound elsewhere
        seq 9999 >elsewhere/f
        mount --bind elsewhere p/bound
        agrees_with_du -j2 -x p
        holds report.json '.totals.entries == 3'
    }
    with_mounts inside
}

# debugfs has an automount point with its own device number: tracing.
test_one_file_system_triggers_no_automount() {
    mkdir debug
    unshare -m mount -t debugfs none debug 2>/dev/null || skip "debugfs cannot be mounted here"
    unshare -m bash -c 'mount -t debugfs none debug; ls -f debug >names
        walktop -x --json debug >report.json; cat /proc/self/mounts >mounts'
    grep -qx tracing names || skip "this kernel's debugfs has no automount point"
    holds report.json .complete
    lacks mounts "$PWD/debug/tracing"
}

test_every_stat_declines_to_automount() {
    is_sanitized && skip "the leak checker does not run under strace"
    mkdir -p p/c
    touch p/f
    strace -qq -ff -o calls -e trace=%%stat walktop -j1 -x p >/dev/null # in one file, threads split lines
    grep -hE '"(p|c|f)"' calls.* >named
    equal "$(grep -c AT_NO_AUTOMOUNT named)" 3
    equal "$(wc -l <named)" 3
}

test_links_are_followed_only_as_a_root_with_a_slash() {
    mkdir a
    seq 9999 >a/f
    ln -s /usr a/out
    ln -s a l
    for root in l l/ ./a// a/.; do
        agrees_with_du "--list=list" $root
        same_paths list <(find $root -print0)
    done
    ln -s /proc far
    walktop --json far a >report.json
    holds report.json '.roots[0].fs_type == .roots[1].fs_type'
}

test_paths_may_be_longer_than_path_max() {
    (
        name=$(printf %0200d 0)
        mkdir t && cd t
        for _ in {1..30}; do mkdir "$name" && cd "$name"; done
    )
    agrees_with_du --list=list t
    same_paths list <(find t -print0)
}

test_depth_costs_no_stack() {
    make-tree t deep 30000 0
    agrees_with_du -j2 t
    holds report.json '.totals.dirs == 30001'
}

test_few_descriptors_give_the_same_totals() {
    mkdir -p t/e/{1..1000}/x
    make-tree t/chain deep 30000 0
    make-tree t/comb deep 2500 3
    make-tree t/wide even 40 3 2500
    local bytes
    bytes=$(du_bytes t)
    for options in -j64 -j1 "-j8 --op=read"; do
        # shellcheck disable=SC2086
        (ulimit -n 32 && walktop --json $options t >report.json)
        holds report.json ".totals.bytes == $bytes and .totals.entries == 142044"
    done
}

test_descriptors_that_are_open_already_are_reckoned_with() {
    make-tree t even 3000 3 2
    (
        ulimit -n 32
        for descriptor in {14..31}; do eval "exec $descriptor</dev/null"; done
        exec walktop --json -j64 t >report.json
    )
    holds report.json '.totals.entries == 9000 and .totals.errors == 0'
}

test_memory_does_not_grow_with_the_files() {
    is_sanitized && skip "a sanitizer keeps what is freed"
    inside() {
        mkdir t
        mount -t tmpfs -o nr_inodes=0 none t
        make-tree t/small even 500 8 100
        make-tree t/large even 5000 8 100
        (($(peak_kib walktop -j2 t/large) < $(peak_kib walktop -j2 t/small) + 2048))
    }
    with_mounts inside
}

test_a_stalled_consumer_shows_as_send_and_holds_the_walk_back() {
    make-tree t even 300 8 300
    mkfifo list
    exec 3<>list
    walktop --stream -j4 --list list t >stream 3>&- &
    local walker=$!
    at_exit kill -KILL $walker
    is_held_back() {
        last_whole_line stream >held.json
        jq -se '.[0].park_ns.merge_backpressure > 1e9' held.json >/dev/null 2>&1
    }
    eventually is_held_back
    holds held.json '.entries_seen < 60000 and .attribution.send_ns > 1e9'
    exec 4<list 3>&-
    cat <&4 >paths
    wait $walker
    same_paths paths <(find t -print0)
}

test_very_many_subdirectories_wait_a_few_at_a_time() {
    inside() {
        mkdir t
        mount -t tmpfs -o nr_inodes=0 none t
        make-tree t/wide even 200001 200000 0
        walktop --json -j4 t/wide >report.json
        holds report.json '.totals.dirs == 200001 and (.subtrees | length) == 50'
        is_sanitized || (($(peak_kib walktop -j4 t/wide) < $(peak_kib walktop -j4 t/wide/dir-0) + 6144))
    }
    with_mounts inside
}

test_a_list_that_is_cut_short_ends_with_a_whole_path() {
    make-tree t even 100 8 300
    mkfifo list
    exec 3<>list
    walktop --duration 0.3 --list list t >/dev/null 3>&-
    exec 4<list 3>&-
    cat <&4 >paths
    equal "$(tail -c 1 paths | od -An -tx1)" " 00"
}

test_an_earlier_list_does_not_pass_for_this_walks() {
    mkdir t
    echo old >list
    walktop --exclude t --list list t >/dev/null
    equal "$(wc -c <list)" 0
}

test_one_slow_directory_is_shared() {
    needs_slowfs
    with-slowfs dirs=1,files=6000 walktop --json -j16 {} >report.json
    holds report.json '.totals.entries == 6001 and ([.workers[].entries] | min > 150)'
    holds report.json '.slowest_dirs[0].entries == 6001 and .waits >= 6000'
}

test_refused_threads_are_not_counted() {
    ((EUID == 0)) || skip "needs root, to become a user with no other processes"
    is_sanitized && skip "a sanitizer needs threads of its own"
    admit_plain_user
    make-tree t even 200 8 10
    limited() {
        setpriv --reuid $((60000 + $$ % 4000)) --regid 65534 --clear-groups \
            prlimit --nproc="$1" ./walktop --json -j64 --loop --duration 0.3 t
    }
    limited 8 >report.json
    # Three threads are no workers, and a fourth if the storage's monitor got one in time.
    holds report.json "(.active_workers | . == 4 or . == 5) and .active_workers == (.workers | length)
        and .totals.bytes == $(du_bytes t)"
    contains report.json "ulimit -u"
    for processes in 1 2 3; do
        exits 2 limited $processes 2>errors
        equal "$(wc -l <errors)" 1
        contains errors "ulimit -u"
    done
}

test_odd_names_are_walked_by_their_bytes_and_printed_as_text() {
    admit_plain_user
    local names=($'a\nb' $'\e[2J' $'\xc2\x9b' %s%n $'\xff' $'q"\\')
    mkdir t
    mkdir -m 0 "${names[@]/#/t/}"
    exits 1 as_plain_user ./walktop --list list --report report.json t >printed 2>&1
    same_paths list <(printf '%s\0' t "${names[@]/#/t/}")
    for shown in 't/a\nb' 't/\x1b[2J' 't/\u009b' t/%s%n 't/\xff'; do
        contains printed "cannot read $shown: Permission denied"
    done
    iconv -f utf-8 -t utf-8 printed report.json >/dev/null
    lacks printed $'\e'
    holds report.json '[.errors[].path] | sort == (["t/a\nb", "t/\u001b[2J", "t/\u009b", "t/%s%n", "t/\\xff", "t/q\"\\"] | sort)'
}

test_entries_that_vanish_are_not_errors() {
    mkdir -p t/gone/below t/stays
    BEFORE_OPEN="gone:rm -r t/gone" walktop-faulty --json t >report.json
    holds report.json '.totals | .entries == 2 and .vanished == 1 and .errors == 0'
    until [[ -e stop ]]; do
        mkdir -p t/churn/{1..99}
        rm -r t/churn
    done &
    at_exit wait $!
    at_exit touch stop
    walktop --json --loop --duration 1 t >report.json
    holds report.json '.passes > 1 and .totals.errors == 0'
}

test_unknown_types_give_the_same_totals() {
    needs_slowfs
    for op in stat list; do
        with-slowfs dirs=100,latency_us=100,unknown_type walktop --json --op $op -j8 {} >report.json
        holds report.json '.totals | .entries == 1100 and .dirs == 100 and (.bytes // 4505600) == 4505600'
    done
}

test_unreadable_directories_count_and_are_named() {
    admit_plain_user
    mkdir -p t/x t/r
    touch t/x/f t/r/f
    chmod 0 t/x
    chmod 444 t/r
    exits 1 as_plain_user ./walktop --report report.json t >summary 2>errors
    contains errors "t/x: Permission denied"
    contains errors "t/r/f: Permission denied"
    contains summary partial
    holds report.json ".totals.errors == 2 and .totals.bytes == $(($(stat -c %b t t/x t/r | paste -sd+) )) * 512"
    exits 2 as_plain_user ./walktop t/x 2>errors
    equal "$(cat errors)" "walktop: cannot read t/x: Permission denied"
}

test_a_failed_listing_is_one_error() {
    needs_slowfs
    exits 1 with-slowfs dirs=9,latency_us=100,eio_dir=3 walktop --json {} >report.json 2>errors
    holds report.json '.totals.entries == 89 and .totals.errors == 1 and (.errors[0].path | endswith("/d2"))'
    contains errors "Input/output error"
}

test_interrupted_calls_are_tried_again() {
    make-tree t random 1 600
    chmod -R u+rwX t
    for call in open list stat read; do
        FAULT=$call:-2:EINTR walktop-faulty --json --op read -j3 t >report.json
        holds report.json ".totals.entries == 601 and .totals.bytes == $(du_bytes t)"
    done
}

test_a_hung_directory_is_named_and_costs_no_cpu() {
    needs_slowfs
    with-slowfs dirs=9,latency_us=100,hang_dir=3 walktop --stream -j8 -c1 --duration 2.5 {} >stream
    tail -n 1 stream >report.json
    holds report.json '.ended_by == "duration" and (.complete | not) and .totals.entries == 89'
    holds report.json '.park_ns.storage_metadata > 1e9 and .attribution.work_ns > 1e9'
    holds report.json '[.workers[] | .. | strings | select(endswith("/d2"))] | length == 1'
    holds stream -s '.[-2].cpu_ns - .[-6].cpu_ns < 1e6 and .[-2].elapsed_ns > .[-6].elapsed_ns'
}

test_counts_move_within_a_directory() {
    needs_slowfs
    with-slowfs dirs=1,files=400 walktop --stream -j1 --interval 50 {} >stream
    holds stream -s '[.[].totals.entries] | unique | length > 5'
    holds stream -s '[.[].totals.bytes] | unique | length > 3'
}

test_excludes_match_as_in_du() {
    mkdir -p p/c/x p/d/c p/e
    seq 9999 | tee p/c/f p/d/c/f p/d/a.o p/e/c >p/b.o
    for glob in c p/c d/c '*.o' 'p/*/f' '[cd]' 'd*f' p nothing; do
        agrees_with_du -j2 --exclude="$glob" p
    done
    BEFORE_OPEN=c:false walktop-faulty --exclude c p >/dev/null
}

test_a_trailing_slash_and_an_absolute_path_match_too() {
    mkdir -p p/c/x p/e
    touch p/e/c
    walktop --list list --exclude c/ p >/dev/null
    same_paths list <(printf '%s\0' p p/e p/e/c)
    walktop --list list --exclude "$(pwd -P)/p/c" p >/dev/null
    same_paths list <(printf '%s\0' p p/e p/e/c)
}

test_a_directory_swapped_for_a_link_leads_nowhere_outside() {
    mkdir -p outside/below/secret
    for swap in victim below; do
        mkdir -p t/victim/below
        BEFORE_OPEN="$swap:mv t/victim moved-$swap && ln -s ../outside t/victim" \
            walktop-faulty --list list t >/dev/null
        lacks list secret
        rm -r t
    done
}

# With few descriptors a parent is found again by its path, which by then leads elsewhere.
test_a_swap_leads_nowhere_outside_when_descriptors_are_short() {
    make-tree t even 364 3 0
    cp -r t outside
    find outside -type d -exec touch {}/secret \;
    (ulimit -n 16 && BEFORE_OPEN="dir-1:mv t moved && ln -s outside t" \
        walktop-faulty -j1 -c1 --list list --json t >report.json)
    lacks list secret
    holds report.json '.totals | .entries == 364 and .vanished == 0 and .errors == 0'
}

# walk_with_move COMMAND: with few descriptors, and the command run once the walk is deep in t/a/b
walk_with_move() {
    rm -rf t u
    mkdir -p t/a
    make-tree t/a/b even 1093 3 1
    (ulimit -n 16 && BEFORE_OPEN="dir-1:$1" walktop-faulty -j1 -c1 --json t >report.json 2>errors)
}

test_a_directory_that_is_renamed_above_the_workers_is_found_again() {
    for rename in "mv t/a t/new" "mv t/a/b t/a/new && mkdir t/a/b" "mv t u"; do
        walk_with_move "$rename"
        holds report.json '.totals.entries == 2188 and (.partial | not)'
    done
}

test_a_directory_that_is_moved_out_of_reach_makes_the_walk_partial() {
    exits 1 walk_with_move "mv t/a/b u"
    holds report.json '.partial and .totals.vanished == 0 and (.caveats | any(test("moved away")))'
}

test_reading_blocks_on_nothing_and_leaves_access_times_alone() {
    mkdir -p t/d
    mkfifo t/fifo
    ln -s fifo t/link
    head -c 200000 /dev/zero >t/d/f
    touch -a -d 2001-01-01 t t/d t/d/f
    walktop --json -j1 --op stat t >stat.json
    walktop --json -j1 --op read --read-limit 150K t >report.json
    holds report.json ".totals.entries == 5 and .calls == $(jq .calls stat.json) + 4" # an open, 3 reads
    equal "$(stat -c %x t t/d t/d/f | cut -c 1-4 | sort -u)" 2001
}

test_reading_waits_for_a_lease_to_break() {
    mkdir t
    seq 99 >t/f
    FAULT=open:3:EAGAIN walktop-faulty --json --op read t >report.json
    holds report.json '.totals.errors == 0 and .park_ns.storage_read > 0'
}

test_a_read_that_yields_to_a_knob_is_done_again() {
    mkdir t
    for i in {1..40}; do
        mkdir "t/$i"
        echo start >"t/$i/f"
        truncate -s 8M "t/$i/f"
    done
    mapfile -t turns < <(random_turns 3 300 1)
    walktop --json --op read --read-limit 8M -j8 "${turns[@]}" t >report.json
    holds report.json '.totals.entries == 81 and .totals.errors == 0'
}

test_it_runs_without_proc() {
    is_sanitized && skip "a sanitizer needs /proc"
    inside() {
        make-tree t even 200 8 10
        mount -t tmpfs none /proc
        agrees_with_du -j4 t
        holds report.json '.roots[0].fs_type == null'
        contains report.json "how long threads wait for a CPU"
    }
    with_mounts inside
}

test_a_bind_mount_under_several_roots_is_listed_twice_and_sized_once() {
    inside() {
        mkdir -p one/a/below one/b two
        seq 9999 | tee one/a/f one/a/below/g >two/h
        mount --bind one/a one/b
        for roots in "one two" "one/a one/b"; do
            # shellcheck disable=SC2086
            agrees_with_du "--list=list" $roots && same_paths list <(find $roots -print0)
        done
    }
    with_mounts inside
}

test_a_root_has_the_type_of_the_mount_that_its_path_reaches() {
    inside() {
        mkdir -p o/r
        mount -t ramfs x o/r
        mount -t tmpfs y o
        mkdir o/r
        walktop --json o/r >report.json
        holds report.json '.roots[0].fs_type == "tmpfs"'
    }
    with_mounts inside
}

test_a_directory_with_an_ancestors_inode_number_is_named() {
    needs_slowfs
    exits 1 with-slowfs dirs=9,latency_us=100,twin_dir=3 walktop --json {} >report.json 2>errors
    holds report.json '.totals.errors == 1 and (.errors[0].path | endswith("/d2"))'
}

test_an_empty_root_is_said_to_be_empty() {
    mkdir t
    refused empty "" t
}

test_a_limit_on_address_space_changes_no_total() {
    is_sanitized && skip "a sanitizer reserves terabytes"
    needs_slowfs
    for mib in 300 350 400 450 500; do
        with-slowfs dirs=300,slots=256 prlimit --as=$((mib << 20)) walktop --json -j256 {} >report.json
        holds report.json '.totals.entries == 3300'
    done
}

test_a_stale_name_has_vanished() {
    mkdir -p t/gone
    FAULT=list:2:ESTALE walktop-faulty --json --op list -j1 t >report.json
    holds report.json '.totals | .vanished == 1 and .errors == 0'
}

test_snapshots_are_counted_and_named_with_the_option_that_skips_them() {
    mkdir -p t/a/.snapshot/hourly t/b/.snapshot
    seq 9999 | tee t/a/f >t/a/.snapshot/hourly/f
    agrees_with_du -j2 t
    walktop --batch t >summary 2>&1
    contains summary "exclude"
    contains summary "/.snapshot"
    walktop --batch --exclude .snapshot t >summary 2>&1
    lacks summary snapshots
}

test_files_that_look_offline_are_counted_and_left_unread() {
    mkdir t
    truncate -s 1M t/on-tape
    seq 99 >t/here
    BEFORE_OPEN=on-tape:false walktop-faulty --json --op read t >report.json
    holds report.json '.totals.entries == 3 and .offline_files == 1'
}

test_cached_sizes_ask_no_server_and_are_the_same_here() {
    is_sanitized && skip "the leak checker does not run under strace"
    make-tree t random 2 200
    chmod -R u+rwX t
    strace -qq -f -o calls -e trace=statx walktop --json --cached-sizes t >report.json
    equal "$(jq -c .totals report.json)" "$(walktop --json t | jq -c .totals)"
    (($(grep -c AT_STATX_DONT_SYNC calls) >= 201))
}

test_calls_are_those_that_the_kernel_sees() {
    is_sanitized && skip "the leak checker does not run under strace"
    make-tree t even 50 3 7
    # A file for each thread, since in a shared one a call may be cut in two by another's.
    strace -qq -ff -o calls -e trace=openat,newfstatat,getdents64 walktop --json -j1 t >report.json
    local seen
    # Of the worker alone: in a walk that lasts, the thread that times the storage opens the root too.
    seen=$(grep -cE 'getdents64\(.*65536|(openat|newfstatat)\(.*"(t|dir-[0-9]+|file-[0-9]+)"' \
        "$(grep -lF '"file-' calls.*)")
    holds report.json ".calls == $seen"
}

test_a_whole_file_system_says_how_many_entries_to_expect() {
    inside() {
        mkdir t
        mount -t tmpfs none t
        make-tree t/tree even 30 3 4
        walktop --json t >report.json
        holds report.json '.expected_entries == 151 and .totals.entries == 151'
        walktop --json t/tree >report.json
        holds report.json '.expected_entries == null'
    }
    with_mounts inside
}

run_tests "$@"
