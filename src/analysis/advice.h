/* Puts a limit into words: the evidence, and the next thing to try. */
#ifndef ANALYSIS_ADVICE_H
#define ANALYSIS_ADVICE_H

#include "analysis/limit.h"

struct verdict advise(const struct run *run, const struct period *period, enum limit limit);

#endif
