/* What is known of each setting that was tried: the rows of "Settings tried", and the points of the
 * tuner's curves. */
#ifndef EVIDENCE_TRIALS_H
#define EVIDENCE_TRIALS_H

#include "evidence/fit.h"

/* Writes up to MAX_TRIALS, by cache state and setting, and returns how many. A setting that is in
 * the fit has its fitted rate. Any other has the plain mean of its latest blocks. */
unsigned trials_of(const struct ledger *ledger, const struct fit *fit, struct trial *trials);

/* The setting's row, or else a new one with nothing measured, for which the briefest may go. */
struct trial *trials_row(struct trial *trials, unsigned *count, struct job_setting setting,
                         bool repeat);

#endif
