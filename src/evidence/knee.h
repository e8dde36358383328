/* Finds the knee of a noisy scaling curve, and says how sure that is.
 *
 * Storage scales in a few ways: each worker adds its share or less and less, up to a ceiling that
 * is met sharply or gently, and beyond it the rate may fall. This draws a sample of such curves,
 * and moves them at random (Metropolis) until each is as likely as the fitted speeds allow. The
 * odds that a count is wrong are then the part of the sample in which it is, and a curve in which
 * the pick is bad names the rival to measure next. Every measurement thus bears on every
 * comparison, which a noisy server's few calls could not pay for pair by pair.
 *
 * No real curve is exactly of this kind, so each speed is allowed some slack, and all of them more
 * if no curve fits. The chance is seeded from the blocks, so the same ones give the same answer. */
#ifndef EVIDENCE_KNEE_H
#define EVIDENCE_KNEE_H

#include "evidence/fit.h"

#define WELL_ABOVE 1.25 /* times the pick, a count that shows what lies beyond it */

enum {
    KNEE_CURVES = 64
};

/* The settings that differ from one only in the count of workers, or only in that of clients. */
struct line {
    struct job_setting through;
    bool of_clients;
    bool any_chunk; /* settings with another chunk count too, for their shape but not their speed */
};

static inline struct job_setting line_setting(struct line line, unsigned count)
{
    *(line.of_clients ? &line.through.clients : &line.through.workers) = count;
    return line.through;
}

/* 0 for a setting that is not on the line. */
static inline unsigned line_count(struct line line, struct job_setting setting)
{
    unsigned count = line.of_clients ? setting.clients : setting.workers;
    setting.chunk = line.any_chunk ? line.through.chunk : setting.chunk;
    return same_job_setting(line_setting(line, count), setting) ? count : 0;
}

struct scaling_curve {
    double knee, ceiling; /* the count at which the rate meets its ceiling, and that rate */
    double crowding;      /* what each other worker adds to a call's time, below the knee */
    double sharpness;     /* of the bend: 1 for a corner */
    double fall_from, fall;
};

/* What one curve makes of the counts. */
struct judged_curve {
    struct scaling_curve curve;
    unsigned needed, nearly_best;
    struct worker_range safe, sharp, good;
};

struct knee {
    struct line line;
    /* The counts that were measured on the line, ascending (with `any_chunk`, perhaps more than
     * once), and their places in the fit. */
    unsigned count, counts[MAX_FITTED_SETTINGS], settings[MAX_FITTED_SETTINGS];

    unsigned pick;     /* 0 if too few were, and then the rest means nothing */
    unsigned as_good;  /* the largest count that is probably within 5% of the best */
    unsigned rival;    /* the count most worth comparing with the pick */
    bool still_rising; /* at the most that may be tried, which is then the pick */
    struct judged_curve curves[KNEE_CURVES];
};

/* Fills in only the line and the counts that were measured. */
void knee_list_counts(struct knee *knee, const struct fit *fit, struct line line);
/* For counts up to `most`. An `effort` above 1 makes the odds surer. */
void knee_find(struct knee *knee, const struct fit *fit, struct line line, unsigned most,
               unsigned effort);

struct knee_odds {
    double wrong;   /* that a count gives under 90% of the best rate, or is 1.5 times too many */
    double blurred; /* that it is off by less, but by enough to be worth a few more blocks */
    double too_few; /* that more would give over 10% more */
};

struct knee_odds knee_odds(const struct knee *knee, unsigned count);

/* The range of the count that is needed, in all but the furthest few curves. */
struct worker_range knee_likely_range(const struct knee *knee);

/* How many times as fast one count is expected to be as another. */
double knee_gain(const struct knee *knee, unsigned from, unsigned to);

/* A count that was measured to be clearly faster than this one, whatever the curves say; or 0. */
unsigned knee_faster_count(const struct knee *knee, const struct fit *fit, unsigned count,
                           unsigned most);

/* 0 if nothing was. */
static inline unsigned knee_most_tried(const struct knee *knee)
{
    return knee->count ? knee->counts[knee->count - 1] : 0;
}

#endif
