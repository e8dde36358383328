#!/usr/bin/env bash
# What is shown and saved of a watched program's command line.
# shellcheck disable=SC2016 # jq's and perl's variables
# shellcheck source=tests/e2e/terminal.sh
source "$(dirname "$0")/terminal.sh"

readonly SECRETS=(--password=hunter2 https://bob:hunter2@host/ -phunter2 --token hunter2 KEY=hunter2
    "--header:x hunter2" -j=hunter2 /no/such/hunter2)
readonly OUTPUTS=(--report r.json --report r.md --report r.csv --report r.txt --record r.trace)

make_programs() {
    printf '%s\n' '#!/bin/sh' 'exit 0' | tee prog dust >/dev/null
    chmod +x prog dust
}

# keeps EXPECTED COMMAND...
keeps() {
    walktop --json --run "${@:2}" >report.json
    equal "$(jq -r .watched.command report.json)" "$1"
    equal "$(jq -r .conditions.command report.json)" "walktop --json --run $1"
}

none_is_saved() {
    walktop --replay r.trace --perfetto r.perfetto
    contains r.json --password=
    if grep -l hunter2 r.*; then fail "those files hold the secret"; fi
}

test_no_output_holds_a_secret() {
    make_programs
    walktop --stream "${OUTPUTS[@]}" --run ./prog "${SECRETS[@]}" >r.lines
    walktop -b --run=./prog "${SECRETS[@]}" 2>r.summary
    none_is_saved
}

test_nor_does_one_of_a_running_process() {
    perl -e 'open READY, ">ready"; sleep' -- "${SECRETS[@]}" &
    at_exit kill $!
    eventually test -e ready
    walktop -b "${OUTPUTS[@]}" --duration 0.3 -p $! >r.summary
    none_is_saved
}

test_nor_does_the_screen_or_its_picture() {
    make_programs
    launch 200x40 walktop --screenshot-dir . --run ./prog "${SECRETS[@]}"
    sees "password=" "exit 0"
    hides hunter2
    press S
    sees Saved
    if grep -l hunter2 walktop-*; then fail "those files hold the secret"; fi
}

test_a_command_line_that_was_rewritten_is_no_way_around() {
    perl -e '$0 = "server --password=hunter2 https://bob:hunter2\@host"; open READY, ">ready"; sleep' &
    at_exit kill $!
    eventually test -e ready
    walktop --json --duration 0.3 -p $! >report.json
    holds report.json '.watched.command == "server..."'
}

test_names_paths_and_thread_counts_are_kept() {
    make_programs
    mkdir "my data"
    keeps "prog --password=... ... -p... --all -x - --" ./prog --password=1 word -p1 --all -x - --
    keeps "prog 'my data' --into=/tmp -C/tmp ..." ./prog "my data" --into=/tmp -C/tmp missing
    keeps "prog -j8 --threads 16 --checkers=43 --pin ... -T ... -j ..." \
        ./prog -j8 --threads 16 --checkers=43 --pin 1234 -T 4 -j 12345678
    keeps "env GOMAXPROCS=4 ... ./dust -T 4" env GOMAXPROCS=4 PIN=4 ./dust -T 4
}

test_paths_are_those_of_the_process() {
    mkdir -p there/data
    touch ours
    env -C there perl -e 'open READY, ">../ready"; sleep' data ours &
    at_exit kill $!
    eventually test -e ready
    walktop --json --duration 0.3 -p $! >report.json
    holds report.json '.watched.command == "perl -e ... data ..."'
}

test_a_path_on_a_dead_mount_holds_nothing_up() {
    make_programs
    mount_slowfs dirs=2
    kill -STOP $! # the server
    keeps "prog /tmp ..." ./prog /tmp slow/d0/f0
}

test_the_whole_line_can_be_asked_for() {
    make_programs
    walktop --json --full-command --run ./prog --password=hunter2 word >report.json
    holds report.json '.watched.command == "prog --password=hunter2 word"'
    holds report.json '.conditions.command == "walktop --json --full-command --run ./prog --password=hunter2 word"'
}

test_a_mounts_source_keeps_no_password() {
    needs_mounts
    mkdir point
    unshare -rm sh -c 'mount -t tmpfs ftp://bob:hunter2@host/pub point && walktop --json point' >report.json
    holds report.json '.storage[0].source == "ftp://...@host/pub"'
}

run_tests "$@"
