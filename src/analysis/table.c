#include "analysis/table.h"

#include <math.h>

#include "base/common.h"
#include "evidence/trials.h"

/* A row is more than noise if its margin is within this part of its rate, or it has lasted this
 * long; or, while it has no margin, if it is of this many entries, and of several directories for
 * each worker. Workers that start together list together, and then all stat at once. */
#define WIDEST_MARGIN 0.15
#define LONG_NS NS_PER_S
#define MANY_ENTRIES 1000.0
#define ENTRIES_EACH 40.0
#define MUCH_FASTER 1.1

enum {
    FEW_ROWS = 3
};

static bool is_more_than_noise(const struct trial *trial)
{
    struct estimate rate = trial->entries_per_s;
    double many = fmax(MANY_ENTRIES, ENTRIES_EACH * all_workers(trial_setting(trial)));
    if (isnan(rate.high) && rate.value * (double)trial->measured_ns / NS_PER_S >= many)
        return true;
    return trial->measured_ns >= LONG_NS || rate.high <= (1 + WIDEST_MARGIN) * rate.value;
}

void table_fill(struct run *run, const struct curve *curve)
{
    const struct frame *frame = &run->now.frame;
    run->trial_count = 0;
    for (const struct trial *trial = curve->trials; trial < curve->trials + curve->trial_count;
         trial++) {
        /* A few rows are the user's own turns, and must not vanish once they have been shown. */
        bool is_a_turn = curve->trial_count <= FEW_ROWS && !isnan(trial->entries_per_s.high);
        if (curve->trial_count > 1 && !is_a_turn && !is_more_than_noise(trial))
            continue;
        struct trial *row = &run->trials[run->trial_count++];
        *row = *trial;
        if (!measured(&run->conditions, MEASURED_ENTRIES))
            row->entries_per_s.value = row->work_ns_per_entry = NAN;
        if (!measured(&run->conditions, MEASURED_PARKS))
            row->cpu_ns_per_entry = NAN;
    }
    if (frame->setting.workers > 0)
        trials_row(run->trials, &run->trial_count, job_setting_of(frame), frame->repeat)->current =
            true;
}

static bool beats(const struct trial *trial, const struct trial *other)
{
    return trial->repeat == other->repeat && trial->entries_per_s.low > other->entries_per_s.high;
}

static bool is_much_faster(const struct trial *trial, const struct trial *other)
{
    return beats(trial, other) &&
           trial->entries_per_s.value > MUCH_FASTER * other->entries_per_s.value;
}

static bool has_fewer(const struct trial *trial, const struct trial *other)
{
    return all_workers(trial_setting(trial)) < all_workers(trial_setting(other));
}

static struct trial *find_best(struct run *run, const struct diagnosis *diagnosis)
{
    struct trial *best = NULL, *end = run->trials + run->trial_count;
    for (struct trial *trial = run->trials; trial < end; trial++)
        if (trial->repeat == diagnosis->choice.regime.repeat && trial->measured_ns > 0 &&
            same_job_setting(trial_setting(trial), diagnosis->advice))
            best = trial;
    /* The tuner's pick may be older than the curve. */
    bool held = diagnosis->choice.by_tuner && run->steering.tuning.held;
    for (const struct trial *trial = run->trials; best && trial < end; trial++) {
        if ((trial->fitted || trial->current) && has_fewer(trial, best) && beats(trial, best))
            return NULL;
        if (trial->fitted && !held && is_much_faster(trial, best))
            return NULL;
    }
    return best;
}

/* A row outside the curve ran in other conditions. If it has fewer workers and beats the best, it
 * would only mislead. */
void table_mark_best(struct run *run, const struct diagnosis *diagnosis)
{
    struct trial *found =
        diagnosis->firm && run->trial_count > 1 ? find_best(run, diagnosis) : NULL;
    if (!found)
        return;
    found->best = true;
    struct trial best = *found;
    unsigned kept = 0;
    for (struct trial *trial = run->trials; trial < run->trials + run->trial_count; trial++) {
        trial->easier_conditions = !trial->fitted && is_much_faster(trial, &best);
        if (!has_fewer(trial, &best) || !beats(trial, &best))
            run->trials[kept++] = *trial;
    }
    run->trial_count = kept;
}
