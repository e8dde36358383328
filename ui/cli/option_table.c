#include "cli/option_table.h"

#include <string.h>

#include "cli/options.h"
#include "views/actions.h"

enum {
    STEERED = MODE_WALK | MODE_STEER,
    LIVE_RUN = MODE_WALK | MODE_WATCH,
    ANY_RUN = LIVE_RUN | MODE_REPLAY,
    ANY_MODE = ANY_RUN | MODE_COMPARE | MODE_ATTACH,
    HELP_COLUMN = 31,
    HELP_WIDTH = 80
};

#define SETS(name) .member = offsetof(struct options, name)

const struct option_spec option_table[OPTION_COUNT] = {
    [OPTION_WORKERS] = {"workers", 'j', STEERED | MODE_ATTACH, "N|auto", "1 to 1,024, or auto",
                        "use N worker threads, 1 to 1,024; the default, auto, adds workers while "
                        "that makes it faster",
                        .heading = "Workers"},
    [OPTION_CHUNK] = {"chunk", 'c', MODE_WALK | MODE_ATTACH, "N", "1 to 4,096",
                      .help = "let a worker take N directories at once, 1 to 4,096 (default 4)"},
    [OPTION_MAX_WORKERS] =
        {"max-workers", 0, STEERED, "N", "1 to 1,024",
         .help = "let auto and --tune use at most N workers, 1 to 1,024 (default 128)"},
    [OPTION_SERIAL] = {"serial", 0, MODE_WALK, SETS(serial),
                       .help = "do all the work in one thread, as du does"},
    [OPTION_TUNE] = {"tune", 0, STEERED, SETS(tune),
                     .help = "try many worker counts and recommend the best; without a screen, "
                             "stop once that is known"},
    [OPTION_AT] = {"at", 0, STEERED, "SECONDS:KNOB=N",
                   "SECONDS:workers=N (1 to 1,024) or SECONDS:chunk=N (1 to 4,096), within 365d",
                   .help = "change workers or chunk at that time, as in 30:workers=8; may be given "
                           "up to 10,000 times"},

    [OPTION_MAX_RATE] = {"max-rate", 0, STEERED | MODE_ATTACH, "N|off",
                         "calls a second from 1 to 1000M, such as 500 or 2k, or off",
                         "make at most N file-system calls a second in all, 1 to 1000M, such as 2k",
                         .heading = "Shared storage"},
    [OPTION_MAX_SLOWDOWN] =
        {"max-slowdown", 0, STEERED | MODE_ATTACH, "X|off",
         "a factor from 1.01 to 1,000, such as 1.5, or off",
         .help = "ease off if the storage answers more than X times as slowly as when it is idle "
                 "(default 2 under auto on network and FUSE file systems)"},
    [OPTION_GENTLE] =
        {"gentle", 0, STEERED | MODE_ATTACH,
         .help = "leave room for the storage's other users; the same as --max-slowdown 1.25"},
    [OPTION_CACHED_SIZES] = {"cached-sizes", 0, MODE_WALK, SETS(cached_sizes),
                             .help = "use the sizes that this machine has cached, without asking "
                                     "the server if they still hold"},

    [OPTION_OP] = {"op", 0, MODE_WALK, "list|stat|read", "list, stat or read",
                   "only list names, as find does; get sizes too, as du does (the default); or "
                   "also read files, as a search does",
                   .heading = "The walk"},
    [OPTION_READ_LIMIT] =
        {"read-limit", 0, MODE_WALK, "SIZE", "a size from 1 to 1T, such as 64K or 1.5M",
         .help = "with --op read, read this much of each file, 1 to 1T (default 64K)"},
    [OPTION_ONE_FILE_SYSTEM] = {"one-file-system", 'x', MODE_WALK, SETS(one_file_system),
                                .help = "skip directories on other file systems"},
    [OPTION_EXCLUDE] =
        {"exclude", 0, MODE_WALK, "GLOB", "a pattern",
         .help = "skip the files and directories that match, as du does; may be given many times"},
    [OPTION_LOOP] = {"loop", 0, MODE_WALK, SETS(loop),
                     .help =
                         "walk again and again; after the first pass, the tree is probably cached"},
    [OPTION_DURATION] = {"duration", 0, LIVE_RUN, "SECONDS",
                         "a time from 1ms to 365d, such as 30, 1.5 or 2m",
                         .help =
                             "stop after that time, 1ms to 365d, and report the figures so far"},
    [OPTION_DETAIL] =
        {"detail", 0, MODE_WALK, "off|basic|full", "off, basic or full",
         .help = "choose how many stages of the work the Profile view times (default basic)"},
    [OPTION_INTERVAL] = {"interval", 0, ANY_RUN, "MS", "a time from 1ms to 60s, such as 250 or 2s",
                         .help = "update the figures this often, 1ms to 60s (default 100 ms)"},

    [OPTION_LAUNCHER] = {"launcher", 0, MODE_WALK, "COMMAND",
                         "a command such as 'mpirun -n 8' or 'srun -N8'",
                         "walk from many machines at once, started by a command such as 'mpirun -n "
                         "8' or 'srun -N8'; each of these clients gets -j workers",
                         .heading = "Many clients"},
    [OPTION_CLIENTS] = {"clients", 0, MODE_WALK, "N", "1 to 1,024",
                        .help = "let only N of the clients walk (default all)"},

    [OPTION_RUN] =
        {"run", 0, MODE_WATCH, "COMMAND", "a program and its arguments",
         "start a program, and watch it and its descendants; all later arguments go to it",
         .heading = "Other programs"},
    [OPTION_PID] = {"pid", 'p', MODE_WATCH, "PID", "a process id",
                    .help = "watch a running process and its descendants", .once = true},
    [OPTION_STEER] = {"steer", 0, MODE_STEER,
                      .help = "with --run, control how many file-system calls the program makes at "
                              "once; -j, --tune, --at and the limits turn this on too"},
    [OPTION_FULL_COMMAND] =
        {"full-command", 0, MODE_WATCH, SETS(full_command),
         .help = "show and save the program's whole command line, even if it has passwords in it"},

    [OPTION_ATTACH] =
        {"attach", 0, MODE_ATTACH, "[PID]", "a process id",
         "show and control a walktop or a gate that is already running (no PID is needed if you "
         "have only one); without a screen, apply -j, -c and the limits, print a report and exit",
         .heading = "A run that has started", .once = true},

    [OPTION_BATCH] = {"batch", 'b', ANY_MODE, SETS(batch),
                      .help = "show no screen, and print a summary at the end",
                      .heading = "Output"},
    [OPTION_JSON] = {"json", 0, ANY_MODE, SETS(json),
                     .help = "show no screen, and print the report as JSON"},
    [OPTION_STREAM] =
        {"stream", 0, ANY_RUN | MODE_ATTACH, SETS(stream),
         .help = "show no screen, and print a line of JSON at each update, then the whole report"},
    [OPTION_LIST] = {"list", 0, MODE_WALK, "FILE", "a file name, or - for standard output",
                     .help = "write every path to FILE, as find -print0 does; - is standard output",
                     SETS(list), .once = true},
    [OPTION_REPORT] = {"report", 0, ANY_MODE, "FILE", "a file name",
                       .help = "at the end, save a report whose name ends in .json, .md, .csv, "
                               ".png, .svg or .txt; may be given many times"},
    [OPTION_SCREENSHOT_DIR] =
        {"screenshot-dir", 0, ANY_RUN | MODE_ATTACH, "DIR", "a directory's name",
         .help = "let the s and S keys save their files in DIR (default $XDG_STATE_HOME/walktop)",
         SETS(screenshot_dir)},
    [OPTION_TITLE] = {"title", 0, ANY_MODE, "TEXT", "at most 400 bytes",
                      .help = "give pictures and reports a title, of up to 400 bytes"},
    [OPTION_ASCII] = {"ascii", 0, ANY_MODE, SETS(ascii), .help = "draw with ASCII characters only"},
    [OPTION_THEME] = {"theme", 0, ANY_MODE, "dark|light", "dark or light",
                      .help = "choose the background of pictures (default dark)"},

    [OPTION_COMPARE] = {"compare", 0, MODE_COMPARE,
                        .help = "compare 2 to 8 JSON reports, of up to 16 MiB each; those with the "
                                "same title count as repeats of one case",
                        .heading = "Comparing"},
    [OPTION_FAIL_IF_SLOWER] =
        {"fail-if-slower", 0, MODE_COMPARE, "PERCENT", "a percentage from 0 to 99.9, such as 10",
         .help = "exit with 3 if the last case is that much slower than the first; with 2 if such "
                 "a loss may be noise, or the runs cannot be compared"},

    [OPTION_RECORD] = {"record", 0, LIVE_RUN, "FILE", "a file name",
                       "record the run for --replay, as a Turbopack trace, compressed if FILE ends "
                       "in .gz or .zst",
                       .heading = "Traces", SETS(record), .once = true},
    [OPTION_TRACE_VERSION] = {"trace-version", 0, LIVE_RUN, "0|1", "0 or 1",
                              .help = "let --record write this version of the format (default 0)"},
    [OPTION_REPLAY] = {"replay", 0, MODE_REPLAY, "FILE", "a file name",
                       .help = "play a recorded trace instead of walking; - is standard input",
                       SETS(replay), .once = true},
    [OPTION_FOLLOW] = {"follow", 0, MODE_REPLAY, SETS(follow),
                       .help = "with --replay, keep reading as the file grows"},
    [OPTION_PERFETTO] =
        {"perfetto", 0, MODE_REPLAY, "FILE", "a file name",
         .help = "with --replay, convert the trace to JSON that Perfetto and Chrome can open",
         SETS(perfetto), .once = true},

    [OPTION_HELP] = {"help", 'h', ANY_MODE, .help = "show this help and exit",
                     .heading = "Information"},
    [OPTION_VERSION] = {"version", 'V', ANY_MODE, .help = "show the version and exit"},
};

/* ---- --help ---- */

static const char usage[] =
    "Usage: walktop [OPTION]... [PATH]...\n"
    "  or:  walktop [OPTION]... --replay FILE\n"
    "  or:  walktop [OPTION]... --compare A.json B.json...\n"
    "  or:  walktop [OPTION]... --run COMMAND [ARG]...\n"
    "  or:  walktop [OPTION]... --pid PID\n"
    "  or:  walktop [OPTION]... --attach [PID]\n"
    "Walk each PATH (by default the current directory; at most 1,024) in parallel,\n"
    "and show where each worker's time goes and how many workers there should be.\n"
    "An entry is a file or a directory. If standard input or output is not a\n"
    "terminal, walktop behaves as with --batch.\n";

static const char notes[] =
    "\n"
    "A time may carry a unit: 250ms, 10s, 1.5m, 1h30m, 1:30. In a SIZE, K, M, G and T\n"
    "(or KiB, ...) are powers of 1,024, and KB, MB, ... are powers of 1,000.\n"
    "\n"
    "Exit status:\n"
    "  0      all went well, even if q or --duration ended the run early\n"
    "  1      some entries could not be read\n"
    "  2      the options or an input were wrong, no PATH could be read, or an\n"
    "         output could not be written\n"
    "  3      with --fail-if-slower, the last case was slower\n"
    "  128+N  signal N ended the run, and the report is partial\n"
    "With --run, the status is the program's, or 126 or 127 if it cannot start.\n"
    "\n"
    "The full manual is in walktop(1).\n"
    "\n"
    "Examples:\n"
    "  walktop /mnt/projects                    watch a walk, and change its workers\n"
    "  walktop --tune --batch /mnt/projects     find the right number of workers\n"
    "  walktop --gentle /mnt/projects           leave room for the storage's users\n"
    "  walktop --run du -s /mnt/projects        see where another program waits\n"
    "  walktop --gentle --run du -s /srv        make that program leave room too\n"
    "  walktop -j 4 --report a.json /srv        save a report with 4 workers,\n"
    "  walktop -j 32 --report b.json /srv       another with 32,\n"
    "  walktop --compare a.json b.json          and see what changed\n"
    "  walktop -b --record night.zst /srv       record a walk,\n"
    "  walktop --replay night.zst               and watch it later\n";

static void print_item(FILE *stream, const char *label, const char *help)
{
    for (; *help; label = "") {
        int length = (int)strlen(help);
        if (length > HELP_WIDTH - HELP_COLUMN)
            length = (int)((char *)memrchr(help, ' ', HELP_WIDTH - HELP_COLUMN + 1) - help);
        fprintf(stream, "  %-*s %.*s\n", HELP_COLUMN - 3, label, length, help);
        help += length + (help[length] == ' ');
    }
}

static void print_option(FILE *stream, const struct option_spec *spec)
{
    char letter[] = {'-', spec->letter, ',', '\0'}, label[HELP_WIDTH];
    snprintf(label, sizeof label, "%3s --%s%s%s", spec->letter ? letter : "", spec->name,
             !spec->value          ? ""
             : *spec->value == '[' ? " "
                                   : "=",
             spec->value ? spec->value : "");
    if (spec->heading)
        fprintf(stream, "\n%s:\n", spec->heading);
    print_item(stream, label, spec->help);
}

/* In two columns, the keys that need one of `knobs`, or with 0 those that need none. */
static void print_keys(FILE *stream, const char *heading, unsigned knobs)
{
    const struct binding *keys[ACTION_COUNT];
    int count = 0;
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++)
        if (knobs ? action_binding(action)->knob & knobs : action_applies(action, 0))
            keys[count++] = action_binding(action);
    fprintf(stream, "\n%s:\n", heading);
    for (int left = 0, right = (count + 1) / 2; left < (count + 1) / 2; left++, right++) {
        fprintf(stream, "  %-10s %-*s", keys[left]->key_name, right < count ? 29 : 0,
                keys[left]->help);
        if (right < count)
            fprintf(stream, " %-9s %s", keys[right]->key_name, keys[right]->help);
        putc('\n', stream);
    }
}

void help_print(FILE *stream)
{
    fputs(usage, stream);
    for (int id = 0; id < OPTION_COUNT; id++)
        print_option(stream, &option_table[id]);
    print_keys(stream, "Keys", 0);
    print_keys(stream, "Keys in a walk", WALK_KNOBS);
    print_keys(stream, "Keys with --launcher", KNOB_CLIENTS);
    print_keys(stream, "Keys in a replay", KNOB_PLAYBACK);
    fputs(notes, stream);
}
