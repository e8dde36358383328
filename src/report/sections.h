/* Parts of a document for people. Those with nothing to say write nothing. */
#ifndef REPORT_SECTIONS_H
#define REPORT_SECTIONS_H

#include "analysis/run.h"
#include "report/document.h"

/* List items, with no heading. */
void section_roots(struct document *document, const struct conditions *conditions);
void section_conditions(struct document *document, const struct conditions *conditions);

/* Each under its own heading. */
void section_storage(struct document *document, const struct run *run);
void section_settings_tried(struct document *document, const struct run *run);
void section_decisions(struct document *document, const struct steering_status *steering);
void section_tuning(struct document *document, const struct run *run);

#endif
