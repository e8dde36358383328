# shellcheck shell=bash
# For tests that hold a walk against GNU du and find.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

du_bytes() {
    { du -scB1 "$@" 2>/dev/null || true; } | tail -n 1 | cut -f 1
}

# A plain user may find part of /usr unreadable, as du and find then do.
walk() {
    walktop "$@" 2>errors || (($? == 1))
}

# agrees_with_du WALKTOP_OPTIONS DU_ARGUMENT...: the options are one word list, and the report is
# left in report.json
agrees_with_du() {
    local options
    read -ra options <<<"$1"
    shift
    walktop --json "${options[@]}" "$@" >report.json
    holds report.json ".complete and .totals.bytes == $(du_bytes "$@")"
}

# same_paths FILE FILE: both hold the same NUL-ended paths, in any order
same_paths() {
    cmp <(LC_ALL=C sort -z "$1") <(LC_ALL=C sort -z "$2") || fail "$1 and $2 differ"
}

# as_plain_user COMMAND...: root reads everything, so it becomes nobody
as_plain_user() {
    if ((EUID == 0)); then
        setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
    else
        "$@"
    fi
}

# Opens the test's folder to that user, with a copy of the program in it as ./walktop.
admit_plain_user() {
    chmod 777 .
    cp "$WALKTOP_BUILD"/{walktop,walktop-gate.so} .
    as_plain_user ./walktop --version >/dev/null 2>&1 || skip "cannot become a plain user here"
}

# with_mounts FUNCTION: runs one of the test's functions in a mount namespace of its own
with_mounts() {
    needs_mounts
    unshare -rm bash -c "set -euo pipefail; $(declare -f); $1"
}

is_sanitized() {
    grep -q '^WALKTOP_SANITIZE:STRING=.' "$WALKTOP_BUILD/CMakeCache.txt"
}

# peak_kib COMMAND...
peak_kib() {
    command time -o peak -f %M "$@" >/dev/null
    cat peak
}

# random_turns SEED COUNT STEP_MS: --at options that turn both knobs at random
random_turns() {
    local i ms
    RANDOM=$1
    for ((i = 1; i <= $2; i++)); do
        ms=$((i * $3))
        printf -- '--at=%d.%03d:workers=%d\n' $((ms / 1000)) $((ms % 1000)) $((1 + RANDOM % (1 << RANDOM % 7)))
        printf -- '--at=%d.%03d:chunk=%d\n' $((ms / 1000)) $((ms % 1000)) $((1 + RANDOM % (1 << RANDOM % 13)))
    done
}
