#!/usr/bin/env bash
# No output is lost or destroys another file, and inputs are taken as users have them.
# shellcheck disable=SC2016,SC2088 # for the inner shell to expand; a ~ that no shell expands
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

needs_root() {
    ((EUID == 0)) || skip "needs root, to act as two users"
}

as_nobody() {
    chmod 755 .
    [[ -x walktop ]] || cp "$WALKTOP_BUILD/walktop" .
    setpriv --reuid 65534 --regid 65534 --clear-groups ./walktop "$@"
}

# Runs a command whose standard output is a non-blocking pipe that is full until it has started.
into_a_full_pipe() {
    {
        dd if=/dev/zero bs=4096 oflag=nonblock 2>/dev/null || true # the flag stays
        "$@" 2>errors
    } | { sleep 0.3 && cat; } | tail -c +65537
}

test_a_non_blocking_pipe_gets_all_of_every_output() {
    small_tree
    into_a_full_pipe walktop --list - tree >list
    diff <(sort -z list) <(find tree -print0 | sort -z)
    into_a_full_pipe walktop --record - tree >trace
    equal "$(walktop --replay trace --json | jq -c '[.complete, .totals.entries]')" "[true,25]"
    into_a_full_pipe walktop --report /dev/stdout tree >a.json
    holds a.json .complete
    into_a_full_pipe walktop --replay trace --perfetto - >export.json
    holds export.json .traceEvents
    into_a_full_pipe walktop --compare a.json a.json --json >comparison.json
    holds comparison.json 'length > 0'
    into_a_full_pipe walktop --help | cmp - <(walktop --help)
}

test_under_sudo_what_is_made_in_a_home_is_the_users() {
    needs_root
    small_tree
    install -d -o 4321 -g 4321 home
    launch 120x40 env -u XDG_STATE_HOME HOME="$PWD/home" SUDO_UID=4321 SUDO_GID=4321 \
        walktop --report home/r.json --list home/list --record home/trace --report roots.json tree
    sees Wrote
    press s
    sees "Saved"
    quit
    equal "$(find home -type f | wc -l)" 4
    equal "$(find home ! -uid 4321 -o ! -gid 4321)" ""
    equal "$(stat -c %u roots.json)" 0
}

test_a_tilde_after_an_equals_sign_is_the_home_folder() {
    small_tree
    mkdir home
    launch 120x40 env HOME="$PWD/home" walktop --report=~/r.json --screenshot-dir=~/x tree
    sees Wrote
    press S
    sees "Saved"
    quit
    holds home/r.json .complete
    holds home/x/walktop-*.json '.totals.entries == 25'
    contains home/x/walktop-*.md "### Conditions"
    refused "does not expand a ~ after =" --screenshot-dir=~somebody tree
    HOME='' refused "does not expand a ~ after =" --list=~/list tree
    equal "$(echo '~'*)" '~*'
}

test_a_tilde_in_a_pattern_is_the_home_folder() {
    mkdir -p 'h[o]me'/{x/inside,y,'~snapshot'}
    export HOME="$PWD/h[o]me"
    walktop --json --exclude=~/x --exclude=~snapshot "$HOME" >report.json
    holds report.json '.totals.entries == 2'
}

test_a_pattern_that_can_hardly_match_is_named() {
    small_tree
    walktop --json --exclude=~somebody/x --exclude $'a\r' --exclude '~*' tree >report.json 2>errors
    contains errors "~somebody/x the ~ is an ordinary character"
    contains errors "ends in a line break"
    lacks errors '~*'
}

test_a_path_that_is_excluded_but_never_met_is_named() {
    small_tree
    ln -s tree link
    walktop --json --exclude=./tree/a --exclude="$PWD/link/b" --exclude=tree/c --exclude=c \
        --exclude=/proc --exclude='*/.git/objects' tree >report.json 2>errors
    holds report.json '.totals.entries == 17'
    diff <(sort errors) <(printf 'walktop: --exclude=%s matched nothing\n' ./tree/a "$PWD/link/b" | sort)
}

test_an_empty_path_is_named() {
    small_tree
    refused "a path is empty" "" tree
}

test_a_mounted_report_is_written_into() {
    needs_mounts
    small_tree
    seq 100000 | tee a.json >r.json
    unshare -rm sh -c 'mount --bind a.json r.json && walktop --report r.json tree' >/dev/null
    holds a.json .complete
    equal "$(find . -name '.walktop-*')" ""
}

test_another_users_report_is_written_into() {
    needs_root
    small_tree
    install -d -m 1777 sticky
    install -d -m 755 closed
    install -m 666 -o 4321 /dev/null sticky/r.json
    install -m 666 -o 4321 /dev/null closed/r.json
    as_nobody --report sticky/r.json --report closed/r.json tree >/dev/null
    holds sticky/r.json .complete
    cmp sticky/r.json closed/r.json
    equal "$(stat -c %u:%a sticky/r.json) $(ls -A sticky)" "4321:666 r.json"
}

test_a_replaced_report_keeps_its_other_names() {
    small_tree
    echo old >r.json
    ln r.json other
    walktop --report r.json tree >/dev/null
    holds other .complete
}

test_a_replaced_report_keeps_its_acl() {
    small_tree
    echo old >r.json
    setfacl -m u:4321:rw r.json 2>/dev/null || skip "needs setfacl, and a file system with ACLs"
    getfacl r.json >before
    walktop --report r.json tree >/dev/null
    holds r.json .complete
    getfacl r.json | diff before -
}

test_an_old_trace_does_not_make_a_dead_root_hang() {
    mount_slowfs dirs=1
    mkdir dead
    slowfs dead -o hang_root &
    disown
    at_exit fusermount3 -uz "$PWD/dead"
    at_exit kill -KILL $!
    eventually grep -qF "$PWD/dead " /proc/self/mountinfo
    echo old >trace
    timeout -s KILL 30 walktop --json --duration 0.2 --record trace dead >report.json
    holds report.json '.ended_by == "duration"'
    echo precious >data
    refused "would overwrite" --duration 0.2 --list data dead slow/../data
}

test_a_file_that_another_run_records_into_is_refused() {
    mount_endless
    small_tree
    walktop -b --record t.json slow >/dev/null &
    pid=$!
    at_exit kill -KILL $pid
    eventually test -s t.json
    local option
    for option in --record --list --report; do
        refused "t.json: another run is writing it" $option t.json tree
    done
    kill $pid
    exits 143 wait $pid
    walktop --replay t.json --json >report.json
    holds report.json '.roots[0].path == "slow" and .ended_by == "signal"'
}

test_no_spelling_of_a_root_gets_it_overwritten() {
    small_tree
    echo precious >data.json
    ln -s . here
    ln data.json hard
    local option root
    for option in --list --record --report; do
        for root in tree/../data.json here/data.json hard; do
            refused "would overwrite $root" $option data.json $root
        done
    done
    equal "$(<data.json)" precious
}

test_inputs_may_be_piped_or_compressed() {
    small_tree
    walktop -b --record t.zst --title a --report a.json tree >/dev/null
    walktop --json --title b tree >b.json
    diff <(walktop --replay t.zst --json) <(walktop --replay - --json < <(cat t.zst))
    figures() {
        walktop --compare "$@" --json | jq 'walk(if type == "object" then del(.file, .files) else . end)'
    }
    figures a.json b.json >expected
    contains expected entries
    gzip -k a.json
    figures - b.json < <(cat a.json) | diff expected -
    figures a.json - < <(cat b.json) | diff expected -
    figures a.json.gz b.json | diff expected -
    refused "only one report" --compare - -
}

test_a_followed_trace_that_is_replaced_ends_with_the_reason() {
    mount_endless
    small_tree
    walktop -b --duration 0.5 --record long slow >/dev/null
    local replace
    for replace in "mv new followed" "cat new >followed"; do
        walktop -b --record new tree >/dev/null
        head -c -100 long >followed
        rm -f lines
        timeout 30 walktop --replay followed --follow --stream >lines 2>errors &
        eventually test -s lines
        eval "$replace"
        exits 2 wait $!
        grep -qE "followed: .*(replaced|shorter|rewritten)" errors || fail "$(<errors)"
    done
}

test_too_few_descriptors_end_in_the_walk_or_a_message() {
    small_tree
    local limit status
    for limit in {4..16}; do
        status=0
        # ctest leaves its log open as 3, and the loader needs one descriptor.
        prlimit --nofile="$limit" walktop --json tree >report.json 2>errors 3>&- || status=$?
        if ((status == 0)); then
            holds report.json '.totals.entries == 25'
        else
            equal "$limit: $status" "$limit: 2"
            contains errors "walktop: "
        fi
    done
    equal $status 0
}

run_tests "$@"
