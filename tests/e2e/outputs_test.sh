#!/usr/bin/env bash
# Where reports go, and what is in them.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

small_tree() {
    mkdir -p tree/sub
    seq 1000 >tree/sub/file
}

no_drafts() {
    equal "$(find . -name '.walktop-*')" ""
}

test_the_json_has_every_promised_field() {
    small_tree
    walktop --json --title "a caption" tree >run.json
    # shellcheck disable=SC2016 # jq's variable
    holds run.json '
        def has_all($names): ($names | split(" ")) - keys == [];
        def times: (.attribution | has_all("wall_ns work_ns starved_ns lock_wait_ns send_ns claims"
            + " lock_ops lock_contended accounted_ns")) and (.park_ns | length) == 10;
        has_all("version complete passes elapsed_ns entries_seen active_workers chunk cpu_ns"
            + " slowest_dirs errors tuning trace")
        and .schema == 1 and .title == "a caption" and .ended_by == "finished" and times
        and (.host | has_all("name kernel cpus"))
        and (.roots[0] | has_all("path fs_type mount_options"))
        and (.totals | has_all("entries dirs bytes apparent_bytes errors vanished"))
        and (.workers[0] | has_all("id entries cpu_ns") and times)
        and (.helpers[0] | has_all("name wall_ns cpu_ns park_ns"))
        and (.operators.scan | has_all("invocations real_ns cpu_ns p50_ns p99_ns max_ns"))
        and (.steps | has_all("count real_ns cpu_ns wait_count wait_ns wait_by_reason idle_count idle_ns"))
        and (.verdict | has_all("bound cause text"))
        and (.settings[0] | has_all("start_ns duration_ns workers chunk entries"))
        and (.subtrees[0] | has_all("path entries bytes work_ns"))
        and ([.. | objects | to_entries[] | select(.key | endswith("_ns")).value | numbers]
            | all(. == floor))'
    local field
    for field in $(jq -r 'keys[]' run.json); do
        contains "$WALKTOP_SOURCE/docs/report.md" "\`$field\`"
    done
}

test_the_formats_agree() {
    needs_slowfs
    with-slowfs dirs=100 walktop -j 8 {} --report r.json --report r.md --report r.txt >summary
    local share file
    for share in work starved; do
        share=$(printf '%.1f%%' "$(jq "100 * .attribution.${share}_ns / (.attribution.wall_ns + .held_ns)" r.json)")
        for file in r.md r.txt summary; do contains $file "${share/100.0/100}"; done
    done
    share=$(awk '/^ +waiting for storage/ { print $6 + 0 }' summary)
    holds r.json "100 * .park_ns.storage_metadata / (.attribution.wall_ns + .held_ns) - $share | fabs < 0.5"
    share=$(awk '$2 == "storage_metadata" { print $7 + 0 }' r.md)
    holds r.json "100 * .park_ns.storage_metadata / (.cpu_ns + (.park_ns | add)) - $share | fabs < 0.0501"
    contains r.md "1,100, of which 100 are directories"
    contains summary "$(jq -r .verdict.text r.json)"
}

odd_names=($'a\nb' $'\e[2J' $'\xc2\x9b' $'\x7f' %s%n $'\xff' $'q"\\' '日本語')

test_json_stays_valid_whatever_the_names() {
    mkdir tree
    (cd tree && mkdir -- "${odd_names[@]}")
    walktop --json --title $'\xff\e' tree >run.json
    equal "$(LC_ALL=C tr -d ' -~\n' <run.json)" ""
    holds run.json '.title == "\\xff\u001b" and ([.subtrees[].path[5:]] | sort) ==
        (["a\nb", "\u001b[2J", "\u009b", "\u007f", "%s%n", "\\xff", "q\"\\", "日本語"] | sort)'
}

test_the_summary_holds_no_control_codes() {
    mkdir -- "${odd_names[@]}"
    walktop -b -- "${odd_names[@]}" >summary
    if grep -aP '\p{Cc}' summary || grep -axv '.*' summary; then fail "not harmless text"; fi
    contains summary '\x1b[2J'
    contains summary 日本語
    LC_ALL=C walktop -b 日本語 >summary
    contains summary '\u65e5'
}

test_markdown_keeps_names_as_text() {
    command -v cmark-gfm >/dev/null || skip "cmark-gfm is not installed"
    # shellcheck disable=SC2016 # backticks are the point
    local name names=('<img src=x>' 'a|b' 'a\|b' '`c`' '**d** _e_ ~~f~~' '![g](h)' '&amp;' 'www.i.org'
        'j@k.org' '日本語 #')
    mkdir tree
    (cd tree && mkdir -- "${names[@]}")
    walktop -b --report r.md --title "${names[*]} http://l.org #" tree >/dev/null
    echo "<body>$(cmark-gfm --unsafe -e table -e autolink -e strikethrough r.md)</body>" >r.xml
    equal "$(xmllint --xpath 'string(//h2)' r.xml)" "walktop: ${names[*]} http://l.org #"
    for name in "${names[@]}"; do
        equal "$(xmllint --xpath "count(//td[4][. = 'tree/$name'])" r.xml)" 1
    done
    equal "$(xmllint --xpath 'count(//a | //img | //code | //em | //del | //td/*)' r.xml)" 0
}

test_a_decimal_comma_locale_changes_nothing() {
    localedef -i de_DE -f UTF-8 ./de_DE.UTF-8 || skip "the locale sources are not installed"
    small_tree
    local german=(env LOCPATH="$PWD" LC_ALL=de_DE.UTF-8)
    equal "$("${german[@]}" locale decimal_point)" ,
    "${german[@]}" walktop --loop --duration 0.25 --report r.json --report r.txt tree >summary
    holds r.json '.ended_by == "duration" and .elapsed_ns >= 250e6'
    grep -qE '[0-9]\.[0-9]%' summary
    if grep -E '[0-9],[0-9]%' summary r.txt; then fail "a decimal comma"; fi
}

test_outputs_are_checked_before_anything_is_touched() {
    small_tree
    echo old | tee list >old.json
    mkdir folder.json
    ln -s loop.json loop.json
    local first=(tree --list list --report old.json --report new.json)
    refused "none/r.json: No such file" "${first[@]}" --report none/r.json
    refused "none/t: No such file" "${first[@]}" --record none/t
    refused "folder.json: Is a directory" "${first[@]}" --report folder.json
    refused "Too many levels" "${first[@]}" --report loop.json
    refused "r.pdf: the name must end in" "${first[@]}" --report r.pdf
    refused "/proc/r.json" "${first[@]}" --report /proc/r.json
    refused nowhere --report old.json --report new.json nowhere
    equal "$(cat list old.json)" $'old\nold'
    [[ ! -e new.json ]]
    no_drafts
}

test_no_output_may_be_another_or_an_input() {
    small_tree
    walktop --json tree >a.json
    cp a.json copy
    ln a.json hard.json
    ln -s new.json dangling.json
    refused "are the same file" tree --report new.json --report tree/../new.json
    refused "are the same file" tree --list new.json --report dangling.json
    refused "are the same file" tree --list a.json --record hard.json
    refused "are the same file" --compare a.json a.json --report hard.json
    refused "are the same file" --replay a.json --perfetto ./a.json
    refused "are the same file" tree --json --report /dev/stdout
    refused "are the same file" tree --json --record -
    refused "are the same file" tree --list - --record -
    refused "are the same file" --replay a.json --perfetto - --stream
    cmp a.json copy
    walktop tree --list /dev/null --record /dev/null >/dev/null
}

test_an_export_on_standard_output_has_it_to_itself() {
    small_tree
    walktop tree --record trace >/dev/null
    walktop --replay trace --perfetto - --report run.md >export.json 2>summary
    holds export.json .traceEvents
    contains summary Entries
}

test_no_output_may_overwrite_a_root() {
    small_tree
    echo precious >notes.md
    ln -s notes.md link.md
    local option
    for option in --report --list --record; do
        refused "would overwrite notes.md" tree notes.md $option notes.md
    done
    refused "would overwrite .//notes.md" .//notes.md --report "$(pwd -P)/notes.md"
    refused "would overwrite notes.md" notes.md --report link.md
    refused "would overwrite link.md" link.md --report ./link.md
    equal "$(cat notes.md)" precious
    echo old >tree/notes.md
    walktop notes.md tree --report tree/notes.md >/dev/null
    contains tree/notes.md Conditions
}

test_a_file_system_that_cannot_sync_still_takes_reports() {
    small_tree
    FAULT=sync:1:EINVAL walktop-faulty tree --report kept.json >/dev/null
    holds kept.json .complete
    FAULT=sync:1:EIO exits 2 walktop-faulty tree --report lost.json >/dev/null 2>&1
    [[ ! -e lost.json ]]
}

test_a_replaced_file_keeps_its_mode_and_its_links() {
    small_tree
    mkdir real
    echo old >real/kept
    chmod 640 real/kept
    ln -s real/kept link.json
    ln -s ../made real/dangling.JSON
    (umask 002 && walktop tree --report link.json --report real/dangling.JSON >/dev/null)
    [[ -L link.json && -L real/dangling.JSON ]]
    holds real/kept '.totals.entries == 3'
    cmp real/kept made
    equal "$(stat -c %a real/kept made)" $'640\n664'
    no_drafts
}

test_a_pipe_is_opened_once_and_never_replaced() {
    small_tree
    mkfifo pipe.md
    timeout 60 cat pipe.md >read.md &
    walktop tree --report pipe.md >/dev/null
    wait $!
    [[ -p pipe.md ]]
    contains read.md "### Conditions"
    walktop tree --report /dev/fd/3 3>&1 >/dev/null | cat >read.json
    holds read.json .complete
}

test_standard_output_is_added_to() {
    small_tree
    echo "earlier lines" >log
    walktop tree --report /dev/stdout >>log 2>summary
    equal "$(head -n 1 log)" "earlier lines"
    tail -n +2 log >run.json
    holds run.json .complete
    contains summary Entries
}

test_one_failure_does_not_lose_the_others() {
    small_tree
    ln -s /dev/full full.json
    exits 2 walktop tree --report full.json --report good.json >/dev/null 2>err
    equal "$(<err)" "walktop: cannot write full.json: No space left on device"
    holds good.json .complete
    [[ -c /dev/full ]]

    exits 2 walktop tree --json --report also.json >/dev/full 2>err
    contains err "No space left"
    holds also.json .complete
}

test_a_full_disk_leaves_the_old_report() {
    needs_mounts
    small_tree
    mkdir disk
    unshare -rm sh -c 'mount -t tmpfs -o size=8k none disk && echo old >disk/r.json
        walktop tree --report disk/r.json --report good.md >/dev/null 2>err
        echo $? && ls -A disk && cat disk/r.json' >out
    equal "$(<out)" $'2\nr.json\nold'
    contains err "disk/r.json: No space left"
    contains good.md "### Conditions"
}

run_tests "$@"
