# shellcheck shell=bash
# Sourced by the benchmarks that print one figure a line. They end with `exit $status`.
set -euo pipefail
root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../../..")
export WALKTOP_BUILD
WALKTOP_BUILD=$(readlink -f "${WALKTOP_BUILD:-$root/build}")
PATH=$WALKTOP_BUILD:$WALKTOP_BUILD/tests:$root/tests/tools:$PATH
export LC_ALL=C
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck disable=SC2034 # for whoever sources this
status=0

# judge LABEL VALUE UNIT [COMPARISON TARGET]
# shellcheck disable=SC2034
judge() {
    local verdict=
    if (($# > 3)); then
        verdict="target $4 $5"
        awk "BEGIN { exit !($2 $4 $5) }" || { verdict+=": MISSED" && status=1; }
    fi
    printf '%-52s %7s %-9s %s\n' "$1" "$2" "$3" "$verdict"
}

median() {
    sort -g | awk '{ value[NR] = $1 } END { printf "%.1f", value[int((NR + 1) / 2)] }'
}
