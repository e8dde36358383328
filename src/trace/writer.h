/* What only walktop itself asks of a writer. The rest is in <walktop/trace.h>. */
#ifndef TRACE_WRITER_H
#define TRACE_WRITER_H

#include "trace/output.h"

/* As output_divert. */
void trace_writer_divert(struct walktop_trace_writer *writer, struct byte_queue *queue);

#endif
