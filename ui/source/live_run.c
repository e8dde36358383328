#include "source/live_run.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/format.h"
#include "report/facts.h"

enum {
    MOST_STUCK_NAMED = 64
};

void live_run_reset_steering(struct live_run *live_run, const struct options *options)
{
    struct steering_limits limits = {.cpus = live_run->run->conditions.cpus,
                                     .max_workers = options->max_workers,
                                     .seed = monotonic_ns(),
                                     .chunk_given = options->chunk_given};
    struct steering *steering =
        steering_create(limits, run_evidence(live_run->run), &live_run->run->steering);
    if (!steering)
        return;
    steering_destroy(live_run->steering);
    live_run->steering = steering;
}

static int create_record(struct live_run *live_run, const struct options *options)
{
    live_run->snapshot = calloc(1, sizeof *live_run->snapshot);
    live_run->run = run_create();
    if (!live_run->snapshot || !live_run->run)
        return -ENOMEM;
    struct conditions *conditions = &live_run->run->conditions;
    conditions_describe_host(conditions);
    snprintf(conditions->title, sizeof conditions->title, "%s",
             options->title ? options->title : "");
    snprintf(conditions->command, sizeof conditions->command, "%s", options->command);
    return 0;
}

int live_run_create(struct live_run *live_run, const struct options *options)
{
    *live_run = (struct live_run){0};
    int error = create_record(live_run, options);
    if (!error)
        error = (options->run || options->pid ? program_engine_create
                 : options->launcher          ? cluster_engine_create
                                              : local_engine_create)(&live_run->engine, options);
    if (!error && live_run->engine->methods->turn) {
        live_run_reset_steering(live_run, options);
        error = live_run->steering ? 0 : -ENOMEM;
    }
    if (error)
        live_run_destroy(live_run);
    return error;
}

void live_run_destroy(struct live_run *live_run)
{
    if (live_run->engine)
        live_run->engine->methods->destroy(live_run->engine);
    steering_destroy(live_run->steering);
    if (live_run->run)
        run_destroy(live_run->run);
    free(live_run->snapshot);
    *live_run = (struct live_run){0};
}

static void complain_of_entries(const struct snapshot *snapshot)
{
    const struct paths *paths = &snapshot->paths;
    for (unsigned i = 0; i < paths->error_count; i++)
        complain_unreadable(paths->errors[i].path, paths->errors[i].error);
    if (snapshot->totals.errors > paths->error_count)
        complain("%s more entries could not be read",
                 format_exact(snapshot->totals.errors - paths->error_count).text);
}

/* This gets its own exit status, or a script would take it for a few unreadable entries. */
static bool ran_out_of_descriptors(const struct paths *paths)
{
    for (unsigned i = 0; i < paths->error_count; i++)
        if (paths->errors[i].error == EMFILE)
            return true;
    return false;
}

enum exit_status live_run_finish(const struct live_run *live_run)
{
    const struct snapshot *snapshot = &live_run->run->now;
    struct engine_outcome outcome = live_run->outcome;
    complain_of_entries(snapshot);
    if (ran_out_of_descriptors(&snapshot->paths)) {
        complain("cannot walk with so few descriptors (see ulimit -n)");
        return STATUS_TROUBLE;
    }
    if (!live_run->engine->methods->finish(live_run->engine) || outcome.failed)
        return STATUS_TROUBLE;
    return outcome.troubled || snapshot->totals.errors ? STATUS_UNREAD_ENTRIES : STATUS_OK;
}

void live_run_name_stuck_workers(const struct live_run *live_run)
{
    const struct snapshot *snapshot = &live_run->run->now;
    unsigned count = 0;
    for (unsigned id = 0; id < snapshot->worker_count; id++) {
        const struct thread_sample *worker = &snapshot->workers[id];
        if (thread_is_stuck(live_run->run, worker) && count++ < MOST_STUCK_NAMED)
            complain("worker %u has been stuck for %s in %s", id,
                     format_duration((double)worker->stalled_ns).text, worker->location);
    }
    if (count > MOST_STUCK_NAMED)
        complain("%u more workers are stuck", count - MOST_STUCK_NAMED);
}
