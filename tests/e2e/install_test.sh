#!/usr/bin/env bash
# What `cmake --install` gives, used from outside the checkout as another project would.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

cached() {
    sed -n "s/^$1:[A-Z]*=//p" "$WALKTOP_BUILD/CMakeCache.txt"
}

install_here() {
    [[ -z $(cached WALKTOP_SANITIZE) ]] || skip "only a sanitized program can link this library"
    cmake --install "$WALKTOP_BUILD" --prefix "$PWD/first" >/dev/null
    mv first prefix # nothing may depend on where it was put
    libdir=$PWD/prefix/$(cached CMAKE_INSTALL_LIBDIR)
    cp "$WALKTOP_SOURCE/docs/example.c" .
    find prefix/include -name '*.h' -printf '#include <%P>\n' >user.cpp
    echo 'int main() { return *walktop_version() ? 0 : 1; }' >>user.cpp
}

test_the_installed_program_works() {
    install_here
    local picture=r.png
    [[ $(cached WALKTOP_PICTURES) != OFF ]] || picture=r.txt
    prefix/bin/walktop --json --report $picture prefix/include >run.json
    holds run.json '.complete and .totals.entries > 4'
    [[ -s $picture ]]
    prefix/bin/walktop --json -j 1 --run ls prefix >run.json 2>/dev/null
    holds run.json '.gate.calls > 0'
    (cd prefix/share && ls man/man1/walktop.1 bash-completion/completions/walktop \
        zsh/site-functions/_walktop >/dev/null)
}

test_the_library_exports_only_its_public_functions() {
    install_here
    nm -D --defined-only "$libdir/libwalktop.so.1" | awk '$2 == "T" { print $3 }' >exported
    contains exported walktop_version
    local symbol
    while read -r symbol; do
        grep -rqw -- "$symbol" prefix/include || fail "$symbol is in no public header"
    done <exported
    ldd "$libdir/libwalktop.so.1" >needed
    if grep -E 'curses|libev\.|cairo' needed; then fail "the library needs the screen's libraries"; fi
}

test_programs_build_with_pkg_config() {
    install_here
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs walktop)
    cc -o example example.c "${flags[@]}"
    c++ -o user user.cpp "${flags[@]}"
    LD_LIBRARY_PATH=$libdir ./user
    LD_LIBRARY_PATH=$libdir ./example >out
    contains out "on CPU"
}

test_programs_build_with_cmake() {
    install_here
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(user C CXX)
find_package(walktop 1.0 REQUIRED)
link_libraries(walktop::walktop)
add_executable(example example.c)
add_executable(user user.cpp)
END
    cmake -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" >/dev/null
    cmake --build build >/dev/null
    build/user
}

run_tests "$@"
