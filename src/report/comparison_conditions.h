/* How the runs of a comparison are not alike, which a reader must know before any figure. */
#ifndef REPORT_COMPARISON_CONDITIONS_H
#define REPORT_COMPARISON_CONDITIONS_H

#include "report/change.h"
#include "report/document.h"

enum {
    MAX_WARNINGS = 16
};

/* Sentences, which may quote raw bytes. */
struct warnings {
    unsigned count;
    char texts[MAX_WARNINGS][SENTENCE_SIZE];
};

/* Compares each case with the first, and each repeat with the first run of its case. */
void warn_of_differences(struct warnings *warnings, const struct compared_case *cases,
                         unsigned count);

/* A sentence that says why no conclusion may be drawn from the speeds of these two cases, or an
 * empty one. Other differences are only warned of. */
struct phrase obstacle_between(const struct compared_case *before,
                               const struct compared_case *after);

#endif
