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

# conda-forge has the C library of RHEL 8, and builds its libraries to run on it.
test_it_builds_and_runs_on_glibc_2_28() {
    command -v micromamba >/dev/null || skip "glibc 2.28 comes through micromamba"
    micromamba create -q -y -p "$PWD/old" -c conda-forge sysroot_linux-64=2.28 util-linux ncurses \
        libev jansson=2.14 zlib zstd libunistring >log 2>&1 || fail "$(tail log)"
    local system=$PWD/old/x86_64-conda-linux-gnu/sysroot
    local libraries=$system/lib64:$system/usr/lib64:$PWD/old/lib
    PKG_CONFIG_LIBDIR=$PWD/old/lib/pkgconfig build_clone -DWALKTOP_PICTURES=OFF \
        -DCMAKE_PREFIX_PATH="$PWD/old" -DCMAKE_C_FLAGS="--sysroot=$system -B$system/usr/lib64 -isystem $PWD/old/include" \
        -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$libraries" -DCMAKE_SYSROOT="$system"
    "$system/lib64/ld-linux-x86-64.so.2" --library-path "$libraries" build/walktop --json \
        --record run.zst clone >run.json
    holds run.json --argjson entries "$(find clone | wc -l)" '.totals.entries == $entries'
}

# Debian has musl but no libraries built for it. So theirs lend only their headers and names: this
# shows that every file compiles, and that musl has every function that walktop calls.
test_it_compiles_and_links_against_musl() {
    mkdir include lib
    ln -s "$(gcc -print-file-name=libncursesw.so.6)" lib/libncursesw.so
    ln -s "$(gcc -print-file-name=libtinfo.so.6)" lib/libtinfo.so
    ln -s /usr/include/{linux,asm-generic,"$(gcc -print-multiarch)"/asm,libmount,unistring} \
        /usr/include/{ev,jansson*,z{lib,conf,std*},uni{conv,ctype,str,types,width},{n,}curses*,term,unctrl}.h include/
    CC=musl-gcc build_clone -DWALKTOP_PICTURES=OFF -DCMAKE_C_FLAGS="-isystem $PWD/include" \
        -DCMAKE_LIBRARY_ARCHITECTURE="$(gcc -print-multiarch)" -DEV_INCLUDE_DIR="$PWD/include" \
        -DCMAKE_EXE_LINKER_FLAGS="-L$PWD/lib -Wl,--allow-shlib-undefined"
    readelf -l build/walktop >segments
    contains segments ld-musl
}

test_the_static_program_runs_as_a_plain_user_in_a_bare_root() {
    ((EUID == 0)) || skip "a root of its own needs root"
    clone clone
    mkdir -p root/{proc,tmp,dev}
    chmod 1777 root/tmp
    clone/assets/packaging/make-static static >log 2>&1 || fail "$(tail -n 20 log)"
    tar -xzf static/walktop-*.tar.gz -C root --strip-components=1
    cp -r clone/src root/tree
    bare() {
        unshare --mount --pid --fork sh -ec 'mount -t proc proc root/proc
            exec env -i /usr/sbin/chroot --userspec=65534:65534 root /walktop "$@"' sh "$@"
    }
    bare -b --record /tmp/run.zst --report /tmp/run.json --report /tmp/run.txt /tree >summary
    holds root/tmp/run.json --argjson bytes "$(du -sB1 root/tree | cut -f1)" '.totals.bytes == $bytes'
    bare --replay /tmp/run.zst --json >replayed.json
    holds replayed.json .complete
    { printf '\xff\xfe' && iconv -t UTF-16LE root/tmp/run.json; } >root/tmp/wide.json
    bare --compare /tmp/run.json /tmp/wide.json >summary
    exits 2 bare --report /tmp/run.png /tree 2>err
    contains err pictures
    exits 2 bare --steer --run /walktop -V 2>err
    contains err "static or 32-bit walktop cannot steer"
}

test_many_clients_work_under_mpich() {
    build_clone -DWALKTOP_TESTS=ON -DWALKTOP_PICTURES=OFF -DMPI_EXECUTABLE_SUFFIX=.mpich
    export WALKTOP_BUILD=$PWD/build MPIRUN=mpirun.mpich
    RANKS="1 2 3 4 5 6 7 8" bash clone/tests/e2e/cluster_test.sh
    # Half of these need Open MPI, so the file as a whole may count as skipped.
    bash clone/tests/e2e/launcher_test.sh || (($? == SKIPPED))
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
