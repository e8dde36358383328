# shellcheck shell=bash disable=SC2034 # the rigs and rig.sh use the variables
# For a rig whose servers run on this machine. They have a network namespace of their own, which a
# delayed link joins to the client's. Needs root. See rig.sh for what all rigs share.
#
# Such a rig defines `attach FOLDER` and `requests`, calls start_network, starts its servers, and
# ends with run_on_host or run_behind_link. The command then also has:
#   $BYSTANDER   a second, independent client of the same server
#   $SERVER_PID  the server that answers for metadata, to stop or to throttle; not in an emulator
#   $RIG         the folder with the settings and logs
# With the option cpu_pct, that server gets only so much of a CPU, and saturates before this
# machine does. WALKTOP_BUILD names the build folder.
# shellcheck source-path=SCRIPTDIR/lib
source "$(dirname "${BASH_SOURCE[0]}")/rig.sh"

option_names='dirs files delay_ms cpu_pct'
dirs=200 files=10 delay_ms=4 cpu_pct=0
server=192.0.2.1 client=192.0.2.2
rig_cgroups=$(findmnt -fno TARGET -t cgroup -O cpu || findmnt -fno TARGET -t cgroup2 || true)
delay_link=${WALKTOP_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../../../build}/tests/delay-link

on_server() {
    nsenter --net="$RIG/server.net" "$@"
}

# start_server COMMAND...: in the background, as $SERVER_PID
start_server() {
    nsenter --net="$RIG/server.net" "$@" 3>&- 4>&- &
    export SERVER_PID=$!
}

# listening PORT
listening() {
    [[ $(on_server ss -Hltn "sport = $1") ]]
}

needs_device() {
    (: <>"$1") 2>/dev/null || cannot_run "$1 cannot be opened"
}

# make_files FOLDER: `files` files of 1,000 bytes
make_files() {
    local f
    for ((f = 0; f < files; f++)); do printf '%1000s' '' >"$1/f$f"; done
}

# make_tree FOLDER: directory N, which is named dN, lies in directory (N - 1) / 8
make_tree() {
    local paths=("$1") d part makers=()
    for ((d = 1; d < dirs; d++)); do paths[d]=${paths[(d - 1) / 8]}/d$d; done
    printf '%s\0' "${paths[@]}" | xargs -0 mkdir -p
    for part in 0 1 2 3; do
        for ((d = part; d < dirs; d += 4)); do make_files "${paths[d]}"; done &
        makers+=($!)
    done
    for part in "${makers[@]}"; do wait "$part"; done
}

# start_network OPTIONS COMMAND...
start_network() {
    [[ -x $delay_link ]] || cannot_run "$delay_link has not been built"
    needs_device /dev/net/tun
    enter_namespaces "$@"
    mount_point=$RIG/mount
    mkdir "$RIG"/{bin,mount,bystander,export}
    start_log
    "$delay_link" $((delay_ms * 500)) 3>&- 4>&- &
    touch "$RIG/server.net"
    unshare --net="$RIG/server.net" ip link set lo up
    await ip link set far netns "$RIG/server.net"
    ip link set near addrgenmode none
    ip address add "$client/24" dev near
    ip link set near mtu 65000 txqueuelen 10000 up
    on_server ip link set far addrgenmode none
    on_server ip address add "$server/24" dev far
    on_server ip link set far mtu 65000 txqueuelen 10000 up

    # No name server can be reached, and a server that asked one would wait.
    hostname rig
    printf '127.0.0.1 localhost\n%s rig\n%s client\n' "$server" "$client" >"$RIG/hosts"
    printf '%s: files\n' passwd group hosts services >"$RIG/nsswitch.conf"
    mount --bind "$RIG/hosts" /etc/hosts
    mount --bind "$RIG/nsswitch.conf" /etc/nsswitch.conf
}

# The quota is a millisecond, the least allowed, so that the server pauses often and briefly.
cap_server() {
    local group=$rig_cgroups/${RIG##*/} period_us=$((100000 / cpu_pct))
    mkdir "$group"
    if [[ -e $group/cpu.max ]]; then
        echo "1000 $period_us" >"$group/cpu.max"
    else
        echo "$period_us" >"$group/cpu.cfs_period_us"
        echo 1000 >"$group/cpu.cfs_quota_us"
    fi
    echo "$SERVER_PID" >"$group/cgroup.procs"
}

# run_on_host COMMAND...
run_on_host() {
    write_program "$RIG/bin/cold" cold
    write_program "$RIG/bin/requests" requests
    attach "$RIG/bystander"
    await mounted "$RIG/bystander"
    cold
    ((cpu_pct == 0)) || cap_server
    PATH=$RIG/bin:$PATH BYSTANDER=$RIG/bystander hand_over "${@//\{\}/$mount_point}"
}

set_up_guest() {
    ip link set eth0 up
    ip address add 10.0.2.15/24 dev eth0
    ip route add default via 10.0.2.2
    export BYSTANDER=$RIG/bystander
    attach "$BYSTANDER"
    cold
}

# run_behind_link KIND COMMAND...: as run_on_host, but with Linux's own client in the emulator of
# guest.sh. The servers stay outside at full speed, and the guest asks there for their counts.
run_behind_link() {
    write_program "$RIG/count" requests
    socat "TCP-LISTEN:7000,bind=$client,fork" "EXEC:$RIG/count" 3>&- 4>&- &
    write_program "$RIG/bin/requests" "cat </dev/tcp/$client/7000"
    write_program "$RIG/bin/cold" cold
    hand_over run_in_guest "$@"
}
