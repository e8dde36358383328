#include "control/tuner.h"

#include <math.h>
#include <string.h>

#include "base/common.h"
#include "base/format.h"
#include "control/cost.h"
#include "control/plan.h"
#include "evidence/bottleneck.h"
#include "evidence/trials.h"

#define WORTH_A_GUESS 0.5 /* the most odds of being wrong, for a provisional answer */
#define DEAD_NS (20 * NS_PER_S)
#define SILENCE_NS (2 * NS_PER_S)   /* from which it is why a stopped tuner has no answer */
#define PATIENCE_NS (20 * NS_PER_S) /* for a block, before another setting has its chance */
#define REFUSED_NS (3 * NS_PER_S)   /* a slowdown limit may take this long to allow a count */

enum {
    MOST_NEW_STARTS = 12,    /* after which the storage will never hold still */
    HINDERED_BLOCKS = 3,     /* that show a count to be more than there is work for */
    LARGEST_SWEPT_CHUNK = 16 /* with more, a few workers can claim all the work there is */
};

static void begin_search(struct tuner *tuner, struct line line, unsigned most)
{
    struct search *search = &tuner->search;
    const struct evidence *evidence = search->evidence;
    memset(&search->line, 0, sizeof *search - offsetof(struct search, line));
    search->line = line;
    search->stage = TUNING_COARSE;
    search->most = most;
    search->outcome = OUTCOME_MAX_WORKERS;
    search->scope = (struct fit_scope){evidence->ledger.regime, .start = tuner->tuning->start};
    search->chosen_chunk = line.of_clients ? line.through.chunk : 0;
    search->start_ns = search->restart_ns = search_now_ns(search);
    search->stalled_before_ns = evidence->stalls.total_ns;
    tuner->hindered_blocks = 0;
}

static void search_workers(struct tuner *tuner, const struct frame *frame)
{
    unsigned chunk =
        frame->setting.chunk > LARGEST_SWEPT_CHUNK ? DEFAULT_CHUNK : frame->setting.chunk;
    begin_search(tuner, (struct line){.through = {1, chunk, frame->ranks > 0}},
                 tuner->search.limits.max_workers);
}

void tuner_start(struct tuner *tuner, struct steering_limits limits,
                 const struct evidence *evidence, struct setting setting, struct tuning *tuning)
{
    *tuning = (struct tuning){TUNING_COARSE, .start = tuning->start, .reasons.present = true};
    tuner->tuning = tuning;
    tuner->original = setting;
    tuner->started = false;
    tuner->search.evidence = evidence;
    tuner->search.limits = limits;
    search_workers(tuner, &evidence->frame);
}

/* ---- Publishing ---- */

static void publish_points(const struct search *search, struct tuning *tuning)
{
    struct trial trials[MAX_TRIALS];
    unsigned count = trials_of(&search->evidence->ledger, &search->fit, trials);
    bool of_clients = search->line.of_clients;
    unsigned *points = of_clients ? &tuning->client_point_count : &tuning->point_count;
    struct trial *curve = of_clients ? tuning->client_curve : tuning->curve;
    bool sweeps_chunks = tuning->stage == TUNING_CHUNK; /* in the round that has just ended */
    *points = 0;
    tuning->chunk_point_count *= !sweeps_chunks;
    for (struct trial *trial = trials; trial < trials + count; trial++) {
        struct job_setting setting = trial_setting(trial);
        if (trial->repeat != search->scope.regime.repeat || !(trial->fitted || trial->starved))
            continue;
        trial->clients *= of_clients;
        if (line_count(search->line, setting) > 0 && *points < MAX_CURVE_POINTS)
            curve[(*points)++] = *trial;
        setting.chunk = search->line.through.chunk;
        if (sweeps_chunks && line_count(search->line, setting) == search->pick &&
            tuning->chunk_point_count < MAX_CURVE_POINTS)
            tuning->chunk_curve[tuning->chunk_point_count++] = *trial;
    }
}

/* A guess that lies beyond all that was tried rests on nothing. */
static unsigned best_guess(const struct search *search)
{
    const struct knee *knee = &search->knee;
    bool hindered =
        search->outcome == OUTCOME_TOO_LITTLE_WORK || search->outcome == OUTCOME_SLOW_OUTPUT;
    bool founded = knee->pick > 0 && knee->pick <= knee_most_tried(knee) &&
                   !(hindered && WELL_ABOVE * knee->pick > search->most) &&
                   knee_odds(knee, knee->pick).wrong <= WORTH_A_GUESS;
    return founded ? knee->pick : 0;
}

static void publish_round(struct tuner *tuner)
{
    const struct search *search = &tuner->search;
    struct tuning *tuning = tuner->tuning;
    publish_points(search, tuning);
    *(search->line.of_clients ? &tuning->reasons.provisional_clients
                              : &tuning->provisional_workers) = best_guess(search);
    tuning->start = search->scope.start;
    tuning->cached = search->scope.regime.repeat;
    tuning->unblocked = search->scope.regime.cached;
    tuning->mount = search->scope.regime.mount;
    tuning->reasons.bursty = search->scope.regime.bursty;
}

static void publish_progress(struct tuner *tuner)
{
    const struct search *search = &tuner->search;
    const struct evidence *evidence = search->evidence;
    struct tuning *tuning = tuner->tuning;
    struct tuning_reasons *reasons = &tuning->reasons;
    reasons->trying = tuner->asked;
    reasons->of_clients = search->line.of_clients;
    reasons->spent_ns = search_now_ns(search) - tuner->start_ns;
    reasons->left_ns = plan_left_ns(search);
    if (evidence->frame.ranks > 1 && !search->line.of_clients) /* a second search is to come */
        reasons->left_ns = reasons->spent_ns + 2 * reasons->left_ns;
    tuning->progress =
        fmax(tuning->progress,
             fmin(ratio(reasons->spent_ns, reasons->spent_ns + reasons->left_ns), 0.99));
    tuning->stage = search->stage;
    tuning->stalls = evidence->stalls.count;
    tuning->stalled_ns = evidence->stalls.total_ns;
}

void tuner_publish_cost(struct tuner *tuner)
{
    const struct search *search = &tuner->search;
    struct tuning *tuning = tuner->tuning;
    unsigned pick = tuning->conclusive ? search->pick : tuning->provisional_workers;
    /* What one client costs others is not what the job does. */
    if (search->evidence->frame.ranks > 1 && !tuning->conclusive)
        return;
    struct cost_to_others cost =
        cost_of(&search->fit, search->line, pick, search->evidence->frame.response.idle_ns);
    tuning->slowdown = cost.slowdown;
    tuning->unfelt_workers =
        (unsigned)fmin(cost.unfelt_count * all_workers(line_setting(search->line, 1)), MAX_WORKERS);
}

static void finish(struct tuner *tuner, enum tuning_outcome outcome)
{
    struct tuning *tuning = tuner->tuning;
    tuning->stage = tuner->search.stage = TUNING_DONE;
    tuning->progress = 1;
    tuning->done_ns = search_now_ns(&tuner->search);
    tuning->reasons.outcome = outcome;
    if (!tuning->conclusive)
        tuning->range = (struct worker_range){0};
    tuner_publish_cost(tuner);
}

void tuner_stop(struct tuner *tuner, enum tuning_outcome outcome)
{
    const struct stalls *stalls = &tuner->search.evidence->stalls;
    uint64_t silent_ns = tuner->tuning->reasons.silent_ns = stalls->silence.duration_ns;
    finish(tuner,
           silent_ns >= SILENCE_NS && stalls_silence_is_long(stalls) ? OUTCOME_SILENCE : outcome);
}

/* For a search that has found its count. Returns whether that ends the tuning. */
static bool recommend(struct tuner *tuner)
{
    struct search *search = &tuner->search;
    struct tuning *tuning = tuner->tuning;
    const struct knee *knee = &search->knee;
    enum tuning_outcome outcome = search->outcome;
    bool on_this_machine = outcome == OUTCOME_CPUS || outcome == OUTCOME_CGROUP;
    /* A count that is nearly all that a limit lets through shows nothing beyond that limit. */
    bool held = (outcome == OUTCOME_MAX_RATE || outcome == OUTCOME_MAX_SLOWDOWN) &&
                WELL_ABOVE * search->pick > search->most;
    bool rising = knee->still_rising && !on_this_machine;
    struct job_setting pick = line_setting(search->line, search->pick);
    pick.chunk = search->chosen_chunk;
    tuning->held |= held;
    if (search->line.of_clients) {
        tuning->recommended_clients = pick.clients;
        tuning->more_clients_help = rising && outcome == OUTCOME_MAX_WORKERS;
    } else {
        unsigned as_good = (unsigned)min_u64(knee->as_good, knee_most_tried(knee));
        tuning->range =
            (struct worker_range){pick.workers, (unsigned)max_u64(as_good, pick.workers)};
        tuning->still_rising = rising;
        tuning->provisional_workers = pick.workers;
        unsigned ranks = search->evidence->frame.ranks;
        if (ranks > 1) {
            begin_search(tuner, (struct line){pick, .of_clients = true}, ranks);
            return false;
        }
    }
    tuning->conclusive = true;
    tuning->recommended = (struct setting){pick.workers, pick.chunk};
    tuning->provisional_workers = 0;
    finish(tuner, held || rising || on_this_machine ? outcome : OUTCOME_KNEE);
    return true;
}

/* ---- Taking blocks ---- */

static unsigned *asked_count(struct tuner *tuner)
{
    return tuner->search.line.of_clients ? &tuner->asked.clients : &tuner->asked.workers;
}

static void lower_most(struct search *search, double most, enum tuning_outcome why)
{
    if (most > search->most)
        return;
    search->most = (unsigned)fmax(round(most), 1);
    search->outcome = why;
}

/* Notes what keeps more workers from showing anything about the storage. */
static void find_cap(struct tuner *tuner, const struct block *block)
{
    struct search *search = &tuner->search;
    const struct evidence *evidence = search->evidence;
    unsigned count = line_count(search->line, block->setting);
    if (count == 0)
        return;
    double working = count * period_working_threads(&block->period) / all_workers(block->setting);
    enum bottleneck bottleneck =
        period_bottleneck(&block->period, search->limits.cpus, BOTTLENECK_UNKNOWN);
    bool one_client = !search->line.of_clients; /* each brings its own CPUs and cgroup */
    if (block->hindrance == HINDRANCE_HELD) {
        /* The least of many such blocks counts, so each errs on the high side. */
        lower_most(search, ceil(1.1 * working),
                   evidence->frame.limits.holder == HOLDER_SLOWDOWN ||
                           evidence->frame.limits.max_rate == 0
                       ? OUTCOME_MAX_SLOWDOWN
                       : OUTCOME_MAX_RATE);
    } else if (block->hindrance != HINDRANCE_NONE) {
        if (count > knee_most_tried(&search->knee) && ++tuner->hindered_blocks >= HINDERED_BLOCKS)
            lower_most(search, working,
                       block->hindrance == HINDRANCE_STARVED ? OUTCOME_TOO_LITTLE_WORK
                                                             : OUTCOME_SLOW_OUTPUT);
    } else if (one_client && block->regime.cached &&
               (bottleneck == BOTTLENECK_CPU || bottleneck == BOTTLENECK_SCHEDULER)) {
        lower_most(search, workers_for_cpus(search->limits.cpus) + 1, OUTCOME_CPUS);
    } else if (one_client && evidence->throttling.used_up) {
        lower_most(search, ceil(2 * evidence->throttling.busy_workers), OUTCOME_CGROUP);
    } else if (count > knee_most_tried(&search->knee)) {
        tuner->hindered_blocks = 0;
    }
}

/* Returns whether the setting that was asked for has had its chance. */
static bool take_block(struct tuner *tuner, const struct frame *frame)
{
    struct search *search = &tuner->search;
    const struct evidence *evidence = search->evidence;
    const struct block *block = &evidence->block;
    uint64_t waited_ns = frame->elapsed_ns - tuner->asked_ns;
    bool limited = frame->limits.wanted_workers > 0;
    if (!search->line.of_clients && frame->setting.workers < tuner->asked.workers &&
        waited_ns >= (limited || frame->ranks ? REFUSED_NS : REFUSED_NS / 10)) {
        lower_most(search, frame->setting.workers,
                   limited ? OUTCOME_MAX_SLOWDOWN : OUTCOME_THREADS);
        return true;
    }
    /* A brief stretch of another regime is waited out. */
    if (evidence->has_block && block->whole && same_job_setting(block->setting, tuner->asked) &&
        (same_regime(block->regime, search->scope.regime) || block->hindrance == HINDRANCE_HELD)) {
        bool planned = !crowding_take_block(&search->crowding, evidence, *asked_count(tuner));
        search->blocks += planned;
        search->stage_blocks += planned;
        find_cap(tuner, block);
        return true;
    }
    return (double)waited_ns > fmax(PATIENCE_NS, 4 * cutter_block_ns(&evidence->stalls));
}

/* The pick is asked for even if it crowds the storage, or the fit could not find it stale. */
static void ask_for(struct tuner *tuner, unsigned count)
{
    const struct search *search = &tuner->search;
    tuner->asked_ns = search_now_ns(search);
    uint64_t roomy = max_u64(crowding_most(&search->crowding, tuner->asked_ns), search->pick);
    *asked_count(tuner) = (unsigned)min_u64(count, min_u64(search->most, roomy));
}

static void ask_for_next(struct tuner *tuner)
{
    struct search *search = &tuner->search;
    struct search_round *round = &search->round;
    while (round->begun == round->size) {
        unsigned restarts = search->restarts;
        plan_round(search);
        tuner->tuning->restarts += search->restarts - restarts;
        publish_round(tuner);
        if (search->stage != TUNING_DONE)
            break;
        if (search->failed)
            finish(tuner, search->outcome);
        if (search->failed || recommend(tuner))
            return;
    }
    tuner->asked = round->settings[round->begun++];
    ask_for(tuner, *asked_count(tuner));
}

static void go_on(struct tuner *tuner, const struct frame *frame)
{
    struct search *search = &tuner->search;
    bool done = search->round.size == 0 || take_block(tuner, frame);
    /* The last look above the pick compares the two latest blocks, so none may come between. */
    unsigned relief = search->rechecking ? 0
                                         : crowding_watch(&search->crowding, search->evidence,
                                                          *asked_count(tuner), !done);
    if (relief > 0)
        ask_for(tuner, relief);
    else if (done)
        ask_for_next(tuner);
}

/* Whether what was measured no longer compares with what is to come. */
static bool must_start_again(const struct tuner *tuner, const struct frame *frame)
{
    const struct search *search = &tuner->search;
    return !same_regime(search->evidence->ledger.regime, search->scope.regime) ||
           frame->limits.max_rate != tuner->limits.max_rate ||
           frame->limits.max_slowdown != tuner->limits.max_slowdown;
}

struct setting tuner_step(struct tuner *tuner)
{
    struct search *search = &tuner->search;
    struct tuning *tuning = tuner->tuning;
    const struct evidence *evidence = search->evidence;
    const struct frame *frame = &evidence->frame;
    if (search->blocks == 0) /* the ledger learns its regime from the first block */
        search->scope.regime = evidence->ledger.regime;
    if (!tuner->started) {
        tuner->start_ns = frame->elapsed_ns;
        search_workers(tuner, frame);
    } else if (must_start_again(tuner, frame)) {
        tuning->restarts++;
        tuning->chunk_point_count = 0;
        begin_search(tuner, search->line,
                     search->line.of_clients ? frame->ranks : search->limits.max_workers);
    }
    tuner->started = true;
    tuner->limits = frame->limits;

    if (evidence->stalls.silence.duration_ns > DEAD_NS && stalls_silence_is_long(&evidence->stalls))
        tuner_stop(tuner, OUTCOME_SILENCE);
    else if (tuning->restarts > MOST_NEW_STARTS)
        finish(tuner, OUTCOME_CHANGES);
    else
        go_on(tuner, frame);
    if (tuning->stage == TUNING_DONE)
        return tuning->conclusive ? tuning->recommended : tuner->original;
    publish_progress(tuner);
    return (struct setting){tuner->asked.workers, tuner->asked.chunk};
}

unsigned tuner_clients(const struct tuner *tuner)
{
    if (tuner->search.evidence->frame.ranks <= 1)
        return 0;
    return tuner->tuning->stage == TUNING_DONE ? tuner->tuning->recommended_clients
                                               : tuner->asked.clients;
}
