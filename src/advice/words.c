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

/* ---- Where the workers' time goes ---- */

static void say_time(struct verdict *verdict, const struct diagnosis *diagnosis,
                     const struct finding *finding, const char *when)
{
    const struct period *period = &finding->period;
    struct shares shares = period_shares(period);
    double cpus = diagnosis->run->conditions.cpus * frame_clients(diagnosis->focus.frame);
    enum walktop_reason chief = chief_storage_reason(period);
    const char *workers = *when ? "workers" : "Workers";
    bool descriptors = diagnosis->basis == BASIS_DESCRIPTORS;
    const struct {
        const char *doing, *object;
        double share;
    } parts[BOTTLENECK_COUNT] = {
        [BOTTLENECK_STORAGE] = {"wait on ", storage_object(chief),
                                ratio(period->sum.park_ns[chief],
                                      breakdown_settled_ns(&period->sum))},
        [BOTTLENECK_SCHEDULER] = {"wait for ", "a CPU", shares.scheduler},
        [BOTTLENECK_CPU] = {"wait for ", "a CPU", shares.scheduler},
        [BOTTLENECK_COMPUTING] = {"are on ", "a CPU", shares.cpu},
        [BOTTLENECK_STARVED] = {descriptors ? "wait for " : "find ",
                                descriptors ? "a file descriptor" : "the queue empty",
                                shares.starved},
        [BOTTLENECK_LOCK_WAIT] = {"wait for ", "the queue's lock", shares.lock_wait},
        [BOTTLENECK_SEND] = {"are handing ", "results over", shares.send},
        [BOTTLENECK_NETWORK] = {"wait on ", "the network", shares.network},
        [BOTTLENECK_HELD] = {"are ", "held back", shares.held}};
    if (finding->bottleneck == BOTTLENECK_UNKNOWN)
        say(verdict, "%s",
            measured(&diagnosis->run->conditions, MEASURED_PARKS)
                ? "Neither storage, the CPUs nor coordination explains most of the time."
                : "CPU time and park reasons were not measured, so the limit cannot be told.");
    else if (finding->bottleneck == BOTTLENECK_CPU && diagnosis->basis != BASIS_CPUS_TAKEN &&
             diagnosis->basis != BASIS_CPUS_STOLEN)
        say(verdict, "%s%s keep %.1f of %.4g CPU%s busy.", when, workers,
            fmin(period_cpus(period), cpus), cpus, plural(cpus));
    else
        say(verdict, "%s%s %s%s %.0f%% of the time.", when, workers,
            parts[finding->bottleneck].doing, parts[finding->bottleneck].object,
            as_percent(parts[finding->bottleneck].share));
}

/* ---- Limits on this side ---- */

static void say_load_limit(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct frame *frame = diagnosis->focus.frame;
    char text[SENTENCE_SIZE];
    if (limits_explain(&frame->limits, text, sizeof text))
        say(verdict, "%s", text);
    else
        say(verdict, "%s lifts that limit.",
            frame->limits.max_slowdown > 0 && frame->limits.max_rate == 0 ? "--max-slowdown off"
                                                                          : "A higher --max-rate");
    /* Past a sharp knee, the workers that the limit forbids would only lengthen the queue. */
    if (diagnosis->requests_queue)
        say(verdict, "Requests already queue, so lifting it may gain little.");
}

/* ---- The count ---- */

static void say_tuner(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct run *run = diagnosis->run;
    unsigned guess = run->steering.tuning.provisional_workers;
    if (diagnosis->choice.pick.workers > 0)
        say(verdict, "The tuner recommends %s.", setting_in_words(diagnosis->choice.pick).text);
    else if (run->steering.pilot == PILOT_TUNER && run->now.ending == ENDING_NONE)
        say(verdict, "The tuner is comparing settings.");
    else if (guess > 0)
        say(verdict, "The tuner is not sure; its best guess is %u worker%s%s.", guess,
            plural(guess), diagnosis->focus.frame->ranks > 1 ? " on each client" : "");
    else
        say(verdict, "The tuner could not tell how many workers to use.");
}

static unsigned count_in_force(const struct diagnosis *diagnosis)
{
    const struct frame *frame = diagnosis->focus.frame;
    return diagnosis->choice.of_clients ? frame->clients : frame->setting.workers;
}

static const char *counted_things(const struct diagnosis *diagnosis)
{
    return diagnosis->choice.of_clients ? "clients" : "workers";
}

static void say_knee(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    struct setting_words advice = setting_in_words(diagnosis->advice);
    struct job_setting now = job_setting_of(diagnosis->focus.frame);
    double gain = diagnosis->choice.gain;
    const char *verb = diagnosis->choice.pick_was_tried ? "Use" : "Try";
    /* Auto's count changes every moment, and the header has it. */
    if (diagnosis->run->steering.pilot == PILOT_AUTO)
        say(verdict, "The best count is about %s: more would not be faster.", advice.text);
    else if (same_job_setting(diagnosis->advice, now))
        say(verdict, "Stay at %s: more would not be faster.", advice.text);
    else if (gain >= NOTABLE_GAIN)
        say(verdict, "%s %s: that should be %s as %u.", verb, advice.text,
            gain < 1.5 ? figure_of("%.2f times as fast", gain).text
                       : figure_of("%.1f times as fast", gain).text,
            count_in_force(diagnosis));
    else
        say(verdict, "%s %s: that should be about as fast as %u.", verb, advice.text,
            count_in_force(diagnosis));
}

/* Ends a sentence with what to try, or else with `otherwise`. */
static void say_or_try(struct verdict *verdict, const struct diagnosis *diagnosis,
                       const char *finding, const char *otherwise)
{
    struct job_setting advice = diagnosis->advice;
    bool chunk = advice.chunk != diagnosis->focus.frame->setting.chunk;
    if (advice.workers == 0 || diagnosis->choice.by_tuner)
        say(verdict, "%s%s.", finding, otherwise);
    else
        say(verdict, "%s%sry %s.", finding, *finding ? ": t" : "T",
            chunk ? figure_of("chunk %u", advice.chunk).text : setting_in_words(advice).text);
}

static void say_scaling(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct choice *choice = &diagnosis->choice;
    bool automatic = diagnosis->run->steering.pilot == PILOT_AUTO;
    bool rising = diagnosis->basis == BASIS_STILL_RISING;
    char finding[SENTENCE_SIZE];
    if (rising && !automatic && choice->gain > 1)
        snprintf(finding, sizeof finding, "%u %s are %.1f times as fast as %u",
                 count_in_force(diagnosis), counted_things(diagnosis), choice->gain,
                 choice->compared);
    else
        snprintf(finding, sizeof finding, "More %s would %sbe faster", counted_things(diagnosis),
                 rising ? "" : "not ");
    if (choice->likely.low < choice->likely.high && diagnosis->advice.workers == 0) {
        say(verdict, "%s; the best count is between %u and %u.", finding, choice->likely.low,
            choice->likely.high);
        return;
    }
    say_or_try(verdict, diagnosis, finding,
               automatic || choice->by_tuner           ? ""
               : diagnosis->ceiling != CEILING_SETTING ? "; --tune finds the best count"
               : choice->of_clients                    ? ": try launching more"
                                                       : ", and that is the most");
}

static void say_untried(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    bool room = diagnosis->ceiling == CEILING_NONE;
    if (diagnosis->run->steering.pilot == PILOT_AUTO)
        say(verdict, room ? "The storage has room for more workers."
                          : "Auto is still comparing worker counts.");
    else
        say_or_try(verdict, diagnosis, "", "More or fewer workers may be faster; --tune finds out");
}

static void say_cpus(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    double cpus = diagnosis->run->conditions.cpus * frame_clients(diagnosis->focus.frame);
    if (diagnosis->basis == BASIS_CPUS_TAKEN) {
        say(verdict, "They get %.1f of %.4g CPU%s, as other processes take the rest.",
            period_cpus(&diagnosis->focus.last.period), cpus, plural(cpus));
        if (diagnosis->advice.workers > 0 && !diagnosis->choice.by_tuner)
            say(verdict, "On an idle machine, %s would be enough.",
                setting_in_words(diagnosis->advice).text);
    } else if (cpus > 0) {
        say_or_try(verdict, diagnosis, "The CPUs are full", ", so more workers cannot help");
    } else {
        say(verdict, "Try fewer workers.");
    }
}

static void say_basis(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    static const char *const fixed[BASIS_COUNT] = {
        [BASIS_DESCRIPTORS] = "Raise ulimit -n.",
        [BASIS_MAX_WORKERS] = "More workers may be faster: raise --max-workers.",
        [BASIS_SERIAL] = "Without --serial, several workers would share the work.",
        [BASIS_ONE_DIRECTORY] = "More workers cannot help: one directory gets one call at a time.",
        [BASIS_TUNED_ON_CACHE] = "That is for a cached tree: tune on a cold one.",
        [BASIS_EACH_CLIENT] = "Each client is the limit: launch more.",
        [BASIS_MEASURING] = "The new setting is being measured.",
        [BASIS_CPUS_STOLEN] = "The host of this virtual machine gives its CPUs to others.",
        [BASIS_LATE_CHUNK] = "Auto lowered the chunk to feed them; -c 1 does that at once.",
        [BASIS_SLOW_READER] = "Try a faster reader or output.",
        [BASIS_NETWORK] = "Look at the link and its far end."};
    const struct run *run = diagnosis->run;
    const struct frame *frame = diagnosis->focus.frame;
    bool automatic = run->steering.pilot == PILOT_AUTO;
    char finding[SENTENCE_SIZE];
    switch (diagnosis->basis) {
    case BASIS_LOAD_LIMIT:
        say_load_limit(verdict, diagnosis);
        break;
    case BASIS_CLIENT_LIMIT:
        say_client_limit(verdict, diagnosis);
        break;
    case BASIS_THREADS_REFUSED:
        say(verdict,
            "The system allows only %.0f worker%s: raise ulimit -u or the cgroup's pids.max.",
            diagnosis->enough, plural(diagnosis->enough));
        break;
    case BASIS_TUNED_UNDER_LIMIT:
        say(verdict, diagnosis->ceiling == CEILING_SETTING
                         ? "More may be faster, with --max-slowdown off."
                         : "That was under a limit on load: tune again.");
        break;
    case BASIS_KNEE:
        say_knee(verdict, diagnosis);
        break;
    case BASIS_STILL_RISING:
    case BASIS_LEVELS_OFF:
        say_scaling(verdict, diagnosis);
        break;
    case BASIS_UNCLEAR:
        say(verdict, "The counts tried do not show the best one yet%s.",
            automatic ? "" : "; --tune finds it");
        break;
    case BASIS_LONG_QUEUE:
        say_or_try(verdict, diagnosis, "Requests queue, so more workers would not be faster", "");
        break;
    case BASIS_SOME_QUEUE:
        say(verdict, "Requests have begun to queue%s.",
            automatic ? "" : "; --tune finds the best count");
        break;
    case BASIS_UNTRIED:
        say_untried(verdict, diagnosis);
        break;
    case BASIS_SLOW_CALL:
        say(verdict, "One call in %s took %s, and workers cannot share a call.",
            quote_path(run->now.paths.slowest_count ? run->now.paths.slowest->path : "").text,
            format_duration((double)diagnosis->phases->slowest_call_ns).text);
        break;
    case BASIS_CPUS_FULL:
    case BASIS_CPUS_TAKEN:
        say_cpus(verdict, diagnosis);
        break;
    case BASIS_CPUS_SPARE:
        say_or_try(verdict, diagnosis, "There are CPUs to spare", "");
        break;
    case BASIS_LITTLE_WORK:
        snprintf(finding, sizeof finding, "There is work for about %.0f%s", diagnosis->enough,
                 frame->clients > 1 ? " on each client" : "");
        say_or_try(verdict, diagnosis, finding, ", so more workers cannot help");
        break;
    case BASIS_LARGE_CHUNK:
        snprintf(finding, sizeof finding, "A chunk of %u lets a few workers take all the work",
                 frame->setting.chunk);
        say_or_try(verdict, diagnosis, finding, "");
        break;
    case BASIS_SMALL_CHUNK:
        say_or_try(verdict, diagnosis, "", "Fewer workers would need it less often");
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
        say(verdict, "The %s is the limit.",
            frame->storage.kinds == 1U << COUNTERS_BLOCK ? "disk" : "server");
    else if (frame->ranks > 1)
        say(verdict, "The limit may be the server or each client; --tune tells which.");
    else
        say(verdict, "The limit may be the server or this client.");
}

static void say_workers(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct focus *focus = &diagnosis->focus;
    /* A limit on this side needs both rows, and the bars below show where the time goes. */
    bool leads = focus->share_of_run == 0 &&
                 (diagnosis->basis == BASIS_LOAD_LIMIT || diagnosis->basis == BASIS_CLIENT_LIMIT);
    if (!leads)
        say_time(verdict, diagnosis, &focus->main, part_of_run(focus->share_of_run).text);
    if (bottleneck_family(focus->last.bottleneck) != bottleneck_family(focus->main.bottleneck))
        say_time(verdict, diagnosis, &focus->last, "Under the last setting, ");
    if (diagnosis->choice.by_tuner && !leads)
        say_tuner(verdict, diagnosis);
    say_basis(verdict, diagnosis);
    if (diagnosis->choice.by_tuner && leads)
        say_tuner(verdict, diagnosis);
    verdict->leads_with_load_limit = diagnosis->basis == BASIS_LOAD_LIMIT;
    char text[SENTENCE_SIZE];
    if (diagnosis->firm && !diagnosis->choice.regime.cached &&
        mount_explain(&diagnosis->run->now.storage, diagnosis->choice.regime.mount, text,
                      sizeof text))
        say(verdict, "%s", text);
}

/* ---- Stuck calls, and remarks ---- */

static void say_stuck_calls(struct verdict *verdict, struct stuck_calls stuck)
{
    say(verdict, "No answer for %s from %s%s.", format_age(stuck.oldest->stalled_ns).text,
        quote_path(stuck.oldest->location).text,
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
        say(verdict, "No answer from the storage for the last %s.",
            format_age(diagnosis->silent_ns).text);
    else
        say(verdict, "%sthe storage stood still.", part_of_run(diagnosis->focus.share_of_run).text);
    bool excludable =
        oldest && measured(&run->conditions, MEASURED_TREE) && run->now.frame.sum.entries > 1;
    say(verdict, "Check its server%s.", excludable ? ", or --exclude it" : "");
    if (oldest && oldest->call == CALL_LIST)
        say(verdict, "On some file systems, listing a very large directory takes this long.");
}

static struct figure nearest_second(uint64_t ns)
{
    return format_clock(ns + NS_PER_S / 2);
}

static void say_phases(struct verdict *verdict, const struct phases *phases)
{
    static const char *const names[BOTTLENECK_COUNT] = {
        [BOTTLENECK_STORAGE] = "storage", [BOTTLENECK_CPU] = "CPU",
        [BOTTLENECK_STARVED] = "starved", [BOTTLENECK_LOCK_WAIT] = "locks",
        [BOTTLENECK_SEND] = "sending",    [BOTTLENECK_NETWORK] = "network",
        [BOTTLENECK_HELD] = "held back",  [BOTTLENECK_STUCK] = "stuck"};
    enum bottleneck order[BOTTLENECK_COUNT];
    unsigned count = 0;
    for (enum bottleneck each = 0; each < BOTTLENECK_COUNT; each++) {
        struct extent extent = phases_extent(phases, each);
        if (!names[each] || extent.duration_ns < DISTINCT_NS || extent.share < DISTINCT_SHARE)
            continue;
        unsigned at = count++;
        for (; at > 0 && phases_extent(phases, order[at - 1]).first_ns > extent.first_ns; at--)
            order[at] = order[at - 1];
        order[at] = each;
    }
    char list[2 * SENTENCE_SIZE] = "";
    for (unsigned i = 0; i < count; i++) {
        struct extent extent = phases_extent(phases, order[i]);
        text_append(list, sizeof list, "%s%s ", i ? ", " : "", names[order[i]]);
        if (ratio(extent.duration_ns, extent.last_ns - extent.first_ns) >= UNBROKEN_SHARE)
            text_append(list, sizeof list, "%s-%s", nearest_second(extent.first_ns).text,
                        nearest_second(extent.last_ns).text);
        else
            text_append(list, sizeof list, "on and off for %.0f%%", as_percent(extent.share));
    }
    if (count > 1)
        say(verdict, "Phases: %s.", list);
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
        say(verdict, "The tuner's answer no longer holds.");
    if (diagnosis->ceiling == CEILING_STORAGE && !stuck && !traits_of(diagnosis->run)->has_program)
        say_owner(verdict, diagnosis);
    if (diagnosis->small_chunk)
        say(verdict,
            "They also wait for the queue's lock %.0f%% of the time; a chunk above %u would "
            "shorten that.",
            as_percent(period_shares(&focus->last.period).lock_wait), focus->frame->setting.chunk);
    if (focus->frame->limits.holder != HOLDER_NONE && diagnosis->basis != BASIS_LOAD_LIMIT &&
        !stuck)
        say_load_limit(verdict, diagnosis);
    if (diagnosis->others_requests)
        say(verdict, "Most requests to this storage come from other processes here.");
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
        say(&verdict, "Too little has been measured to say.");
    else if (diagnosis->cause == CAUSE_STUCK)
        say_stuck(&verdict, diagnosis);
    else if (traits_of(diagnosis->run)->has_program)
        say_program(&verdict, diagnosis);
    else
        say_workers(&verdict, diagnosis);
    say_remarks(&verdict, diagnosis);
    return verdict;
}
