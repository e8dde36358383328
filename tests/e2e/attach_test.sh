#!/usr/bin/env bash
# --attach shows and turns a run in another process, and costs that run nothing.
# shellcheck source=terminal.sh
source "$(dirname "$0")/terminal.sh"

listens() {
    grep -qF "@walktop/$1/" /proc/net/unix
}

is_gone() {
    ! listens "$1"
}

# start_run ARGS...: a walktop without a screen. Its id is left in $run, and its report in run.json.
start_run() {
    walktop --json "$@" >run.json 2>run.err &
    run=$!
    at_exit kill -KILL "$run"
    eventually listens "$run"
}

stop_run() {
    kill "$run"
    exits 143 wait "$run"
}

# so_far FILTER: is true of the run just now
so_far() {
    walktop --attach "$run" --json >so_far.json && jq -e "$1" so_far.json >/dev/null
}

as_user() {
    setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}

test_bad_usage_is_named() {
    refused "--attach 'me': expected a process id" --attach me
    refused "takes no path: 2" --attach=1 2
    refused "--tune cannot be used with --attach" --attach 1 --tune
    refused "--record cannot be used with --attach" --attach 1 --record t
    refused "process $$: it does not listen" --attach $$
    refused "there is no such process" --attach 4194304
}

test_options_are_applied_and_both_reports_say_so() {
    mount_endless
    start_run -j 4 --record run.trace slow
    eventually so_far '.entries_seen > 0 and .active_workers == 4 and .outside_turns == []'
    walktop --attach "$run" -j 8 -c 2 --max-rate 300 --gentle --title nine --json --report now.md >now.json
    holds now.json '.chunk == 2 and .limits.max_rate == 300 and .limits.max_slowdown == 1.25
        and .title == "nine" and .partial and (.conditions.command | contains("-j 4"))'
    contains now.md "set the workers with --attach. That makes 4 turns"
    walktop --attach="$run" --max-rate off --max-slowdown off -b >summary
    contains summary "set the slowdown limit with --attach"
    eventually so_far '.active_workers == 8 and .limits.max_rate == null'
    stop_run
    walktop --replay run.trace --json >replay.json
    for report in run.json replay.json; do
        holds $report '[.outside_turns[].knob] == ["max_rate", "max_slowdown", "chunk", "workers", "max_rate", "max_slowdown"]
            and all(.outside_turns[]; .pid > 0 and .at_ns > 0) and any(.caveats[]; contains("--attach"))'
    done
    equal "$(<run.err)" ""
}

test_a_screen_has_every_key_and_q_leaves_the_run() {
    mount_endless
    start_run -j 4 slow
    show --attach "$run"
    sees "workers 4 " "q leaves it running"
    sees_change "$ENTRIES"
    press + '*' ']'
    sees "workers 10 " "chunk 8"
    press g
    sees "Gentle is on"
    press g a
    sees "Auto is on"
    press r
    sees repeat
    press S
    sees Saved
    holds state/walktop/*.json '.repeat and .outside_turns[0].knob == "again"'
    quit
    so_far .repeat
}

test_the_runs_own_screen_tells_of_a_turn_and_several_look_at_once() {
    mount_endless
    show -j 4 slow
    run=$pid
    local viewers=()
    for viewer in 1 2 3; do
        walktop --attach "$run" --stream >"stream$viewer" &
        viewers+=($!)
        at_exit kill -KILL $!
        eventually test -s "stream$viewer"
    done
    walktop --attach "$run" -j 6 -b >/dev/null
    sees "workers 6 " "process [0-9]+ set the workers with --attach"
    quit
    for viewer in 1 2 3; do
        wait "${viewers[viewer - 1]}"
        tail -n 1 "stream$viewer" >last.json
        holds last.json '.active_workers == 6 and (.outside_turns | length) == 1'
    done
}

test_the_end_of_a_run_arrives_whole() {
    mount_endless
    start_run -j 4 slow
    show --attach "$run" --report attached.json
    stop_run
    sees "Wrote attached.json"
    diff <(jq -S 'del(.history)' run.json) <(jq -S 'del(.history)' attached.json)
    press +
    sees "its process has gone"
    quit
}

test_a_pause_ends_when_the_one_who_paused_dies() {
    mount_endless
    start_run -j 4 slow
    show --attach "$run"
    press Space
    sees paused
    kill -KILL "$pid"
    eventually so_far '[.outside_turns[].knob] == ["pause", "resume"]'
    eventually so_far '.elapsed_ns > .outside_turns[1].at_ns'
}

test_a_run_that_stops_or_crashes_is_not_shown_as_live_and_leaves_nothing() {
    mount_endless
    start_run -j 4 slow
    show --attach "$run"
    kill -STOP "$run"
    sees "does not answer"
    kill -KILL "$run"
    ends_with 2
    sees "figures are not final"
    eventually is_gone "$run"
}

# Under that limit on descriptors, a run has room for one.
test_one_who_has_lost_their_place_is_not_told_that_the_run_has_gone() {
    small_tree
    ulimit -n 64
    start_run --loop --max-rate 10 tree
    walktop --attach "$run" --stream >stream 2>errors &
    local first=$!
    at_exit kill -KILL $first
    eventually test -s stream
    kill -STOP $first
    eventually so_far true 2>/dev/null
    kill -CONT $first
    exits 2 wait $first
    contains errors "it has closed the link"
}

test_a_missing_knob_turns_nothing() {
    mount_endless
    start_run --serial slow
    refused "no knob for --workers, so nothing was turned" --attach "$run" --gentle -j 4
    so_far '.outside_turns == []'
}

test_the_pid_of_a_program_leads_to_the_walktop_that_runs_it() {
    start_run --run sh -c 'sleep 1000 & echo $! >grandchild; wait'
    eventually test -s grandchild
    at_exit kill "$(<grandchild)"
    refused "what started it does; use --attach $run" --attach "$(<grandchild)"
}

test_a_watched_program_does_not_inherit_the_socket() {
    start_run --run sleep 100
    eventually so_far '.watched.pid > 0'
    at_exit kill "$(jq .watched.pid so_far.json)"
    kill -KILL "$run"
    eventually is_gone "$run"
}

test_without_a_pid_it_takes_the_only_run_or_lists_them() {
    unshare -rn true 2>/dev/null || skip "no network namespaces here"
    small_tree
    unshare -rn bash -c "set -euo pipefail; $(declare -f); choose_among_runs"
}

choose_among_runs() {
    cleanups=()
    trap run_cleanups EXIT
    refused "nothing of yours to attach to" --attach
    start_run --loop --max-rate 10 --title first tree
    walktop --attach --json >chosen.json
    holds chosen.json '.title == "first"'
    local first=$run
    start_run --loop --max-rate 10 --title second tree
    exits 2 walktop --attach -j 1 2>errors
    contains errors "$first  walktop --json --loop --max-rate 10 --title first"
    contains errors "$run  walktop --json --loop --max-rate 10 --title second"
}

test_another_user_is_refused_and_root_is_not() {
    as_user 54321 true 2>/dev/null || skip "only root can be two users"
    small_tree
    cp "$WALKTOP_BUILD/walktop" .
    chmod -R a+rX .
    setpriv --reuid 54321 --regid 54321 --clear-groups ./walktop -b --loop --max-rate 10 tree >/dev/null &
    run=$!
    at_exit kill -KILL "$run"
    eventually listens "$run"
    exits 2 as_user 54322 ./walktop --attach "$run" -j 7 --json >out 2>errors
    contains errors "another user's"
    [[ ! -s out ]]
    as_user 54321 ./walktop --attach "$run" -c 9 -b >/dev/null
    so_far '[.outside_turns[].knob] == ["chunk"]'
}

test_without_a_socket_the_run_goes_on() {
    small_tree
    (ulimit -n 40 && exec walktop --stream --loop --max-rate 10 tree >stream) &
    at_exit kill -KILL $!
    eventually test -s stream
    refused "it does not listen" --attach $!
}

test_watching_and_following_point_to_attach() {
    mount_endless
    start_run -j 4 --record run.trace slow
    walktop -p "$run" -b --duration 0.1 >/dev/null 2>errors
    contains errors "walktop --attach $run"
    show -p "$run"
    sees "use walktop --attach $run"
    show --replay run.trace --follow
    sees following
    press +
    sees "use walktop --attach"
    press Escape
    soon hides "use walktop --attach"
    press g
    sees "use walktop --attach"
}

run_tests "$@"
