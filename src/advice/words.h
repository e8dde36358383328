/* The one place where findings are put into words. Nothing reads these sentences but people. */
#ifndef ADVICE_WORDS_H
#define ADVICE_WORDS_H

#include "advice/diagnosis.h"

/* The first two sentences are meant to fit two rows of an 80-column screen. */
struct verdict verdict_in_words(const struct diagnosis *diagnosis);

/* Writes the texts of the tuner and of auto's decisions. Those from a recording stay as they are.
 */
void steering_put_into_words(struct run *run);

/* These two write in ASCII, and return false, with an empty text, if there is nothing to say. The
 * first tells what holds the work back, and why. */
bool limits_explain(const struct limits *limits, char *text, size_t size);
/* What the tuner's pick costs the storage's other users. */
bool tuning_explain_cost(const struct tuning *tuning, char *text, size_t size);

/* What lifts the limit that holds the work back, or that last did. */
const char *limits_remedy(const struct limits *limits, bool at_keys);

/* "1 worker", "16 workers", or "4 clients with 16 workers each". */
struct setting_words {
    char text[64];
};

struct setting_words setting_in_words(struct job_setting setting);

/* Says which mount a count is for, where there are several. `mount` is as in struct frame. */
bool mount_explain(const struct storage *storage, unsigned mount, char *text, size_t size);

#endif
