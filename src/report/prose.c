/* A run for people to read: the summary, and the Markdown report, which adds to it. */
#include "report/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "advice/words.h"
#include "base/write.h"
#include "model/traits.h"
#include "report/facts.h"
#include "report/sections.h"

enum {
    LISTED_ROWS = 10,  /* the JSON report has the longer lists */
    LISTED_STUCK = 128 /* each may be a dead mount that somebody must see to */
};

static const char *one_or_many(uint64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

/* ---- What was walked, and the verdict ---- */

static void write_totals(struct document *document, const struct run *run)
{
    const struct walktop_totals *totals = &run->now.totals;
    document_item(document, "Entries", "%s, of which %s %s%s", format_exact(totals->entries).text,
                  format_exact(totals->dirs).text,
                  one_or_many(totals->dirs, "is a directory", "are directories"),
                  run_is_partial(run) ? " (partial)" : "");
    if (measured(&run->conditions, MEASURED_SIZES))
        document_item(document, "Size", "%s on disk (%s bytes); apparent size %s",
                      format_bytes(totals->bytes).text, format_exact(totals->bytes).text,
                      format_bytes(totals->apparent_bytes).text);
    if (totals->errors)
        document_item(document, "Errors", "%s %s not be read, so the totals are partial",
                      format_exact(totals->errors).text,
                      one_or_many(totals->errors, "entry could", "entries could"));
    if (totals->vanished)
        document_item(document, "Vanished", "%s %s listed, but removed before being looked at",
                      format_exact(totals->vanished).text,
                      one_or_many(totals->vanished, "entry was", "entries were"));
}

static void write_ending(struct document *document, const struct run *run)
{
    static const char *const endings[] = {[ENDING_NONE] = "still running",
                                          [ENDING_FINISHED] = "finished",
                                          [ENDING_DURATION] = "stopped by --duration",
                                          [ENDING_QUIT] = "stopped on request",
                                          [ENDING_SIGNAL] = "stopped by a signal"};
    const struct frame *frame = &run->now.frame;
    const char *ending =
        run->now.stopped_by_tuner ? "stopped by the tuner" : endings[run->now.ending];
    if (frame->repeat)
        document_item(document, "Walk", "%s after %s whole %s; repeats were probably cached",
                      ending, format_exact(frame->passes).text,
                      one_or_many(frame->passes, "pass", "passes"));
    else
        document_item(document, "Walk", "%s%s", ending,
                      frame->passes ? "" : "; it has not seen the whole tree");
}

static void write_speed(struct document *document, const struct run *run)
{
    const struct conditions *conditions = &run->conditions;
    const struct frame *frame = &run->now.frame;
    struct period whole = run_period(run, WINDOW_WHOLE);
    double rate = measured(conditions, MEASURED_ENTRIES) ? period_rate(&whole) : NAN;
    double cpus = measured(conditions, MEASURED_PARKS) ? period_cpus(&whole) : NAN;
    document_item(document, "Time", "%s%s%s", format_duration((double)frame->elapsed_ns).text,
                  isfinite(rate) ? phrase_of(", %s entries/s", format_count(rate).text).text : "",
                  isfinite(cpus) ? phrase_of(", %.2f CPUs busy", cpus).text : "");
}

static void write_setting(struct document *document, const struct run *run)
{
    const struct conditions *conditions = &run->conditions;
    const struct frame *frame = &run->now.frame;
    unsigned chunk = frame->setting.chunk;
    const char *chooser = run->steering.pilot == PILOT_AUTO ? ", chosen by auto" : "";
    if (traits_of(run)->has_clients)
        document_item(document, "Clients", "%u of %u, each with these workers", frame->clients,
                      frame->ranks);
    if (traits_of(run)->gated)
        document_item(
            document, "Gate", "%s%s; it held up to %u thread%s back for %s in all",
            frame->gate.open ? "open"
                             : phrase_of("lets %u in at once", frame->setting.workers).text,
            chooser, frame->gate.threads, plural(frame->gate.threads),
            format_duration((double)frame->gate.waited_ns + (double)frame->sum.held_ns).text);
    else if (conditions->serial)
        document_item(document, "Workers", "1 (serial)");
    else if (traits_of(run)->sets_workers)
        document_item(document, "Workers", "%u%s%s", frame->setting.workers, chooser,
                      measured(conditions, MEASURED_TREE)
                          ? phrase_of(", with a chunk of %u %s", chunk,
                                      one_or_many(chunk, "directory", "directories"))
                                .text
                          : "");
}

static void write_program(struct document *document, const struct run *run)
{
    const struct watched *watched = &run->now.watched;
    struct period whole = run_period(run, WINDOW_WHOLE);
    struct phrase ending =
        phrase_of(run->now.ending == ENDING_FINISHED ? "ended" : "still running");
    if (watched->exited)
        ending = phrase_of("exit status %u", watched->exit_status);
    document_item(document, "Program", "%s", watched->command);
    document_item(document, "Process", "%u, %s; %s %s in %s %s", watched->pid, ending.text,
                  format_exact(watched->threads).text,
                  one_or_many(watched->threads, "thread", "threads"),
                  format_exact(watched->processes).text,
                  one_or_many(watched->processes, "process", "processes"));
    const struct work_unit *unit = work_unit_of(run);
    document_item(document, "Time", "%s, %s %s, %s CPUs busy",
                  format_duration((double)whole.duration_ns).text,
                  format_count(unit ? unit->rate(&whole) : NAN).text,
                  unit ? unit->per_second : "waits/s", format_cpus(period_cpus(&whole)).text);
}

static void write_limits(struct document *document, const struct run *run)
{
    const struct limits *limits = &run->now.frame.limits;
    char holding[SENTENCE_SIZE];
    if (limits->max_rate > 0)
        document_item(document, "Limit", "at most %s %s a second",
                      format_count(limits->max_rate).text,
                      traits_of(run)->has_program ? "waits for the storage" : "file-system calls");
    if (limits->max_slowdown > 0)
        document_item(document, "Limit",
                      "the storage may answer up to %g times as slowly as when idle%s",
                      limits->max_slowdown, limits->slowdown_given ? "" : " (default)");
    if (limits_explain(limits, holding, sizeof holding) && !run->verdict.leads_with_load_limit)
        document_item(document, "Held", "%s", holding);
}

static void write_overview(struct document *document, const struct run *run)
{
    const struct conditions *conditions = &run->conditions;
    document_title(document, "walktop%s%s", *conditions->title ? ": " : "", conditions->title);
    document_paragraph(document, verdict_label(&run->verdict), "%s", run->verdict.text);
    section_roots(document, conditions);
    if (measured(conditions, MEASURED_TREE)) {
        write_totals(document, run);
        write_ending(document, run);
    }
    if (traits_of(run)->has_program)
        write_program(document, run);
    else
        write_speed(document, run);
    write_setting(document, run);
    write_limits(document, run);
    if (run->trace.present)
        document_item(document, "Trace", "%s spans on %s threads%s",
                      format_exact(run->trace.spans).text, format_exact(run->trace.threads).text,
                      run->trace.truncated ? "; truncated, so the figures are partial" : "");
    for (unsigned caveat = 1; caveat_text(caveat); caveat <<= 1)
        if (run->now.caveats & caveat)
            document_item(document, "Note", "%s", caveat_phrase(&run->now, caveat).text);
}

static void write_stuck_workers(struct document *document, const struct run *run)
{
    unsigned stuck = 0;
    for (unsigned id = 0; id < run->now.worker_count; id++) {
        const struct thread_sample *worker = &run->now.workers[id];
        if (thread_is_stuck(run, worker) && stuck++ < LISTED_STUCK)
            document_item(document, "Stuck", "%s, for %s, in %s",
                          *worker->name
                              ? phrase_of("%s (%" PRIu64 ")", worker->name, worker->id).text
                              : phrase_of("worker %u", id).text,
                          format_duration((double)worker->stalled_ns).text,
                          *worker->location ? worker->location : "an unknown place");
    }
    if (stuck > LISTED_STUCK)
        document_item(document, "Stuck", "and %u more", stuck - LISTED_STUCK);
}

/* ---- Where the time went ---- */

static void write_states(struct document *document, const struct run *run)
{
    static const struct column columns[] = {{"", -42}, {"time", 8}, {"share", 6}, {"", -1}, {0}};
    struct period whole = period_until(&run->now.frame);
    struct parts parts = parts_of(&whole.sum, 0);
    parts_divide(&parts, queued_share(&whole));
    double total_ns = parts_total_ns(&parts);
    if (!(total_ns > 0))
        return;
    document_heading(document,
                     phrase_of("Where the %s' time went (%s, added up over all of them)",
                               traits_of(run)->thread.many, format_duration(total_ns).text)
                         .text);
    document_table(document, columns);
    for (enum part part = 0; part < PART_COUNT; part++) {
        double share = state_share(&parts, part);
        if (state_is_listed(&parts, part) && is_part_measured(&run->conditions, part))
            DOCUMENT_ROW(document, state_label(part).text, format_duration(share * total_ns).text,
                         format_share(share).text,
                         document_bar(document, part_share(&parts, part)).text);
    }
}

static void write_park_reasons(struct document *document, const struct run *run)
{
    static const struct column columns[] = {{"reason", -18}, {"time", 9}, {"share", 6}, {0}};
    const struct breakdown *sum = &run->now.frame.sum;
    if (!measured(&run->conditions, MEASURED_PARKS))
        return;
    document_heading(document, "Why threads were not on a CPU, by the names in the JSON report");
    document_table(document, columns);
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++) {
        double share = ratio(sum->park_ns[reason], breakdown_settled_ns(sum));
        if (share >= LEAST_LISTED_SHARE)
            DOCUMENT_ROW(document, walktop_reason_name(reason),
                         format_duration((double)sum->park_ns[reason]).text,
                         format_share(share).text);
    }
}

static void write_clients(struct document *document, const struct run *run)
{
    static const struct column columns[] = {
        {"rank", 4},        {"entries", 8}, {"work", 6}, {"starved", 7},
        {"work/entry", 10}, {"host", -4},   {0}};
    if (!traits_of(run)->has_clients)
        return;
    document_heading(document, "Clients");
    document_table(document, columns);
    for (unsigned rank = 0; rank < run->now.worker_count; rank++) {
        const struct thread_sample *client = &run->now.workers[rank];
        const struct walktop_attribution *time = &client->breakdown.attribution;
        DOCUMENT_ROW(document, format_exact(rank).text,
                     format_count((double)client->breakdown.entries).text,
                     format_share(ratio(time->work_ns, time->wall_ns)).text,
                     format_share(ratio(time->starved_ns, time->wall_ns)).text,
                     format_duration(ratio(time->work_ns, client->breakdown.entries)).text,
                     phrase_of("%s%s", client->name, client->lost ? " (lost)" : "").text);
    }
}

static void write_operators(struct document *document, const struct run *run)
{
    static const struct column columns[] = {
        {"runs", 7}, {"in all", 9}, {"on a CPU", 9}, {"median", 9}, {"99% under", 9}, {"stage", -5},
        {0}};
    if (run->now.operator_count == 0)
        return;
    document_heading(document, "Time in each stage (operator)");
    document_table(document, columns);
    bool has_cpu = measured(&run->conditions, MEASURED_PARKS);
    for (unsigned i = 0; i < run->now.operator_count; i++) {
        const struct walktop_operator_profile *profile = &run->now.operators[i].profile;
        bool timed = profile->invocations > 0;
        DOCUMENT_ROW(document, format_count((double)profile->invocations).text,
                     format_duration((double)profile->real_ns).text,
                     format_duration(has_cpu ? (double)profile->cpu_ns : NAN).text,
                     format_duration(timed ? (double)profile->p50_ns : NAN).text,
                     format_duration(timed ? (double)profile->p99_ns : NAN).text,
                     run->now.operators[i].name);
    }
}

/* ---- Where in the tree ---- */

static void write_subtrees(struct document *document, const struct run *run)
{
    const struct path_cost *costs = run->now.paths.subtrees;
    unsigned count = run->now.paths.subtree_count;
    static const struct column columns[] = {
        {"worker time", 11}, {"entries", 8}, {"size", 9}, {"path", -4}, {0}};
    if (count == 0)
        return;
    document_heading(document, "The subtrees that took the most time");
    document_table(document, columns);
    bool sized = measured(&run->conditions, MEASURED_SIZES);
    for (unsigned i = 0; i < count && i < LISTED_ROWS; i++)
        DOCUMENT_ROW(document, format_duration((double)costs[i].work_ns).text,
                     format_count((double)costs[i].entries).text,
                     sized ? format_bytes(costs[i].bytes).text : "N/A", costs[i].path);
}

static void write_errors(struct document *document, const struct run *run)
{
    static const struct column columns[] = {{"error", -25}, {"path", -4}, {0}};
    const struct paths *paths = &run->now.paths;
    if (paths->error_count == 0)
        return;
    document_heading(document,
                     run->now.totals.errors > LISTED_ROWS ? "The first errors" : "Errors");
    document_table(document, columns);
    for (unsigned i = 0; i < paths->error_count && i < LISTED_ROWS; i++)
        DOCUMENT_ROW(document, strerror(paths->errors[i].error), paths->errors[i].path);
}

/* ---- The formats ---- */

static void write_summary(struct document *document, const struct run *run)
{
    write_overview(document, run);
    write_stuck_workers(document, run);
    write_states(document, run);
    write_clients(document, run);
    section_storage(document, run);
    section_settings_tried(document, run);
    section_decisions(document, &run->steering);
    section_tuning(document, run);
}

int report_write_summary(const struct run *run, FILE *stream, bool ascii)
{
    struct document document = {.stream = stream, .rule = ascii ? TEXT_ASCII : TEXT_SHOWN};
    write_summary(&document, run);
    /* For another program's trace, the operators are most of what there is to say. */
    if (!measured(&run->conditions, MEASURED_TREE))
        write_operators(&document, run);
    return finish_writing(stream);
}

int report_write_markdown(const struct run *run, FILE *stream)
{
    struct document document = {.stream = stream, .markdown = true, .rule = TEXT_SHOWN};
    write_summary(&document, run);
    write_subtrees(&document, run);
    write_errors(&document, run);
    write_park_reasons(&document, run);
    write_operators(&document, run);
    document_heading(&document, "Conditions");
    section_conditions(&document, &run->conditions);
    return finish_writing(stream);
}

void report_progress_line(const struct run *run, char *text, size_t size)
{
    const struct frame *frame = &run->now.frame;
    const struct tuning *tuning = &run->steering.tuning;
    struct period recent = run_period(run, WINDOW_RECENT);
    bool counted = measured(&run->conditions, MEASURED_ENTRIES);
    uint64_t errors = run->now.totals.errors;
    const char *label = run->verdict.bound == BOUND_UNKNOWN ? "" : verdict_label(&run->verdict);
    const char *threads = noun_for(traits_of(run)->thread, frame->setting.workers);
    if (traits_of(run)->sampled) {
        snprintf(text, size, "%s  %s waits/s  %u %s  %s", format_clock(frame->elapsed_ns).text,
                 format_count(wait_rate_of(&recent)).text, frame->setting.workers, threads, label);
        return;
    }
    snprintf(
        text, size, "%s  %s entries  %s/s  %u %s%s%s%s  %s", format_clock(frame->elapsed_ns).text,
        format_count(counted ? (double)frame->sum.entries : NAN).text,
        format_count(counted ? period_rate(&recent) : NAN).text, frame->setting.workers, threads,
        run->steering.pilot == PILOT_TUNER
            ? phrase_of("  tuning %.0f%%", 100 * tuning->progress).text
            : "",
        frame->repeat ? phrase_of("  pass %" PRIu64, frame->passes + 1).text : "",
        errors ? phrase_of("  %" PRIu64 " %s", errors, one_or_many(errors, "error", "errors")).text
               : "",
        label);
}
