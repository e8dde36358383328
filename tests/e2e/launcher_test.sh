#!/usr/bin/env bash
# The link to the ranks, under real launchers with their own options.
# shellcheck disable=SC2016 # jq and other shells expand what is in single quotes
# shellcheck source=cluster_lib.sh
. "$(dirname "$0")/cluster_lib.sh"

# under_slurm FUNCTION: calls one of this file's functions where srun works
under_slurm() {
    needs_open_mpi "Debian's MPICH cannot be started by srun"
    local status=0
    with-slurm bash -c "set -euo pipefail; $(declare -f); MPIRUN='srun --mpi=pmix'; $1" 2>slurm.err ||
        status=$?
    ((status != SKIPPED)) || skip "$(<slurm.err)"
    ((status == 0)) || fail "$(<slurm.err)"
}

# Random names do not compress, so a snapshot takes many times a launcher's buffer.
make_wordy_tree() {
    mkdir tree
    head -c 30000 /dev/urandom | base32 -w 120 | sed 's|^|tree/|' | xargs mkdir
}

# walks_it_all LAUNCHER: with two ranks
walks_it_all() {
    walktop --launcher "$1" --json --max-rate 600 tree >run.json 2>err || fail "$1: $(<err)"
    holds run.json '.complete and .totals.entries == 401 and (.ranks | length) == 2'
}

test_what_mpirun_puts_into_a_line_does_no_harm() {
    needs_open_mpi "these are Open MPI's options"
    make_wordy_tree
    local option
    for option in --tag-output --timestamp-output --xml --merge-stderr-to-stdout; do
        walks_it_all "$MPIRUN -n 2 $option"
    done
}

walk_with_labels() {
    walks_it_all "$MPIRUN -n2 --unbuffered --label"
    walks_it_all "$MPIRUN -n2 --label --input=0"
}

test_what_srun_puts_into_a_line_does_no_harm() {
    make_wordy_tree
    under_slurm walk_with_labels
}

# As under `ssh -t`, the orders come back as an echo.
test_a_terminal_on_the_way_does_no_harm() {
    needs_mpi
    make_wordy_tree
    printf '%s\n' '#!/bin/sh' "exec script -qec \"$MPIRUN -n 2 \$*\" /dev/null" >launch
    chmod +x launch
    walks_it_all ./launch
}

test_output_that_is_lost_or_changed_is_never_taken_for_figures() {
    needs_mpi
    make_wordy_tree
    echo kept >old.json
    local filter
    for filter in 'sed -u 1d' "sed -u '1s/[!%?]/*/g'"; do
        printf '%s\n' '#!/bin/sh' "$MPIRUN -n 1 \"\$@\" | $filter" >launch
        chmod +x launch
        cannot_start "changed on its way" ./launch tree
    done
    cannot_start "nothing came from walktop-rank" "$MPIRUN -n 1 >log" tree
    cannot_start "must pass its standard input on" "$MPIRUN -n 1 </dev/null" tree
}

test_a_command_runs_as_it_was_meant_or_is_refused() {
    needs_mpi
    make_wordy_tree
    walks_it_all "$MPIRUN -n 2"$'\n'
    walks_it_all $'# it\'s two\n'"$MPIRUN -n 2 # that | will do;"
    walks_it_all "false || A='x | y;' B=\\#\"|\" $MPIRUN -n \$(printf 'a\\nb\\n' | wc -l) 2>&1"
    local ending
    for ending in ';' ' &' ' &&' " \\"; do
        refused "ends with" --launcher "$MPIRUN -n 2$ending" -b tree
    done
    refused "pipe" --launcher "$MPIRUN -n 2 | cat" -b tree
    refused "no command" --launcher "# $MPIRUN" -b tree
}

# slurmstepd has 1,024 buffers for input, and loses one with each line for a rank that takes none.
turn_a_knob_very_often() {
    local turn turns=()
    for ((turn = 1; turn <= 1500; turn++)); do
        turns+=("--at=$((turn * 4))ms:chunk=$turn")
    done
    walktop --launcher "$MPIRUN -n2" -j 2 --max-rate 100 "${turns[@]}" --duration 9 --json tree >run.json
    holds run.json '.chunk == 1500 and .caveats == []'
}

test_orders_keep_arriving_under_slurm() {
    make-tree tree even 300 8 10
    under_slurm turn_a_knob_very_often
}

# ---- Silence ----

entries_seen() {
    last_whole_line stream | jq .entries_seen
}

has_seen_more_than() {
    (($(entries_seen) > $1))
}

# ends_partial_for RANK: the job that start_slow_job has started
ends_partial_for() {
    exits 1 wait "$job"
    contains err "rank $1 on $(hostname)"
    holds run.json --argjson rank "$1" '.partial and .totals.entries > 0
        and [.ranks[].lost] == [range(3) == $rank] and any(.caveats[]; startswith("Rank \($rank) on "))'
    eventually no_rank_is_left
}

# stop_in_mid_run WHAT RANK ARGS...: stops a rank or the launcher, and expects that rank to be named
stop_in_mid_run() {
    start_slow_job 3 "${@:3}"
    local pid
    pid=$(<"pid.$2")
    [[ $1 == rank ]] || pid=$(pgrep -s "$(pgrep -P "$job")" '^(mpirun|mpiexec)')
    at_exit kill -CONT "$pid"
    kill -STOP "$pid"
    ends_partial_for "$2"
}

# A suspended job is silent for longer than walktop would wait for any other.
suspend_and_resume() {
    start_slow_job 2
    local id seen
    id=$(squeue -ho %i)
    scontrol suspend "$id"
    sleep 35
    seen=$(entries_seen)
    scontrol resume "$id"
    eventually has_seen_more_than $((seen + 50))
    kill -TERM "$job"
    exits 143 wait "$job"
    holds run.json '.caveats == []'
}

# Nobody would hold the ranks to a slowdown limit meanwhile, so they must not walk on.
stop_walktop() {
    start_slow_job 2
    local seen
    # Until walktop's first heartbeat, rank 0 takes a silence to mean that its output is lost.
    eventually has_seen_more_than 200
    kill -STOP "$job"
    seen=$(entries_seen)
    sleep 35
    kill -CONT "$job"
    eventually has_seen_more_than $((seen + 50))
    kill -TERM "$job"
    exits 143 wait "$job"
    holds run.json --argjson seen "$seen" '.caveats == [] and .totals.entries < $seen + 100 * 15'
}

lose_the_output() {
    needs_mpi
    make-tree tree even 300 8 10
    echo kept >old.json
    cannot_start "has heard nothing from walktop" "$MPIRUN -n 1 sh -c '\"\$@\" >log' sh" --max-rate 50 tree
}

hang_in_the_root() {
    needs_mpi
    needs_slowfs
    exits 2 with-slowfs hang_root walktop --launcher "$MPIRUN -n 1" -b {} 2>err
    contains err "rank 0 on $(hostname) has waited 30 s for "
}

# stop_a_rank_at_a_turn SECONDS: so long after it.
# The server is idle. The rate falls after the turn only because half of the job has stopped.
stop_a_rank_at_a_turn() {
    needs_mpi
    needs_slowfs
    with-slowfs dirs=100000,slots=200,latency_us=20000 walktop --stream --report run.json \
        --launcher "$MPIRUN -n 2 $(after 'echo $$ >pid.$rank')" \
        -j 8 --at 4:workers=10 --duration 9 {} >stream 2>err &
    local job=$!
    eventually grep -qs '"active_workers": *10,' stream
    sleep "$1"
    at_exit kill -CONT "$(<pid.1)"
    kill -STOP "$(<pid.1)"
    wait "$job" || true
    holds run.json '(.verdict.text | test("\\b[1-9] workers?\\b") | not) and .verdict.ceiling != "storage"'
}

test_a_rank_that_is_silent_at_the_end_is_named_and_misleads_no_advice() {
    side_by_side 'stop_in_mid_run rank 0 --duration 9' 'stop_in_mid_run rank 2 --duration 9' \
        'stop_a_rank_at_a_turn '{0,0.05,0.2}
}

# Each of these takes half a minute, in which it does nothing.
test_each_end_notices_a_long_silence_of_the_other() {
    side_by_side 'stop_in_mid_run rank 0' 'stop_in_mid_run rank 1' 'stop_in_mid_run launcher 0' \
        stop_walktop lose_the_output hang_in_the_root 'under_slurm suspend_and_resume'
}

run_tests "$@"
