/* The command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/inheritance.h"
#include "control/policy.h"
#include "model/conditions.h"
#include "report/change.h"

enum {
    WORKERS_AUTO = 0
};

/* One --at. The knob that it does not turn is 0. */
struct timed_change {
    uint64_t at_ns;
    struct setting setting;
};

struct string_list {
    unsigned count;
    const char **items;
};

/* Strings last until options_free, and are NULL when not given. */
struct options {
    struct string_list roots; /* of a walk only; "." if none was given */
    struct string_list excludes, reports;
    unsigned workers; /* or WORKERS_AUTO */
    unsigned chunk, max_workers;
    bool workers_given, chunk_given, max_rate_given;
    bool serial, one_file_system, loop, tune;
    double max_rate;     /* 0 for no cap */
    double max_slowdown; /* or SLOWDOWN_UNSET or SLOWDOWN_OFF */
    bool cached_sizes;
    enum walktop_op op;
    uint64_t read_limit;
    uint64_t duration_ns; /* 0 for no limit */
    uint64_t interval_ns;
    unsigned change_count;
    struct timed_change *changes; /* in order of time */
    enum walktop_detail detail;
    bool batch, json, stream, ascii, light;
    const char *list, *screenshot_dir, *title;
    struct string_list compare;
    double fail_if_slower; /* a percentage; NAN if it is not given */
    char **run;            /* ended by NULL */
    unsigned pid;
    bool full_command;
    bool steer; /* given, or implied by a knob */
    bool attach;
    unsigned attach_pid; /* 0 for the user's only run */
    const char *launcher;
    unsigned clients;               /* 0 for all */
    struct inheritance inheritance; /* as it was when the options were parsed */
    const char *record;
    unsigned trace_version;
    const char *replay, *perfetto;
    bool follow;
    /* Quoted for a shell. It ends before --run, unless that comes with --full-command. */
    char command[sizeof((struct conditions *)NULL)->command];
    struct string_list allocated; /* the names whose ~ was expanded */
};

enum options_result {
    OPTIONS_RUN,
    OPTIONS_ANSWERED, /* --help or --version has been printed */
    OPTIONS_BAD       /* one line on standard error has said why */
};

/* May change argv. Call options_free whatever the result. */
enum options_result options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);

/* For walktop_walk_create. */
unsigned options_walk_flags(const struct options *options);

#endif
