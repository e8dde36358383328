#!/usr/bin/env bash
# Bad usage, and --help, the man page and the completions, which must stay in step.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

assets=$WALKTOP_SOURCE/assets

test_a_bad_value_is_named_with_its_limits() {
    refused "--workers '0': expected 1 to 1,024" -j 0
    refused "--workers '1025'" -j1025
    refused "--workers 'many'" --workers=many
    refused "--chunk '4097': expected 1 to 4,096" -c 4097
    refused "--max-workers '-1'" --max-workers -1
    refused "--op 'write': expected list, stat or read" --op write
    refused "--detail 'all'" --detail all
    refused "--read-limit '2T'" --op read --read-limit 2T
    refused "--duration '1,5'" --duration 1,5
    refused "--duration 'nan'" --duration nan
    refused "--interval '0'" --interval 0
    refused "--trace-version '2'" --record t --trace-version 2
    refused "--max-rate '0'" --max-rate 0
    refused "--max-rate '2x'" --max-rate 2x
    refused "--max-slowdown '1'" --max-slowdown 1
    refused "--theme 'blue': expected dark or light" --theme blue
    refused "--fail-if-slower '100'" --compare a b --fail-if-slower 100
    refused "--pid '0'" -p 0
    refused "--report ''" --report ''
    refused "at most 400 bytes" --title "$(printf %0401d 0)"
    local change
    for change in 1 1:workers 1:workers=0 x:workers=1 -1:chunk=1 1:speed=2 1:chunk=4097; do
        refused "--at '$change'" --at "$change"
    done
}

test_bad_syntax_is_named() {
    refused "unknown option --frobnicate" --frobnicate=3
    refused "unknown option -z" -bz
    refused "--re is ambiguous; it could be any of --read-limit --report --record --replay" --re x
    refused "--workers needs a value" -j
    refused "--title needs a value" --title
    refused "--json takes no value" --json=yes
    refused 'unknown option --\x1b[2J\n' $'--\e[2J\n'
}

test_options_that_do_not_go_together_are_refused() {
    refused "--workers cannot be used with --serial" --serial -j 2
    refused "--tune cannot be used with --serial" --serial --tune
    refused "--at cannot be used with --serial" --serial --at 1:chunk=2
    refused "--json cannot be used with --stream" --json --stream
    refused "--follow needs --replay" --follow
    refused "--perfetto needs --replay" --perfetto p.json
    refused "can be read only once" --replay - --perfetto p.json --json
    refused "can be read only once" --replay <(true) --perfetto p.json --report r.md
    refused "--read-limit needs --op read" --read-limit 1K
    refused "--trace-version needs --record" --trace-version 1
    refused "--loop cannot be used with --replay" --replay t --loop
    refused "takes no path: /srv" --replay t /srv
    refused "--replay cannot be used with --compare" --compare a b --replay t
    refused "two JSON reports" --compare a
    refused "at most eight" --compare {1..9}
    refused "--fail-if-slower needs --compare" --fail-if-slower 5
    refused "--gentle cannot be used with --max-slowdown" --gentle --max-slowdown 2
    refused "--chunk cannot be used with --run" -c 2 --run true
    refused "--at cannot set a chunk with --run" --at 1:chunk=2 --run true
    refused "--gentle cannot be used with --pid: only a program that --run starts" --gentle -p 1
    refused "--steer needs --run" --steer .
    refused "--pid cannot be used with --run" -p 1 --run true
    refused "takes no path: /srv" /srv --run true
    refused "takes no path: /srv" -p 1 /srv
    refused "--list cannot be used with --launcher" --launcher true --list -
    refused "--serial cannot be used with --launcher" --launcher true --serial
    refused "--loop cannot be used with --launcher" --launcher true --loop
    refused "--launcher cannot be used with --run" --launcher true --run true
    refused "--clients needs --launcher" --clients 2
    refused "--run needs a value" --run --
    refused "cannot both use standard output" --list - --json
    refused "--list may be given only once" --list a --list b
    equal "$(ls)" $'err\nout'
}

test_an_abbreviation_must_fit_one_option() {
    refused "--max-workers needs a value" --max-w
    refused "option --max is ambiguous; it could be any of --max-workers --max-rate --max-slowdown" --max 4
}

test_lists_past_their_limits_are_refused() {
    refused "the limit is 1,024" {1..1025}
    refused "at most 10,000 times" --at={1..10001}:chunk=1
}

test_help_follows_the_habits_of_gnu_tools() {
    walktop --help >help.txt 2>err
    equal "$(walktop -h)" "$(<help.txt)"
    equal "$(<err)" ""
    [[ $(head -n 1 help.txt) == "Usage: walktop [OPTION]... [PATH]..." ]]
    (($(wc -L <help.txt) <= 80))
    equal "$(grep -E '^[A-Z].*:$' help.txt | tail -n 1)" "Examples:"
    [[ $(walktop -V) =~ ^walktop\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
    exits 2 walktop --help >/dev/full 2>err
    contains err "No space left"
}

# Reads text, and writes the options that it names, one a line.
options_in() {
    grep -oP -- '(?<![\w-])(--[a-z][a-z-]+|-[a-zA-Z](?![\w-]))' | sort -u
}

help_options() {
    walktop --help | grep -oP '^  (-\w,|   ) --[a-z-]+' | options_in
}

man_section() {
    groff -man -Tascii -P-cbou -rLL=200n "$assets/walktop.1" | sed -n "/^$1\$/,/^[A-Z]/p"
}

test_the_man_page_has_each_option_and_no_other() {
    (($(help_options | wc -l) > 30))
    diff <(help_options) <(man_section OPTIONS | options_in)
    equal "$(groff -man -ww -z "$assets/walktop.1" 2>&1)" ""
}

test_the_man_page_has_each_key_and_no_other() {
    walktop --help | sed -n '/^Keys/,/^$/{/^  /p}' >columns
    { cut -c -42 columns && cut -c 43- columns; } | awk 'NF { $1 = $1; print }' | sort >keys
    (($(wc -l <keys) > 30))
    diff keys <(man_section KEYS | grep -P '^ +\S+( or \S+)?  +\S' | awk '{ $1 = $1; print }' | sort)
}

# The completions of a command line's last word, from the real bash-completion.
bash_completes() {
    bash -c '. /usr/share/bash-completion/bash_completion; . "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
        COMP_POINT=${#COMP_LINE}
        _walktop 2>/dev/null
        printf "%s\n" "${COMPREPLY[@]}"' "$assets/completions/walktop.bash" walktop "$@" | sort -u
}

test_bash_completes_each_option() {
    [[ -f /usr/share/bash-completion/bash_completion ]] || skip "bash-completion is not installed"
    diff <(help_options | grep -- ^--) <(bash_completes --)
    mkdir folder
    touch file.json file.txt
    equal "$(bash_completes --op r)" read
    equal "$(bash_completes f)" folder
    equal "$(bash_completes --compare file)" file.json
    equal "$(bash_completes --title f)" ""
}

zsh_shows() {
    tmux -S socket capture-pane -p >screen
    grep -qF -- "$1" screen
}

test_zsh_completes_each_option() {
    command -v zsh >/dev/null || skip "zsh is not installed"
    cp "$assets/completions/walktop.zsh" _walktop
    # shellcheck disable=SC2016 # for zsh to expand
    echo 'fpath=($PWD $fpath); autoload compinit; compinit -D -u; LISTMAX=999; PS1="ready "' >.zshrc
    ZDOTDIR=$PWD tmux -S socket -f /dev/null new-session -d -x 120 -y 80 zsh -d
    at_exit tmux -S "$PWD/socket" kill-server
    eventually zsh_shows ready
    tmux -S socket send-keys "walktop -" Tab
    eventually zsh_shows "worker threads"
    diff <(help_options) <(options_in <screen)
    tmux -S socket send-keys C-u "walktop --detail f" Tab
    eventually zsh_shows "--detail full"
}

run_tests "$@"
