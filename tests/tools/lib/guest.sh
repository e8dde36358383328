# shellcheck shell=bash disable=SC2154 # rig.sh and the rig set the variables
# An emulated machine with Debian's kernel, for Linux's own NFS, CIFS and Ceph clients. A command
# there runs as root and sees this machine's files, and what it writes is thrown away.
#
# Counts of requests are real, but the emulated CPU is slow, so rates mean something only with a
# delay of 50 ms or more. The option limit_s says when to give up. The first run fetches Debian's
# kernel package into ~/.cache/walktop.

option_names+=' limit_s'
limit_s=300

# The kernel is unpacked, not installed. Its first process loads the modules that $kind needs,
# and mounts this machine's root, read-only.
build_guest() {
    local package release kind module
    local -A modules=(
        [nfs]='nfsd nfsv3 nfsv4 sch_netem autofs4 fuse'
        [cifs]='virtio_net cmac ctr ccm gcm ghash-generic sha512_generic nls_utf8 cifs'
        [ceph]='virtio_net crc32c_generic ceph')
    rm -rf "${guest:?}"/{kernel,boot}
    mkdir -p "$guest"/{kernel,boot/bin,boot/modules}
    package=$(apt-cache depends linux-image-amd64 | awk '/Depends/ && !n++ { print $2 }') || true
    (cd "$guest" && apt-get download -qq "$package" 2>/dev/null && dpkg-deb -x ./*.deb kernel &&
        rm ./*.deb) || cannot_run "Debian's linux-image-amd64 cannot be fetched"
    release=${package#linux-image-}
    [[ -d $guest/kernel/lib ]] || ln -s usr/lib "$guest/kernel/lib"
    depmod -b "$guest/kernel" "$release"
    for kind in "${!modules[@]}"; do
        xargs modprobe -d "$guest/kernel" -S "$release" -a --show-depends \
            virtio_pci 9pnet_virtio 9p overlay <<<"${modules[$kind]}" |
            awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
            while read -r module; do
                cp "$module" "$guest/boot/modules/"
                basename "$module"
            done >"$guest/boot/$kind.order"
    done
    cp "$(command -v busybox)" "$guest/boot/bin/"
    cat >"$guest/boot/init" <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in $(cat /$kind.order); do insmod /modules/$module; done
mkdir /host /changes /new
mount -t 9p -o ro,trans=virtio,msize=262144,cache=loose host /host
mount -t tmpfs changes /changes && mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /new
mount -t proc proc /new/proc && mount -t sysfs sys /new/sys && mount -t devtmpfs dev /new/dev
mount -t debugfs debugfs /new/sys/kernel/debug
mkdir /new/dev/pts && mount -t devpts devpts /new/dev/pts && ln -s /proc/self/fd /new/dev/fd
mount -t tmpfs run /new/run && mkdir /new/run/job && mount -t 9p -o trans=virtio job /new/run/job
ip link set lo up
exec switch_root /new /bin/bash /run/job/boot
END
    chmod +x "$guest/boot/init"
    mv "$guest"/kernel/boot/vmlinuz-* "$guest/vmlinuz"
    (cd "$guest/boot" && find . | cpio -o -H newc --quiet) >"$guest/initrd.new"
    rm -r "${guest:?}"/{kernel,boot}
    mv "$guest/initrd.new" "$guest/initrd"
}

# It may need the network, so call it before enter_namespaces.
prepare_guest() {
    [[ $(uname -m) == x86_64 ]] || cannot_run "it runs this machine's programs on x86-64"
    needs_programs "qemu-system-x86 busybox-static kmod cpio" \
        qemu-system-x86_64 busybox depmod cpio apt-get
    ! ldd "$(command -v busybox)" &>/dev/null || cannot_run "busybox is not that of busybox-static"
    guest=${XDG_CACHE_HOME:-$HOME/.cache}/walktop/guest-$(declare -f build_guest | cksum | cut -d' ' -f1)
    mkdir -p "$guest" || cannot_run "$guest cannot be made"
    {
        flock 9
        [[ -e $guest/initrd ]] || build_guest
    } 9>"$guest/lock"
}

# run_in_guest KIND COMMAND...: boots with the modules for nfs, cifs or ceph, and runs the rig's
# function set_up_guest and then the command. Only a client of outside servers gets a network.
run_in_guest() {
    local kind=$1 job=$RIG/job network=(-nic none)
    [[ $kind == nfs ]] || network=(-nic 'user,model=virtio-net-pci,ipv6=off')
    shift
    mkdir "$job"
    cat >"$job/boot" <<END
$(print_definitions)
export PATH=${RIG@Q}/bin:${PATH@Q} LANG=C.UTF-8 HOME=/root
(
    set -e
    set_up_guest
    set +e
    cd ${PWD@Q} && $(printf '%q ' "${@//\{\}/$mount_point}") >/run/job/out 2>/run/job/err </dev/null
    echo \$? >/run/job/status
)
echo o >/proc/sysrq-trigger
sleep 10
END
    timeout --foreground "$limit_s" qemu-system-x86_64 -accel tcg -smp 2 -m 1536 -nodefaults \
        -display none -no-reboot -serial "file:$job/console" "${network[@]}" \
        -kernel "$guest/vmlinuz" -initrd "$guest/initrd" \
        -append "console=ttyS0 quiet panic=-1 mitigations=off kind=$kind" \
        -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
        -virtfs "local,path=$job,mount_tag=job,security_model=none" </dev/null || true
    [[ ! -e $job/out ]] || { cat "$job/out" && cat "$job/err" >&2; }
    if [[ ! -e $job/status ]]; then
        echo "${0##*/}: the command did not finish. The console's last lines:" >&2
        tail "$job/console" >&2
        return 125
    fi
    return "$(<"$job/status")"
}
