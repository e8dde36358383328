#include "report/comparison_conditions.h"

#include <limits.h>
#include <math.h>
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
    bool repeats; /* of one case */
};

/* Only the first sentence of a kind is kept, and the others are counted. */
static void warn(struct warnings *warnings, const char *kind, const char *sentence)
{
    unsigned place = 0;
    while (place < warnings->count && strcmp(warnings->kinds[place], kind) != 0)
        place++;
    if (place < warnings->count) {
        warnings->further_runs[place]++;
        return;
    }
    warnings->kinds[warnings->count++] = kind;
    strcpy(warnings->texts[place], sentence);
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

/* Returns whether they differ. If so, the empty sentence is made to say how. */
static bool tell_apart(char *sentence, const struct run_pair *pair, const char *subject,
                       const char *before, const char *after)
{
    if (strcmp(before, after) == 0)
        return false;
    size_t shared = 0;
    while (before[shared] == after[shared])
        shared++;
    text_append(sentence, SENTENCE_SIZE, "The %s: %s %s; %s %s.", subject,
                quote(before, shared).text, pair->runs[BEFORE]->where, quote(after, shared).text,
                pair->runs[AFTER]->where);
    return true;
}

static bool warn_if_other(const struct run_pair *pair, const char *subject, const char *before,
                          const char *after)
{
    char sentence[SENTENCE_SIZE] = "";
    bool differ = tell_apart(sentence, pair, subject, before, after);
    if (differ)
        warn(pair->warnings, subject, sentence);
    return differ;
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
        warn_if_other(pair, "path differs", gone ? gone : "one path fewer",
                      added ? added : "one path fewer");
    if (a->complete && b->complete &&
        fabs(ratio(b->totals.entries, a->totals.entries) - 1) > TREE_MARGIN)
        warn_if_other(pair, "tree's size differs",
                      phrase_of("%s entries", format_exact(a->totals.entries).text).text,
                      format_exact(b->totals.entries).text);
    if (a->conditions.root_count == 0 || b->conditions.root_count == 0)
        return;
    const struct root *first = &a->conditions.roots[0],
                      *twin = find_root(&b->conditions, first->path);
    twin = twin ? twin : &b->conditions.roots[0];
    if (!warn_if_other(pair, "file system differs", first->fs_type, twin->fs_type))
        warn_if_other(pair, "mount options differ",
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

/* What a word of walktop's command line bears on. */
enum role {
    ROLE_NONE = 0, /* it only chooses an output, or another check compares what it does */
    ROLE_KNOB = 1,
    ROLE_OTHER = 2
};

/* Returns how many words, from this one on, have the role. */
static int find_role(enum role *role, const struct conditions *conditions, const char *word)
{
    /* An option that takes a value ends in an =. */
    static const char *const names[] = {
        [ROLE_NONE] = " -b --batch --json --stream --ascii --report= --title= --theme= --record= "
                      "--screenshot-dir= --op= --read-limit= -x --one-file-system --full-command ",
        [ROLE_KNOB] = " -j= --workers= -c= --chunk= --max-workers= --serial --tune --at= --gentle "
                      "--max-rate= --max-slowdown= --launcher= --clients= --steer --run "};
    word += strncmp(word, "$'", 2) == 0 ? 2 : *word == '\''; /* as in '--title=a b' */
    bool letter = *word == '-' && word[1] != '-' && word[1];
    int length = letter ? 2 : (int)strcspn(word, "=");
    for (*role = ROLE_NONE; *role < ROLE_OTHER; ++*role) {
        if (strstr(names[*role], phrase_of(" %.*s= ", length, word).text))
            return word[length] ? 1 : 2;
        if (strstr(names[*role],
                   phrase_of(" %.*s ", letter ? (int)strlen(word) : length, word).text))
            return 1;
    }
    char path[LISTED_PATH_SIZE];
    saved_path_absolute(path, conditions, phrase_of("%.*s", (int)strcspn(word, "'"), word).text);
    if (measured(conditions, MEASURED_TREE) && find_root(conditions, path))
        *role = ROLE_NONE;
    return 1;
}

struct words {
    char text[sizeof((struct conditions *)NULL)->command];
};

/* The words that have one of the roles. A watched program's own are all knobs. */
static struct words words_of(const struct saved_report *run, unsigned roles)
{
    struct words words = {"none"};
    char *end = words.text;
    enum role role = ROLE_NONE;
    int left = 1; /* the program's name */
    for (const char *at = run->conditions.command; *at; at += *at == ' ', left--) {
        size_t length = word_length(at);
        struct phrase word = phrase_of("%.*s", (int)length, at);
        if (left == 0)
            left = find_role(&role, &run->conditions, word.text);
        if (role == ROLE_KNOB && strncmp(word.text, "--run", strlen("--run")) == 0)
            left = INT_MAX;
        if (role & roles) {
            end = mempcpy(stpcpy(end, end > words.text ? " " : ""), at, length);
            *end = '\0';
        }
        at += length;
    }
    return words;
}

static struct phrase workload_of(const struct conditions *conditions)
{
    return measured(conditions, MEASURED_TREE) ? workload_phrase(conditions)
                                               : phrase_of("another program's");
}

static void check_command(const struct run_pair *pair)
{
    const struct saved_report *a = pair->runs[BEFORE], *b = pair->runs[AFTER];
    unsigned roles = ROLE_OTHER | (pair->repeats ? ROLE_KNOB : 0);
    warn_if_other(pair, "work differs", workload_of(&a->conditions).text,
                  workload_of(&b->conditions).text);
    warn_if_other(pair, "options differ", words_of(a, roles).text, words_of(b, roles).text);
}

/* ---- The experiment ---- */

enum term {
    TERM_CLIENTS,
    TERM_WORKERS,
    TERM_CHUNK,
    TERM_LIMITS,
    TERM_COUNT
};

/* One term of a run's setting in words; empty if that was not the user's choice. */
static struct phrase setting_term(const struct saved_report *run, enum term term)
{
    const struct limits *limits = &run->end.limits;
    unsigned workers = run->end.setting.workers, clients = frame_clients(&run->end);
    const struct gate_figures *gate = &run->end.gate;
    if (term == TERM_CLIENTS)
        return phrase_of("%u client%s", clients, plural(clients));
    if (term == TERM_WORKERS && !measured(&run->conditions, MEASURED_TREE) &&
        (gate->open || gate->threads == 0))
        return phrase_of("all its threads");
    if (term == TERM_WORKERS && (run->conditions.serial || run->automatic))
        return phrase_of(run->automatic ? "auto" : "serial");
    if (term == TERM_WORKERS)
        return phrase_of("%u worker%s%s", workers, plural(workers),
                         run->turned ? " at the end" : "");
    if (term == TERM_CHUNK)
        return run->automatic || !measured(&run->conditions, MEASURED_TREE)
                   ? (struct phrase){""}
                   : phrase_of("chunk %u", run->end.setting.chunk);
    return limits->max_rate > 0       ? phrase_of("up to %.0f calls/s", limits->max_rate)
           : limits->max_slowdown > 0 ? phrase_of("slowdown limit %g", limits->max_slowdown)
                                      : phrase_of("no limit");
}

/* The terms of a case's setting in which the cases differ, such as "8 workers, chunk 4". */
static struct phrase setting_of(const struct saved_report *run, const struct compared_case *cases,
                                unsigned count)
{
    struct phrase setting = {""};
    bool usual_limits = run->end.limits.max_rate == 0 &&
                        run->end.limits.max_slowdown == (run->automatic ? DEFAULT_SLOWDOWN : 0);
    for (enum term term = 0; term < TERM_COUNT; term++) {
        struct phrase own = setting_term(run, term);
        bool differs = false;
        for (unsigned i = 0; i < count; i++) {
            struct phrase other = setting_term(cases[i].runs[0], term);
            differs |= *own.text && *other.text && strcmp(own.text, other.text) != 0;
        }
        if (differs && !(term == TERM_LIMITS && usual_limits && *setting.text))
            text_append(setting.text, sizeof setting.text, "%s%s", *setting.text ? ", " : "",
                        own.text);
    }
    return setting;
}

void describe_experiment(char sentence[SENTENCE_SIZE], struct compared_case *cases, unsigned count)
{
    struct phrase settings[MAX_COMPARED_REPORTS] = {0};
    bool distinct = true;
    for (unsigned i = 0; i < count; i++) {
        settings[i] = setting_of(cases[i].runs[0], cases, count);
        distinct &= *settings[i].text != '\0';
        for (unsigned other = 0; other < i; other++)
            distinct &= strcmp(settings[i].text, settings[other].text) != 0;
    }
    bool told = distinct;
    for (unsigned i = 0; i < count; i++) {
        bool titled = strcmp(cases[i].name, cases[i].runs[0]->conditions.title) == 0;
        cases[i].label = distinct && !titled
                             ? settings[i]
                             : quote(cases[i].name, titled ? 0 : strlen(cases[i].name));
        told &= strcmp(cases[i].label.text, settings[i].text) == 0;
    }
    struct run_pair pair = {.runs = {cases->runs[0], cases[count - 1].runs[0]}};
    *sentence = '\0';
    bool named = *settings->text && *settings[count - 1].text &&
                 strcmp(settings->text, settings[count - 1].text) != 0;
    if (!told)
        tell_apart(sentence, &pair, "setting was changed",
                   named ? settings->text : words_of(pair.runs[BEFORE], ROLE_KNOB).text,
                   named ? settings[count - 1].text : words_of(pair.runs[AFTER], ROLE_KNOB).text);
}

/* ---- The machine, and its cache ---- */

static void check_machine(const struct run_pair *pair)
{
    const struct conditions *a = &pair->runs[BEFORE]->conditions,
                            *b = &pair->runs[AFTER]->conditions;
    if (!warn_if_other(pair, "host differs", a->host, b->host))
        warn_if_other(pair, "kernel differs", a->kernel, b->kernel);
    if (a->cpus > 0 && b->cpus > 0)
        warn_if_other(pair, "number of CPUs differs", phrase_of("%g", a->cpus).text,
                      phrase_of("%g", b->cpus).text);
    warn_if_other(pair, "version of walktop differs", a->version, b->version);
}

static void check_cache(const struct run_pair *pair)
{
    double blocked[SIDE_COUNT];
    for (unsigned side = 0; side < SIDE_COUNT; side++) {
        const struct breakdown *sum = &pair->runs[side]->end.sum;
        blocked[side] =
            ratio(period_storage_ns(&(struct period){.sum = *sum}), breakdown_settled_ns(sum));
        if (pair->runs[side]->repeat && !pair->runs[!side]->repeat) {
            warn(pair->warnings, "cache",
                 phrase_of("The cache differs: only the run %s went over the tree again, and so "
                           "probably found it cached.",
                           pair->runs[side]->where)
                     .text);
            return;
        }
    }
    for (unsigned side = 0; side < SIDE_COUNT; side++)
        if (blocked[side] < WARM_SHARE && blocked[!side] > COLD_SHARE)
            warn(pair->warnings, "cache",
                 phrase_of("The cache probably differs: the run %s hardly waited for storage, "
                           "unlike the run %s.",
                           pair->runs[side]->where, pair->runs[!side]->where)
                     .text);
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
        warn(warnings, "failure", failure_of(run).text);
    else if (!run->complete)
        warn(warnings, "end",
             phrase_of("The run %s is partial: it ended before %s.", run->where,
                       measured(&run->conditions, MEASURED_ENTRIES) ? "it had seen the whole tree"
                                                                    : "the program did")
                 .text);
}

void warn_of_differences(struct warnings *warnings, const struct compared_case *cases,
                         unsigned count)
{
    *warnings = (struct warnings){0};
    for (const struct compared_case *each = cases; each < cases + count; each++)
        for (unsigned i = 0; i < each->run_count; i++)
            check_wholeness(warnings, each->runs[i]);
    for (const struct compared_case *each = cases; each < cases + count; each++) {
        for (unsigned i = each == cases; i < each->run_count; i++) {
            struct run_pair pair = {
                warnings, {(i == 0 ? cases : each)->runs[0], each->runs[i]}, i > 0};
            check_cache(&pair);
            check_tree(&pair);
            check_machine(&pair);
            check_command(&pair);
        }
    }
    for (unsigned i = 0; i < warnings->count; i++)
        if (warnings->further_runs[i] > 0)
            text_append(warnings->texts[i], sizeof *warnings->texts,
                        " This also affects %u more run%s.", warnings->further_runs[i],
                        plural(warnings->further_runs[i]));
}
