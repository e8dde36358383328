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
                        "worker threads, 1 to 1,024; the default, auto, follows the storage",
                        .heading = "Workers"},
    [OPTION_CHUNK] = {"chunk", 'c', MODE_WALK | MODE_ATTACH, "N", "1 to 4,096",
                      .help = "directories a claim, 1 to 4,096 (default 4)"},
    [OPTION_MAX_WORKERS] = {"max-workers", 0, STEERED, "N", "1 to 1,024",
                            .help = "the most that auto and the tuner may use, 1 to 1,024 "
                                    "(default 128)"},
    [OPTION_SERIAL] = {"serial", 0, MODE_WALK, SETS(serial),
                       .help = "one thread, with no queue and no merger"},
    [OPTION_TUNE] = {"tune", 0, STEERED, SETS(tune),
                     .help = "find the scaling curve and recommend a setting; without a screen, "
                             "stop once it is known"},
    [OPTION_AT] = {"at", 0, STEERED, "SECONDS:KNOB=N",
                   "SECONDS:workers=N (1 to 1,024) or SECONDS:chunk=N (1 to 4,096), within 365d",
                   .help = "set workers or chunk at that time; may repeat, up to 10,000 times"},

    [OPTION_MAX_RATE] =
        {"max-rate", 0, STEERED | MODE_ATTACH, "N|off",
         "calls a second from 1 to 1000M, such as 500 or 2k, or off",
         "at most N file-system calls a second, over all workers; 1 to 1000M, such as 2k",
         .heading = "Shared storage"},
    [OPTION_MAX_SLOWDOWN] = {"max-slowdown", 0, STEERED | MODE_ATTACH, "X|off",
                             "a factor from 1.01 to 1,000, such as 1.5, or off",
                             .help = "keep each wait for the storage within X times its idle value "
                                     "(default 2 under auto on network and FUSE file systems)"},
    [OPTION_GENTLE] = {"gentle", 0, STEERED | MODE_ATTACH,
                       .help = "the same as --max-slowdown 1.25"},
    [OPTION_CACHED_SIZES] = {"cached-sizes", 0, MODE_WALK, SETS(cached_sizes),
                             .help = "accept the sizes that this client has cached"},

    [OPTION_OP] = {"op", 0, MODE_WALK, "list|stat|read", "list, stat or read",
                   "the work to imitate: names only (find), sizes (du; the default), or contents "
                   "too (rg)",
                   .heading = "The walk"},
    [OPTION_READ_LIMIT] = {"read-limit", 0, MODE_WALK, "SIZE",
                           "a size from 1 to 1T, such as 64K or 1.5M",
                           .help = "with --op read, how much of each file, 1 to 1T (default 64K)"},
    [OPTION_ONE_FILE_SYSTEM] = {"one-file-system", 'x', MODE_WALK, SETS(one_file_system),
                                .help = "skip directories on other file systems"},
    [OPTION_EXCLUDE] = {"exclude", 0, MODE_WALK, "GLOB", "a pattern",
                        .help = "skip what matches, as du does; may repeat"},
    [OPTION_LOOP] = {"loop", 0, MODE_WALK, SETS(loop),
                     .help = "walk again and again; repeats are probably cached"},
    [OPTION_DURATION] = {"duration", 0, LIVE_RUN, "SECONDS",
                         "a time from 1ms to 365d, such as 30, 1.5 or 2m",
                         .help = "stop then, with the figures so far; 1ms to 365d"},
    [OPTION_DETAIL] = {"detail", 0, MODE_WALK, "off|basic|full", "off, basic or full",
                       .help = "which operators and steps to profile (default basic)"},
    [OPTION_INTERVAL] = {"interval", 0, ANY_RUN, "MS", "a time from 1ms to 60s, such as 250 or 2s",
                         .help = "polling period, 1ms to 60s (default 100)"},

    [OPTION_LAUNCHER] = {"launcher", 0, MODE_WALK, "COMMAND",
                         "a command such as 'mpirun -n 8' or 'srun -N8'",
                         "walk from many clients, which COMMAND starts, such as 'mpirun -n 8' or "
                         "'srun -N8'; -j is then for each",
                         .heading = "Many clients"},
    [OPTION_CLIENTS] = {"clients", 0, MODE_WALK, "N", "1 to 1,024",
                        .help = "how many of them take part (default all)"},

    [OPTION_RUN] =
        {"run", 0, MODE_WATCH, "COMMAND", "a program and its arguments",
         "start a program and watch it and its descendants; all that follows is the program's",
         .heading = "Other programs"},
    [OPTION_PID] = {"pid", 'p', MODE_WATCH, "PID", "a process id",
                    .help = "watch a running process and its descendants", .once = true},
    [OPTION_STEER] = {"steer", 0, MODE_STEER,
                      .help = "with --run, pass its file-system calls through a gate, so that the "
                              "keys act on it; -j, --tune, --at and the limits imply this"},
    [OPTION_FULL_COMMAND] = {"full-command", 0, MODE_WATCH, SETS(full_command),
                             .help = "show and save its whole command line, secrets included"},

    [OPTION_ATTACH] = {"attach", 0, MODE_ATTACH, "[PID]", "a process id",
                       "show and turn a running walktop or gate, by default your only one; "
                       "without a screen, apply -j, -c and the limits, report, and end",
                       .heading = "A run that has started", .once = true},

    [OPTION_BATCH] = {"batch", 'b', ANY_MODE, SETS(batch),
                      .help = "no screen: a summary at the end", .heading = "Output"},
    [OPTION_JSON] = {"json", 0, ANY_MODE, SETS(json),
                     .help = "no screen: the report on standard output"},
    [OPTION_STREAM] = {"stream", 0, ANY_RUN | MODE_ATTACH, SETS(stream),
                       .help = "no screen: one JSON line a poll, then the whole report"},
    [OPTION_LIST] = {"list", 0, MODE_WALK, "FILE", "a file name, or - for standard output",
                     .help = "write every path as find -print0 does; - is standard output",
                     SETS(list), .once = true},
    [OPTION_REPORT] = {"report", 0, ANY_MODE, "FILE", "a file name",
                       .help =
                           "at the end write .json, .md, .csv, .png, .svg or .txt, by extension; "
                           "may repeat"},
    [OPTION_SCREENSHOT_DIR] = {"screenshot-dir", 0, ANY_RUN | MODE_ATTACH, "DIR", "a folder name",
                               .help =
                                   "where the s and S keys save (default $XDG_STATE_HOME/walktop)",
                               SETS(screenshot_dir)},
    [OPTION_TITLE] = {"title", 0, ANY_MODE, "TEXT", "at most 400 bytes",
                      .help = "a caption for screenshots and reports, up to 400 bytes"},
    [OPTION_ASCII] = {"ascii", 0, ANY_MODE, SETS(ascii), .help = "draw with ASCII characters only"},
    [OPTION_THEME] = {"theme", 0, ANY_MODE, "dark|light", "dark or light",
                      .help = "the ground of pictures (default dark)"},

    [OPTION_COMPARE] = {"compare", 0, MODE_COMPARE,
                        .help = "compare 2 to 8 JSON reports, of up to 16 MiB each; those with one "
                                "title are repeats of one case",
                        .heading = "Comparing"},
    [OPTION_FAIL_IF_SLOWER] =
        {"fail-if-slower", 0, MODE_COMPARE, "PERCENT", "a percentage from 0 to 99.9, such as 10",
         .help = "fail if the last case is slower than the first by that much: exit 3, or 2 if "
                 "that may be noise or the runs cannot be compared"},

    [OPTION_RECORD] = {"record", 0, LIVE_RUN, "FILE", "a file name",
                       "write a Turbopack trace, compressed if FILE ends in .gz or .zst",
                       .heading = "Traces", SETS(record), .once = true},
    [OPTION_TRACE_VERSION] = {"trace-version", 0, LIVE_RUN, "0|1", "0 or 1",
                              .help = "the format that --record writes (default 0)"},
    [OPTION_REPLAY] = {"replay", 0, MODE_REPLAY, "FILE", "a file name",
                       .help = "show a trace in place of a walk; - is standard input", SETS(replay),
                       .once = true},
    [OPTION_FOLLOW] = {"follow", 0, MODE_REPLAY, SETS(follow),
                       .help = "with --replay, keep reading as the file grows"},
    [OPTION_PERFETTO] = {"perfetto", 0, MODE_REPLAY, "FILE", "a file name",
                         .help = "with --replay, write Chrome trace-event JSON", SETS(perfetto),
                         .once = true},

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
    "Without a terminal on standard input and output, behave as with --batch.\n";

static const char notes[] =
    "\n"
    "A time may carry a unit: 250ms, 10s, 1.5m, 1h30m, 1:30. In a SIZE, K, M, G and T\n"
    "(or KiB, ...) are powers of 1,024, and KB, MB, ... are powers of 1,000.\n"
    "\n"
    "Exit status:\n"
    "  0      all went well, also after q or --duration\n"
    "  1      some entries could not be read\n"
    "  2      bad usage, no readable root, a bad input or an output that failed\n"
    "  3      with --fail-if-slower, the last case was slower\n"
    "  128+N  ended by signal N, after a partial report\n"
    "With --run it is the program's, or 126 or 127 if that cannot be started.\n"
    "\n"
    "The full manual is in walktop(1).\n"
    "\n"
    "Examples:\n"
    "  walktop /mnt/projects                    watch a walk and turn its knobs\n"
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
