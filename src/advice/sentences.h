/* What the parts of the verdict's wording have in common. */
#ifndef ADVICE_SENTENCES_H
#define ADVICE_SENTENCES_H

#include "advice/diagnosis.h"
#include "base/common.h"
#include "base/format.h"
#include "base/text.h"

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

double as_percent(double share);
struct quoted_path quote_path(const char *path);
/* The start of the first sentence, once the run has ended. */
struct figure part_of_run(double share);
const char *storage_object(enum walktop_reason reason);

#endif
