# shellcheck shell=bash
# lib.sh, and a real terminal: a tmux of the test's own, whose screen can be read.
# shellcheck source=lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
unset TMUX NO_COLOR ESCDELAY LINES COLUMNS
export TERM=xterm-256color
# shellcheck disable=SC2034
readonly CLOCK=' [0-9]:[0-9][0-9] ' ENTRIES='[0-9.]+( k)? entries  ' BAR='(█|▐|▚|■|║|╌|▒|▓|░|·)'

our_tmux() {
    tmux -u -f /dev/null -S "$PWD/tmux" "$@"
}

# open_terminal COLUMNSxROWS COMMAND...: in place of the one before, if there was one
open_terminal() {
    if [[ ! -S tmux ]]; then
        our_tmux start-server \; set -s exit-empty off \; set -s escape-time 0 \; \
            set -g status off \; set -g default-terminal screen-256color
        at_exit our_tmux kill-server
    fi
    our_tmux kill-session 2>/dev/null || true
    rm -f pid status
    our_tmux new-session -d -x "${1%x*}" -y "${1#*x}" -c "$PWD" -- "${@:2}"
}

# launch COLUMNSxROWS COMMAND...: leaves the files pid and, once it has ended, status
launch() {
    # shellcheck disable=SC2016
    open_terminal "$1" bash -c '
        trap : INT QUIT
        modes=$(stty -g)
        (echo $BASHPID >pid && exec "$@")
        status=$?
        [[ $(stty -g) == "$modes" ]] || status+=", modes changed"
        echo "$status" >status
        exec cat' bash "${@:2}"
    eventually test -s pid
    pid=$(<pid)
}

# show ARGS...: walktop at 120x40, up to its first frame
show() {
    launch 120x40 walktop "$@"
    sees "q quit"
}

open_shell() {
    open_terminal 120x40 env PS1='ready> ' HISTFILE= bash --norc --noprofile -i
    sees "ready>"
}

press() {
    our_tmux send-keys -- "$@"
}

resize() {
    our_tmux resize-window -x "${1%x*}" -y "${1#*x}"
}

# Puts the screen into the file of that name.
look() {
    our_tmux capture-pane -p >screen
}

# shows REGEX...: the screen matches them all just now
shows() {
    look
    local pattern
    for pattern; do
        grep -qE -- "$pattern" screen || return 1
    done
}

hides() {
    ! shows "$1"
}

# soon COMMAND...: eventually, with the screen in the message if it fails
soon() {
    (eventually "$@") || fail "$(look && cat screen)"
}

sees() {
    soon shows "$@"
}

# on_screen REGEX: prints the first match on the screen as last read
on_screen() {
    grep -oE -m 1 -- "$1" screen | sed -n 1p
}

differs() {
    shows "$1" && [[ $(on_screen "$1") != "$2" ]]
}

# sees_change REGEX: what matches it is replaced by something else that does
sees_change() {
    sees "$1"
    soon differs "$1" "$(on_screen "$1")"
}

terminal_is_back() {
    [[ $(our_tmux display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}') == "0 1 0" ]]
}

# ends_with STATUS: and has left the terminal as it found it
ends_with() {
    soon test -s status
    equal "$(<status)" "$1"
    soon terminal_is_back
}

quit() {
    press q
    ends_with 0
}

# mount_slowfs OPTIONS: on ./slow, until the test ends
mount_slowfs() {
    needs_slowfs
    mkdir slow
    slowfs slow -o "$1" &
    disown
    at_exit fusermount3 -uz "$PWD/slow"
    at_exit kill -KILL $!
    eventually mountpoint -q slow
}

# A walk that goes on for as long as any test, and leaves the CPUs alone.
mount_endless() {
    mount_slowfs "dirs=1000000,latency_us=10000,slots=32"
}

small_tree() {
    mkdir -p tree/{a,b,c}/{d,e}
    touch tree/{a,b,c}/{1..5}
}

is_stopped() {
    [[ $(ps -o state= -p "$pid") == T ]]
}

now_ms() {
    echo $((${EPOCHREALTIME/[.,]/} / 1000))
}
