#!/usr/bin/env bash
# How often --compare calls noise a result, how often it finds a real change, and what
# --fail-if-slower makes of each.
# Usage: ./dev bench compare [PAIRS]
set -euo pipefail
export PATH=$WALKTOP_BUILD:$WALKTOP_BUILD/tests:$WALKTOP_SOURCE/tests/tools:$PATH

pairs=${1:-40}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# walk LATENCY_US FILE: about 4 s on a server with exponential service times.
walk() {
    with-slowfs "dirs=460,slots=16,random,latency_us=$1" walktop -j 16 --json {} >"$2"
}

# Requests that take a quarter longer make the walk a fifth slower.
for ((pair = 0; pair < pairs; pair++)); do
    walk 10000 "$pair-a.json" &
    walk 10000 "$pair-b.json" &
    walk 12500 "$pair-slow.json" &
    ((pair % 2 == 0)) || wait
done
wait

# judge BEFORE AFTER: the comparison, with the exit status of --fail-if-slower 10 as `status`
judge() {
    local status=0
    walktop --compare "$1" "$2" --fail-if-slower 10 --json >comparison.json 2>/dev/null || status=$?
    jq --argjson status $status '.entries_per_s + {$status, seconds: (.before.elapsed_ns / 1e9)}' comparison.json
}

for ((pair = 0; pair < pairs; pair++)); do
    judge "$pair-a.json" "$pair-b.json" >>like
    judge "$pair-a.json" "$pair-slow.json" >>unlike
done

# count FILE CONDITION
count() {
    jq -s "map(select($2)) | length" "$1"
}

alarms=$(count like '.noise == false') failed=$(count like '.status != 0')
found=$(count unlike '.noise == false and .ratio < 1') passed=$(count unlike '.status == 0')
echo "A run takes $(jq -s 'map(.seconds) | add / length * 10 | round / 10' like) s." \
    "The real loss is $(jq -s 'map(1 - .ratio) | add / length * 100 | round' unlike)%."
echo "Of $pairs pairs of like runs, $alarms were called different, and $failed failed --fail-if-slower 10."
echo "Of $pairs pairs with the loss, it was found in $found, and $passed passed --fail-if-slower 10."
((10 * alarms <= pairs && 20 * found >= 19 * pairs && 20 * failed <= pairs && passed == 0))
