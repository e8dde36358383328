# shellcheck shell=bash disable=SC2154 # each rig gives its options their defaults
# What the rigs share. A rig, `with-NAME OPTIONS COMMAND...`, starts a real server and a real client,
# and runs COMMAND with every {} replaced by the mount point. The command's output and exit status
# come back. The status is 77 where the rig cannot run, and 125 if it fails.
#
# OPTIONS is a list with commas. Every rig takes `dirs` and `files` for the size of its tree, and
# `delay_ms` for the round trip. An option that the rig does not know goes to its client.
#
# The command can call these two programs:
#   cold      mounts {} afresh, so that the client has nothing cached
#   requests  prints counts of requests, a name and a number on each line; `total` is their sum
set -euo pipefail
PATH+=:/usr/sbin:/sbin
mount_options=''

cannot_run() {
    echo "${0##*/}: cannot run here: $*" >&2
    exit 77
}

# needs_programs PACKAGES PROGRAM...
needs_programs() {
    local program
    for program in "${@:2}"; do
        command -v "$program" >/dev/null || cannot_run "$program is missing. It needs Debian's $1"
    done
}

# read_options OPTIONS COMMAND...: sets the variables that $option_names lists, and $mount_options
read_options() {
    local setting settings
    (($# >= 2)) || { echo "usage: ${0##*/} OPTIONS COMMAND..." >&2 && exit 2; }
    IFS=, read -ra settings <<<"$1"
    for setting in "${settings[@]}"; do
        if [[ " $option_names " == *" ${setting%%=*} "* ]]; then
            declare -g "$setting"
        else
            mount_options+=,$setting
        fi
    done
}

# enter_namespaces ARGUMENT...: starts the rig again as process 1 of its own process, mount, host
# name and network namespaces, and returns only there. So its servers can reach nothing, and they
# end when it does. $RIG is then an empty folder that only they can see into.
enter_namespaces() {
    local unshare=(unshare --net --uts --mount --pid --mount-proc --kill-child)
    if (($$ == 1)) && [[ -v RIG ]]; then
        mount -t tmpfs -o mode=755 rig "$RIG"
        ip link set lo up
        return
    fi
    needs_programs "iproute2 util-linux" ip unshare setpriv
    { ((EUID == 0)) && "${unshare[@]}" true 2>/dev/null; } ||
        cannot_run "it needs root, with the right to make namespaces"
    RIG=$(mktemp -d)
    export RIG
    trap 'rmdir "$RIG" ${rig_cgroups:+"$rig_cgroups/${RIG##*/}"} 2>/dev/null || true' EXIT
    setpriv --pdeathsig KILL "${unshare[@]}" "$BASH" "$0" "$@"
    exit
}

# From here on all output goes to $RIG/log, whose end is shown if the rig fails. The caller's
# standard output and standard error are kept as descriptors 3 and 4.
start_log() {
    exec 3>&1 4>&2 &>>"$RIG/log"
    trap 'tail -n 20 "$RIG/log" >&4; exit 125' EXIT
}

# hand_over COMMAND...: the rig has started, so the output and the exit status are the command's
hand_over() {
    trap - EXIT
    "$@" >&3 2>&4 3>&- 4>&-
}

# await COMMAND...: repeats it until it succeeds, for at most a minute
await() {
    local deadline=$((SECONDS + 60))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || { echo "${0##*/}: gave up on: $*" >&2 && return 1; }
        sleep 0.05
    done
}

# The mount table is asked, since a stat would be a request.
mounted() {
    grep -qF " $1 " /proc/mounts
}

add_total() {
    awk '{ print; total += $2 } END { print "total", total + 0 }'
}

# Prints the rig's functions and settings, for another shell to run.
print_definitions() {
    local name
    for name in RIG server mount_point mount_options $option_names; do
        [[ ! -v $name ]] || declare -p "$name"
    done
    declare -f
}

# write_program FILE COMMAND: a program that runs COMMAND, which may be one of the rig's functions
write_program() {
    { echo "#!$BASH" && print_definitions && echo "$2"; } >"$1"
    chmod +x "$1"
}

# Each rig defines `attach FOLDER`, which mounts a new client there.
cold() {
    ! mounted "$mount_point" || umount "$mount_point" || umount -l "$mount_point"
    attach "$mount_point" </dev/null &>>"$RIG/log" || { tail -n 3 "$RIG/log" >&2 && return 1; }
    await mounted "$mount_point"
}
