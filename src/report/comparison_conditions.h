/* How the runs of a comparison differ. A difference in the knobs is the experiment; any other may
 * be the true cause of a change, and is warned of. */
#ifndef REPORT_COMPARISON_CONDITIONS_H
#define REPORT_COMPARISON_CONDITIONS_H

#include "report/change.h"

enum {
    MAX_WARNINGS = 16 /* more than there are kinds */
};

/* One for each kind of difference. They may quote raw bytes. */
struct warnings {
    unsigned count;
    const char *kinds[MAX_WARNINGS];
    unsigned further_runs[MAX_WARNINGS];
    char texts[MAX_WARNINGS][2 * SENTENCE_SIZE];
};

/* Gives each case its label, and says how the last one's setting differs from the first one's,
 * unless it does not or the labels say so. */
void describe_experiment(char sentence[SENTENCE_SIZE], struct compared_case *cases, unsigned count);

/* Compares each case with the first, and each repeat with the first run of its case. */
void warn_of_differences(struct warnings *warnings, const struct compared_case *cases,
                         unsigned count);

/* A sentence that says why no conclusion may be drawn from the speeds of these two cases, or an
 * empty one. Other differences are only warned of. */
struct phrase obstacle_between(const struct compared_case *before,
                               const struct compared_case *after);

#endif
