#!/usr/bin/env bash
# A walk from many clients. launcher_test.sh has what launchers do to the link.
# shellcheck disable=SC2016 # jq and other shells expand what is in single quotes
# shellcheck source=cluster_lib.sh
. "$(dirname "$0")/cluster_lib.sh"

# on_clients SLOWFS_OPTIONS RANKS ARGS...: walks ./tree, where each rank has a client of its own
on_clients() {
    needs_slowfs
    unshare --mount true 2>/dev/null || skip "a mount namespace for each rank needs root"
    mkdir -p tree
    with-slowfs "$1,clients=$2" walktop --launcher "$MPIRUN -n $2 as-client {} $PWD/tree" "${@:3}" tree
}

test_totals_are_those_of_du_with_hard_links_and_knobs_turned_at_random() {
    needs_mpi
    local ranks turns
    for ranks in ${RANKS:-1 3 8}; do
        make-tree "tree$ranks" random "$ranks" 4000
        chmod -R u+rwX "tree$ranks"
        mapfile -t turns < <(random_turns "$ranks" 20 40)
        walktop --launcher "$MPIRUN -n $ranks" --json --max-rate 6000 "${turns[@]}" "tree$ranks" >run.json
        walktop --json "tree$ranks" >alone.json
        holds run.json --argjson bytes "$(du_bytes "tree$ranks")" --slurpfile alone alone.json \
            --argjson ranks "$ranks" '.complete and .totals.bytes == $bytes
            and .totals == $alone[0].totals and (.ranks | length) == $ranks
            and ([.ranks[].entries] | add) == .totals.entries and all(.ranks[]; .entries > 0)
            and (.directories[0] | .bytes == $bytes and .entries == $alone[0].totals.entries)'
    done
}

test_clients_that_sit_out_walk_nothing_and_excludes_reach_all() {
    needs_mpi
    make-tree a even 300 4 5
    make-tree b even 200 4 5
    walktop --launcher "$MPIRUN -n 3" --clients 2 --max-rate 2000 --exclude '*3' --json a b >run.json
    holds run.json --argjson bytes "$(du_bytes --exclude '*3' a b)" \
        '.totals.bytes == $bytes and .active_clients == 2 and .ranks[1].entries > 0 and .ranks[2].entries == 0'
}

test_each_client_brings_its_own_slots_and_the_run_replays() {
    needs_mpi
    on_clients dirs=400,slots=200,client_slots=4,latency_us=10000 3 -j 4 --json --record run.zst >run.json
    holds run.json '.totals.entries == 4400 and .verdict.bound == "storage" and .response != null
        and all(.ranks[]; .entries > 700) and .storage[0].fs_type == "fuse.slowfs"'
    walktop --replay run.zst --json >replayed.json
    diff <(jq -S 'del(.trace)' run.json) <(jq -S 'del(.trace)' replayed.json)
    walktop --compare run.json replayed.json >compared
}

test_banners_and_labels_of_a_launcher_do_no_harm() {
    needs_mpi
    make-tree tree even 50 4 5
    printf '%s\n' '#!/bin/sh' 'printf "Welcome\n\033[2Jno newline"' \
        "$MPIRUN -n 2 \"\$@\" | sed -u 's/^/[1,0]: /; s/\$/\\r/'" >launch
    chmod +x launch
    walktop --launcher ./launch --json tree >run.json 2>err
    holds run.json '.complete and .totals.entries == 300'
    lacks err $'\e'
}

test_what_keeps_a_job_from_starting_is_named_and_costs_no_file() {
    needs_mpi
    mkdir -p tree/sub 0/tree 1
    echo kept >old.json
    cannot_start "the launcher was not found" no-such-launcher tree
    cannot_start "exit status 3" 'echo Invalid partition >&2; exit 3; :' tree
    contains err "Invalid partition"
    cannot_start "exit status 4" '{ sleep 30; : >waited; } >/dev/null & echo $! >pid.0; exit 4; :' tree
    [[ ! -e waited ]]
    eventually no_rank_is_left
    cannot_start "is alone, though 4 were started" "env SLURM_STEP_NUM_TASKS=4" tree
    cannot_start "nothing came from walktop-rank" true tree
    cannot_start "rank 1 on $(hostname) cannot see /proc/self/cwd/tree" \
        "$MPIRUN -n 2 $(after 'cd $rank')" /proc/self/cwd/tree
    mkdir 1/tree
    cannot_start "something else there than rank 0" "$MPIRUN -n 2 $(after 'cd $rank')" /proc/self/cwd/tree
    cannot_start overlap "$MPIRUN -n 1" tree tree/sub

    local version
    version=$(walktop --version | awk 'NR == 1 { print $2 }')
    LC_ALL=C sed "s/\x00${version//./\\.}\x00/\x000.0.1\x00/g" "$WALKTOP_BUILD/walktop-rank" >other
    chmod +x other
    cannot_start "rank 1 on $(hostname) is version 0.0.1" \
        "$MPIRUN -n 2 $(after '[ $rank = 0 ] || exec ./other "$@"')" tree
}

# Each rank has an sshfs of its own, and they meet the names in different orders.
walk_two_sshfs_clients() {
    ls -l "$BYSTANDER" "$BYSTANDER/d2" >/dev/null
    [[ $(stat -c %i "$1/d1") != $(stat -c %i "$BYSTANDER/d1") ]]
    mkdir -p clients tree/d1
    ln -s "$1" clients/0
    ln -s "$BYSTANDER" clients/1
    walktop --launcher "$MPIRUN -n 2 as-client $PWD/clients $PWD/tree" --json tree/d1 >run.json
    holds run.json --argjson bytes "$(du_bytes "$1/d1")" \
        '.complete and .totals.entries == 9 * 11 and .totals.bytes == $bytes'

    ln -sfn "$PWD/tree" clients/1
    exits 2 walktop --launcher "$MPIRUN -n 2 as-client $PWD/clients $PWD/tree" -b tree/d1 2>unmounted
    contains unmounted "something else there than rank 0"
}

test_a_root_is_walked_though_each_client_gives_it_another_inode_number() {
    needs_mpi
    export MPIRUN
    on_rig with-sshfs dirs=30,files=10,delay_ms=2 walk_two_sshfs_clients
}

test_roots_count_as_they_do_on_one_client_however_they_are_spelled() {
    needs_mpi
    make-tree tree even 30 4 5
    make-tree $'a b\n{*}' even 10 4 5
    make-tree ./-x even 10 4 5
    ln -s tree link
    ln -s nowhere dangling
    echo text >file
    local set roots
    for set in 'tree/./,-x//,file,dangling' $'link/,a b\n{*}' 'link,tree/../tree'; do
        mapfile -td, roots < <(printf %s "$set")
        walktop --json -- "${roots[@]}" >alone.json
        walktop --launcher "$MPIRUN -n 2" --json -- "${roots[@]}" >run.json
        holds run.json --slurpfile alone alone.json '.complete and .totals == $alone[0].totals'
    done
    echo kept >old.json
    cannot_start overlap "$MPIRUN -n 1" link/ tree/file-0
    cannot_start overlap "$MPIRUN -n 1" link ./link
    cannot_start overlap "$MPIRUN -n 1" . dangling

    # The ranks start in a folder with a tree of that name, but it is not the one that was meant.
    local top=$PWD
    mkdir gone
    (cd gone && rmdir ../gone &&
        exits 2 walktop --launcher "cd $top && $MPIRUN -n 1" -b tree >"$top/out" 2>"$top/err")
    contains err "working directory"
}

test_a_rank_that_is_short_of_cpus_because_it_is_bound_names_the_launchers_options() {
    needs_open_mpi "this launcher binds no rank unless it is asked to"
    (($(nproc) > 1)) || skip "there is only one CPU"
    local bound=${MPIRUN/--bind-to none/}
    make-tree tree even 6000 8 10
    walktop --launcher "$bound -n 1" -j 8 --json tree >run.json
    holds run.json '.host.cpus == 1 and any(.caveats[]; test("--bind-to none.*--cpus-per-task"))'
    walktop --launcher "$MPIRUN -n 1" -j 8 --json tree >run.json
    holds run.json '.host.cpus > 1 and .caveats == []'
    walktop --launcher "$bound -n 1" -j 1 --max-rate 10 --duration 1 --json tree >run.json
    holds run.json '.host.cpus == 1 and .caveats == []'
}

test_a_launcher_that_waits_in_a_queue_is_shown_and_ended() {
    needs_mpi
    walktop -b --launcher 'echo $$ >pid.0; echo job 7 queued >&2; exec sleep 600; :' . >out 2>err &
    local job=$!
    at_exit kill -KILL "$job"
    eventually grep -q "job 7 queued" err
    kill -TERM "$job"
    exits 143 wait "$job"
    eventually no_rank_is_left
}

test_the_death_of_walktop_takes_a_launcher_out_of_its_queue() {
    needs_mpi
    walktop -b --launcher "$(after 'echo $$ >pid.0; echo queued >&2; exec sleep 600')" . 2>err &
    local job=$!
    at_exit kill -KILL "$job"
    eventually grep -qs queued err
    kill -KILL "$job"
    eventually no_rank_is_left
}

test_a_root_that_cannot_be_read_is_refused_only_if_it_leaves_nothing() {
    needs_mpi
    admit_plain_user
    cp "$WALKTOP_BUILD/walktop-rank" .
    mkdir -m 0 shut
    mkdir open
    exits 2 as_plain_user env HOME="$PWD" ./walktop --launcher "$MPIRUN -n 2" --json shut >out 2>err
    contains err "cannot read shut: Permission denied"
    [[ ! -s out ]]
    exits 1 as_plain_user env HOME="$PWD" ./walktop --launcher "$MPIRUN -n 2" --json shut open >out 2>err
    holds out '.complete and .totals.errors == 1'
}

test_a_rank_that_dies_is_named_in_a_partial_report() {
    needs_open_mpi "this launcher does not say which rank died"
    start_slow_job 3
    kill -KILL "$(<pid.1)"
    exits 1 wait "$job"
    contains err "rank 1 on $(hostname) was lost"
    holds run.json '.partial and .totals.entries > 0 and [.ranks[].lost] == [false, true, false]
        and any(.caveats[]; startswith("Rank 1 on "))'
    eventually no_rank_is_left
}

test_a_signal_brings_a_report_and_leaves_no_rank() {
    start_slow_job 2
    kill -TERM "$job"
    exits 143 wait "$job"
    holds run.json '.ended_by == "signal" and .partial and .caveats == []'
    no_rank_is_left
}

test_the_death_of_walktop_leaves_no_rank() {
    start_slow_job 2
    kill -KILL "$job"
    eventually no_rank_is_left
}

run_tests "$@"
