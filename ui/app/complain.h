#ifndef APP_COMPLAIN_H
#define APP_COMPLAIN_H

#include "base/common.h"

/* Prints "walktop: " and one line on standard error. Names in it may hold any bytes. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
