#!/usr/bin/env bash
# What earlier releases stored must open whole. Each recording in tests/fixtures was written by the
# release in its name, and has the report of its live run beside it. Never regenerate one.
# shellcheck disable=SC2016 # jq expands what is in single quotes
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

fixtures=$WALKTOP_SOURCE/tests/fixtures

# live_report TRACE: prints the report that was saved beside the recording
live_report() {
    zcat -f "${1%.trace.gz}".json*
}

# A later release may add to a report, and may judge and word the figures differently. So this
# lists the fields that must stay as they were stored: those that a run measured or decided.
stored_fields='del(.verdict, .settings_tried, .caveats, .trace) as $kept |
    ($kept | paths(type != "object" and type != "array" and . != null)),
    (select(.verdict != null) | ["verdict", "bound"], ["verdict", "cause"])'

test_a_replay_gives_every_figure_of_the_live_run() {
    local trace
    for trace in "$fixtures"/*.trace.gz; do
        live_report "$trace" >live.json
        walktop --replay "$trace" --json >replayed.json 2>/dev/null || (($? == 1))
        jq -c --slurpfile replayed replayed.json "($stored_fields)"' as $path |
            {$path, live: getpath($path), replayed: ($replayed[0] | getpath($path))} |
            select(.live != .replayed)' live.json >differences
        [[ ! -s differences ]] || fail "${trace##*/} differs: $(head differences)"
        holds replayed.json --slurpfile live live.json '.trace.truncated == false and
            (.caveats | length) >= ($live[0].caveats | length)'
    done
}

test_a_recording_exports_its_counters() {
    local trace
    for trace in "$fixtures"/*.trace.gz; do
        walktop --replay "$trace" --perfetto out.json >/dev/null
        live_report "$trace" >live.json
        holds out.json --slurpfile live live.json '[.traceEvents[] | select(.ph == "C")] |
            map(select(.name == "workers").ts) as $polls | $polls != [] and
            map(select(.name == "queue").ts) == (if $live[0].watched then [] else $polls end)'
    done
}

test_a_comparison_gives_the_stored_rate_and_verdict() {
    local report
    for report in "$fixtures"/*.json.gz; do
        zcat "$report" >live.json
        walktop --compare "$report" "$report" --json >compared.json
        holds compared.json --slurpfile live live.json '$live[0] as $run |
            .before.elapsed_ns == $run.elapsed_ns and .before.verdict.text == $run.verdict.text and
            (.time_shares.cpu.before - $run.cpu_ns / ($run.cpu_ns + ($run.park_ns | add)) | fabs) < 1e-5 and
            ($run.entries_seen == null or
                (.entries_per_s.before - $run.entries_seen / $run.elapsed_ns * 1e9 | fabs) < 1e-3)'
    done
}

run_tests "$@"
