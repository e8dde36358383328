#!/usr/bin/env bash
# ./dev release-check [test_NAME...]: tries the last commit as a stranger would get it, outside the
# checkout. It takes many minutes, and the checks in a fresh root need root and a package mirror.
# SUITE (default: this system's) and MIRROR choose what debootstrap installs.
# shellcheck disable=SC2016 # jq and other shells expand what is in single quotes
# shellcheck source=../e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

clone() {
    git clone -q "file://$WALKTOP_SOURCE" "$1"
}

# build_clone CMAKE_ARGS...
build_clone() {
    clone clone
    cmake -S clone -B build -DWALKTOP_WERROR=ON "$@" >/dev/null
    cmake --build build --parallel "$(nproc)" >/dev/null
}

fresh_root() {
    ((EUID == 0)) || skip "debootstrap needs root"
    local suite=${SUITE:-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)} components=main
    if grep -q ubuntu "/usr/share/debootstrap/scripts/$suite"; then components=main,universe; fi
    debootstrap --variant=minbase --components=$components "$suite" root ${MIRROR:+"$MIRROR"} >log ||
        fail "debootstrap failed: $(tail -n 5 log)"
    cp /etc/hosts root/etc/
    apt-config dump | grep -iE '^Acquire::https?::Proxy' >root/etc/apt/apt.conf.d/proxy || true
}

# The mounts live in a namespace of their own, so they are gone before the folder is removed.
in_root() {
    unshare --mount --pid --fork sh -ec 'mount --bind root root; cd root; mkdir -p old
        mount -t proc proc proc; mount --rbind /dev dev; mount --rbind /sys sys
        pivot_root . old; cd /; umount -l old
        exec env -i PATH=/usr/sbin:/usr/bin HOME=/root sh -ec "$0"' "$1"
}

test_a_clone_builds_with_gcc_and_runs() {
    # Ubuntu's gcc fortifies by default, which brings warnings of its own.
    CC=gcc CFLAGS="-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3" build_clone -DWALKTOP_TESTS=ON
    build/walktop --json clone >run.json
    holds run.json --argjson entries "$(find clone | wc -l)" '.totals.entries == $entries'
}

test_clang_builds_everything_without_a_warning() {
    CC=clang build_clone -DWALKTOP_TESTS=ON
    build/walktop --json clone >run.json
    holds run.json .complete
}

test_it_builds_without_pictures() {
    build_clone -DWALKTOP_PICTURES=OFF
    lacks build/CMakeCache.txt PANGOCAIRO
    PATH=$PWD/build:$PATH refused WALKTOP_PICTURES clone --report r.png
    build/walktop clone --report r.txt >/dev/null
    contains r.txt work
}

test_the_package_installs_and_runs_in_a_fresh_root() {
    fresh_root
    clone clone
    clone/dev package >log 2>&1 || fail "$(tail -n 20 log)"
    cp clone/build-package/walktop_*.deb root/walktop.deb
    in_root 'apt-get update; apt-get install -y --no-install-recommends /walktop.deb
        walktop --report /r.json --report /r.png /usr
        apt-get install -y --no-install-recommends gcc libc6-dev pkg-config
        cc -o example /usr/share/doc/walktop/docs/example.c $(pkg-config --cflags --libs walktop)
        ./example' >log 2>&1 || fail "$(tail -n 20 log)"
    holds root/r.json '.complete and .totals.entries > 1000'
    equal "$(head -c 4 root/r.png | tail -c 3)" PNG
    [[ -d root/usr/share/fonts/truetype/dejavu ]]
}

test_the_two_commands_work_in_a_fresh_root() {
    fresh_root
    clone root/walktop
    in_root 'cd walktop; ./dev run --json /usr' >run.json 2>log || fail "$(tail -n 20 log)"
    holds run.json '.complete and .totals.entries > 1000'
    in_root 'cd walktop; ./dev test' >log 2>&1 || fail "$(tail -n 200 log)"
    tail -n 12 log
}

run_tests "$@"
