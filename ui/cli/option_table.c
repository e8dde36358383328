#include "cli/option_table.h"

enum {
    ANY_RUN = MODE_WALK | MODE_REPLAY,
    ANY_MODE = ANY_RUN | MODE_COMPARE
};

const struct option_spec option_table[OPTION_COUNT] = {
    [OPTION_WORKERS] = {"workers", 'j', MODE_WALK, "N|auto", "1 to 1,024, or auto",
                        "worker threads, 1 to 1,024; the default, auto, follows the storage",
                        .heading = "Workers"},
    [OPTION_CHUNK] = {"chunk", 'c', MODE_WALK, "N", "1 to 4,096",
                      .help = "directories a claim, 1 to 4,096 (default 4)"},
    [OPTION_MAX_WORKERS] = {"max-workers", 0, MODE_WALK, "N", "1 to 1,024",
                            .help = "the most that auto and the tuner may use, 1 to 1,024 "
                                    "(default 128)"},
    [OPTION_SERIAL] = {"serial", 0, MODE_WALK, .help = "one thread, with no queue and no merger"},
    [OPTION_TUNE] = {"tune", 0, MODE_WALK,
                     .help = "find the scaling curve and recommend a setting; without a screen, "
                             "stop once it is known"},
    [OPTION_AT] = {"at", 0, MODE_WALK, "SECONDS:KNOB=N",
                   "SECONDS:workers=N (1 to 1,024) or SECONDS:chunk=N (1 to 4,096), within 365d",
                   .help = "set workers or chunk at that time; may repeat, up to 10,000 times"},

    [OPTION_OP] = {"op", 0, MODE_WALK, "list|stat|read", "list, stat or read",
                   "the work to imitate: names only (find), sizes (du; the default), or contents "
                   "too (rg)",
                   .heading = "The walk"},
    [OPTION_READ_LIMIT] = {"read-limit", 0, MODE_WALK, "SIZE",
                           "a size from 1 to 1T, such as 64K or 1.5M",
                           .help = "with --op read, how much of each file, 1 to 1T (default 64K)"},
    [OPTION_ONE_FILE_SYSTEM] = {"one-file-system", 'x', MODE_WALK,
                                .help = "skip directories on other file systems"},
    [OPTION_EXCLUDE] = {"exclude", 0, MODE_WALK, "GLOB", "a pattern",
                        .help = "skip what matches, as du does; may repeat"},
    [OPTION_LOOP] = {"loop", 0, MODE_WALK,
                     .help = "walk again and again; repeats are probably cached"},
    [OPTION_DURATION] = {"duration", 0, MODE_WALK, "SECONDS",
                         "a time from 1ms to 365d, such as 30, 1.5 or 2m",
                         .help = "stop then, with the figures so far; 1ms to 365d"},
    [OPTION_DETAIL] = {"detail", 0, MODE_WALK, "off|basic|full", "off, basic or full",
                       .help = "which operators and steps to profile (default basic)"},
    [OPTION_INTERVAL] = {"interval", 0, ANY_RUN, "MS", "a time from 1ms to 60s, such as 250 or 2s",
                         .help = "polling period, 1ms to 60s (default 100)"},

    [OPTION_BATCH] = {"batch", 'b', ANY_MODE, .help = "no screen: a summary at the end",
                      .heading = "Output"},
    [OPTION_JSON] = {"json", 0, ANY_MODE, .help = "no screen: the report on standard output"},
    [OPTION_STREAM] = {"stream", 0, ANY_RUN,
                       .help = "no screen: one JSON line a poll, then the whole report"},
    [OPTION_LIST] = {"list", 0, MODE_WALK, "FILE", "a file name, or - for standard output",
                     .help = "write every path as find -print0 does; - is standard output"},
    [OPTION_REPORT] = {"report", 0, ANY_MODE, "FILE", "a file name",
                       .help = "at the end write .json, .md, .png, .svg or .txt, by extension; "
                               "may repeat"},
    [OPTION_SCREENSHOT_DIR] = {"screenshot-dir", 0, ANY_RUN, "DIR", "a folder name",
                               .help = "where the s key saves (default $XDG_STATE_HOME/walktop)"},
    [OPTION_TITLE] = {"title", 0, ANY_MODE, "TEXT", "at most 400 bytes",
                      .help = "a caption for screenshots and reports, up to 400 bytes"},
    [OPTION_ASCII] = {"ascii", 0, ANY_MODE, .help = "draw with ASCII characters only"},
    [OPTION_COMPARE] = {"compare", 0, MODE_COMPARE,
                        .help =
                            "show before and after from two JSON reports, of up to 16 MiB each"},

    [OPTION_RECORD] = {"record", 0, MODE_WALK, "FILE", "a file name",
                       "write a Turbopack trace, compressed if FILE ends in .gz or .zst",
                       .heading = "Traces"},
    [OPTION_TRACE_VERSION] = {"trace-version", 0, MODE_WALK, "0|1", "0 or 1",
                              .help = "the format that --record writes (default 0)"},
    [OPTION_REPLAY] = {"replay", 0, MODE_REPLAY, "FILE", "a file name",
                       .help = "show a trace in place of a walk"},
    [OPTION_FOLLOW] = {"follow", 0, MODE_REPLAY,
                       .help = "with --replay, keep reading as the file grows"},
    [OPTION_PERFETTO] = {"perfetto", 0, MODE_REPLAY, "FILE", "a file name",
                         .help = "with --replay, write Chrome trace-event JSON"},

    [OPTION_HELP] = {"help", 'h', ANY_MODE, .help = "show this help and exit",
                     .heading = "Information"},
    [OPTION_VERSION] = {"version", 'V', ANY_MODE, .help = "show the version and exit"},
};
