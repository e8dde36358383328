#include "advice/focus.h"

#include "base/common.h"
#include "evidence/history.h"
#include "model/traits.h"

#define LEAST_EVIDENCE_NS (30 * NS_PER_MS)
#define BRIEF_SETTING_NS (400 * NS_PER_MS) /* a briefer one is judged with what came before */
#define DISAGREEMENT_NS NS_PER_S           /* for which the evidence must disagree */
#define REQUOTE_NS NS_PER_S                /* so that the figures can be read */
#define OPENING_NS (500 * NS_PER_MS)
#define STEADY_NS (4 * NS_PER_S)
#define ONE_PHASE_SHARE 0.8 /* from which the figures of the whole run speak for its bottleneck */

enum {
    OPENING_UNITS = 20,
    OPENING_ENTRIES = 20
};

/* Every walk starves at first, until its first directories have been listed. */
static bool is_only_opening(const struct run *run, const struct stalls *stalls,
                            enum bottleneck bottleneck)
{
    uint64_t opening_ns = max_u64(OPENING_NS, (uint64_t)(OPENING_UNITS * stalls->unit_ns));
    return bottleneck == BOTTLENECK_STARVED && measured(&run->conditions, MEASURED_TREE) &&
           (run->now.frame.sum.entries < OPENING_ENTRIES ||
            (run->now.ending == ENDING_NONE && run->now.frame.elapsed_ns < opening_ns));
}

/* The first half of a young run is left out, since its start is like nothing that follows. */
static struct period recent_period(const struct run *run)
{
    const struct frame *frame = &run->now.frame;
    uint64_t span_ns = clamp_u64(frame->elapsed_ns / 2, LEAST_EVIDENCE_NS, RECENT_NS);
    uint64_t setting_ns = minus(frame->elapsed_ns, frame->setting_since_ns);
    return history_recent(&run->history,
                          setting_ns >= BRIEF_SETTING_NS ? min_u64(setting_ns, span_ns) : span_ns);
}

/* When a knob was last turned; 0 if none was, or the slowdown limit keeps turning them. */
static uint64_t turned_at_ns(const struct run *run)
{
    const struct frame *frame = &run->now.frame;
    bool turned =
        frame->limits.wanted_workers == 0 && traits_of(run)->sets_workers && run->stretch_count > 1;
    return turned ? frame->setting_since_ns : 0;
}

static bool predates_turn(const struct run *run, uint64_t at_ns)
{
    return turned_at_ns(run) > 0 && at_ns < turned_at_ns(run) + BRIEF_SETTING_NS;
}

void focus_follow(struct focus_memory *memory, const struct run *run, const struct stalls *stalls)
{
    const struct frame *frame = &run->now.frame;
    if (run->now.caveats & CAVEAT_FEW_THREADS)
        memory->most_threads = frame->setting.workers;
    else if (frame->setting.workers > memory->most_threads)
        memory->most_threads = 0;

    /* Early figures rest on little, so they are replaced sooner. */
    uint64_t now_ns = frame->elapsed_ns;
    bool outdated = predates_turn(run, memory->quoted_ns) && !predates_turn(run, now_ns);
    bool requote = !memory->judged || outdated ||
                   now_ns >= memory->quoted_ns + min_u64(REQUOTE_NS, memory->quoted_ns);
    /* A stall is an event, and says nothing of the bottleneck. */
    bool stalled =
        stalls->silence.duration_ns >= BRIEF_SETTING_NS / 2 && stalls_silence_is_long(stalls);
    if (run->now.ending != ENDING_NONE || stalled)
        return;
    struct period period = recent_period(run);
    enum bottleneck standing = memory->standing.bottleneck;
    enum bottleneck bottleneck = run_bottleneck(run, &period, standing);
    if (period.duration_ns < LEAST_EVIDENCE_NS || is_only_opening(run, stalls, bottleneck))
        return;
    if (bottleneck != standing && standing != BOTTLENECK_UNKNOWN && !outdated &&
        now_ns < memory->agreed_ns + min_u64(DISAGREEMENT_NS, now_ns / 4))
        return;
    memory->agreed_ns = now_ns;
    if (bottleneck == standing && !requote)
        return;
    memory->judged = true;
    memory->quoted_ns = now_ns;
    memory->standing = (struct finding){bottleneck, period};
}

/* From the first frame at or after the one time, to the last at or before the other. */
static struct period period_within(const struct history *history, uint64_t since_ns,
                                   uint64_t until_ns)
{
    const struct frame *start = history_at(history, since_ns), *end = history_at(history, until_ns);
    start += start->elapsed_ns < since_ns;
    return start < end ? period_between(start, end) : (struct period){0};
}

/* Under the tuner and `auto` no setting lasts long, so the seconds are taken across them. */
static struct period steady_until(const struct run *run, const struct frame *frame,
                                  uint64_t until_ns)
{
    uint64_t since_ns = run->steering.pilot == PILOT_MANUAL ? frame->setting_since_ns : 0;
    uint64_t from_ns = history_at(&run->history, minus(until_ns, STEADY_NS))->elapsed_ns;
    return period_within(&run->history, max_u64(since_ns, from_ns), until_ns);
}

/* Advice for a setting that the user has already left would undo their turn. */
static void focus_on_last_setting(struct focus *focus, const struct run *run)
{
    const struct frame *end = &run->now.frame;
    uint64_t length_ns = minus(end->elapsed_ns, end->setting_since_ns);
    focus->predates_turn = predates_turn(run, end->elapsed_ns);
    if (run->steering.pilot != PILOT_MANUAL || turned_at_ns(run) == 0 || focus->predates_turn)
        return;
    uint64_t before_tail_ns = end->elapsed_ns - length_ns / 5;
    struct period period = period_within(&run->history, end->setting_since_ns, before_tail_ns);
    if (period.duration_ns == 0)
        return;
    focus->last = (struct finding){run_bottleneck(run, &period, BOTTLENECK_UNKNOWN), period};
    if (predates_turn(run, focus->frame->elapsed_ns))
        focus->frame = history_at(&run->history, before_tail_ns);
}

static struct focus focus_on_whole(const struct run *run, const struct phases *phases,
                                   const struct stalls *stalls)
{
    enum bottleneck longest = phases_longest(phases);
    const struct phase *phase = &phases->under[longest];
    struct focus focus = {.main = {longest, period_until(&run->now.frame)}, .share_of_run = 1};
    double share = phases_extent(phases, longest).share;
    if (share < ONE_PHASE_SHARE || run_bottleneck(run, &focus.main.period, longest) != longest) {
        focus.main.period = phase->period;
        focus.share_of_run = share;
    }
    focus.found = run->now.frame.elapsed_ns >= LEAST_EVIDENCE_NS && phase->period.duration_ns > 0 &&
                  !is_only_opening(run, stalls, longest);
    focus.last = focus.main;
    focus.frame = history_at(&run->history, phase->fed_ns ? phase->fed_ns : phase->last_ns);
    focus_on_last_setting(&focus, run);
    return focus;
}

struct focus focus_of(const struct run *run, const struct focus_memory *memory,
                      const struct phases *phases, const struct stalls *stalls)
{
    struct focus focus = {memory->judged, memory->standing, .last = memory->standing,
                          .frame = &run->now.frame,
                          .predates_turn = predates_turn(run, memory->quoted_ns)};
    bool ended = run->now.ending != ENDING_NONE;
    if (ended)
        focus = focus_on_whole(run, phases, stalls);
    focus.steady =
        steady_until(run, focus.frame, ended ? focus.frame->elapsed_ns : memory->quoted_ns);
    focus.most_threads = memory->most_threads;
    return focus;
}
