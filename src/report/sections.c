#include "report/sections.h"

#include <math.h>

#include "advice/peer_flags.h"
#include "advice/words.h"
#include "model/traits.h"
#include "report/facts.h"

enum {
    LISTED_ROOTS = 8,
    LISTED_MOUNTS = 8,
    LISTED_DECISIONS = 8
};

void section_roots(struct document *document, const struct conditions *conditions)
{
    for (unsigned i = 0; i < conditions->root_count && i < LISTED_ROOTS; i++) {
        const struct root *root = &conditions->roots[i];
        document_item(document, "Path", "%s%s", root->path,
                      *root->fs_type ? phrase_of(" (%s)", root->fs_type).text : "");
    }
    if (conditions->root_count > LISTED_ROOTS)
        document_item(document, "Path", "and %u more", conditions->root_count - LISTED_ROOTS);
    if (directory_of_roots(conditions))
        document_item(document, "Started in", "%s", conditions->directory);
}

static const char *or_unknown(const char *text)
{
    return *text ? text : "N/A";
}

void section_conditions(struct document *document, const struct conditions *conditions)
{
    if (*conditions->command)
        document_item(document, "Command", "%s", conditions->command);
    if (measured(conditions, MEASURED_TREE))
        document_item(document, "Work", "%s%s", workload_phrase(conditions).text,
                      conditions->serial ? ", serial" : "");
    if (conditions->root_count > 0 && *conditions->roots[0].mount_options)
        document_item(document, conditions->root_count > 1 ? "First mount" : "Mount", "%s %s",
                      conditions->roots[0].fs_type, conditions->roots[0].mount_options);
    document_item(document, "Host", "%s, kernel %s, usable CPUs: %s", or_unknown(conditions->host),
                  or_unknown(conditions->kernel),
                  conditions->cpus > 0 ? phrase_of("%g", conditions->cpus).text : "N/A");
    document_item(document, "Started", "%s", or_unknown(format_date(conditions->started_at).text));
    document_item(document, "Measured by", "walktop %s", measuring_version(conditions));
}

static uint64_t own_requests(const struct mount_storage *mount)
{
    return mount->repeats ? 0 : mount->totals.requests;
}

static bool is_among_busiest(const struct storage *storage, const struct mount_storage *mount)
{
    unsigned ahead = 0;
    for (const struct mount_storage *other = storage->mounts;
         other < storage->mounts + storage->mount_count; other++)
        ahead += own_requests(other) > own_requests(mount) ||
                 (own_requests(other) == own_requests(mount) && other < mount);
    return ahead < LISTED_MOUNTS;
}

static void write_mounts(struct document *document, const struct storage *storage)
{
    static const struct column columns[] = {{"requests", 8},
                                            {"a second", 8},
                                            {"client queue", 12},
                                            {"at server", 9},
                                            {"resent", 6},
                                            {"mount", -5},
                                            {0}};
    unsigned listed = 0, used = 0;
    for (const struct mount_storage *mount = storage->mounts;
         mount < storage->mounts + storage->mount_count; mount++) {
        const struct storage_totals *totals = &mount->totals;
        used += own_requests(mount) > 0;
        if (own_requests(mount) == 0 || !is_among_busiest(storage, mount))
            continue;
        if (listed++ == 0)
            document_table(document, columns);
        DOCUMENT_ROW(document, format_count((double)totals->requests).text,
                     format_count(storage_request_rate(totals)).text,
                     format_duration(storage_queued_ns(totals)).text,
                     format_duration(storage_service_ns(totals)).text,
                     format_count(storage_retransmits(totals)).text, mount->point);
    }
    if (listed > 0)
        document_paragraph(
            document, NULL,
            "These are the requests of every process on this machine, and the mean times of one.%s",
            used > listed
                ? phrase_of(" Only the busiest %u of %u mounts are listed.", listed, used).text
                : "");
}

void section_storage(struct document *document, const struct run *run)
{
    const struct frame *frame = &run->now.frame;
    const struct response *response = &frame->response;
    struct period whole = period_between(&(struct frame){0}, frame);
    if (period_storage_ns(&whole) < LEAST_STORAGE_SHARE * (double)frame->sum.attribution.wall_ns ||
        frame->sum.waits == 0)
        return;
    document_heading(document, "Storage");
    if (measured(&run->conditions, MEASURED_CALLS))
        document_item(document, "Calls", "%s file-system calls, %s a second",
                      format_exact(frame->sum.calls).text,
                      format_count(NS_PER_S * ratio(frame->sum.calls, frame->elapsed_ns)).text);
    document_item(document, "Waits", "the %s waited for the storage %s%s time%s",
                  traits_of(run)->thread.many, traits_of(run)->sampled ? "about " : "",
                  format_exact(frame->sum.waits).text, plural((double)frame->sum.waits));
    if (response->median_ns > 0)
        document_item(document, "Response",
                      "it answered in %s (median); 90%% of answers took %s or less",
                      format_duration((double)response->median_ns).text,
                      format_duration((double)response->p90_ns).text);
    if (response->median_ns > 0 && response->idle_ns > 0)
        document_item(document, "When idle", "it answers in %s",
                      format_duration((double)response->idle_ns).text);
    write_mounts(document, &run->now.storage);
}

/* A gate has no chunk, and that of a program counts calls. */
static void begin_outcomes(struct document *document, const struct run *run)
{
    static const struct column of_walk[] = {
        {"workers", 7},     {"chunk", 5},     {"entries/s", 9}, {"95% interval", 16},
        {"work/entry", 10}, {"CPU/entry", 9}, {"", -1},         {0}};
    static const struct column of_library[] = {{"workers", 7},
                                               {"entries/s", 9},
                                               {"95% interval", 16},
                                               {"work/entry", 10},
                                               {"CPU/entry", 9},
                                               {"", -1},
                                               {0}};
    static const struct column of_program[] = {{"workers", 7},
                                               {"calls/s", 9},
                                               {"95% interval", 16},
                                               {"work/call", 10},
                                               {"CPU/call", 9},
                                               {"", -1},
                                               {0}};
    document_table(document, !traits_of(run)->gated        ? of_walk
                             : traits_of(run)->has_program ? of_program
                                                           : of_library);
}

static void write_outcome(struct document *document, const struct run *run,
                          const struct trial *trial, const char *note)
{
    struct estimate rate = trial->entries_per_s;
    struct setting setting = trial->setting;
    struct phrase interval = phrase_of("N/A");
    if (isfinite(rate.low) && isfinite(rate.high))
        interval = phrase_of("%s to %s", format_count(rate.low).text, format_count(rate.high).text);
    struct phrase workers = trial->clients ? phrase_of("%u x %u", trial->clients, setting.workers)
                                           : phrase_of("%u", setting.workers);
    struct figure speed = format_count(rate.value),
                  work = format_duration(trial->work_ns_per_entry),
                  cpu = format_duration(trial->cpu_ns_per_entry);
    if (traits_of(run)->gated)
        DOCUMENT_ROW(document, workers.text, speed.text, interval.text, work.text, cpu.text, note);
    else
        DOCUMENT_ROW(document, workers.text,
                     setting.chunk ? phrase_of("%u", setting.chunk).text : "N/A", speed.text,
                     interval.text, work.text, cpu.text, note);
}

void section_settings_tried(struct document *document, const struct run *run)
{
    bool any = false;
    if (run->trial_count < 2 || !measured(&run->conditions, MEASURED_ENTRIES))
        return;
    for (const struct trial *trial = run->trials; trial < run->trials + run->trial_count; trial++) {
        /* A setting that lasted too briefly to have a rate would be a row of N/A. */
        if (!isfinite(trial->entries_per_s.value))
            continue;
        if (!any) {
            document_heading(document, "Settings tried");
            begin_outcomes(document, run);
        }
        any = true;
        const char *note = trial->repeat ? (trial->best ? "repeat pass, best" : "repeat pass")
                                         : (trial->best ? "best" : "");
        if (trial->easier_conditions)
            note = "under easier conditions";
        write_outcome(document, run, trial, note);
    }
}

void section_decisions(struct document *document, const struct steering_status *steering)
{
    static const struct column columns[] = {{"at", 9}, {"workers", 12}, {"why", -3}, {0}};
    unsigned count = steering->decision_count, shown = (unsigned)min_u64(count, LISTED_DECISIONS);
    if (count == 0)
        return;
    document_heading(document, steering->decisions_made > shown
                                   ? phrase_of("What auto decided, the last %u of %s times", shown,
                                               format_exact(steering->decisions_made).text)
                                         .text
                                   : "What auto decided");
    document_table(document, columns);
    for (unsigned i = count - shown; i < count; i++) {
        const struct decision *decision = &steering->decisions[i];
        DOCUMENT_ROW(document, format_duration((double)decision->at_ns).text,
                     decision->from_workers == decision->to_workers
                         ? phrase_of("%u", decision->to_workers).text
                         : phrase_of("%u to %u", decision->from_workers, decision->to_workers).text,
                     decision->reason);
    }
}

/* `choice` has 0 for a knob that the curve does not turn, and a curve by clients has them for its
 * workers. */
static void write_curve(struct document *document, const struct run *run,
                        const struct trial *points, unsigned count, struct setting choice)
{
    if (count > 0)
        begin_outcomes(document, run);
    for (const struct trial *point = points; point < points + count; point++) {
        bool chosen = choice.chunk ? point->setting.chunk == choice.chunk
                                   : (point->clients ? point->clients : point->setting.workers) ==
                                         choice.workers;
        write_outcome(document, run, point,
                      chosen           ? "recommended"
                      : point->starved ? "starved"
                                       : "");
    }
}

static void write_peer_flags(struct document *document, const char *heading, unsigned workers)
{
    static const struct column columns[] = {{"tool", -9}, {"flag", -15}, {"", -1}, {0}};
    struct peer_flag peers[PEER_COUNT];
    unsigned count = installed_peer_flags(workers, peers);
    if (count == 0)
        return;
    document_heading(document, heading);
    document_table(document, columns);
    for (unsigned i = 0; i < count; i++)
        DOCUMENT_ROW(document, peers[i].tool, peers[i].flag, peers[i].note);
}

void section_tuning(struct document *document, const struct run *run)
{
    const struct tuning *tuning = &run->steering.tuning;
    if (tuning->stage == TUNING_NONE)
        return;
    document_heading(document, tuning->conclusive ? "Tuning"
                               : tuning->provisional_workers
                                   ? "Tuning: no firm answer, only a provisional one"
                                   : "Tuning: no answer");
    document_paragraph(document, NULL, "%s", tuning->text);
    char cost[SENTENCE_SIZE];
    if (tuning_explain_cost(tuning, cost, sizeof cost))
        document_paragraph(document, NULL, "%s", cost);
    if (tuning->stalls > 0)
        document_paragraph(document, NULL,
                           "The curve leaves out the time in which the storage stalled.");
    write_curve(document, run, tuning->curve, tuning->point_count,
                (struct setting){.workers = tuning->recommended.workers});
    write_curve(document, run, tuning->chunk_curve, tuning->chunk_point_count,
                (struct setting){.chunk = tuning->recommended.chunk});
    write_curve(document, run, tuning->client_curve, tuning->client_point_count,
                (struct setting){.workers = tuning->recommended_clients});
    if (tuning->conclusive)
        write_peer_flags(document, "A starting point for other tools", tuning->recommended.workers);
    else if (tuning->provisional_workers > 0)
        write_peer_flags(document, "A provisional starting point for other tools",
                         tuning->provisional_workers);
}
