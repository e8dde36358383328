/* What the parts of the verdict's wording have in common. */
#ifndef ADVICE_SENTENCES_H
#define ADVICE_SENTENCES_H

#include "advice/diagnosis.h"
#include "base/common.h"
#include "base/format.h"
#include "base/text.h"
#include "model/traits.h"

enum {
    QUOTED_PATH_SIZE = 96
};

struct quoted_path {
    char text[TEXT_ESCAPED_SIZE(QUOTED_PATH_SIZE)];
};

/* Adds a sentence. */
PRINTF_LIKE(2, 3) void say(struct verdict *verdict, const char *format, ...);
void say_client_limit(struct verdict *verdict, const struct diagnosis *diagnosis);
/* All but the remarks, for a watched program. */
void say_program(struct verdict *verdict, const struct diagnosis *diagnosis);
/* For work behind a gate that has too few threads to fill it. */
void say_few_threads(struct verdict *verdict, const struct diagnosis *diagnosis);
/* What a steered program adds to the words for a walk. */
void say_steered_program(struct verdict *verdict, const struct diagnosis *diagnosis);

double as_percent(double share);
struct quoted_path quote_path(const char *path);
const char *storage_object(const struct diagnosis *diagnosis, enum walktop_reason reason);

static inline const char *tense(const struct diagnosis *diagnosis, const char *present,
                                const char *past)
{
    return diagnosis->focus.share_of_run > 0 ? past : present;
}

/* Whether the run has ended, and its chief limit held for only a part of it. */
static inline bool is_of_a_part(const struct diagnosis *diagnosis)
{
    return diagnosis->focus.share_of_run > 0 && diagnosis->focus.share_of_run < 0.995;
}

/* The threads of a program's own pool may wait for any server. */
static inline bool waits_for_storage(const struct diagnosis *diagnosis)
{
    return !traits_of(diagnosis->run)->mixes_waits;
}

#endif
