/* Every option, listed once for the parser and for --help. A test holds the man page and the
 * completions to it. */
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include <stdbool.h>
#include <stdio.h>

/* In the order of --help. */
enum option_id {
    OPTION_WORKERS,
    OPTION_CHUNK,
    OPTION_MAX_WORKERS,
    OPTION_SERIAL,
    OPTION_TUNE,
    OPTION_AT,
    OPTION_MAX_RATE,
    OPTION_MAX_SLOWDOWN,
    OPTION_GENTLE,
    OPTION_CACHED_SIZES,
    OPTION_OP,
    OPTION_READ_LIMIT,
    OPTION_ONE_FILE_SYSTEM,
    OPTION_EXCLUDE,
    OPTION_LOOP,
    OPTION_DURATION,
    OPTION_DETAIL,
    OPTION_INTERVAL,
    OPTION_LAUNCHER,
    OPTION_CLIENTS,
    OPTION_RUN,
    OPTION_PID,
    OPTION_STEER,
    OPTION_FULL_COMMAND,
    OPTION_ATTACH,
    OPTION_BATCH,
    OPTION_JSON,
    OPTION_STREAM,
    OPTION_LIST,
    OPTION_REPORT,
    OPTION_SCREENSHOT_DIR,
    OPTION_TITLE,
    OPTION_ASCII,
    OPTION_THEME,
    OPTION_COMPARE,
    OPTION_FAIL_IF_SLOWER,
    OPTION_RECORD,
    OPTION_TRACE_VERSION,
    OPTION_REPLAY,
    OPTION_FOLLOW,
    OPTION_PERFETTO,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT
};

/* What one invocation does. */
enum mode {
    MODE_WALK = 1 << 0,
    MODE_REPLAY = 1 << 1,
    MODE_COMPARE = 1 << 2,
    MODE_WATCH = 1 << 3,
    MODE_STEER = 1 << 4, /* with --run, where an option of this mode implies --steer */
    MODE_ATTACH = 1 << 5
};

struct option_spec {
    const char *name;
    char letter;         /* 0 if it has no short form */
    unsigned modes;      /* those in which it means something */
    const char *value;   /* the value's name in --help, in [] if it may be left out; or NULL */
    const char *accepts; /* completes "expected ..." when a value is refused */
    const char *help;
    const char *heading; /* on the first option of each group */
    size_t member; /* the offset in struct options of the flag or file name that it sets, or 0 */
    bool once; /* a repeat is refused, where the last one winning would drop a file or a process */
};

extern const struct option_spec option_table[OPTION_COUNT];

/* The text of --help, in ASCII and within 80 columns. */
void help_print(FILE *stream);

#endif
