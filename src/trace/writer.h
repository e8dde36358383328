/* What walktop itself may do with a writer, beyond the public header. */
#ifndef TRACE_WRITER_H
#define TRACE_WRITER_H

#include <walktop/trace.h>

/* Frees it without touching the file. */
void writer_abandon(struct walktop_trace_writer *writer);

#endif
