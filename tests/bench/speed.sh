#!/usr/bin/env bash
# Races walktop against barewalk and whichever of du, ncdu, dust, dua and gdu are installed.
# usage: speed.sh [PART...]
#   parts: usr large flat cold overhead start scaling slow (the default: all of these), and
#          endurance, which loops for ten minutes
# The trees are made once, in $BENCH_TREES. Exits with 1 if a target is missed.
# shellcheck disable=SC2317 # the parts are called by name
source "$(dirname "$0")/../e2e/walk_lib.sh"
source "$(dirname "$0")/lib/peers.sh"
set -euo pipefail
trees=${BENCH_TREES:-${TMPDIR:-/var/tmp}/walktop-bench-trees}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
results=$scratch/results
cpus=$(nproc)
status=0

# tree NAME SHAPE...: prints its path
tree() {
    local path=$trees/$1
    if [[ ! -e $path.made ]]; then
        mkdir -p "$trees"
        rm -rf "$path"
        make-tree "$path" "${@:2}"
        sync
        touch "$path.made"
    fi
    echo "$path"
}

installed_peers() {
    local peer
    for peer in du ncdu dust dua gdu; do
        if command -v "$peer" >/dev/null; then echo "$peer"; fi
    done
}

# add_peers TREE THREADS...: adds each peer to $runners, at its default and at each count
add_peers() {
    local peer threads
    for peer in $(installed_peers); do
        runners+=("$peer=$(peer_command "$peer") $1")
        [[ $peer != *du || $peer == gdu ]] || continue
        for threads in "${@:2}"; do
            runners+=("$peer $threads=$(peer_command "$peer" "$threads") $1")
        done
    done
}

peer_total() {
    if [[ $1 == ncdu ]]; then
        ncdu -0 -o- "$2" | awk 'match($0, /"dsize":[0-9]+/) {
            size = substr($0, RSTART + 8, RLENGTH - 8)
            if (!/"hlnkc":true/ || (match($0, /"ino":[0-9]+/) && !seen[substr($0, RSTART, RLENGTH)]++)) sum += size
        } END { printf "%.0f\n", sum }'
    else
        $(peer_command "$1") "$2" | tail -n 1 | sed 's/\x1b\[[0-9;]*m//g' | grep -oE '[0-9]+' | head -n 1
    fi
}

# A walker that skipped work must not win by it. Some peers leave out directories' own blocks.
check_totals() {
    local bytes directories entries peer total
    bytes=$(du_bytes "$1")
    read -r entries directories < <(find "$1" -printf '%y %b\n' |
        awk '$1 == "d" { blocks += $2 } END { printf "%d %.0f\n", NR, blocks * 512 }')
    equal "$(walktop --json "$1" | jq -r '"\(.totals.entries) \(.totals.bytes)"')" "$entries $bytes"
    equal "$(barewalk 2 "$1" | cut -d ' ' -f 1)" "$entries"
    for peer in $(installed_peers); do
        total=$(peer_total "$peer" "$1")
        ((total <= bytes && total >= bytes - directories)) || fail "$peer found $total bytes, not $bytes"
    done
    echo "$entries entries; the totals agree"
}

# run_race RACE_ARGUMENT...: races $runners. Of a tool's thread counts, only the best is shown.
run_race() {
    race "$@" "${runners[@]}" >"$results"
    printf '%-22s %9s %7s  %-15s %6s\n' '' seconds ratio quartiles MiB
    sort -t $'\t' -k 3,3g "$results" | awk -F '\t' '
        split($1, words, " ") == 2 && words[2] ~ /^[0-9]+$/ && words[1] != "walktop" && seen[words[1]]++ { next }
        { printf "%-22s %9.4f %7.2f  %-15s %6.1f\n", $1, $2, $3, sprintf("%.2f to %.2f", $4, $5), $6 }'
}

# least COLUMN PATTERN: of the results whose label matches; 2 is seconds, 3 the ratio and 6 MiB
least() {
    awk -F '\t' -v column="$1" -v pattern="^($2)\$" '$1 ~ pattern { print $column }' "$results" |
        sort -g | head -n 1
}

# judge WHAT EXPRESSION COMPARISON TARGET
judge() {
    local value verdict=met
    value=$(awk "BEGIN { printf \"%.3f\", $2 }")
    awk "BEGIN { exit !($value $3 $4) }" || { verdict=MISSED && status=1; }
    echo "=> $1: $value (target $3 $4, $verdict)"
}

judge_against_peers() {
    judge "the best peer over walktop" "$(least 3 '(du|ncdu|dust|dua|gdu)( [0-9]+)?') / $(least 3 walktop)" '>' 1
}

# race_cached TREE ROUNDS PEER_ROUNDS: the margin over barewalk is small, so it needs more rounds
race_cached() {
    check_totals "$1"
    runners=("barewalk=barewalk $cpus $1" "walktop $cpus=walktop -j $cpus $1")
    run_race "$2"
    judge "walktop over barewalk, on $cpus threads" "$(least 3 "walktop $cpus")" '<=' 1.02
    runners=("walktop=walktop $1")
    add_peers "$1" "$cpus" $((2 * cpus))
    run_race "$3"
    judge_against_peers
}

part_usr() {
    race_cached /usr 201 9
    judge "peak MiB" "$(least 6 walktop)" '<' 16
}

part_large() {
    race_cached "$(tree large even 150000 8 9)" 11 2
    runners=("usr=walktop /usr" "large=walktop $trees/large")
    race 3 "${runners[@]}" >"$results"
    judge "peak memory over that on /usr" "$(least 6 large) / $(least 6 usr)" '<' 1.5
}

part_flat() {
    local path
    path=$(tree flat even 1 1 500000)
    runners=("barewalk=barewalk 2 $path" "walktop=walktop -j2 $path")
    walktop "$path" >/dev/null
    run_race 7
    judge "barewalk over walktop" "1 / $(least 3 walktop)" '>=' 1.5
    runners=("walktop=walktop $path")
    add_peers "$path"
    run_race 1
}

part_cold() {
    [[ -w /proc/sys/vm/drop_caches ]] || { echo "skipped: only root can drop caches" && return; }
    runners=()
    for threads in 16 8 32 64; do runners+=("barewalk $threads=barewalk $threads /usr"); done
    runners+=("walktop=walktop /usr")
    add_peers /usr 8 16 32
    # The programs and their libraries stay cached, so that it is the walk that is timed.
    cat >"$scratch/chill" <<END
sync && echo 3 >/proc/sys/vm/drop_caches
for program in walktop barewalk $(installed_peers | xargs); do \$program --version; done >/dev/null 2>&1 || true
END
    run_race -b "sh $scratch/chill" 5
    judge "walktop over barewalk at its best" "$(least 3 walktop) / $(least 3 'barewalk [0-9]+')" '<=' 1.15
    judge_against_peers
}

part_overhead() {
    local path
    path=$(tree large even 150000 8 9)
    runners=()
    walktop "$path" >/dev/null
    for detail in basic off full; do runners+=("$detail=walktop -j $cpus --detail $detail $path"); done
    run_race 7
    judge "--detail full over basic" "$(least 3 full)" '<=' 1.15
    perf record -q -g -o "$scratch/perf" walktop -j "$cpus" --loop --duration 3 /usr >/dev/null 2>&1 ||
        { echo "skipped: perf cannot record here" && return; }
    # A sample counts if a clock, or a function from src/probe, is anywhere on its stack.
    nm --defined-only "$WALKTOP_BUILD"/src/CMakeFiles/walktop_objects.dir/probe/*.o |
        awk '$2 ~ /[tT]/ { print $3 }' >"$scratch/probes"
    judge "percent of samples in the probes and clocks" "$(perf script -i "$scratch/perf" -F comm,ip,sym,dso |
        awk -v probes="$(xargs <"$scratch/probes" | tr ' ' '|')" 'BEGIN { RS = "" }
            $0 ~ "clock_gettime|getrusage|schedstat|vdso| (" probes ") " { ours++ } END { print 100 * ours / NR }')" '<=' 3
}

part_start() {
    mkdir "$scratch/empty"
    runners=("barewalk=barewalk $cpus $scratch/empty" "walktop=walktop $scratch/empty")
    run_race 200
    judge "milliseconds from start to exit" "1000 * $(least 2 walktop)" '<' 10
}

# tenfold WHAT SMALL LARGE
tenfold() {
    walktop "$3" >/dev/null
    runners=("small=walktop $2" "tenfold=walktop $3")
    run_race 7
    judge "time at ten times the $1" "$(least 3 tenfold)" '<=' 12
}

part_scaling() {
    tenfold entries "$(tree medium even 15000 8 9)" "$(tree large even 150000 8 9)"
    tenfold depth "$(tree shallow deep 3000 1)" "$(tree deep deep 30000 1)"
}

# Each run has a fresh mount, and its time includes the mounting.
part_slow() {
    with-slowfs dirs=1 true 2>/dev/null || { echo "skipped: FUSE cannot be mounted here" && return; }
    local flat="with-slowfs dirs=1,files=20000" bushy="with-slowfs dirs=6000,slots=32" peer
    runners=("walktop 16=$flat walktop -j16 '{}'" "walktop 1=$flat walktop -j1 '{}'")
    run_race 1
    judge "one slow directory, 1 worker over 16" "$(least 3 'walktop 1')" '>=' 12
    runners=("walktop=$bushy walktop '{}'" "barewalk 32=$bushy barewalk 32 '{}'")
    for peer in $(installed_peers | grep -E 'dua|dust|gdu'); do
        runners+=("$peer=$bushy $(peer_command "$peer") '{}'" "$peer 32=$bushy $(peer_command "$peer" 32) '{}'")
    done
    run_race 1
    if [[ $(least 3 'dua|dust') ]]; then
        judge "dua or dust over walktop, with no options" "$(least 3 'dua|dust')" '>=' 10
    fi
}

# resident_kib PID
resident_kib() {
    awk '$1 == "VmRSS:" { print $2 }' "/proc/$1/status"
}

part_endurance() {
    local fifth tenth
    walktop --loop --duration 605 /usr >/dev/null &
    sleep 300
    fifth=$(resident_kib $!)
    sleep 300
    tenth=$(resident_kib $!)
    wait $!
    judge "memory after ten minutes ($tenth KiB) over that after five" "$tenth / $fifth" '<' 1.05
}

(($#)) || set -- usr large flat cold overhead start scaling slow
for part; do
    declare -F "part_$part" >/dev/null || fail "no part '$part'; see the top of $0"
    printf '\n## %s\n' "$part"
    "part_$part"
done
exit $status
