# shellcheck shell=bash
# The other walkers that the benchmarks run beside walktop.

# peer_command PEER [THREADS]: each prints one total, so that none is timed for its output
peer_command() {
    case $1 in
    du) echo "du -sB1" ;;
    ncdu) echo "ncdu -0 -o /dev/null" ;;
    dust) echo "dust -d0 -ob -P -b -c ${2:+-T $2}" ;;
    dua) echo "dua -f bytes ${2:+-t $2}" ;;
    gdu) echo "gdu -nsp --no-prefix ${2:+-m $2}" ;;
    esac
}
