/* Tells a watched program's working threads from its idle helpers, which its frames alone cannot.
 */
#ifndef ADVICE_PROGRAM_H
#define ADVICE_PROGRAM_H

#include "advice/focus.h"

/* What the frames found, judged again without the helpers' sleep. */
struct finding program_finding(const struct run *run, struct finding finding);

/* Whether nearly all of its work has been done by one thread. */
bool program_has_one_worker(const struct snapshot *now);

#endif
