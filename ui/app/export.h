#ifndef APP_EXPORT_H
#define APP_EXPORT_H

#include <stdbool.h>

/* --perfetto. A file appears whole or not at all. Returns false after one line on standard error.
 */
bool export_perfetto(const char *trace, const char *name);

#endif
