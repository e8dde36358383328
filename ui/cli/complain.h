/* How the program reports an error: on standard error, and by its exit status. */
#ifndef CLI_COMPLAIN_H
#define CLI_COMPLAIN_H

#include <stdbool.h>

#include "base/common.h"

enum exit_status {
    STATUS_OK,
    STATUS_UNREAD_ENTRIES,
    STATUS_TROUBLE,
    STATUS_SLOWER,
    STATUS_SIGNAL_BASE = 128
};

/* Prints "walktop: " and one line on standard error. Names in it may hold any bytes. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
void complain_unreadable(const char *path, int positive_errno);
/* Takes 0 or a negative errno, and complains of the latter. Returns whether all was well. */
bool check_written(const char *name, int error);

#endif
