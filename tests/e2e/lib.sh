# shellcheck shell=bash
# Sourced by every end-to-end test. A test file defines functions named test_*, and ends with
# run_tests. Each runs in a fresh empty folder, and fails at its first failing command.
# A file passes only if no test fails, and more pass than skip.
# To run some alone: bash tests/e2e/FILE_test.sh test_one test_other

: "${WALKTOP_SOURCE:=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")}"
: "${WALKTOP_BUILD:=$WALKTOP_SOURCE/build}"
export WALKTOP_SOURCE WALKTOP_BUILD
export PATH=$WALKTOP_BUILD:$WALKTOP_BUILD/tests:$WALKTOP_SOURCE/tests/tools:$PATH
export LC_ALL=C.UTF-8
readonly SKIPPED=77

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit $SKIPPED
}

# equal ACTUAL EXPECTED
equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# contains FILE TEXT, and its opposite
contains() {
    grep -qF -- "$2" "$1" || fail "no '$2' in $1: $(head -c 4000 "$1")"
}

lacks() {
    if grep -qF -- "$2" "$1"; then fail "'$2' is in $1"; fi
}

# holds FILE [JQ_OPTION...] FILTER: the filter is true of the JSON in the file
holds() {
    local file=$1
    shift
    if [[ ! -s $file ]] || ! jq -e "$@" "$file" >/dev/null; then
        fail "not true of $file: $*"$'\n'"$(jq -c '{totals, verdict, attribution, cpu_ns, park_ns}' "$file" | tail -n 1)"
    fi
}

make_cached_tree() {
    mkdir -p tree/{1..20}/{1..10}
    touch tree/{1..20}/{1..10}/{1..50}
}

# exits STATUS COMMAND...
exits() {
    local expected=$1 status=0
    shift
    "$@" || status=$?
    [[ $status == "$expected" ]] || fail "exit status $status, expected $expected: $*"
}

# refused TEXT ARGS...: walktop exits 2 with nothing but one line, which holds the text
refused() {
    local status=0
    walktop "${@:2}" >out 2>err || status=$?
    contains err "$1"
    equal "exit $status, $(wc -l <err) line, $(wc -c <out) bytes" "exit 2, 1 line, 0 bytes"
}

# eventually COMMAND...: waits for the command to succeed. The limit only ends a failing test.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*"
        sleep 0.03
    done
}

# last_whole_line FILE: of one that is still being written, and so may end in half a line. Unlike
# head, sed reads to the end, so that tail cannot die of SIGPIPE.
last_whole_line() {
    tail -n 2 "$1" | sed -n 1p
}

# at_exit COMMAND...: runs when the test ends, latest first
at_exit() {
    cleanups=("$(printf '%q ' "$@")" "${cleanups[@]}")
}

needs_slowfs() {
    [[ -x $WALKTOP_BUILD/tests/slowfs ]] || skip "slowfs needs libfuse 3.14"
    with-slowfs dirs=1 true 2>/dev/null || skip "FUSE cannot be mounted here"
}

needs_capped_disk() {
    local why status=0
    why=$(with-capped-disk dirs=1 true 2>&1) || status=$?
    ((status != 77)) || skip "$why"
    ((status == 0)) || fail "$why"
}

# on_rig RIG OPTIONS FUNCTION: calls one of the test's functions with the mount point
on_rig() {
    local status=0
    "$1" "$2" bash -c "set -euo pipefail; $(declare -f); $3 {}" 2>err || status=$?
    ((status != SKIPPED)) || skip "$(<err)"
    ((status == 0)) || fail "$(<err)"
}

needs_mounts() {
    unshare -rm true 2>/dev/null || skip "no mount namespaces here"
}

run_cleanups() {
    local cleanup
    for cleanup in "${cleanups[@]}"; do
        eval "$cleanup" 2>/dev/null || true
    done
}

remove_tree() {
    rm -rf "$1" || { chmod -R u+rwX "$1" || true; rm -rf "$1"; }
}

run_one_test() (
    set -eEuo pipefail
    trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
    trap run_cleanups EXIT
    cleanups=()
    local scratch
    scratch=$(mktemp -d)
    at_exit remove_tree "$scratch"
    cd "$scratch"
    export XDG_STATE_HOME=$scratch/state
    "$@"
)

# side_by_side CASE...: runs each, a function and its arguments, as a test of its own, all at once
side_by_side() {
    local cases=("$@") pids=() words index status worst=0
    trap - ERR
    for index in "${!cases[@]}"; do
        read -ra words <<<"${cases[index]}"
        run_one_test "${words[@]}" &
        pids+=($!)
    done
    for index in "${!cases[@]}"; do
        status=0
        wait "${pids[index]}" || status=$?
        ((status == 0)) || echo "status $status: ${cases[index]}"
        ((status == 0 || worst == 1)) || worst=$((status == SKIPPED ? SKIPPED : 1))
    done
    exit $worst
}

run_tests() {
    local name began passed=0 failed=0 skipped=0 names=("$@")
    ((${#names[@]})) || mapfile -t names < <(compgen -A function test_)
    for name in "${names[@]}"; do
        began=$SECONDS
        run_one_test "$name" </dev/null
        case $? in
        0) echo "ok      $name ($((SECONDS - began)) s)" && ((++passed)) ;;
        "$SKIPPED") echo "SKIPPED $name" && ((++skipped)) ;;
        *) echo "FAILED  $name" && ((++failed)) ;;
        esac
    done
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0)) || exit 1
    ((passed > skipped)) || exit $SKIPPED
}
