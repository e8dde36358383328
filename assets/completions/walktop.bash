# shellcheck shell=bash
# Completion of walktop's command line, for the bash-completion package.

_walktop() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split choices
    _init_completion -s || return

    local word
    for ((word = 1; word < COMP_CWORD; word++)); do
        if [[ ${COMP_WORDS[word]} == --run ]]; then
            _command_offset $((word + 1))
            return
        fi
    done

    case $prev in
    --max-rate | --max-slowdown) choices=off ;;
    --theme) choices="dark light" ;;
    -p | --pid) choices=$(command ps -e -o pid=) ;;
    --attach) choices=$(sed -n 's,.* @walktop/\([0-9]*\)/.*,\1,p' /proc/net/unix) ;;
    -j | --workers) choices=auto ;;
    --op) choices="list stat read" ;;
    --detail) choices="off basic full" ;;
    --trace-version) choices="0 1" ;;
    -c | --chunk | --max-workers | --at | --read-limit | --exclude | --duration | --interval | --title | \
        --launcher | --clients | --fail-if-slower)
        return
        ;;
    --list | --report | --record | --replay | --perfetto)
        _filedir
        return
        ;;
    --screenshot-dir)
        _filedir -d
        return
        ;;
    *)
        if [[ $cur == -* ]]; then
            choices="--workers --chunk --max-workers --serial --tune --at --op --read-limit
                --one-file-system --exclude --loop --duration --detail --interval --batch --json
                --stream --list --report --screenshot-dir --title --ascii --compare --record
                --trace-version --replay --follow --perfetto --max-rate --max-slowdown --gentle
                --cached-sizes --launcher --clients --run --pid --steer --full-command
                --attach --theme --fail-if-slower --help --version"
        elif [[ " ${words[*]} " == *" --compare "* ]]; then
            _filedir json
            return
        else
            _filedir -d
            return
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
}

complete -F _walktop walktop
