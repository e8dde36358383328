#include "advice/words.h"

#include <math.h>
#include <stdio.h>

#include "advice/sentences.h"
#include "base/common.h"
#include "base/format.h"
#include "base/text.h"
#include "model/traits.h"

#define NOTABLE_GAIN 1.06
#define DISTINCT_NS (3 * NS_PER_S / 2) /* the least for a phase that is named, */
#define DISTINCT_SHARE 0.1             /* and as a part of the run */
#define UNBROKEN_SHARE 0.8             /* of the time from a phase's first slice to its last */

/* Whole seconds, so that a growing age can be read. */
static struct figure format_age(uint64_t ns)
{
    return ns < NS_PER_S || ns >= 100 * NS_PER_S ? format_duration((double)ns)
                                                 : figure_of("%.0f s", floor(ratio(ns, NS_PER_S)));
}

/* What the reader can do about it: with a key, or in the next run. */
static const char *remedy(const struct diagnosis *diagnosis, const char *key, const char *option)
{
    return diagnosis->at_keys ? key : option;
}

/* ---- Where the workers' time goes ---- */

static const char *const limit_names[BOTTLENECK_COUNT] = {
    [BOTTLENECK_STORAGE] = "the storage",
    [BOTTLENECK_CPU] = "the CPUs",
    [BOTTLENECK_STARVED] = "a lack of work",
    [BOTTLENECK_LOCK_WAIT] = "the lock on walktop's to-do list",
    [BOTTLENECK_SEND] = "the output",
    [BOTTLENECK_NETWORK] = "the network",
    [BOTTLENECK_HELD] = "walktop's rate cap or slowdown limit",
    [BOTTLENECK_STUCK] = "a stuck call"};

static void say_time(struct verdict *verdict, const struct diagnosis *diagnosis,
                     const struct finding *finding, const char *workers)
{
    const struct period *period = &finding->period;
    struct shares shares = period_shares(period);
    double cpus = diagnosis->run->conditions.cpus * frame_clients(diagnosis->focus.frame);
    enum walktop_reason chief = chief_storage_reason(period);
    const char *wait = tense(diagnosis, "wait for", "waited for");
    const struct {
        const char *verb, *object;
        double share;
    } parts[BOTTLENECK_COUNT] = {
        [BOTTLENECK_STORAGE] = {wait, storage_object(diagnosis, chief),
                                ratio(period->sum.park_ns[chief],
                                      breakdown_settled_ns(&period->sum))},
        [BOTTLENECK_SCHEDULER] = {wait, "a CPU", shares.scheduler},
        [BOTTLENECK_CPU] = {wait, "a CPU", shares.scheduler},
        [BOTTLENECK_COMPUTING] = {tense(diagnosis, "run on", "ran on"), "a CPU", shares.cpu},
        [BOTTLENECK_STARVED] = {wait,
                                diagnosis->basis == BASIS_DESCRIPTORS ? "a file descriptor"
                                                                      : "something to do",
                                shares.starved},
        [BOTTLENECK_LOCK_WAIT] = {wait, "the lock on walktop's to-do list", shares.lock_wait},
        [BOTTLENECK_SEND] = {wait, "their results to be taken", shares.send},
        [BOTTLENECK_NETWORK] = {wait, "the network", shares.network},
        [BOTTLENECK_HELD] = {tense(diagnosis, "are", "were"), "held back", shares.held}};
    if (finding->bottleneck == BOTTLENECK_UNKNOWN)
        say(verdict, "%s",
            measured(&diagnosis->run->conditions, MEASURED_PARKS)
                ? "No single thing takes most of the workers' time."
                : "CPU time and waits were not measured, so walktop cannot tell what the limit "
                  "is.");
    else if (finding->bottleneck == BOTTLENECK_CPU && diagnosis->basis != BASIS_CPUS_TAKEN &&
             diagnosis->basis != BASIS_CPUS_STOLEN)
        say(verdict, "%s %s %.1f of %.4g CPU%s busy.", workers, tense(diagnosis, "keep", "kept"),
            fmin(period_cpus(period), cpus), cpus, plural(cpus));
    else
        say(verdict, "%s %s %s %.0f%% of the time.", workers, parts[finding->bottleneck].verb,
            parts[finding->bottleneck].object, as_percent(parts[finding->bottleneck].share));
}

/* ---- Limits on this side ---- */

static void say_load_limit(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct limits *limits = &diagnosis->focus.frame->limits;
    char text[SENTENCE_SIZE];
    if (limits_explain(limits, text, sizeof text))
        say(verdict, "%s", text);
    say(verdict, "%s", limits_remedy(limits, diagnosis->at_keys));
    /* Past a sharp knee, the workers that the limit forbids would only lengthen the queue. */
    if (diagnosis->requests_queue)
        say(verdict, "Requests already queue, so lifting it may not make the work faster.");
}

/* ---- The count ---- */

/* Names the advised setting, unless the sentence before has `named` it. The sentence ends in `end`.
 */
static void say_advice(struct verdict *verdict, const struct diagnosis *diagnosis, bool named,
                       const char *end)
{
    struct job_setting advice = diagnosis->advice, now = job_setting_of(diagnosis->focus.frame);
    bool sure = diagnosis->firm && (diagnosis->choice.pick_was_tried || diagnosis->choice.by_tuner);
    struct setting_words words = setting_in_words(advice);
    if (advice.chunk != now.chunk && advice.workers == now.workers)
        snprintf(words.text, sizeof words.text, "a chunk of %u", advice.chunk);
    else if (named && advice.clients == 0)
        snprintf(words.text, sizeof words.text, "%u", advice.workers);
    say(verdict, "%s %s%s.",
        sure ? remedy(diagnosis, "Press Enter to use", "Use")
             : remedy(diagnosis, "Press Enter to try", "Try"),
        words.text, end);
}

static void say_tuner(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct run *run = diagnosis->run;
    unsigned guess = run->steering.tuning.provisional_workers;
    if (diagnosis->choice.pick.workers > 0)
        say(verdict, "The tuner recommends %s.", setting_in_words(diagnosis->choice.pick).text);
    else if (run->steering.pilot == PILOT_TUNER && run->now.ending == ENDING_NONE)
        say(verdict, "The tuner is comparing settings.");
    else if (guess > 0)
        say(verdict, "The tuner is not sure, and its best guess is %u worker%s%s.", guess,
            plural(guess), diagnosis->focus.frame->ranks > 1 ? " on each client" : "");
    else
        say(verdict, "The tuner could not tell how many workers to use.");
    if (diagnosis->at_keys && diagnosis->firm &&
        !same_job_setting(diagnosis->advice, job_setting_of(diagnosis->focus.frame)))
        say(verdict, "Press Enter to go back to that.");
}

static unsigned count_in_force(const struct diagnosis *diagnosis)
{
    const struct frame *frame = diagnosis->focus.frame;
    return diagnosis->choice.of_clients ? frame->clients : frame->setting.workers;
}

static void say_knee(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    double gain = diagnosis->choice.gain;
    char faster[NAME_SIZE];
    snprintf(faster, sizeof faster, ", which should be %.*f times as fast", gain < 1.5 ? 2 : 1,
             gain);
    struct worker_range likely = diagnosis->choice.likely;
    unsigned count = count_in_force(diagnosis);
    if (!diagnosis->choice.pick_was_tried && likely.low <= count && count <= likely.high &&
        diagnosis->run->steering.pilot != PILOT_AUTO && diagnosis->ceiling != CEILING_NONE) {
        say(verdict, "The best count is from %u to %u, so %u is about right.", likely.low,
            likely.high, count);
        say_advice(verdict, diagnosis, true, ", which may be a little better");
        return;
    }
    if (!diagnosis->choice.pick_was_tried && count < likely.low &&
        diagnosis->run->steering.pilot != PILOT_AUTO && diagnosis->ceiling == CEILING_STORAGE) {
        say(verdict, "No count that was tried is clearly faster than %u.", count);
        say_advice(verdict, diagnosis, true, ", which may be faster");
        return;
    }
    say(verdict, "%s about %s.",
        diagnosis->focus.last.bottleneck != BOTTLENECK_STORAGE || !waits_for_storage(diagnosis)
            ? "The speed levels off at"
        : diagnosis->ceiling == CEILING_NONE ? "The storage has room for"
                                             : "The storage is at its limit with",
        setting_in_words(diagnosis->advice).text);
    if (diagnosis->run->steering.pilot == PILOT_AUTO)
        say(verdict, "Auto %s near that count, so there is nothing to change.",
            tense(diagnosis, "stays", "stayed"));
    else if (same_job_setting(diagnosis->advice, job_setting_of(diagnosis->focus.frame)))
        say(verdict, "Keep that count, since more would not make the work faster.");
    else if (gain >= NOTABLE_GAIN)
        say_advice(verdict, diagnosis, true, faster);
    else
        say_advice(verdict, diagnosis, true, ", which should be just as fast");
}

/* The next step is the advice if there is any, and otherwise the tuner if nobody steers. */
static void say_next_step(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    if (diagnosis->choice.by_tuner || diagnosis->run->steering.pilot == PILOT_AUTO)
        return;
    if (diagnosis->advice.workers > 0)
        say_advice(verdict, diagnosis, false, "");
    else
        say(verdict, "%s",
            remedy(diagnosis, "Press t to find the best count.",
                   "Run with --tune to find the best count."));
}

static void say_any_advice(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    if (diagnosis->advice.workers > 0)
        say_next_step(verdict, diagnosis);
}

static void say_scaling(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct choice *choice = &diagnosis->choice;
    const char *things = choice->of_clients ? "clients" : "workers";
    bool rising = diagnosis->basis == BASIS_STILL_RISING;
    /* A gain beyond that in workers came partly from a change in the storage. */
    if (rising && diagnosis->run->steering.pilot != PILOT_AUTO && choice->gain > 1 &&
        choice->gain * choice->compared < NOTABLE_GAIN * count_in_force(diagnosis))
        say(verdict, "%u %s are %.1f times as fast as %u.", count_in_force(diagnosis), things,
            choice->gain, choice->compared);
    else if (choice->likely.low < choice->likely.high && diagnosis->advice.workers == 0)
        say(verdict, "More %s would not make it faster, and the best count is %u to %u %s.", things,
            choice->likely.low, choice->likely.high, things);
    else
        say(verdict, "More %s would %smake it faster.", things, rising ? "" : "not ");
    if (diagnosis->ceiling != CEILING_SETTING)
        say_next_step(verdict, diagnosis);
    else
        say(verdict, choice->of_clients ? "Try launching more clients."
                                        : "walktop cannot start more workers than that.");
}

static void say_long_queue(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct frame *frame = diagnosis->focus.frame;
    /* Workers that have nothing to do are in no queue. */
    double waiting = ceil(period_waiting_threads(&diagnosis->focus.steady) / frame_clients(frame));
    double surplus = fmin(frame->setting.workers, waiting) - diagnosis->enough;
    if (diagnosis->run->steering.pilot == PILOT_MANUAL && surplus >= 2 && diagnosis->enough >= 1)
        say(verdict, "About %.0f of the %u workers only wait in a queue.", surplus,
            frame->setting.workers);
    else
        say(verdict, "Requests queue, so more workers would not make it faster.");
    say_next_step(verdict, diagnosis);
}

static void say_untried(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    if (diagnosis->ceiling == CEILING_NONE)
        say(verdict, "Requests do not queue, so there is room for more workers.");
    else if (diagnosis->run->steering.pilot == PILOT_AUTO)
        say(verdict, "Auto is still comparing worker counts.");
    else
        say(verdict, "No other worker count has been compared with this one.");
    say_next_step(verdict, diagnosis);
}

static void say_cpus(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    double cpus = diagnosis->run->conditions.cpus * frame_clients(diagnosis->focus.frame);
    if (diagnosis->basis == BASIS_CPUS_TAKEN) {
        say(verdict, "Other programs are using the CPUs, and leave the workers only %.1f of %.4g.",
            period_cpus(&diagnosis->focus.last.period), cpus);
        if (diagnosis->advice.workers > 0 && !diagnosis->choice.by_tuner)
            say(verdict, "On an idle machine, %s would be enough.",
                setting_in_words(diagnosis->advice).text);
    } else if (cpus == 0) {
        say(verdict, "Try fewer workers.");
    } else if (diagnosis->advice.workers > 0 && !diagnosis->choice.by_tuner) {
        say_advice(verdict, diagnosis, false, ", which is enough for the CPUs");
    } else {
        say(verdict, "The CPUs are full, so more workers cannot help.");
    }
}

static void say_little_work(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    say(verdict, "There is only enough work for about %.0f worker%s%s.", diagnosis->enough,
        plural(diagnosis->enough), diagnosis->focus.frame->clients > 1 ? " on each client" : "");
    if (diagnosis->advice.workers == 0)
        say(verdict, "More workers cannot help.");
    say_any_advice(verdict, diagnosis);
}

static void say_basis(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences take two lines */
    static const char *const fixed[BASIS_COUNT] = {
        [BASIS_DESCRIPTORS] = "Raise ulimit -n, so that they can open more directories.",
        [BASIS_SERIAL] = "Leave out --serial, so that several workers share the work.",
        [BASIS_ONE_DIRECTORY] = "More workers cannot help, since this mount takes one call at a "
                                "time in a directory.",
        [BASIS_TUNED_ON_CACHE] = "That holds only for a cached tree, so tune again on one that "
                                 "has not been read lately.",
        [BASIS_EACH_CLIENT] = "Each client is at its own limit, so launch more clients.",
        [BASIS_MEASURING] = "The new setting is being measured, so wait a few seconds.",
        [BASIS_CPUS_STOLEN] = "The host of this virtual machine gives its CPUs to others, so no "
                              "worker count can help.",
        [BASIS_LATE_CHUNK] = "Auto lowered the chunk to spread the work, and -c 1 does that from "
                             "the start.",
        [BASIS_SLOW_READER] = "Whatever reads the output is the limit, so make that faster.",
        [BASIS_NETWORK] = "Check the network, and whatever is at its other end."};
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    const struct run *run = diagnosis->run;
    switch (diagnosis->basis) {
    case BASIS_LOAD_LIMIT:
        say_load_limit(verdict, diagnosis);
        break;
    case BASIS_CLIENT_LIMIT:
        say_client_limit(verdict, diagnosis);
        break;
    case BASIS_THREADS_REFUSED:
        say(verdict,
            "The system allows only %.0f worker%s, so raise ulimit -u or the cgroup's pids.max.",
            diagnosis->enough, plural(diagnosis->enough));
        break;
    case BASIS_MAX_WORKERS:
        say(verdict, "More workers may make it faster, so raise %s.",
            waits_for_storage(diagnosis) ? "--max-workers"
                                         : "the last argument of walktop_gate_create");
        break;
    case BASIS_FEW_THREADS:
        say_few_threads(verdict, diagnosis);
        break;
    case BASIS_TUNED_UNDER_LIMIT:
        say(verdict, diagnosis->ceiling == CEILING_SETTING
                         ? "More workers may be faster with --max-slowdown off."
                         : "The rate cap or the slowdown limit shaped that answer, so tune again "
                           "without it.");
        break;
    case BASIS_KNEE:
        say_knee(verdict, diagnosis);
        break;
    case BASIS_STILL_RISING:
    case BASIS_LEVELS_OFF:
        say_scaling(verdict, diagnosis);
        break;
    case BASIS_UNCLEAR:
        say(verdict, "The counts tried so far do not show which is best.");
        say_next_step(verdict, diagnosis);
        break;
    case BASIS_LONG_QUEUE:
        say_long_queue(verdict, diagnosis);
        break;
    case BASIS_SOME_QUEUE:
        say(verdict, "Requests have begun to queue, so the storage is near its limit.");
        say_next_step(verdict, diagnosis);
        break;
    case BASIS_UNTRIED:
        say_untried(verdict, diagnosis);
        break;
    case BASIS_SLOW_CALL:
        say(verdict, "One call in %s took %s, and more workers cannot make one call faster.",
            quote_path(run->now.paths.slowest_count ? run->now.paths.slowest->path : "").text,
            format_duration((double)diagnosis->phases->slowest_call_ns).text);
        break;
    case BASIS_CPUS_FULL:
    case BASIS_CPUS_TAKEN:
        say_cpus(verdict, diagnosis);
        break;
    case BASIS_CPUS_SPARE:
        say(verdict, "There are CPUs to spare.");
        say_any_advice(verdict, diagnosis);
        break;
    case BASIS_LITTLE_WORK:
        say_little_work(verdict, diagnosis);
        break;
    case BASIS_LARGE_CHUNK:
        say(verdict, "With a chunk of %u, a few workers take all the directories.",
            diagnosis->focus.frame->setting.chunk);
        say_any_advice(verdict, diagnosis);
        break;
    case BASIS_SMALL_CHUNK:
        if (diagnosis->advice.workers == 0 || diagnosis->choice.by_tuner)
            say(verdict, "Try fewer workers, which would need the lock less often.");
        say_any_advice(verdict, diagnosis);
        break;
    default:
        if (fixed[diagnosis->basis])
            say(verdict, "%s", fixed[diagnosis->basis]);
    }
}

static void say_owner(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct frame *frame = diagnosis->focus.frame;
    if (diagnosis->owner == OWNER_SERVER)
        say(verdict, "The limit is in the %s, and not in this machine's settings.",
            frame->storage.kinds == 1U << COUNTERS_BLOCK ? "disk" : "server");
    else if (frame->ranks > 1)
        say(verdict, "The limit may be in the server or in each client, and %s tells which.",
            remedy(diagnosis, "the t key", "--tune"));
    else
        say(verdict, "walktop cannot tell whether that limit is in the server or in this machine.");
}

/* Whether the basis makes sense with no sentence before it on where the time goes. */
static bool basis_stands_alone(const struct diagnosis *diagnosis)
{
    switch (diagnosis->basis) {
    case BASIS_LOAD_LIMIT:
        return diagnosis->focus.frame->limits.holder != HOLDER_NONE;
    case BASIS_CLIENT_LIMIT:
    case BASIS_FEW_THREADS:
    case BASIS_KNEE:
    case BASIS_STILL_RISING:
    case BASIS_LEVELS_OFF:
    case BASIS_UNCLEAR:
    case BASIS_LONG_QUEUE:
    case BASIS_SOME_QUEUE:
    case BASIS_UNTRIED:
    case BASIS_CPUS_SPARE:
    case BASIS_LITTLE_WORK:
    case BASIS_LARGE_CHUNK:
        return true;
    default:
        return false;
    }
}

static void say_part(struct verdict *verdict, const struct focus *focus)
{
    say(verdict, "The chief limit was %s, for %.0f%% of the run.",
        limit_names[bottleneck_family(focus->main.bottleneck)], as_percent(focus->share_of_run));
}

/* The answer comes first, since a small screen has two rows and its bars show where the time goes.
 */
static void say_workers(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct focus *focus = &diagnosis->focus;
    enum bottleneck family = bottleneck_family(focus->main.bottleneck);
    bool changed = bottleneck_family(focus->last.bottleneck) != family;
    bool partly = is_of_a_part(diagnosis) && limit_names[family];
    bool limited = diagnosis->basis == BASIS_LOAD_LIMIT || diagnosis->basis == BASIS_CLIENT_LIMIT ||
                   diagnosis->basis == BASIS_FEW_THREADS;
    bool time_leads = changed || !basis_stands_alone(diagnosis);
    if (partly && time_leads)
        say_part(verdict, focus);
    const char *workers = partly ? "In that part, workers" : "Workers";
    if (time_leads)
        say_time(verdict, diagnosis, &focus->main, workers);
    if (changed)
        say_time(verdict, diagnosis, &focus->last, "Under the last setting, workers");
    if (diagnosis->choice.by_tuner && !limited)
        say_tuner(verdict, diagnosis);
    say_basis(verdict, diagnosis);
    if (diagnosis->choice.by_tuner && limited)
        say_tuner(verdict, diagnosis);
    verdict->leads_with_load_limit = diagnosis->basis == BASIS_LOAD_LIMIT;
    char text[SENTENCE_SIZE];
    if (diagnosis->firm && !diagnosis->choice.regime.cached &&
        mount_explain(&diagnosis->run->now.storage, diagnosis->choice.regime.mount, text,
                      sizeof text))
        say(verdict, "%s", text);
    if (traits_of(diagnosis->run)->has_program)
        say_steered_program(verdict, diagnosis);
    if (diagnosis->ceiling == CEILING_STORAGE && waits_for_storage(diagnosis))
        say_owner(verdict, diagnosis);
    if (partly && !time_leads)
        say_part(verdict, focus);
    /* The empty places of a gate are no threads that have time to spend. */
    if (!time_leads && diagnosis->basis != BASIS_FEW_THREADS)
        say_time(verdict, diagnosis, &focus->main, workers);
}

/* ---- Stuck calls, and remarks ---- */

static void say_stuck_calls(struct verdict *verdict, struct stuck_calls stuck)
{
    say(verdict, "There has been no answer for %s from %s%s.",
        format_age(stuck.oldest->stalled_ns).text, quote_path(stuck.oldest->location).text,
        stuck.count > 1
            ? figure_of(" (and %u more call%s)", stuck.count - 1, plural(stuck.count - 1)).text
            : "");
}

static void say_stuck(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct run *run = diagnosis->run;
    const struct thread_sample *oldest = diagnosis->stuck.oldest;
    if (oldest)
        say_stuck_calls(verdict, diagnosis->stuck);
    else if (diagnosis->silent_ns >= run->stuck_after_ns)
        say(verdict, "The storage has not answered for the last %s.",
            format_age(diagnosis->silent_ns).text);
    else
        say(verdict, "The storage stood still for %.0f%% of the run.",
            as_percent(diagnosis->focus.share_of_run));
    bool excludable =
        oldest && measured(&run->conditions, MEASURED_TREE) && run->now.frame.sum.entries > 1;
    say(verdict, "Check its server%s.",
        excludable ? ", or leave that path out with --exclude" : "");
    if (oldest && oldest->call == CALL_LIST)
        say(verdict, "On some file systems, listing a very large directory takes this long.");
}

static struct figure nearest_second(uint64_t ns)
{
    return format_clock(ns + NS_PER_S / 2);
}

static void say_phases(struct verdict *verdict, const struct phases *phases)
{
    enum bottleneck order[BOTTLENECK_COUNT];
    unsigned count = 0;
    for (enum bottleneck each = 0; each < BOTTLENECK_COUNT; each++) {
        struct extent extent = phases_extent(phases, each);
        if (!limit_names[each] || extent.duration_ns < DISTINCT_NS || extent.share < DISTINCT_SHARE)
            continue;
        unsigned at = count++;
        for (; at > 0 && phases_extent(phases, order[at - 1]).first_ns > extent.first_ns; at--)
            order[at] = order[at - 1];
        order[at] = each;
    }
    char list[2 * SENTENCE_SIZE] = "";
    for (unsigned i = 0; i < count; i++) {
        struct extent extent = phases_extent(phases, order[i]);
        text_append(list, sizeof list, "%s%s ",
                    i == 0          ? ""
                    : i + 1 < count ? ", "
                                    : ", and ",
                    limit_names[order[i]]);
        if (ratio(extent.duration_ns, extent.last_ns - extent.first_ns) >= UNBROKEN_SHARE)
            text_append(list, sizeof list, "from %s to %s", nearest_second(extent.first_ns).text,
                        nearest_second(extent.last_ns).text);
        else
            text_append(list, sizeof list, "on and off for %.0f%% of the time",
                        as_percent(extent.share));
    }
    if (count > 1)
        say(verdict, "The run was limited by %s.", list);
}

static void say_remarks(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct focus *focus = &diagnosis->focus;
    const struct stalls *stalls = diagnosis->stalls;
    bool stuck = diagnosis->cause == CAUSE_STUCK;
    if (diagnosis->long_listing)
        say(verdict, "Listing %s has taken %s so far.",
            quote_path(diagnosis->long_listing->location).text,
            format_age(diagnosis->long_listing->stalled_ns).text);
    if (diagnosis->choice.overrules_tuner)
        say(verdict, "Later measurements show that the tuner's answer no longer holds.");
    if (diagnosis->small_chunk)
        say(verdict,
            "Workers also wait for the lock on walktop's to-do list %.0f%% of the time, so try a "
            "chunk above %u.",
            as_percent(period_shares(&focus->last.period).lock_wait), focus->frame->setting.chunk);
    if (focus->frame->limits.holder != HOLDER_NONE && diagnosis->basis != BASIS_LOAD_LIMIT &&
        !stuck)
        say_load_limit(verdict, diagnosis);
    if (diagnosis->others_requests)
        say(verdict, "Most requests to this storage come from other programs on this machine.");
    if (diagnosis->stuck.count > 0 && !stuck)
        say_stuck_calls(verdict, diagnosis->stuck);
    if (focus->share_of_run > 0)
        say_phases(verdict, diagnosis->phases);
    if (stalls && stalls->count == 1)
        say(verdict, "The storage stalled once, for about %.1f s.",
            ratio(stalls->total_ns, NS_PER_S));
    else if (stalls)
        say(verdict, "The storage stalled %s times, for about %.1f s in all.",
            format_exact(stalls->count).text, ratio(stalls->total_ns, NS_PER_S));
}

struct verdict verdict_in_words(const struct diagnosis *diagnosis)
{
    struct verdict verdict = {bound_of(diagnosis->cause), diagnosis->cause,
                              diagnosis->ceiling,         diagnosis->owner,
                              diagnosis->advice,          .stuck_calls = diagnosis->stuck.count};
    if (!diagnosis->focus.found)
        say(&verdict, "Too little has been measured to say what the limit is.");
    else if (diagnosis->cause == CAUSE_STUCK)
        say_stuck(&verdict, diagnosis);
    else if (diagnosis->basis == BASIS_BYPASSED)
        say(&verdict, "Most calls do not pass the gate, so walktop cannot steer this program. Set "
                      "its threads with its own option, and watch it with a plain --run.");
    else if (!traits_of(diagnosis->run)->sets_workers)
        say_program(&verdict, diagnosis);
    else
        say_workers(&verdict, diagnosis);
    say_remarks(&verdict, diagnosis);
    return verdict;
}
