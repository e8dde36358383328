/* Reads a JSON file as editors and shells save it: UTF-8 or UTF-16, with any line ends, and perhaps
 * compressed. */
#ifndef REPORT_JSON_FILE_H
#define REPORT_JSON_FILE_H

#include <jansson.h>

#include "base/problem.h"

enum {
    MAX_JSON_FILE_MIB = 16
};

/* Every number becomes a real. Of what --stream writes, however long, gives the last line. Returns
 * 0, or a negative errno and says why in `problem`: -EBADMSG if it is not JSON, -EFBIG past the
 * limit. */
int json_file_load(json_t **value, const char *file, struct problem *problem);

#endif
