#!/usr/bin/env bash
# Measures what the gate does for other programs, and what it costs them. Prints Markdown.
#
#   steer.sh [count] [auto] [rate] [gentle] [nfs] [cost] [build] [death]    all by default, in about 20 minutes
#
# The load comes from the server's own log, and the programs run as a plain user. slowfs mostly
# sleeps, so JOBS (3) servers are measured side by side. TOOLS names fewer programs. It needs dust,
# dua, fd, rsync and Python. Exits with 1 if a target is missed.
# shellcheck disable=SC2016,SC2317 # jq's variables; functions are called by name
# shellcheck source=lib/tables.sh
source "$(dirname "$0")/lib/tables.sh"
# shellcheck source=../e2e/walk_lib.sh
source "$(dirname "$0")/../e2e/walk_lib.sh"

readonly THRASHING=dirs=1500,latency_us=20000,slots=16,thrash_pct=3 THREADS=96
read -ra parallel <<<"${TOOLS:-dust dua fd xargs python}"
read -ra serial <<<"${TOOLS:-du find rsync}"

# Copies the programs to where a plain user can run them.
prepare() {
    local tool
    admit_plain_user
    chmod 755 ..
    cp "$source_dir/tests/tools/pool_scan.py" "$WALKTOP_BUILD/tests/bystander" .
    for tool in dust dua fd fdfind; do
        ! command -v $tool >/dev/null || cp "$(command -v $tool)" "${tool%find}"
    done
    export HOME=$PWD
}

# line TOOL [THREADS]: for sh, with the tree as $0
line() {
    case $1 in
    dust) echo "./dust -d0 -P -T $2 \$0" ;;
    dua) echo "./dua -t $2 \$0" ;;
    fd) echo "./fd -u --size +1g -j $2 . \$0" ;;
    xargs) echo "find \$0 -mindepth 3 -maxdepth 3 -type d | xargs -P $2 -n 1 du -s" ;;
    python) echo "/usr/bin/python3 pool_scan.py $2 \$0" ;;
    du) echo 'du -s $0' ;;
    find) echo 'find $0 -size +1G' ;;
    rsync) echo 'rsync -an $0/ nowhere' ;;
    esac
}

# on_server OPTIONS LINE [WALKTOP_OPTION...]: prints the seconds taken, and leaves the files log and report.json
on_server() {
    local steering=()
    (($# == 2)) || steering=(./walktop -b --report report.json "${@:3}" --run)
    with-slowfs "$1,log=$PWD/log" bash -c "$(declare -f as_plain_user)"'
        chmod 755 "${!#}" 2>/dev/null # which holds the mounts, if there are several
        TIMEFORMAT=%R; time as_plain_user "$@" &>output || (($? == 143 || $? == 20))' \
        bash "${steering[@]}" sh -c "$2" {} 2>&1
}

# most COLUMN: of the log
most() {
    awk -v column="$1" '$column > most { most = $column } END { print most }' log
}

row() {
    jq -rn "$JQ_HELPERS $1"
}

count_rows() {
    local count
    prepare
    for count in 4 16; do
        on_server "$THRASHING" "$(line "$1" $THREADS)" -j $count --duration 8 >/dev/null
        row "[\"$1\", $count, $(most 5), ($(jq .gate.bypassed_share report.json) | percent)] | row(.[2] <= $count + 1)"
    done
}

auto_rows() {
    local threads own=() alone steered
    prepare
    for threads in 16 20 32; do
        own+=("{threads: $threads, s: $(on_server "$THRASHING" "$(line "$1" $threads)")},")
    done
    alone=$(on_server "$THRASHING" "$(line "$1" $THREADS)")
    steered=$(on_server "$THRASHING" "$(line "$1" $THREADS)" -j auto)
    row "([${own[*]} empty] | min_by(.s)) as \$best | ($steered / \$best.s) as \$times |
        [\"$1\", $alone, \"\\(\$best.s) (\\(\$best.threads))\", $steered, (\$times | figure)] | row(\$times <= 1.25)"
}

rate_rows() {
    local cap
    prepare
    for cap in 50 500; do
        on_server dirs=100000,latency_us=300 "$(line "$1")" --max-rate $cap --duration 10 >/dev/null
        row "[\"$1\", $cap, $(most 2), $(awk '{ sum += $2 } END { print int(sum / NR) }' log)] | row(.[2] <= 1.1 * $cap)"
    done
}

# beside_bystander OPTIONS SECONDS LINE: prints the median of the bystander's waits
beside_bystander() {
    on_server "dirs=100000,clients=2,$1" "${3/\$0/\$0/0} & sleep 1; ./bystander \$0/1 $2 80 >waits; kill \$!; wait" >/dev/null
    jq -s "$JQ_HELPERS median" waits
}

# One thread is enough to slow these servers down: the first has a quota, the second one slot.
gentle_rows() {
    local server idle plain gentle
    prepare
    for server in slots=16,latency_us=3000,iops=150 slots=1,latency_us=5000; do
        idle=$(beside_bystander $server 3 "sleep 60")
        plain=$(beside_bystander $server 7 "$(line "$1")")
        gentle=$(beside_bystander $server 24 "./walktop -b --gentle --run $(line "$1")")
        row "[\"$1\", \"\`$server\`\", ($plain / $idle, $gentle / $idle | figure),
            $(awk '{ sum += $2 } END { print int(sum / NR) }' log)] | row(.[3] <= 1.4)"
    done
}

# Here rsync really copies. With noac a stat takes a request for each name in its path. The server's count is read once a second, with the time.
nfs_rows() {
    prepare
    local command
    command=$(line "$1")
    with-nfs vers=4,noac,dirs=3,files=400 bash -c "$(declare -f as_plain_user)"'
        as_plain_user ./walktop -b --max-rate 50 --duration 15 --run sh -c "$1" "$0" &>/dev/null &
        while kill -0 $! 2>/dev/null; do
            while read -r name count _; do
                [[ $name != rpc ]] || echo "[$EPOCHREALTIME, $count]"
            done </proc/net/rpc/nfsd
            sleep 1
        done' {} "${command/-an/-a}" >counts
    jq -rs "$JQ_HELPERS"'[range(1; length) as $i | (.[$i][1] - .[$i - 1][1]) / (.[$i][0] - .[$i - 1][0]) | round] |
        ["'"$1"'", 50, max, median] | row(.[2] <= 55)' counts
}

# Each run times itself, so that walktop's own start and report are left out.
cost_rows() {
    local round timed='start=$EPOCHREALTIME; du -s /usr &>/dev/null; echo "$EPOCHREALTIME - $start" >took'
    prepare
    du -s /usr &>/dev/null || true
    for ((round = 0; round < 21; round++)); do
        as_plain_user bash -c "$timed"
        echo "{alone: ($(<took)),"
        as_plain_user ./walktop -b --steer --run bash -c "$timed" 2>/dev/null
        echo "gated: ($(<took))},"
    done >rounds
    row "[$(<rounds) empty] | (map(.gated / .alone) | median) as \$times |
        [(map(.alone), map(.gated) | median * 1000 | round), (\$times * 1000 | round / 1000)] | row(\$times <= 1.1)"
}

build_rows() {
    local way started sums=() seconds=()
    for way in env "walktop -b -j 1 --run"; do
        cmake -S "$source_dir" -B build -G "Unix Makefiles" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O0 >/dev/null
        started=$SECONDS
        $way make -s -j8 -C build walktop &>output
        seconds+=($((SECONDS - started)))
        sums+=("$(cat build/walktop build/*.so | sha256sum)")
        rm -r build
    done
    row "(\"${sums[0]}\" == \"${sums[1]}\") as \$same | [${seconds[0]}, ${seconds[1]}, \$same] | row(\$same)"
}

# From the kill until the program has made 200 more calls, which take 0.1 s at full speed.
death_rows() {
    prepare
    on_server dirs=100000,latency_us=300 "bash -c '
        ./walktop -b $1 --run find \$0 -size +0 -printf \"%-9000p\\n\" >found & sleep 2
        program=\$(pgrep -P \$!)
        before=\$(wc -l <found) killed=\$EPOCHREALTIME; kill -KILL \$!
        until ((\$(wc -l <found) > before + 200)); do sleep 0.02; done
        echo \"\$EPOCHREALTIME - \$killed\" >took; kill -KILL \$program' \$0" >/dev/null
    row "[\"\`$1\`\", ($(<took) | figure)] | row(.[1] <= 2)"
}

measure_part() {
    case $1 in
    count) table count '| Program | `-j` | Most requests at the server | Bypassed |' "${parallel[@]}" ;;
    auto) table auto "| Program | Seconds with $THREADS threads | With its best flag | With $THREADS and \`-j auto\` | Over the best |" "${parallel[@]}" ;;
    rate) table rate '| Program | `--max-rate` | Busiest second | Mean |' "${serial[@]}" ;;
    gentle) table gentle '| Program | Server | Slowdown | With `--gentle` | Requests a second |' "${serial[@]}" ;;
    nfs) JOBS=1 table nfs '| Program on NFS | `--max-rate` | Busiest second | Median |' "${serial[@]}" ;;
    cost) table cost '| `du /usr`, ms | Behind an open gate | Median ratio |' du ;;
    build) table build '| `make -j8`, s | Behind a gate of 1 | The same files |' make ;;
    death) table death '| Held by | Seconds from `kill -9` to full speed |' --max-rate=2 ;;
    *) return 1 ;;
    esac
}

(($#)) || set -- count auto rate gentle nfs cost build death
measure_parts "$@"
