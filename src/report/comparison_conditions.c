#include "report/comparison_conditions.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "report/facts.h"

#define TREE_MARGIN 0.01
/* Shares of time blocked on storage that suggest a cold cache and a warm one. */
#define COLD_SHARE 0.10
#define WARM_SHARE 0.02

enum {
    QUOTED_SIZE = 64,
    QUOTED_CONTEXT = 24 /* bytes before a difference, in a text that is too long to quote whole */
};

struct run_pair {
    struct warnings *warnings;
    const struct saved_report *runs[SIDE_COUNT];
};

PRINTF_LIKE(2, 3) static void warn(struct warnings *warnings, const char *format, ...)
{
    if (warnings->count == MAX_WARNINGS) {
        strcpy(warnings->texts[MAX_WARNINGS - 1],
               "And in more ways: compare two at a time to see them all.");
        return;
    }
    va_list values;
    va_start(values, format);
    vsnprintf(warnings->texts[warnings->count++], SENTENCE_SIZE, format, values);
    va_end(values);
}

/* The text, or as much as fits from a little before `differs_at`. */
static struct phrase quote(const char *text, size_t differs_at)
{
    size_t length = strlen(text);
    if (length < QUOTED_SIZE)
        return phrase_of("%s", length ? text : "unknown");
    size_t first = text_character_start(text, minus(differs_at, QUOTED_CONTEXT));
    size_t end = text_character_start(text, min_u64(first + QUOTED_SIZE - sizeof "......", length));
    return phrase_of("%s%.*s%s", first ? "..." : "", (int)minus(end, first), text + first,
                     end < length ? "..." : "");
}

/* Returns whether they differ. */
static bool warn_if_other(const struct run_pair *pair, const char *what, const char *before,
                          const char *after)
{
    if (strcmp(before, after) == 0)
        return false;
    size_t shared = 0;
    while (before[shared] == after[shared])
        shared++;
    warn(pair->warnings, "Other %s: %s %s, %s %s.", what, quote(before, shared).text,
         pair->runs[BEFORE]->where, quote(after, shared).text, pair->runs[AFTER]->where);
    return true;
}

/* ---- The tree ---- */

/* The shell's completion adds a slash, which makes no other tree. */
static bool same_path(const char *a, const char *b)
{
    size_t shared = 0;
    while (a[shared] && a[shared] == b[shared])
        shared++;
    return !a[shared + strspn(a + shared, "/")] && !b[shared + strspn(b + shared, "/")];
}

static const struct root *find_root(const struct conditions *conditions, const char *path)
{
    for (unsigned i = 0; i < conditions->root_count; i++)
        if (same_path(conditions->roots[i].path, path))
            return &conditions->roots[i];
    return NULL;
}

/* The first root of `one` that `other` lacks, or NULL. */
static const char *unshared_root(const struct conditions *one, const struct conditions *other)
{
    for (unsigned i = 0; i < one->root_count; i++)
        if (!find_root(other, one->roots[i].path))
            return one->roots[i].path;
    return NULL;
}

/* The first of the comma-separated options in `one` that `other` lacks, or "none". */
static struct phrase unshared_option(const char *one, const char *other)
{
    char all[sizeof((struct root *)NULL)->mount_options + 2];
    snprintf(all, sizeof all, ",%s,", other);
    for (size_t length; *one; one += length + (one[length] == ',')) {
        length = strcspn(one, ",");
        if (!strstr(all, phrase_of(",%.*s,", (int)length, one).text))
            return phrase_of("%.*s", (int)length, one);
    }
    return phrase_of("none");
}

static void check_tree(const struct run_pair *pair)
{
    const struct saved_report *a = pair->runs[BEFORE], *b = pair->runs[AFTER];
    const char *gone = unshared_root(&a->conditions, &b->conditions);
    const char *added = unshared_root(&b->conditions, &a->conditions);
    /* A watched program's root is only a guess, from the paths that it was seen to wait on. */
    bool nested = (a->watched.pid || b->watched.pid) && gone && added &&
                  (path_is_within(gone, added) || path_is_within(added, gone));
    if ((gone || added) && !nested)
        warn_if_other(pair, "tree", gone ? gone : "one path fewer",
                      added ? added : "one path fewer");
    if (a->complete && b->complete &&
        fabs(ratio(b->totals.entries, a->totals.entries) - 1) > TREE_MARGIN)
        warn_if_other(pair, "size of tree",
                      phrase_of("%s entries", format_exact(a->totals.entries).text).text,
                      format_exact(b->totals.entries).text);
    if (a->conditions.root_count == 0 || b->conditions.root_count == 0)
        return;
    const struct root *first = &a->conditions.roots[0],
                      *twin = find_root(&b->conditions, first->path);
    twin = twin ? twin : &b->conditions.roots[0];
    if (!warn_if_other(pair, "file system", first->fs_type, twin->fs_type))
        warn_if_other(pair, "mount option",
                      unshared_option(first->mount_options, twin->mount_options).text,
                      unshared_option(twin->mount_options, first->mount_options).text);
}

/* ---- The command ---- */

/* The length of the first word of a shell command, which may have spaces within quotes. */
static size_t word_length(const char *word)
{
    const char *end = word;
    for (bool quoted = false; *end && (quoted || *end != ' '); end++) {
        if (*end == '\'')
            quoted = !quoted;
        else if (*end == '\\' && end[1] && (!quoted || *word == '$'))
            end++;
    }
    return (size_t)(end - word);
}

/* How many words to leave out from this one on: those of an option that only chooses an output,
 * and those of what another check compares, such as the workload and the roots. */
static int words_to_skip(const struct conditions *conditions, const char *word)
{
    static const struct {
        const char *name;
        int words;
    } options[] = {
        {"-b", 1},       {"--batch", 1},           {"--json", 1},        {"--stream", 1},
        {"--ascii", 1},  {"--report", 2},          {"--title", 2},       {"--theme", 2},
        {"--record", 2}, {"--screenshot-dir", 2},  {"--op", 2},          {"--read-limit", 2},
        {"-x", 1},       {"--one-file-system", 1}, {"--full-command", 1}};
    word += strncmp(word, "$'", 2) == 0 ? 2 : *word == '\''; /* as in '--title=a b' */
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (strlen(options[i].name) == length && strncmp(word, options[i].name, length) == 0)
            return word[length] ? 1 : options[i].words;
    char path[LISTED_PATH_SIZE];
    saved_path_absolute(path, conditions, phrase_of("%.*s", (int)strcspn(word, "'"), word).text);
    return measured(conditions, MEASURED_TREE) && find_root(conditions, path);
}

/* The options that bear on the speed. */
static void take_options(char *options, const struct conditions *conditions)
{
    char *end = options;
    bool ours = true;
    int skipping = 1; /* the program's name */
    for (const char *at = conditions->command; *at; at += *at == ' ') {
        size_t length = word_length(at);
        struct phrase word = phrase_of("%.*s", (int)length, at);
        if (skipping == 0 && ours)
            skipping = words_to_skip(conditions, word.text);
        if (skipping > 0)
            skipping--;
        else
            end = mempcpy(stpcpy(end, end > options ? " " : ""), at, length);
        ours &= strcmp(word.text, "--run") != 0;
        at += length;
    }
    strcpy(end, end > options ? "" : "none");
}

static struct phrase workload_of(const struct conditions *conditions)
{
    return measured(conditions, MEASURED_TREE) ? workload_phrase(conditions)
                                               : phrase_of("another program's");
}

static void check_command(const struct run_pair *pair)
{
    const struct conditions *a = &pair->runs[BEFORE]->conditions,
                            *b = &pair->runs[AFTER]->conditions;
    char options[SIDE_COUNT][sizeof a->command];
    take_options(options[BEFORE], a);
    take_options(options[AFTER], b);
    warn_if_other(pair, "workload", workload_of(a).text, workload_of(b).text);
    warn_if_other(pair, "options", options[BEFORE], options[AFTER]);
}

/* ---- The machine, and its cache ---- */

static void check_machine(const struct run_pair *pair)
{
    const struct conditions *a = &pair->runs[BEFORE]->conditions,
                            *b = &pair->runs[AFTER]->conditions;
    if (!warn_if_other(pair, "host", a->host, b->host))
        warn_if_other(pair, "kernel", a->kernel, b->kernel);
    if (a->cpus > 0 && b->cpus > 0)
        warn_if_other(pair, "number of CPUs", phrase_of("%g", a->cpus).text,
                      phrase_of("%g", b->cpus).text);
    warn_if_other(pair, "version of walktop", a->version, b->version);
}

static void check_cache(const struct run_pair *pair)
{
    double blocked[SIDE_COUNT];
    for (unsigned side = 0; side < SIDE_COUNT; side++) {
        const struct breakdown *sum = &pair->runs[side]->end.sum;
        blocked[side] =
            ratio(period_storage_ns(&(struct period){.sum = *sum}), breakdown_settled_ns(sum));
        if (pair->runs[side]->repeat && !pair->runs[!side]->repeat) {
            warn(pair->warnings,
                 "Other cache state: the run %s has repeat passes, which are probably cached, and "
                 "the run %s has none.",
                 pair->runs[side]->where, pair->runs[!side]->where);
            return;
        }
    }
    for (unsigned side = 0; side < SIDE_COUNT; side++)
        if (blocked[side] < WARM_SHARE && blocked[!side] > COLD_SHARE)
            warn(pair->warnings,
                 "Probably another cache state: the run %s hardly waited for storage, and the run "
                 "%s did for %s of its time.",
                 pair->runs[side]->where, pair->runs[!side]->where,
                 format_share(blocked[!side]).text);
}

/* ---- Runs that went wrong ---- */

/* Such a run may have skipped work, and so look fast. Empty if nothing went wrong. */
static struct phrase failure_of(const struct saved_report *run)
{
    if (run->watched.exit_status > 0)
        return phrase_of("The program failed %s, with exit status %u.", run->where,
                         run->watched.exit_status);
    if (run->lost_rank)
        return phrase_of("The run %s lost a rank.", run->where);
    if (run->verdict.stuck_calls > 0)
        return phrase_of("The run %s ended with a worker stuck.", run->where);
    if (run->totals.errors > 0)
        return phrase_of("The run %s is partial: it could not read %s of its entries.", run->where,
                         format_exact(run->totals.errors).text);
    return run->cut_short ? phrase_of("The run %s is partial: it was cut short.", run->where)
                          : (struct phrase){""};
}

struct phrase obstacle_between(const struct compared_case *before,
                               const struct compared_case *after)
{
    const struct saved_report *first = before->runs[0];
    for (unsigned i = 0; i < before->run_count + after->run_count; i++) {
        const struct saved_report *run =
            i < before->run_count ? before->runs[i] : after->runs[i - before->run_count];
        if (*failure_of(run).text)
            return failure_of(run);
        if (measured(&run->conditions, MEASURED_TREE) &&
            measured(&first->conditions, MEASURED_TREE) &&
            run->conditions.op != first->conditions.op)
            return phrase_of("The work differs: --op is %s %s, and %s %s.",
                             op_name(first->conditions.op), first->where,
                             op_name(run->conditions.op), run->where);
    }
    return (struct phrase){""};
}

static void check_wholeness(struct warnings *warnings, const struct saved_report *run)
{
    if (*failure_of(run).text)
        warn(warnings, "%s", failure_of(run).text);
    else if (!run->complete)
        warn(warnings, "The run %s is partial: it ended before %s.", run->where,
             measured(&run->conditions, MEASURED_ENTRIES) ? "a whole pass" : "the program did");
}

void warn_of_differences(struct warnings *warnings, const struct compared_case *cases,
                         unsigned count)
{
    warnings->count = 0;
    /* Partial runs come first, since a long list is cut. */
    for (const struct compared_case *each = cases; each < cases + count; each++)
        for (unsigned i = 0; i < each->run_count; i++)
            check_wholeness(warnings, each->runs[i]);
    for (const struct compared_case *each = cases; each < cases + count; each++) {
        for (unsigned i = each == cases; i < each->run_count; i++) {
            struct run_pair pair = {warnings, {(i == 0 ? cases : each)->runs[0], each->runs[i]}};
            check_cache(&pair);
            check_tree(&pair);
            check_machine(&pair);
            check_command(&pair);
        }
    }
}
