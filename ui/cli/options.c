#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/write.h"
#include "cli/complain.h"
#include "cli/option_table.h"
#include "cli/values.h"

enum {
    FIRST_LONG_CODE = 256, /* getopt's code for a long option is this plus its id */
    NAME_LISTS = 4,
    OPERAND_CODE = 1,
    LARGEST_PID = 1 << 22,
    MAX_CHANGES = 10000,
    DEFAULT_READ_LIMIT = 64 * 1024,
    DEFAULT_INTERVAL_MS = 100
};

#define MAX_READ_LIMIT (UINT64_C(1) << 40)
#define MAX_TIME_NS (NS_PER_S * 365 * 24 * 3600)
#define MAX_INTERVAL_NS (60 * NS_PER_S)

/* ---- One option ---- */

static bool parse_change(const char *text, struct timed_change *change)
{
    char time[64];
    const char *knob = strrchr(text, ':');
    if (!knob || knob - text >= (int)sizeof time)
        return false;
    snprintf(time, sizeof time, "%.*s", (int)(knob - text), text);
    if (!parse_duration(time, NS_PER_S, 0, MAX_TIME_NS, &change->at_ns))
        return false;
    knob += 1 + strspn(knob + 1, " ");
    if (strncasecmp(knob, "workers=", strlen("workers=")) == 0)
        return parse_count(strchr(knob, '=') + 1, 1, MAX_WORKERS, &change->setting.workers);
    if (strncasecmp(knob, "chunk=", strlen("chunk=")) == 0)
        return parse_count(strchr(knob, '=') + 1, 1, MAX_CHUNK, &change->setting.chunk);
    return false;
}

/* Changes for the same moment stay in the order given, so the last one wins. */
static bool add_change(struct options *options, const char *text)
{
    struct timed_change change = {0};
    if (!parse_change(text, &change))
        return false;
    unsigned at = options->change_count++;
    for (; at > 0 && options->changes[at - 1].at_ns > change.at_ns; at--)
        options->changes[at] = options->changes[at - 1];
    options->changes[at] = change;
    return true;
}

static bool set_name(const char **name, const char *text)
{
    *name = text;
    return *text != '\0';
}

static bool add_name(struct string_list *list, const char *text)
{
    return set_name(&list->items[list->count++], text);
}

static bool take_value(struct options *options, enum option_id id, const char *text)
{
    switch (id) {
    case OPTION_WORKERS:
        options->workers = WORKERS_AUTO;
        options->workers_given = true;
        return strcasecmp(text, "auto") == 0 ||
               parse_count(text, 1, MAX_WORKERS, &options->workers);
    case OPTION_CHUNK:
        options->chunk_given = true;
        return parse_count(text, 1, MAX_CHUNK, &options->chunk);
    case OPTION_MAX_WORKERS:
        return parse_count(text, 1, MAX_WORKERS, &options->max_workers);
    case OPTION_AT:
        return add_change(options, text);
    case OPTION_MAX_RATE:
        options->max_rate = 0;
        options->max_rate_given = true;
        return strcasecmp(text, "off") == 0 ||
               parse_rate(text, 1, LARGEST_RATE, &options->max_rate);
    case OPTION_MAX_SLOWDOWN:
        options->max_slowdown = SLOWDOWN_OFF;
        return strcasecmp(text, "off") == 0 ||
               parse_decimal(text, "x", LEAST_SLOWDOWN, LARGEST_SLOWDOWN, &options->max_slowdown);
    case OPTION_LAUNCHER:
        return set_name(&options->launcher, text + strspn(text, " \t"));
    case OPTION_CLIENTS:
        return parse_count(text, 1, MAX_WORKERS, &options->clients);
    case OPTION_PID:
        return parse_count(text, 1, LARGEST_PID, &options->pid);
    case OPTION_ATTACH:
        return parse_count(text, 1, LARGEST_PID, &options->attach_pid);
    case OPTION_THEME:
        options->light = strcasecmp(text, "light") == 0;
        return options->light || strcasecmp(text, "dark") == 0;
    case OPTION_FAIL_IF_SLOWER:
        return parse_decimal(text, "%", 0, 99.9, &options->fail_if_slower);
    case OPTION_OP:
        for (options->op = WALKTOP_OP_LIST; options->op <= WALKTOP_OP_READ; options->op++)
            if (strcasecmp(text, op_name(options->op)) == 0)
                return true;
        return false;
    case OPTION_READ_LIMIT:
        return parse_bytes(text, 1, MAX_READ_LIMIT, &options->read_limit);
    case OPTION_EXCLUDE:
        return add_name(&options->excludes, text);
    case OPTION_DURATION:
        return parse_duration(text, NS_PER_S, NS_PER_MS, MAX_TIME_NS, &options->duration_ns);
    case OPTION_DETAIL:
        for (options->detail = 0; options->detail <= WALKTOP_DETAIL_FULL; options->detail++)
            if (strcasecmp(text, detail_name(options->detail)) == 0)
                return true;
        return false;
    case OPTION_INTERVAL:
        return parse_duration(text, NS_PER_MS, NS_PER_MS, MAX_INTERVAL_NS, &options->interval_ns);
    case OPTION_REPORT:
        return add_name(&options->reports, text);
    case OPTION_TITLE:
        options->title = text;
        return strlen(text) <= MAX_TITLE_BYTES;
    case OPTION_TRACE_VERSION:
        return parse_count(text + (*text == 'v'), 0, 1, &options->trace_version);
    default:
        return set_name((const char **)((char *)options + option_table[id].member), text);
    }
}

/* ---- Options that do not go together ---- */

/* The option that chose what to do, or OPTION_COUNT for a walk. */
static enum option_id chooser(const unsigned *given)
{
    static const enum option_id choosers[] = {OPTION_COMPARE, OPTION_REPLAY, OPTION_ATTACH,
                                              OPTION_RUN, OPTION_PID};
    for (size_t i = 0; i < COUNT_OF(choosers); i++)
        if (given[choosers[i]])
            return choosers[i];
    return OPTION_COUNT;
}

static bool check_mode(const unsigned *given)
{
    enum option_id by = chooser(given);
    unsigned mode = by == OPTION_COUNT ? MODE_WALK : option_table[by].modes;
    mode |= by == OPTION_RUN ? MODE_STEER : 0;
    for (const struct option_spec *spec = option_table; spec < option_table + OPTION_COUNT;
         spec++) {
        if (!given[spec - option_table] || spec->modes & mode)
            continue;
        if (by == OPTION_COUNT)
            complain("--%s needs --%s", spec->name,
                     spec->modes & MODE_REPLAY  ? "replay"
                     : spec->modes & MODE_STEER ? "run"
                                                : "compare");
        else if (by == OPTION_PID && spec->modes & MODE_STEER)
            complain(
                "--%s cannot be used with --pid: only a program that --run starts can be steered",
                spec->name);
        else
            complain("--%s cannot be used with --%s", spec->name, option_table[by].name);
        return false;
    }
    return true;
}

static bool check_pairs(const unsigned *given)
{
    static const enum option_id rivals[][2] = {
        {OPTION_WORKERS, OPTION_SERIAL},      {OPTION_CHUNK, OPTION_SERIAL},
        {OPTION_MAX_WORKERS, OPTION_SERIAL},  {OPTION_TUNE, OPTION_SERIAL},
        {OPTION_AT, OPTION_SERIAL},           {OPTION_JSON, OPTION_STREAM},
        {OPTION_GENTLE, OPTION_MAX_SLOWDOWN}, {OPTION_PID, OPTION_RUN},
        {OPTION_LIST, OPTION_LAUNCHER},       {OPTION_SERIAL, OPTION_LAUNCHER},
        {OPTION_LOOP, OPTION_LAUNCHER}};
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        if (given[rivals[i][0]] && given[rivals[i][1]]) {
            complain("--%s cannot be used with --%s", option_table[rivals[i][0]].name,
                     option_table[rivals[i][1]].name);
            return false;
        }
    }
    return true;
}

static bool check_values(const struct options *options, const unsigned *given)
{
    if (given[OPTION_READ_LIMIT] && options->op != WALKTOP_OP_READ)
        complain("--read-limit needs --op read");
    else if (options->clients && !options->launcher)
        complain("--clients needs --launcher");
    else if (given[OPTION_TRACE_VERSION] && !options->record)
        complain("--trace-version needs --record");
    else if (options->list && strcmp(options->list, "-") == 0 && (options->json || options->stream))
        complain("--list - and --%s cannot both use standard output",
                 options->json ? "json" : "stream");
    else
        return true;
    return false;
}

/* A gate has no chunk, and is open unless an option asks for a count or for a search. */
static bool choose_gate(struct options *options, const unsigned *given)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        options->steer |= given[id] && option_table[id].modes & MODE_STEER;
    if (!given[OPTION_WORKERS] && !given[OPTION_MAX_WORKERS] && !options->tune)
        options->workers = MAX_WORKERS;
    options->chunk = 1;
    options->chunk_given = true;
    for (unsigned i = 0; i < options->change_count; i++) {
        if (options->changes[i].setting.chunk) {
            complain("--at cannot set a chunk with --run: only walktop's own walk has one");
            return false;
        }
    }
    return true;
}

static unsigned count_of_word(const struct string_list *list, const char *word)
{
    unsigned count = 0;
    for (unsigned i = 0; i < list->count; i++)
        count += strcmp(list->items[i], word) == 0;
    return count;
}

/* These are only warnings, since a file could really have such a name. */
static void warn_of_doubtful_patterns(const struct string_list *patterns)
{
    for (unsigned i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->items[i];
        size_t user = strspn(pattern + 1, "abcdefghijklmnopqrstuvwxyz0123456789_-.");
        if (*pattern == '~' && (!pattern[1] || pattern[1 + user] == '/') &&
            !strstr(pattern, "~snapshot"))
            complain("in --exclude=%s the ~ is an ordinary character, since the shell does not "
                     "expand one after =",
                     pattern);
        else if (strchr("\r\n", pattern[strlen(pattern) - 1]))
            complain("--exclude=%s ends in a line break, so it may match nothing", pattern);
    }
}

/* The operands are in the list of roots, whatever the mode. */
static bool check_operands(const struct string_list *operands, enum option_id by)
{
    if (by == OPTION_COMPARE && (operands->count < 2 || operands->count > MAX_COMPARED_REPORTS))
        complain("--compare needs at least two JSON reports and at most eight, but got %u",
                 operands->count);
    else if (by == OPTION_COMPARE && count_of_word(operands, "-") > 1)
        complain("--compare can read only one report from standard input");
    else if (by != OPTION_COMPARE && by != OPTION_COUNT && operands->count > 0)
        complain("--%s shows a %s instead of walking, so it takes no path: %s",
                 option_table[by].name,
                 by == OPTION_REPLAY   ? "trace"
                 : by == OPTION_ATTACH ? "run"
                                       : "program",
                 operands->items[0]);
    else if (operands->count > MAX_ROOTS)
        complain("%u paths were given, and the limit is 1,024: walk their parent instead",
                 operands->count);
    else if (count_of_word(operands, ""))
        complain("a path is empty; it may come from a variable that is not set");
    else
        return true;
    return false;
}

/* ---- The command line ---- */

struct getopt_tables {
    char letters[2 * OPTION_COUNT + 3];
    struct option names[OPTION_COUNT + 1];
};

static void fill_getopt_tables(struct getopt_tables *tables)
{
    /* Operands come in their order, so that --run can end the options. We word the errors
     * ourselves, since they quote arbitrary bytes. */
    char *letter = stpcpy(tables->letters, "-:");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_table[id];
        int argument = !spec->value          ? no_argument
                       : *spec->value == '[' ? optional_argument
                                             : required_argument;
        tables->names[id] = (struct option){spec->name, argument, NULL, FIRST_LONG_CODE + (int)id};
        if (spec->letter)
            *letter++ = spec->letter;
        if (spec->letter && spec->value)
            *letter++ = ':';
    }
}

/* OPTION_COUNT if the code is no option's. */
static enum option_id id_of(int code)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && code != FIRST_LONG_CODE + (int)id &&
           (code == 0 || code != option_table[id].letter))
        id++;
    return id;
}

static void complain_of_long_word(const char *word)
{
    char candidates[OPTION_COUNT * 24] = "", *end = candidates;
    int length = (int)strcspn(word, "=");
    for (int id = 0; id < OPTION_COUNT; id++)
        if (strncmp(option_table[id].name, word + 2, (size_t)length - 2) == 0)
            end = stpcpy(stpcpy(end, " --"), option_table[id].name);
    if (*candidates)
        complain("option %.*s is ambiguous; it could be any of%s", length, word, candidates);
    else
        complain("unknown option %.*s (see walktop --help)", length, word);
}

/* `code` is getopt's optopt, and `word` the last argument that it took. */
static void complain_of_syntax(int code, const char *word)
{
    enum option_id id = id_of(code);
    if (code == 0)
        complain_of_long_word(word);
    else if (id == OPTION_COUNT)
        complain("unknown option -%c (see walktop --help)", code);
    else if (option_table[id].value)
        complain("--%s needs a value: %s", option_table[id].name, option_table[id].accepts);
    else
        complain("--%s takes no value", option_table[id].name);
}

static enum options_result answer(enum option_id id)
{
    FILE *stream = open_waiting_stream(STDOUT_FILENO);
    if (!stream)
        stream = stdout;
    if (id == OPTION_HELP)
        help_print(stream);
    else
        fprintf(stream, "walktop %s\n", walktop_version());
    int error = finish_writing(stream);
    fclose(stream);
    if (error)
        complain("cannot write to standard output: %s", strerror(-error));
    return error ? OPTIONS_BAD : OPTIONS_ANSWERED;
}

/* The shell leaves a ~ after = alone. Returns the value to use, or NULL after complaining. */
static const char *expand_home(struct options *options, enum option_id id, const char *text)
{
    const struct option_spec *spec = &option_table[id];
    bool folder = id == OPTION_SCREENSHOT_DIR, pattern = id == OPTION_EXCLUDE;
    if (*text != '~' || !(folder || pattern || strcmp(spec->value, "FILE") == 0))
        return text;
    const char *home = getenv("HOME");
    if (text[1] != '/' && (text[1] || !folder)) {
        /* Some files' names begin with a ~, as ~snapshot and ~$report.doc do. */
        if (pattern || (!folder && !strchr(text, '/')))
            return text;
        home = NULL;
    }
    if (!home || !*home) {
        complain("--%s=%s: the shell does not expand a ~ after =. Put a space in place of the =, "
                 "or write ./~ if the name begins with a ~",
                 spec->name, text);
        return NULL;
    }
    char *expanded = malloc(2 * strlen(home) + strlen(text)), *end = expanded;
    if (!expanded) {
        complain("%s", strerror(ENOMEM));
        return NULL;
    }
    for (; *home && !(strcmp(home, "/") == 0 && text[1]); *end++ = *home++)
        if (pattern && strchr("*?[\\", *home))
            *end++ = '\\';
    memcpy(end, text + 1, strlen(text));
    return options->allocated.items[options->allocated.count++] = expanded;
}

static bool take_option(struct options *options, enum option_id id)
{
    const struct option_spec *spec = &option_table[id];
    if (spec->member && !spec->value)
        *((bool *)options + spec->member) = true;
    if (id == OPTION_GENTLE)
        options->max_slowdown = GENTLE_SLOWDOWN;
    if (!spec->value || !optarg)
        return true;
    const char *text = expand_home(options, id, optarg);
    if (!text || take_value(options, id, text))
        return text;
    complain("invalid --%s '%.60s%s': expected %s", spec->name, text,
             strlen(text) > 60 ? "..." : "", spec->accepts);
    return false;
}

static enum options_result take_program(struct options *options, char **argv)
{
    if (!options->full_command)
        quote_command(options->command, sizeof options->command,
                      optind - 1 - (optarg == argv[optind - 1]), argv);
    argv[optind - 1] = optarg; /* it may have been written --run=du */
    options->run = argv + optind - (strcmp(optarg, "--") != 0);
    if (*options->run && **options->run)
        return OPTIONS_RUN;
    complain("--run needs a value: %s", option_table[OPTION_RUN].accepts);
    return OPTIONS_BAD;
}

/* Counts in `given` how often each option occurs. */
static enum options_result take_words(struct options *options, unsigned *given, int argc,
                                      char **argv)
{
    struct getopt_tables tables = {0};
    fill_getopt_tables(&tables);
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
        if (code == OPERAND_CODE) {
            add_name(&options->roots, optarg);
            continue;
        }
        enum option_id id = id_of(code);
        if (id == OPTION_COUNT) {
            complain_of_syntax(optopt, argv[optind - 1]);
            return OPTIONS_BAD;
        }
        if (id == OPTION_HELP || id == OPTION_VERSION)
            return answer(id);
        if (++given[id] > MAX_CHANGES && id == OPTION_AT) {
            complain("--at may be given at most 10,000 times");
            return OPTIONS_BAD;
        }
        if (given[id] > 1 && option_table[id].once) {
            complain("--%s may be given only once", option_table[id].name);
            return OPTIONS_BAD;
        }
        if (id == OPTION_RUN)
            return take_program(options, argv);
        if (!take_option(options, id))
            return OPTIONS_BAD;
    }
    while (optind < argc) /* those after -- */
        add_name(&options->roots, argv[optind++]);
    return OPTIONS_RUN;
}

enum options_result options_parse(struct options *options, int argc, char **argv)
{
    size_t most = (size_t)argc + 1;
    const char **names = calloc(NAME_LISTS * most, sizeof *names);
    *options = (struct options){.roots.items = names,
                                .changes = calloc(most, sizeof *options->changes),
                                .workers = WORKERS_AUTO,
                                .chunk = DEFAULT_CHUNK,
                                .max_workers = DEFAULT_MAX_WORKERS,
                                .max_slowdown = SLOWDOWN_UNSET,
                                .op = WALKTOP_OP_STAT,
                                .read_limit = DEFAULT_READ_LIMIT,
                                .interval_ns = DEFAULT_INTERVAL_MS * NS_PER_MS,
                                .detail = WALKTOP_DETAIL_BASIC,
                                .fail_if_slower = NAN,
                                .inheritance = inheritance_take()};
    if (!names || !options->changes) {
        complain("%s", strerror(ENOMEM));
        return OPTIONS_BAD;
    }
    options->excludes.items = names + most;
    options->reports.items = names + 2 * most;
    options->allocated.items = names + 3 * most;
    quote_command(options->command, sizeof options->command, argc, argv);
    unsigned given[OPTION_COUNT] = {0};
    enum options_result result = take_words(options, given, argc, argv);
    if (result != OPTIONS_RUN)
        return result;
    enum option_id by = chooser(given);
    options->attach = by == OPTION_ATTACH;
    /* Its PID is an operand, unless it came after a =. */
    if (options->attach && !options->attach_pid && options->roots.count == 1) {
        optarg = (char *)options->roots.items[--options->roots.count];
        if (!take_option(options, OPTION_ATTACH))
            return OPTIONS_BAD;
    }
    if (!check_mode(given) || !check_pairs(given) || !check_values(options, given) ||
        !check_operands(&options->roots, by) || (by == OPTION_RUN && !choose_gate(options, given)))
        return OPTIONS_BAD;
    warn_of_doubtful_patterns(&options->excludes);
    if (options->follow && options->perfetto)
        complain(
            "--follow does not apply to --perfetto, which converts only what the trace holds now");
    if (by == OPTION_COMPARE) {
        options->compare = options->roots;
        options->roots.count = 0;
    } else if (by == OPTION_COUNT && options->roots.count == 0) {
        add_name(&options->roots, ".");
    }
    return OPTIONS_RUN;
}

void options_free(struct options *options)
{
    for (unsigned i = 0; i < options->allocated.count; i++)
        free((void *)options->allocated.items[i]);
    free(options->roots.items); /* and the other lists with it */
    free(options->changes);
    *options = (struct options){0};
}

unsigned options_walk_flags(const struct options *options)
{
    return (options->serial ? WALKTOP_WALK_SERIAL : 0) |
           (options->one_file_system ? WALKTOP_WALK_ONE_FILE_SYSTEM : 0) |
           (options->cached_sizes ? WALKTOP_WALK_CACHED_SIZES : 0);
}
