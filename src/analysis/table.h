/* Keeps the run's table of "Settings tried". */
#ifndef ANALYSIS_TABLE_H
#define ANALYSIS_TABLE_H

#include "advice/diagnosis.h"

/* Takes the rows of a curve that are more than noise, and one for the setting in force. */
void table_fill(struct run *run, const struct curve *curve);

/* Marks the row that the diagnosis advises, if its advice is firm. */
void table_mark_best(struct run *run, const struct diagnosis *diagnosis);

#endif
