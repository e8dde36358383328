/* The words for what turns the knobs: the limits, `auto` and the tuner. They are ASCII, as a
 * recording stores them. */
#include "advice/words.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/format.h"
#include "base/text.h"
#include "model/traits.h"

enum {
    QUOTED_MOUNT_SIZE = 48
};

struct setting_words setting_in_words(struct job_setting setting)
{
    struct setting_words words = {""};
    if (setting.clients > 0)
        snprintf(words.text, sizeof words.text, "%u client%s with ", setting.clients,
                 plural(setting.clients));
    text_append(words.text, sizeof words.text, "%u worker%s%s", setting.workers,
                plural(setting.workers), setting.clients > 1 ? " each" : "");
    return words;
}

bool mount_explain(const struct storage *storage, unsigned mount, char *text, size_t size)
{
    char tail[QUOTED_MOUNT_SIZE], point[2 * QUOTED_MOUNT_SIZE];
    text[0] = '\0';
    if (storage->mount_count < 2)
        return false;
    const struct mount_storage *found = storage_find_mount(storage, mount);
    if (!found) {
        snprintf(text, size,
                 "That is for a mix of mounts, so walk each by itself to find its own count.");
        return true;
    }
    text_keep_tail(tail, sizeof tail, found->point);
    snprintf(text, size, "That is for the mount %s.",
             text_escape(point, sizeof point, tail, TEXT_ASCII));
    return true;
}

bool limits_explain(const struct limits *limits, char *text, size_t size)
{
    if (limits->holder == HOLDER_NONE)
        snprintf(text, size, "%s", "");
    else if (limits->holder == HOLDER_RATE)
        snprintf(text, size, "The rate cap of %s a second holds the work back.",
                 limits->max_rate < 1 ? figure_of("%g", limits->max_rate).text
                                      : format_count(limits->max_rate).text);
    else if (limits->slowdown > limits->max_slowdown)
        snprintf(text, size,
                 "Calls take %.1f times as long as when idle, over the limit of %g, so walktop "
                 "slows the work down.",
                 limits->slowdown, limits->max_slowdown);
    else
        snprintf(text, size,
                 "walktop holds the work back, so that calls take at most %g times as long as on "
                 "idle storage.",
                 limits->max_slowdown);
    return limits->holder != HOLDER_NONE;
}

const char *limits_remedy(const struct limits *limits, bool at_keys)
{
    if (limits->holder ? limits->holder == HOLDER_RATE
                       : limits->max_slowdown == 0 || limits->max_rate > 0)
        return at_keys ? "Press m to change that cap."
                       : "A higher --max-rate would let it go faster.";
    return at_keys && limits->max_slowdown == GENTLE_SLOWDOWN
               ? "Press g to turn gentle off."
               : "--max-slowdown off lifts that limit.";
}

/* ---- auto ---- */

static void word_decision(struct decision *decision)
{
    static const char *const reasons[DECIDED_COUNT] = {
        [DECIDED_MORE_PAID] = "Workers were mostly waiting, and more of them were faster",
        [DECIDED_FEWER_SUFFICE] = "The extra workers only queued, and fewer were fast enough",
        [DECIDED_NEIGHBOURS_LOST] = "More workers were hardly faster, and fewer were slower",
        [DECIDED_BY_THE_CURVE] = "All the counts tried so far point to this one",
        [DECIDED_QUICK_STORAGE] =
            "Workers make many short waits for storage, and the CPUs have room for more",
        [DECIDED_SLOW_CALLS] = "Calls are slow, and other work is waiting for a free worker",
        [DECIDED_UNEVEN_TREE] =
            "The tree is too uneven to compare counts yet, so the climb goes on",
        [DECIDED_SPARE_CPUS] = "Workers mostly run on a CPU, and there are CPUs to spare",
        [DECIDED_FULL_CPUS] = "The CPUs are full, so more workers cannot help",
        [DECIDED_NOTHING_BLOCKS] =
            "Nothing waits for storage now, so one worker for each CPU is enough",
        [DECIDED_HINDERED] = "Workers wait for work or for each other, so more cannot help",
        [DECIDED_SMALLER_CHUNK] = "Workers were starved, so the chunk is now 1",
        [DECIDED_MAX_RATE] = "A limit on load holds the workers back, so more cannot help",
        [DECIDED_MAX_WORKERS] = "That is the most that --max-workers allows",
        [DECIDED_THREADS] = "The system refuses to start more threads",
        [DECIDED_CGROUP] = "The cgroup's I/O limit is used up, so more workers cannot help",
        [DECIDED_SLOWDOWN_START] =
            "Auto starts with few workers, to spare the storage's other users",
        [DECIDED_SLOWDOWN_CUT] = "Calls became nearly as slow as the slowdown limit allows",
        [DECIDED_SLOWDOWN_GROWTH] = "Calls are quick enough for the slowdown limit to allow more",
        [DECIDED_SLOWDOWN_MOST] = "That is the most that the slowdown limit allows"};
    snprintf(decision->reason, sizeof decision->reason, "%s%s.", reasons[decision->code],
             fabs(decision->gain - 1) >= 0.005
                 ? figure_of(" (%+.0f%%)", 100 * (decision->gain - 1)).text
                 : "");
}

/* ---- The tuner ---- */

/* An estimate deserves no more digits. */
static struct figure roughly(uint64_t ns)
{
    double seconds = ratio(ns, NS_PER_S);
    return seconds < 100 ? figure_of("%.0f s", 5 * ceil(seconds / 5))
                         : figure_of("%.0f minutes", round(seconds / 60));
}

static void word_progress(struct tuning *tuning)
{
    static const char *const doings[] = {[TUNING_COARSE] = "doubling the count",
                                         [TUNING_FINE] = "comparing the likeliest counts",
                                         [TUNING_CHUNK] = "comparing chunk sizes",
                                         [TUNING_CONFIRM] = "checking that the speed lasts"};
    struct job_setting trying = tuning->reasons.trying;
    trying.clients *= tuning->reasons.of_clients;
    if (trying.workers == 0)
        snprintf(tuning->text, sizeof tuning->text, "The tuner is starting.");
    else
        snprintf(tuning->text, sizeof tuning->text, "It is %s, now %s, and needs about %s more.",
                 doings[tuning->stage],
                 tuning->stage == TUNING_CHUNK ? figure_of("%u", trying.chunk).text
                                               : setting_in_words(trying).text,
                 roughly(tuning->reasons.left_ns).text);
}

static double rate_of_pick(const struct tuning *tuning)
{
    unsigned clients = tuning->recommended_clients;
    const struct trial *points = clients ? tuning->client_curve : tuning->curve;
    for (unsigned i = 0; i < (clients ? tuning->client_point_count : tuning->point_count); i++)
        if (points[i].setting.workers == tuning->recommended.workers &&
            points[i].clients == clients)
            return points[i].entries_per_s.value;
    return NAN;
}

static const char *remark_on(const struct tuning *tuning)
{
    if (tuning->cached)
        return " This was measured on a repeat pass, so the tree was probably cached.";
    if (tuning->unblocked)
        return " Nothing waited for storage, so this holds for a cached tree only.";
    if (tuning->reasons.bursty)
        return " The storage works in bursts, as a throttled disk does.";
    if (tuning->start.sagged)
        return " The speed fell meanwhile, as when burst credit runs out, so this count suits the "
               "lower speed.";
    return "";
}

static void word_answer(struct tuning *tuning, const struct run *run)
{
    const struct storage *storage = &run->now.storage;
    const char *unit = work_unit_of(run) ? work_unit_of(run)->many : "";
    bool has_chunk = !traits_of(run)->gated;
    static const char *const reasons[] = {
        [OUTCOME_KNEE] = "the fewest that come within 5% of the best speed",
        [OUTCOME_MAX_WORKERS] = "the most allowed, so raise --max-workers to look further",
        [OUTCOME_THREADS] = "the most threads that the system gave, and more may be faster",
        [OUTCOME_MAX_SLOWDOWN] = "all that --max-slowdown allows, and more would slow other users",
        [OUTCOME_MAX_RATE] = "all that --max-rate allows, so lift it to find the storage's limit",
        [OUTCOME_CPUS] = "enough to fill the CPUs",
        [OUTCOME_CGROUP] = "enough to reach this cgroup's I/O limit"};
    struct job_setting pick = {tuning->recommended.workers, tuning->recommended.chunk,
                               tuning->recommended_clients};
    double rate = rate_of_pick(tuning);
    char *text = tuning->text, mount[SENTENCE_SIZE / 2];
    snprintf(text, sizeof tuning->text, "Use %s%s%s. That is %s.", setting_in_words(pick).text,
             has_chunk ? figure_of(" and a chunk of %u", pick.chunk).text : "",
             isnan(rate)
                 ? ""
                 : figure_of(", for %.8s %.8s a second", format_count(rate).text, unit).text,
             tuning->more_clients_help ? "all that were launched, so launch more to look further"
                                       : reasons[tuning->reasons.outcome]);
    if (tuning->range.high > pick.workers && pick.clients == 0)
        text_append(text, sizeof tuning->text, " Any count from there to %u is as fast.",
                    tuning->range.high);
    if (!tuning->unblocked && mount_explain(storage, tuning->mount, mount, sizeof mount) &&
        strlen(text) + 1 + strlen(mount) < sizeof tuning->text)
        text_append(text, sizeof tuning->text, " %s", mount);
    const char *remark = remark_on(tuning);
    if (strlen(text) + strlen(remark) < sizeof tuning->text)
        text_append(text, sizeof tuning->text, "%s", remark);
}

static void word_failure(struct tuning *tuning, bool gated)
{
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences take two lines */
    static const char *const excuses[] = {
        [OUTCOME_TOO_LITTLE_WORK] = "too few directories lie side by side to reach the storage's "
                                    "limit. Tune on a tree that branches more.",
        [OUTCOME_SLOW_OUTPUT] =
            "the workers waited to hand over their results, so the storage's "
            "limit was not reached. Tune without --list, or with a faster reader.",
        [OUTCOME_NOISE] =
            "the speed varied too much to tell the counts apart. Tune at a quieter time.",
        [OUTCOME_CHANGES] = "the storage's speed kept changing. Tune at a quieter time.",
        [OUTCOME_SILENCE] = "no call has come back for",
        [OUTCOME_INTERRUPTED] = "the tuner was interrupted. Here it needs about",
        [OUTCOME_WORK_ENDED] = "the walk ended first. Repeating it with --loop measures only the "
                               "cache, so tune on a larger tree, which takes about",
        [OUTCOME_RUN_STOPPED] = "the run was stopped first. Here the tuner needs about"};
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    const struct tuning_reasons *reasons = &tuning->reasons;
    struct job_setting guess = {tuning->provisional_workers, 0, reasons->provisional_clients};
    char *text = tuning->text;
    if (guess.workers > 0)
        snprintf(text, sizeof tuning->text,
                 "The best guess is %s%s, but it is not confirmed, since ",
                 setting_in_words(guess).text,
                 reasons->of_clients && guess.clients == 0 ? " on each client" : "");
    else
        snprintf(text, sizeof tuning->text, "%sThe tuner has no answer, since ",
                 tuning->start.sagged ? "The speed fell partway, as when burst credit runs out. "
                                      : "");
    text_append(text, sizeof tuning->text, "%s",
                gated && reasons->outcome == OUTCOME_TOO_LITTLE_WORK
                    ? "the program has too few threads to reach the storage's limit. Start it with "
                      "more threads."
                : gated && reasons->outcome == OUTCOME_WORK_ENDED
                    ? "the program ended first. Tune on a run that lasts about"
                    : excuses[reasons->outcome]);
    if (reasons->outcome == OUTCOME_SILENCE)
        text_append(text, sizeof tuning->text,
                    " %s. The Workers view shows the paths that they are stuck on.",
                    format_duration((double)reasons->silent_ns).text);
    else if (reasons->outcome > OUTCOME_SILENCE)
        text_append(text, sizeof tuning->text, " %s.",
                    roughly(reasons->spent_ns + reasons->left_ns).text);
}

void steering_put_into_words(struct run *run)
{
    struct steering_status *steering = &run->steering;
    struct tuning *tuning = &steering->tuning;
    for (unsigned i = steering->decision_count; i-- > 0 && !*steering->decisions[i].reason;)
        if (steering->decisions[i].code != DECIDED_AS_RECORDED)
            word_decision(&steering->decisions[i]);
    if (!tuning->reasons.present)
        return;
    if (tuning->stage != TUNING_DONE)
        word_progress(tuning);
    else if (tuning->conclusive)
        word_answer(tuning, run);
    else
        word_failure(tuning, traits_of(run)->gated);
    tuning->reasons.present = tuning->stage != TUNING_DONE; /* a later walk has other mounts */
}

bool tuning_explain_cost(const struct tuning *tuning, char *text, size_t size)
{
    unsigned clients = tuning->recommended_clients;
    unsigned pick =
        (tuning->conclusive ? tuning->recommended.workers : tuning->provisional_workers) *
        (clients ? clients : 1);
    text[0] = '\0';
    if (tuning->slowdown == 0)
        return false;
    snprintf(text, size,
             "With %u worker%s%s, other users wait %.1f times as long as on idle storage. ", pick,
             plural(pick), clients > 1 ? " in all" : "", tuning->slowdown);
    if (tuning->unfelt_workers > 0)
        text_append(text, size, "Other users should not notice up to %u worker%s.",
                    tuning->unfelt_workers, plural(tuning->unfelt_workers));
    else
        text_append(text, size, "Other users would notice even one %s, so use --gentle.",
                    clients ? "client" : "worker");
    return true;
}
