#!/usr/bin/env bash
# A program behind the gate: the limits hold by the server's log, and nothing else changes for it.
# shellcheck disable=SC2016,SC2317 # inner shells' and jq's variables; cases are called by name
# shellcheck source=tests/e2e/terminal.sh
source "$(dirname "$0")/terminal.sh"

readonly MANY='for part in "$0"/d*; do du -s "$part" & du -s "$part"/* & done; wait'

# most COLUMN: of the server's log
most() {
    awk -v column="$1" '$column > most { most = $column } END { print most + 0 }' log
}

# between LOW VALUE HIGH
between() {
    (($1 <= $2 && $2 <= $3)) || fail "$2 is not from $1 to $3"
}

# build_with FLAG...: a program that stats its argument again and again
build_with() {
    printf '%s\n' '#include <sys/stat.h>' 'int main(int n, char **words) { struct stat s;' \
        'for (int i = 0; i < 50; i++) stat(words[n - 1], &s); return 0; }' >program.c
    cc "$@" program.c -o program 2>/dev/null || skip "cannot build a program with $*"
}

# ---- The limits ----

# One more request is walktop's timed one.
count_holds() {
    mount_slowfs "dirs=100000,latency_us=10000,slots=16,log=$PWD/log"
    exits 143 walktop --json -j 3 --duration 2.5 --run env -i sh -c "$MANY" slow >report.json 2>err
    between 3 "$(most 5)" 4
    holds report.json '.active_workers == 3 and .gate.threads > 8 and .gate.calls == .calls and
        .gate.bypassed_share < 0.2 and .held_ns > .attribution.work_ns and .chunk == null'
}

cap_holds() {
    mount_slowfs "dirs=100000,latency_us=300,log=$PWD/log"
    exits 143 walktop --json --max-rate 100 --duration 3.5 --run sh -c "$MANY" slow >report.json 2>err
    between 20 "$(most 2)" 110
    holds report.json '.limits.max_rate == 100 and .limits.held_by == "max_rate" and .gate.open'
}

cap_holds_when_many_begin_together() {
    mount_slowfs "dirs=2,latency_us=300,log=$PWD/log"
    ls slow >/dev/null # the first listing starts the log
    exits 143 walktop --json --max-rate 20 --duration 2.5 --run sh -c \
        'seq -f slow/absent%.0f 1000 | xargs -P 64 -n 1 stat' >report.json 2>err
    between 5 "$(most 2)" 26
}

count_holds_after_vfork() {
    mount_slowfs dirs=2,latency_us=60000
    walktop --json -j 1 --run awkward_calls vforks slow/absent >report.json 2>err
    holds report.json '.waits >= 40 and .gate.bypassed_share < 0.2'
}

cached_calls_are_free_and_those_in_proc_do_not_count() {
    touch file
    walktop --json --max-rate 5 --duration 25 --run perl -e 'stat "file" for 1 .. 1000;
        open(F, "/proc/self/stat") && <F> for 1 .. 1000' >report.json
    holds report.json '.ended_by == "finished" and .gate.calls > 1000 and .gate.calls < 1500'
}

inner_calls_of_libc_pass() {
    mount_slowfs dirs=6,latency_us=5000
    walktop --json --steer --run awkward_calls walks slow >report.json 2>err
    holds report.json '.waits > 100 and .gate.bypassed_share < 0.2'
}

bypass_is_named() {
    build_with -static
    mount_slowfs dirs=2,latency_us=20000
    walktop --json -j 2 --run sh -c './program slow/absent; true' >report.json 2>err
    equal "$(<err)" ""
    holds report.json '.gate.bypassed_share > 0.8 and any(.caveats[]; test("bypassed the gate, most of it in program"))'
}

test_the_limits_hold_or_walktop_says_that_they_do_not() {
    side_by_side count_holds cap_holds cached_calls_are_free_and_those_in_proc_do_not_count \
        cap_holds_when_many_begin_together count_holds_after_vfork inner_calls_of_libc_pass \
        bypass_is_named
}

test_a_program_in_another_pid_namespace_is_no_bypass() {
    unshare -rpf true 2>/dev/null || skip "no pid namespaces here"
    mount_slowfs dirs=4,latency_us=10000
    walktop --json -j 1 --run unshare -rpf du -s slow >report.json 2>err
    holds report.json '.waits > 30 and .gate.bypassed_share < 0.2'
}

test_a_steered_run_replays_as_it_ran() {
    walktop --json -j 2 --record trace --run ls -R /etc/ >report.json 2>err || true
    walktop --json --replay trace >replayed.json
    holds replayed.json --slurpfile ran report.json \
        '.gate.calls > 0 and [.gate, .held_ns, .verdict] == ($ran[0] | [.gate, .held_ns, .verdict])'
}

# is_so PID FILTER
is_so() {
    walktop --attach "$1" --json >now.json 2>/dev/null && jq -e "$2" now.json >/dev/null
}

# Or the threads that there were just then would be its count for good.
test_a_slowdown_limit_from_outside_cuts_an_open_gate_and_leaves_it_without_a_count() {
    mount_slowfs dirs=1000000,latency_us=5000,slots=2
    walktop -b --steer --run sh -c "$MANY" slow &>err &
    at_exit kill $!
    eventually is_so $! '.active_workers > 12'
    walktop --attach $! --gentle -b >/dev/null
    eventually is_so $! '.active_workers < 8'
    holds now.json '.gate.open'
}

# summary_has PID PATTERN
summary_has() {
    walktop --attach "$1" -b >summary && grep -qE "$2" summary
}

test_the_settings_that_were_tried_are_in_calls_and_have_no_chunk() {
    mount_slowfs dirs=1000000,latency_us=5000,slots=4
    walktop -b -j auto --run sh -c "$MANY" slow &>err &
    at_exit kill $!
    eventually summary_has $! '^ +workers +calls/s +95% interval +work/call +CPU/call$'
}

# ---- No harm ----

# is_unchanged COMMAND...
is_unchanged() {
    local status=0
    mkdir direct gated
    (cd direct && "$@" >out 2>err) || status=$?
    (cd gated && exits $status timeout 30 walktop -j 1 -b --report ../report.json --run "$@" >out 2>err)
    sed -i '/^walktop$/,$d' gated/err # the summary
    diff direct/out gated/out
    diff direct/err gated/err
}

awkward() {
    is_unchanged awkward_calls "$1"
    contains direct/out "done"
}

every_way_to_start_a_program_hands_the_gate_on() {
    is_unchanged awkward_calls starts 'echo "it'\''s $0"; env | grep -e OWN -e PRELOAD -e _GATE; exit 3'
    equal "$(walktop -b --steer --run awkward_calls starts 'grep -m1 -o walktop-gate /proc/$$/maps' 2>err | grep -c gate)" 5
}

test_a_preload_of_the_users_is_kept() {
    ! grep -q '^WALKTOP_SANITIZE:STRING=.' "$WALKTOP_BUILD/CMakeCache.txt" ||
        skip "a sanitized walktop allows no preload"
    export LD_PRELOAD=libm.so.6
    is_unchanged sh -c 'echo "$LD_PRELOAD"; grep -c -m1 libm.so /proc/self/maps; LD_PRELOAD= env | grep PRELOAD'
}

both_ends_of_a_pipe_open() {
    is_unchanged sh -c 'mkfifo pipe; cat pipe & echo through >pipe; wait'
}

# descendant FLAG: cannot take the library
descendant() {
    build_with "$1"
    ./program . || skip "cannot run a program built with $1"
    is_unchanged sh -c '../program .; echo $?'
    refused "cannot steer ./program: it" -j 2 --run ./program
}

# The one place goes to a call that is never answered.
dead_mount() {
    mount_slowfs dirs=2,hang_dir=1
    timeout 30 walktop -b -j 1 --run sh -c 'ls slow/d0 & sleep 0.2; ls /; kill -KILL $!' >out 2>err
    contains out usr
}

test_a_gate_of_one_changes_nothing_for_a_program() {
    side_by_side "awkward "{results,handler,jump,cancel,killed,forks,filtered,crashes,scribbles} \
        every_way_to_start_a_program_hands_the_gate_on both_ends_of_a_pipe_open
}

test_a_static_program_runs_unharmed_as_a_descendant_and_is_otherwise_refused() {
    descendant -static
}

test_so_does_one_with_address_sanitizer() {
    descendant -fsanitize=address
}

# outlives SIGNAL: under the cap it would need minutes
outlives() {
    mount_slowfs dirs=30,latency_us=100
    walktop -b -j 1 --max-rate 1 --run sh -c 'echo >begun; du -s slow >total & du -s slow/d0; wait' &>err &
    at_exit kill -KILL $!
    disown
    eventually test -s begun
    kill "-$1" $!
    eventually test -s total
}

orphans_are_let_go() {
    mount_slowfs dirs=30,latency_us=100
    walktop -b --max-rate 1 --run sh -c 'du -s slow >total &' 2>err
    eventually test -s total
}

test_the_gate_fails_open() {
    side_by_side "outlives KILL" "outlives STOP" orphans_are_let_go dead_mount
}

test_only_its_owner_can_reach_the_memory_and_it_ends_with_the_run() {
    walktop -b --steer --run sh -c 'awk -v maker=$PPID "\$5 == maker { print \$2, \$3 }" /proc/sysvipc/shm' >out 2>err
    local id mode
    read -r id mode <out
    equal "$mode" 1600 # which includes the mark for removal
    eventually awk -v id="$id" '$2 == id { exit 1 }' /proc/sysvipc/shm
}

test_plain_run_loads_nothing() {
    exits 1 walktop --json --run grep walktop-gate /proc/self/maps >report.json
    holds report.json '.gate == null'
}

# ---- Refusals ----

test_a_program_that_the_gate_cannot_reach_is_refused_before_it_starts() {
    build_with
    # What marks a Go program is a section of this name.
    objcopy --add-section .gopclntab=program.c program rclone
    refused "written in Go" --gentle --run ./rclone
    contains err "--checkers N and its rate with --tpslimit N"
    printf '#!%s\n' "$PWD/rclone" >script
    chmod +x script
    PATH=$PWD:$PATH refused "written in Go" --steer --run script
    exits 127 walktop --steer --run ./absent 2>err
    ((EUID != 0)) || { chown 65534 program && chmod u+s program && refused setuid -j 2 --run ./program; }
}

test_a_walktop_without_its_library_says_so() {
    cp "$WALKTOP_BUILD/walktop" .
    PATH=$PWD:$PATH refused "cannot steer without walktop-gate.so" --steer --run true
}

# ---- Keys ----

has_more_than() {
    (($(wc -l <found) > $1))
}

test_the_keys_act_on_the_program() {
    mount_endless
    launch 120x40 walktop --steer --run sh -c 'for part in slow/d*; do
        find "$part" -size +0 -printf "%-5000p\n" >>found & done; wait'
    sees "workers ([89]|1[0-9]) " "calls/s"
    press w 2 Enter
    sees "workers 2 " "held at the gate"
    press +
    sees "workers 3 "
    press r
    sees "own walk"
    press Space
    sees "paused"
    sleep 0.5
    local before
    before=$(wc -l <found)
    sleep 1.5 # longer than the gate would wait for a walktop that has died
    between "$before" "$(wc -l <found)" $((before + 3))
    press Space
    eventually has_more_than $((before + 20))
    press Space q y
    ends_with 143
}

test_idle_helpers_do_not_fill_the_bar_of_a_watched_program() {
    mount_endless
    launch 120x40 walktop --run sh -c 'for i in $(seq 30); do sleep 1000 & done; du -s slow'
    sees "3[23] threads" "work +(9[0-9]|100)%"
    press q y
    ends_with 143
}

run_tests "$@"
