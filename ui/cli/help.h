#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

/* The text of --help, in ASCII and within 80 columns. */
void help_print(FILE *stream);

#endif
