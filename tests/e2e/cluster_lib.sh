# shellcheck shell=bash
# For tests of --launcher, with real ranks on this machine. MPIRUN names another launcher, such as
# MPICH's.
# shellcheck disable=SC2016 # jq and other shells expand what is in single quotes
source "$(dirname "${BASH_SOURCE[0]}")/walk_lib.sh"

: "${MPIRUN:=mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none}"
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1

needs_mpi() {
    if [[ ! -x $WALKTOP_BUILD/walktop-rank ]] || ! command -v "${MPIRUN%% *}" >/dev/null; then
        skip "there is no MPI"
    fi
}

needs_open_mpi() {
    needs_mpi
    [[ $MPIRUN == *openmpi* ]] || skip "$1"
}

# The launcher's words for a rank that first runs these commands, with $rank set.
after() {
    printf '%q ' sh -c 'rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}; '"$1"'; exec "$0" "$@"'
}

# start_slow_job RANKS ARGS...: in the background, as $job, until every rank has noted its pid
start_slow_job() {
    needs_mpi
    make-tree tree even 800 8 10
    walktop --launcher "$MPIRUN -n $1 $(after 'echo $$ >pid.$rank')" --max-rate 100 --stream \
        --report run.json "${@:2}" tree >stream 2>err &
    job=$!
    at_exit kill -KILL "$job"
    eventually jq -se 'any(.[]; .ranks != null and all(.ranks[]; .entries > 0))' stream >/dev/null 2>&1
}

no_rank_is_left() {
    local file
    for file in pid.*; do
        [[ $(ps -o stat= -p "$(<"$file")") == @(|Z*) ]] || return 1
    done
}

# cannot_start TEXT LAUNCHER ARGS...
cannot_start() {
    exits 2 walktop -b --launcher "$2" --report old.json "${@:3}" >out 2>err
    contains err "$1"
    equal "$(<old.json)" kept
}
