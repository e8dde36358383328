#include "report/facts.h"

#include <math.h>
#include <string.h>

bool run_is_complete(const struct run *run)
{
    if (measured(&run->conditions, MEASURED_TREE))
        return run->now.frame.passes > 0;
    bool killed = run->now.watched.exited && run->now.watched.exit_status > 128;
    return run->now.ending == ENDING_FINISHED && !killed && !run->trace.truncated;
}

bool run_is_partial(const struct run *run)
{
    return !run_is_complete(run) || run->now.totals.errors > 0;
}

static struct long_phrase outside_turns_phrase(const struct outside_turns *turns)
{
    const struct outside_turn *last = &turns->latest[turns->count - 1];
    struct long_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "At %s, %s %s with --attach.",
             format_clock(last->at_ns).text,
             last->pid ? figure_of("process %u", last->pid).text : "somebody",
             turn_deed(last->kind));
    if (turns->total > 1)
        text_append(phrase.text, sizeof phrase.text, " That makes %s turns from outside.",
                    format_exact(turns->total).text);
    return phrase;
}

struct long_phrase caveat_phrase(const struct snapshot *snapshot, enum caveat caveat)
{
    if (caveat == CAVEAT_OUTSIDE_TURNS && snapshot->outside_turns.count > 0)
        return outside_turns_phrase(&snapshot->outside_turns);
    struct long_phrase phrase;
    char path[SENTENCE_SIZE / 2];
    text_keep_tail(path, sizeof path, snapshot->snapshots_path);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    unsigned lost = 0;
    while (lost < snapshot->worker_count && !snapshot->workers[lost].lost)
        lost++;
    if (caveat == CAVEAT_RANK_LOST && lost < snapshot->worker_count)
        snprintf(
            phrase.text, sizeof phrase.text,
            "Rank %u on %s was lost, with its unfinished directories, so the totals are partial.",
            lost, snapshot->workers[lost].name);
    else if (caveat == CAVEAT_BYPASSED)
        snprintf(phrase.text, sizeof phrase.text,
                 "%s of the time on storage bypassed the gate, most of it in %s. No limit holds "
                 "for that part.",
                 format_share(snapshot->frame.gate.bypassed_share).text,
                 snapshot->watched.bypasser);
    else if (caveat & (CAVEAT_IO_URING | CAVEAT_SLEEP_HIDDEN) && snapshot->frame.gate.present)
        snprintf(phrase.text, sizeof phrase.text, "%s No limit may hold for that part.",
                 caveat_text(caveat));
    else if (caveat == CAVEAT_SNAPSHOTS && *name)
        snprintf(phrase.text, sizeof phrase.text,
                 "%s holds snapshots, so the same files count again. Skip it with --exclude '%s'.",
                 path, name);
    else if (caveat == CAVEAT_OFFLINE_FILES && snapshot->offline_files > 0)
        snprintf(phrase.text, sizeof phrase.text,
                 "walktop did not read %s of the files, since they seem to be offline (they have a "
                 "length but no blocks).",
                 format_exact(snapshot->offline_files).text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s", caveat_text(caveat));
    return phrase;
}

static bool divides_storage(enum part part)
{
    return part == PART_SERVED || part == PART_QUEUED;
}

double state_share(const struct parts *parts, enum part part)
{
    double divided = part_share(parts, PART_SERVED) + part_share(parts, PART_QUEUED);
    if (divides_storage(part) && (parts->ns[PART_BLOCKED] > 0 || divided == 0))
        return NAN;
    return part == PART_WORK ? work_share(parts)
                             : part_share(parts, part) + (part == PART_BLOCKED ? divided : 0);
}

bool state_is_listed(const struct parts *parts, enum part part)
{
    /* That nothing was queued is worth knowing. */
    return state_share(parts, part) >= LEAST_LISTED_SHARE ||
           (part == PART_QUEUED && state_is_listed(parts, PART_SERVED));
}

struct phrase state_label(enum part part)
{
    int indent = 2 * (part > PART_WORK && part < PART_STARVED) + 2 * divides_storage(part);
    if (strchr(part_name(part), ' '))
        return phrase_of("%*s%s", indent, "", part_name(part));
    return phrase_of("%*s%s (%s)", indent, "", part_name(part), part_meaning(part));
}

const char *use_name(unsigned use)
{
    return use == USE_ON_CPU ? "on CPU" : walktop_reason_name(use);
}

uint64_t use_ns(const struct breakdown *time, unsigned use)
{
    return use == USE_ON_CPU ? time->cpu_ns : time->park_ns[use];
}

double activity_share(const struct conditions *conditions, const struct walktop_attribution *value,
                      enum walktop_activity activity)
{
    bool is_wait = activity != WALKTOP_ACTIVITY_WORK && activity != WALKTOP_ACTIVITY_OTHER;
    if (is_wait && !measured(conditions, activity == WALKTOP_ACTIVITY_LOCK_WAIT ? MEASURED_LOCKS
                                                                                : MEASURED_WAITS))
        return NAN;
    return ratio(activity_ns(value, activity), value->wall_ns);
}

const char *directory_of_roots(const struct conditions *conditions)
{
    for (unsigned i = 0; i < conditions->root_count && *conditions->directory; i++)
        if (*conditions->roots[i].path != '/')
            return conditions->directory;
    return NULL;
}

const char *measuring_version(const struct conditions *conditions)
{
    return *conditions->version ? conditions->version : walktop_version();
}

struct figure format_cpus(double cpus)
{
    return isfinite(cpus) ? figure_of("%.2f", cpus) : figure_of("N/A");
}

struct phrase workload_phrase(const struct conditions *conditions)
{
    struct phrase limit = phrase_of(" of %s a file", format_bytes(conditions->read_limit).text);
    return phrase_of("%s%s%s%s", op_name(conditions->op),
                     conditions->op == WALKTOP_OP_READ ? limit.text : "",
                     conditions->one_file_system ? ", one file system" : "",
                     conditions->cached_sizes ? ", cached sizes" : "");
}
