#!/usr/bin/env bash
# --compare. The fixture is a report of schema 1, which every later release must still open.
# shellcheck disable=SC2016 # jq expands what is in single quotes
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

fixture=$WALKTOP_SOURCE/tests/fixtures/report-schema-1.json

# Compares standard input with the fixture.
compare_input() {
    cat >a.json
    walktop --compare a.json "$fixture" --json
}

test_it_shows_the_change_in_every_format() {
    jq '.elapsed_ns /= 4 | .host.name = "<b>|\u001b"' "$fixture" >b.json
    walktop --compare "$fixture" b.json --title "four times" \
        --report c.json --report c.md --report c.txt >out
    holds c.json '(.entries_per_s.ratio - 4 | fabs) < 1e-5 and .time_shares.cpu.difference == 0
        and .time_shares.storage_metadata.before > 0.9 and (.warnings | length) == 1'
    cmp out c.txt
    local file
    for file in c.json c.md c.txt; do
        contains $file "4.0 times as fast"
        contains $file "four times"
        contains $file "The host differs"
        lacks $file $'\e'
    done
    lacks c.md "<b>"
    LC_ALL=C walktop --compare "$fixture" b.json >out
    equal "$(LC_ALL=C tr -d ' -~\n' <out)" ""
}

test_every_report_counts_and_the_last_case_is_judged() {
    local i
    for i in 1 2 3 4; do
        jq --argjson i $i '.title = "old" | .elapsed_ns *= 1 + $i / 1000' "$fixture" >a$i.json
        jq '.title = "new" | .elapsed_ns *= 2' a$i.json >b$i.json
    done
    exits 3 walktop --compare a?.json b?.json --fail-if-slower 40 --json --report c.csv >c.json 2>err
    holds c.json '[.cases[] | .name, .runs] == ["old", 4, "new", 4] and .entries_per_s.ratio == 0.5
        and .cases[0].speed.low == null'
    equal "$(tail -n 1 c.csv | cut -d , -f 1,2)" '"new",4'
    walktop --compare a?.json b?.json --fail-if-slower 60 >out
    walktop --compare a1.json b1.json "$fixture" --fail-if-slower 40 >out
}

# made_up NAME TITLE JQ_FILTER: a report of the walk whose stretches the filter lists. Each has 100
# entries and is {s, starved}: how long it took, and for what share of that the workers starved.
made_up() {
    jq --arg title "$2" '. as $run | [foreach ('"$3"') as $part ({n: 0, ns: 0, starved: 0};
            .n += 100 | .ns += $part.s * 1e9 | .starved += $part.s * 1e9 * ($part.starved // 0))] |
        [{n: 0, ns: 0, starved: 0}] + . | map(. as $at | $run.history[0] |
            .elapsed_ns = $at.ns | .entries_seen = $at.n | .cpu_ns = 0 | .park_ns[] = 0 |
            .park_ns += {peers: $at.starved, storage_metadata: ($at.ns - $at.starved)} |
            .attribution[] = 0 | .attribution +=
                {wall_ns: $at.ns, starved_ns: $at.starved, work_ns: ($at.ns - $at.starved)}) |
        $run + last + {$title, history: ., passes: 1}' "$fixture" >"$1.json"
}

# gated STATUS TEXT REPORT...: --fail-if-slower 10 exits with that, and says why in one line
gated() {
    local status=0
    walktop --compare "${@:3}" --fail-if-slower 10 --json >c.json 2>err || status=$?
    equal "exit $status, $(wc -l <err) line" "exit $1, 1 line"
    contains err "$2"
}

test_a_loss_that_may_be_noise_does_not_pass() {
    made_up steady "" 'range(17) | {s: 0.1}'
    made_up stalled "" 'range(17) | {s: (if . == 7 then 6.7 else 0.1 end)}'
    gated 2 "79.5% slower than the first, but that may be noise" steady.json stalled.json
    contains err "--title"
    holds c.json '.headline | startswith("Slower, but that may be noise")'
    made_up short "" 'range(4) | {s: (0.35 / 4)}'
    made_up longer "" 'range(4) | {s: (0.47 / 4)}'
    gated 2 "too short to tell that from noise" short.json longer.json
    walktop --compare short.json longer.json --fail-if-slower 26 >out
    walktop --compare stalled.json steady.json --fail-if-slower 0 >out
}

test_one_very_slow_repeat_does_not_hide_that_all_are_slower() {
    local i
    for i in 1 2 3 4; do
        made_up a$i old 'range(3) | {s: (0.25 / 3)}'
        made_up b$i new "range(3) | {s: (if $i == 4 then 4 / 3 else 0.2 end)}"
    done
    gated 3 "slower than the first by 10% or more" a?.json b?.json
}

test_another_op_cannot_be_judged() {
    mkdir tree
    walktop --json tree >stat.json
    walktop --json --op list tree | jq '.elapsed_ns = 1000' >list.json
    gated 2 "--op is stat before, and list after" stat.json list.json
    holds c.json '.headline | startswith("Not comparable")'
}

test_a_run_that_missed_entries_is_not_called_faster() {
    needs_slowfs
    with-slowfs dirs=40,fanout=3,latency_us=3000 walktop -j 4 --json {} >whole.json
    exits 1 with-slowfs dirs=40,fanout=3,latency_us=1000,eio_dir=3 walktop -j 4 --json {} >part.json 2>err
    gated 2 "could not read 1 of its entries" whole.json part.json
    holds c.json '.headline | startswith("Not comparable") and contains("could not read")'
    gated 2 "The run before is partial" part.json whole.json
}

test_a_run_that_failed_lost_a_rank_or_ended_stuck_cannot_be_judged() {
    local stored=$WALKTOP_SOURCE/tests/fixtures/recording-1.1.0
    gated 2 "ended with a worker stuck" "$stored"-limited-v1.json.gz{,}
    zcat "$stored-launcher-v1.json.gz" >job.json
    jq '.ranks[1].lost = true' job.json >lost.json
    gated 2 "lost a rank" job.json lost.json
    jq '.complete = false | .ended_by = "signal"' job.json >killed.json
    gated 2 "was cut short" job.json killed.json
    zcat "$stored-watched-v0.json.gz" | jq '.watched.exit_status = 1' >failed.json
    gated 2 "with exit status 1" failed.json failed.json

    jq '.title = "new"' job.json >repeat.json
    jq '.title = "new"' lost.json >lost-repeat.json
    gated 2 "The run in lost-repeat.json lost a rank" job.json repeat.json lost-repeat.json
}

test_a_worker_that_the_summary_calls_stuck_is_stuck_however_short_the_run() {
    needs_slowfs
    with-slowfs hang_dir=3 walktop -j 8 --duration 0.9 --report stuck.json {} >summary
    contains summary Stuck
    gated 2 "ended with a worker stuck" stuck.json stuck.json
}

test_an_end_by_duration_another_path_and_other_knobs_are_only_noted() {
    jq '.complete = false | .ended_by = "duration" | .roots[0].path = "/other" |
        .conditions.command = "walktop -j 9 --interval 500 /other"' "$fixture" >b.json
    walktop --compare "$fixture" b.json --fail-if-slower 10 --json >c.json
    holds c.json '(.warnings | length == 2) and (.experiment | contains("-j 9"))'
}

test_repeats_that_agree_make_a_result_of_a_change_in_one_part_of_the_tree() {
    local i
    for i in 1 2 3; do
        made_up a$i old "range(24) | if . < 23 then {s: 0.1} else {s: (0.18 + $i / 200), starved: 0.98} end"
        made_up b$i new "range(24) | if . < 23 then {s: 0.1} else {s: (1.03 + $i / 200), starved: 0.98} end"
    done
    walktop --compare a?.json b?.json --json >c.json
    holds c.json '.attribution_shares.starved | .noise == false and .low > 0.22 and .high < 0.24'
}

test_a_longer_sleep_is_put_down_to_idle_time() {
    walktop --report a.json --run sleep 0.3 2>/dev/null &
    walktop --report b.json --run sleep 1.2 2>/dev/null
    wait $!
    walktop --compare a.json b.json --json >c.json
    holds c.json '(.moved | startswith("The idle time went from")) and
        ([.factors[].effect | values | log] | add | exp) / .cases[1].speed.ratio > 0.999 and
        ([.factors[].effect | values | log] | add | exp) / .cases[1].speed.ratio < 1.001'
}

test_a_steered_program_is_compared_with_itself_unsteered_by_its_time() {
    [[ -e $WALKTOP_BUILD/walktop-gate.so ]] || skip "this build cannot steer"
    make-tree tree even 20 4 5
    walktop --report alone.json --run du -s tree >/dev/null 2>&1
    walktop --report steered.json -j 2 --run du -s tree >/dev/null 2>&1
    walktop --compare alone.json steered.json --json >c.json
    holds c.json --slurpfile a alone.json --slurpfile b steered.json '.unit == "run" and
        [.cases[].label] == ["all its threads", "2 workers"] and
        (.cases[1].speed.ratio * $b[0].elapsed_ns / $a[0].elapsed_ns - 1 | fabs) < 1e-3'
}

test_a_relative_path_is_of_the_directory_that_the_walk_ran_in() {
    mkdir a b
    (cd a && walktop --report ../a.json --record ../a.trace >../a.txt)
    (cd b && walktop --json >../b.json && walktop --json ../a/ >../a-from-b.json)
    walktop --json "$PWD/a" >absolute.json
    holds a.json --arg a "$PWD/a" '.roots[0].path == "." and .conditions.directory == $a'
    contains a.txt "$PWD/a"
    walktop --replay a.trace --report replayed.txt >/dev/null
    contains replayed.txt "$PWD/a"
    walktop --compare a.json b.json --json >c.json
    holds c.json --arg top "$PWD" '.warnings | index("The path differs: \($top)/a before; \($top)/b after.")'
    walktop --compare a.json absolute.json a-from-b.json >out
    lacks out "The path differs"
    lacks out "The options differ"
}

test_the_last_line_of_a_stream_of_any_length_is_read() {
    walktop --stream --loop --duration 0.1 --interval 10 . >short.jsonl
    compare_input <short.jsonl >expected
    long_stream() {
        awk 'NR == 1 { while ((bytes += length) < 36e6) print } { print }' short.jsonl
    }
    long_stream | compare_input | diff expected -
    { printf '\xff\xfe' && long_stream | sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16LE; } |
        compare_input | diff expected -
    long_stream | head -n -1 | refused_input "it has no schema field: of --stream"
    refused "larger than 16 MiB" --compare <(yes '{}' || true) "$fixture"
}

test_the_response_time_and_the_requests_are_compared() {
    zcat "$WALKTOP_SOURCE/tests/fixtures/recording-1.1.0-nfs-v1.json.gz" >a.json
    jq '(.. | objects | .median_ns | numbers) *= 3 | (.. | .storage_totals? | objects | .requests) *= 2' \
        a.json >b.json
    walktop --compare a.json b.json --report c.json --report c.md >c.txt
    holds c.json --slurpfile a a.json '$a[0] as $run |
        (.response_ns | .before == $run.response.median_ns and .ratio == 3 and .noise == false) and
        (.requests_per_s | .ratio == 2 and .noise == false and
            (.before - ($run.storage_totals | .requests / .span_ns * 1e9) | fabs) < 1e-3)'
    local file
    for file in c.md c.txt; do
        contains $file "The storage takes 3.0 times as long to answer (157 ms against 52.3 ms)."
        grep -qE '█.* 157 ms.* 3.00x| 157 ms.*█.* 3.00x' $file
        grep -qE ' 7[12]\.[0-9] requests/s.* 2.00x' $file
    done
    walktop --compare "$fixture" "$fixture" --report c.json >c.txt
    holds c.json '[.response_ns[], .requests_per_s[]] | length == 14 and all(. == null)'
    lacks c.txt "Load on the storage"
    holds c.json '.load | contains("not measured")'
}

test_the_wait_for_storage_is_divided_in_every_format() {
    local queued
    for queued in 0 0.75; do
        jq --argjson queued $queued '.title = "\($queued)" | .park_ns.storage_metadata as $ns |
            .storage_wait = {served_ns: ($ns * (1 - $queued) | round), queued_ns: ($ns * $queued | round)}' \
            "$fixture" >$queued.json
    done
    walktop --compare 0.json 0.75.json "$fixture" --json --report c.csv >c.json
    holds c.json '[.cases[].queued_share] == [0, 0.75, null]'
    equal "$(awk -F , '{ print $NF }' c.csv | tr -d '\r' | xargs)" "queued_share 0 0.75"
    walktop --compare 0.json 0.75.json --report c.md >c.txt
    grep -qE '^ 0.75 .* queued (6[89]|7[0-5])%' c.txt
    grep -qE 'queued .*\| +0.0% \| +(6[89]|7[0-5])\.[0-9]% \|' c.md
}

test_each_kind_of_difference_takes_one_line() {
    local i
    for i in {1..8}; do
        jq --arg i "$i" '.title = $i | .host.name = $i | .version = $i | .roots[0].path = $i
            | .complete = ($i != "8")' "$fixture" >"$i.json"
    done
    walktop --compare {1..8}.json --json >out
    holds out '.warnings | length == 4 and any(contains("8.json is partial")) and
        (last | startswith("The version") and endswith("6 more runs."))'
}

test_it_draws_pictures_or_names_the_build_option() {
    if grep -q '^WALKTOP_PICTURES:BOOL=OFF' "$WALKTOP_BUILD/CMakeCache.txt"; then
        refused WALKTOP_PICTURES --compare "$fixture" "$fixture" --report c.png
        return
    fi
    walktop --compare "$fixture" "$fixture" --report c.png --report c.svg >/dev/null
    equal "$(head -c 4 c.png | tail -c 3)" PNG
    xmllint --noout c.svg
}

test_it_reads_what_walktop_writes_today() {
    mkdir tree
    walktop --json tree >a.json
    walktop --stream --op list --loop --duration 0.1 --interval 10 tree >b.jsonl
    walktop --compare a.json b.jsonl --json >c.json
    holds c.json 'any(.warnings[]; . == "The work differs: stat before; list after.")'
    diff <(jq .entries_per_s c.json) \
        <(walktop --compare a.json <(tail -n 1 b.jsonl) --json | jq .entries_per_s)
    head -n -1 b.jsonl >cut.jsonl
    refused "cut.jsonl: it has no schema field: of --stream" --compare a.json cut.jsonl
    refused "c.json: a comparison" --compare a.json c.json
}

test_an_op_that_is_not_known_is_not_taken_for_another() {
    local change
    for change in '.conditions.op = "checksum"' 'del(.conditions.op)'; do
        jq "$change" "$fixture" >other.json
        walktop --compare "$fixture" other.json --json >c.json
        holds c.json '.warnings == ["The work differs: stat before; unknown after."]'
    done
}

test_reformatted_reports_give_the_same_result() {
    compare_input <"$fixture" >expected
    holds expected '.warnings == [] and .entries_per_s.ratio == 1'
    jq -cS . "$fixture" | compare_input | diff expected -
    jq --tab '.added_later = [1] | .park_ns.added_later = 0' "$fixture" | compare_input | diff expected -
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' "$fixture"; } | compare_input | diff expected -
    { printf '\xff\xfe' && sed 's/$/\r/' "$fixture" | iconv -f UTF-8 -t UTF-16LE; } |
        compare_input | diff expected -
    { printf '\xfe\xff' && iconv -f UTF-8 -t UTF-16BE "$fixture"; } | compare_input | diff expected -
    sed -E 's/: ([0-9]+)([0-9]{3})(,?)$/: \1.\2e3\3/; s/: ([0-9]+)(,?)$/: \1.0\2/' "$fixture" |
        compare_input | diff expected -
}

# Standard input is refused as a report, with the file's name and this cause.
refused_input() {
    cat >bad.json
    refused "bad.json: $1" --compare "$fixture" bad.json --report c.md
    [[ ! -e c.md ]]
}

test_anything_else_gets_the_file_and_the_cause() {
    refused "none.json: No such file" --compare none.json "$fixture"
    refused ".: Is a directory" --compare . "$fixture"
    refused "/dev/zero: larger than 16 MiB" --compare /dev/zero "$fixture"
    refused_input "the file is empty" </dev/null
    echo "# walktop" | refused_input "not JSON, at line 1, column 1"
    head -n 20 "$fixture" | refused_input "not JSON, at line 20"
    cat "$fixture" "$fixture" | refused_input "not JSON"
    printf '{"\xff"}' | refused_input "not JSON: it is not text"
    head -c 900 <(gzip <"$fixture") | refused_input "the compressed file is cut short"
    printf '[%.0s' {1..5000} | refused_input "not JSON"
    echo '[1]' | refused_input "not a walktop report"
    jq '.schema = 2' "$fixture" | refused_input "a report of schema 2"
    jq 'del(.park_ns.peers)' "$fixture" | refused_input "the field park_ns.peers is missing"
    jq '.elapsed_ns = null' "$fixture" | refused_input "the field elapsed_ns is null"
    jq '.elapsed_ns = "5"' "$fixture" | refused_input "the field elapsed_ns is not a number"
    jq '.cpu_ns = -1' "$fixture" | refused_input "the field cpu_ns is -1, which is out of range"
    jq '.complete = 1' "$fixture" | refused_input "the field complete is neither"
    jq '.title = 1' "$fixture" | refused_input "the field title is not a string"
    jq '.roots = "/"' "$fixture" | refused_input "the field roots is not a list"
    jq '.roots = ["/"]' "$fixture" | refused_input "the field roots[0].path is missing"
    jq '.attribution.wall_ns = 1' "$fixture" | refused_input "the slices of attribution"
}

test_a_failed_output_does_not_lose_the_others() {
    exits 2 walktop --compare "$fixture" "$fixture" --report c.json >/dev/full 2>err
    equal "$(<err)" "walktop: cannot write to standard output: No space left on device"
    holds c.json '.entries_per_s.ratio == 1'
}

test_a_report_on_standard_output_has_it_to_itself() {
    walktop --json . >run.json
    walktop --compare run.json run.json --report /dev/stdout >both.json 2>drawn
    holds both.json .headline
    contains drawn "Before and after"
}

run_tests "$@"
