#include "control/plan.h"

#include <math.h>
#include <string.h>

#include "base/common.h"
#include "base/format.h"
#include "base/random.h"
#include "control/rivals.h"

#define CLIMB_PAYS 0.3 /* as a power of the gain in workers */
/* Twice as many as a large server takes would make it thrash, for all its users. */
#define SHORT_STEP 1.5
#define MANY_WORKERS 16
#define CHUNK_PAYS 1.03
#define SLOW_BEAT_NS (50.0 * NS_PER_MS) /* beside which no chunk can matter */

/* Seconds, for blocks of up to USUAL_BLOCK_S; slower ones stretch them. */
#define USUAL_BLOCK_S 0.8
#define GIVE_UP_S 120.0
#define RESTART_S 15.0 /* that it gets after a restart even then */
#define HOLD_S 4.0
/* The least load before an answer, so that burst credit can run out. It is not stretched. */
#define LOAD_S 22.0

/* Parts of the pick's rate that a hold is sure to be under: at its end, and at any time. */
#define SAG 0.95
#define STEEP_SAG 0.85
#define NEW_CAPACITY 1.2 /* what more workers are sure to gain after a hold */
#define SAME_PICK 0.2    /* as a logarithm */

enum {
    CHUNK_BLOCKS = 12,
    HOLD_BLOCKS = 4,
    MOST_RESTARTS = 3, /* after that many, the storage is taken as it comes */
    MOST_FAILED_HOLDS = 3,
    /* What the first two stages usually take, and the least that may be left of the second. */
    USUAL_COARSE_BLOCKS = 10,
    USUAL_FINE_BLOCKS = 14,
    FEW_FINE_BLOCKS = 8
};

static double seconds_since(const struct search *search, uint64_t since_ns)
{
    return ratio(search_now_ns(search) - since_ns, NS_PER_S);
}

static double age_s(const struct search *search, uint64_t since_ns)
{
    double block_s = seconds_since(search, search->start_ns) / (search->blocks + 1);
    return seconds_since(search, since_ns) / fmax(block_s / USUAL_BLOCK_S, 1);
}

static void enter(struct search *search, enum tuning_stage stage)
{
    search->stage = stage;
    search->stage_blocks = 0;
}

static void give_up(struct search *search, enum tuning_outcome outcome)
{
    search->outcome = outcome;
    search->failed = true;
    enter(search, TUNING_DONE);
}

static void restart(struct search *search, struct evidence_start start)
{
    search->scope.start = start;
    search->restart_ns = search_now_ns(search);
    search->restarts++;
    search->pick =
        (unsigned)min_u64(search->pick, crowding_most(&search->crowding, search->restart_ns));
    search->rechecking = false;
    if (search->stage != TUNING_COARSE && search->stage != TUNING_FINE)
        enter(search, TUNING_FINE);
}

static void refit(struct search *search)
{
    struct fit_scope *scope = &search->scope;
    scope->count = search->evidence->ledger.count;
    scope->most_changes = (unsigned)minus(MOST_RESTARTS, search->restarts);
    fit_ledger(&search->fit, &search->evidence->ledger, *scope);
    scope->start = search->fit.scope.start;
    if (search->fit.changes > 0 && search->blocks > 0)
        restart(search, scope->start);
}

/* ---- The stages. Each fills the round, or moves on to another stage. ---- */

static void plan_coarse(struct search *search)
{
    struct knee *knee = &search->knee;
    knee_list_counts(knee, &search->fit, search->line);
    unsigned top = search->pick = knee_most_tried(knee), below = 0;
    while (below + 2 < knee->count && WELL_ABOVE * knee->counts[below + 1] <= top)
        below++;
    if (knee->count < 2 && top < search->most && search->stage_blocks < USUAL_COARSE_BLOCKS) {
        for (unsigned part = 1; part <= 4; part *= 2)
            enlist_count(search, fmax(top, 4) / part);
    } else if (knee->count >= 2 && top < search->most &&
               fit_compare(&search->fit, knee->settings[knee->count - 1], knee->settings[below])
                       .value > pow((double)top / knee->counts[below], CLIMB_PAYS)) {
        enlist_count(search, top);
        enlist_count(search, top < MANY_WORKERS ? 2 * top : SHORT_STEP * top);
    } else {
        enter(search, TUNING_FINE);
    }
}

static void plan_fine(struct search *search)
{
    bool settled = rivals_are_beaten(search, age_s(search, search->start_ns));
    bool hindered =
        search->outcome == OUTCOME_TOO_LITTLE_WORK || search->outcome == OUTCOME_SLOW_OUTPUT;
    if (search->most == 1 && search->knee.count == 0 && !hindered && search->blocks > 0) {
        /* A limit holds back even one worker, so there is nothing to compare. */
        search->pick = 1;
        search->chosen_chunk = search->line.through.chunk;
        enter(search, TUNING_DONE);
    } else if (hindered && (WELL_ABOVE * search->pick > search->most || search->knee.count == 0)) {
        give_up(search, search->outcome);
    } else if (settled) {
        enter(search, TUNING_CHUNK);
    } else if ((age_s(search, search->start_ns) > GIVE_UP_S &&
                age_s(search, search->restart_ns) > RESTART_S) ||
               search->stage_blocks > MAX_BLOCKS * 3 / 4) {
        give_up(search, OUTCOME_NOISE);
    } else {
        enlist_rivals(search);
    }
}

static bool tries_chunks(const struct search *search)
{
    return search->chosen_chunk == 0 && search->line.through.chunk > 0 &&
           !search->evidence->frame.gate.present &&
           stalls_beat_ns(&search->evidence->stalls) <= SLOW_BEAT_NS;
}

/* The chunk stays as it is unless another is clearly faster. */
static unsigned choose_chunk(const struct fit *fit, struct job_setting kept)
{
    int base = fit_find(fit, kept);
    double best = 1;
    for (unsigned i = 0; base >= 0 && i < fit->count; i++) {
        struct job_setting other = fit->settings[i].setting;
        struct estimate gain = fit_compare(fit, i, (unsigned)base);
        if (other.workers == kept.workers && other.clients == kept.clients &&
            gain.low > CHUNK_PAYS && gain.value > best) {
            best = gain.value;
            kept = other;
        }
    }
    return kept.chunk;
}

static void plan_chunks(struct search *search)
{
    struct job_setting pick = line_setting(search->line, search->pick);
    if (tries_chunks(search) && search->stage_blocks < CHUNK_BLOCKS) {
        enlist(search, pick);
        for (pick.chunk = 1; pick.chunk <= 64; pick.chunk *= 4)
            enlist(search, pick);
        return;
    }
    if (search->chosen_chunk == 0)
        search->chosen_chunk = choose_chunk(&search->fit, pick);
    enter(search, TUNING_CONFIRM);
    search->hold_ns = search_now_ns(search);
}

static void search_again(struct search *search, bool sagged)
{
    if (++search->failed_holds == MOST_FAILED_HOLDS) {
        give_up(search, OUTCOME_CHANGES);
        return;
    }
    search->failed_pick = search->pick;
    restart(search, (struct evidence_start){.after_ns = search_now_ns(search),
                                            .sagged = search->scope.start.sagged || sagged});
    refit(search);
}

/* Whether the latest blocks of the hold are surely under that share of the rate before it. */
static bool hold_sags(const struct search *search, unsigned latest, double share)
{
    const struct fit_blocks *blocks = &search->fit.blocks;
    return search->stage_blocks >= HOLD_BLOCKS && blocks->count > latest &&
           fit_level_change(&search->fit, search->hold_ns,
                            blocks->at[blocks->count - 1 - latest].end_ns)
                   .high < share;
}

/* Stalls spend no credit, and save some. */
static double load_left_s(const struct search *search)
{
    uint64_t stalled_ns = search->evidence->stalls.total_ns - search->stalled_before_ns;
    return LOAD_S + fmin(2 * ratio(stalled_ns, NS_PER_S), LOAD_S / 2) -
           seconds_since(search, search->start_ns);
}

/* Holds the pick, and then looks once more above it, since capacity that the storage has gained
 * does not show at the pick. A rate that sags may be credit running out, or only a slower part of
 * the tree: new searches that keep coming to the same pick show that it was the tree. */
static void plan_hold(struct search *search)
{
    if (search->pick > search->most) { /* a limit has come down on it meanwhile */
        enter(search, TUNING_FINE);
        return;
    }
    bool agrees = search->failed_holds > 0 &&
                  fabs(log((double)search->pick / search->failed_pick)) < SAME_PICK;
    bool loaded = load_left_s(search) <= 0;
    bool last_chance = agrees && search->failed_holds + 1 == MOST_FAILED_HOLDS;
    bool long_enough = loaded && search->stage_blocks >= HOLD_BLOCKS &&
                       age_s(search, search->hold_ns) >= HOLD_S / (agrees ? 2 : 1);
    if (search->rechecking && fit_latest_gain(&search->fit).low > NEW_CAPACITY) {
        search_again(search, false);
    } else if (!last_chance &&
               (hold_sags(search, 2, STEEP_SAG) ||
                (long_enough && !search->rechecking &&
                 hold_sags(search, (unsigned)min_u64(search->stage_blocks / 2, 6), SAG)))) {
        search_again(search, true);
    } else if (search->rechecking || search->scope.regime.cached || (last_chance && loaded)) {
        enter(search, TUNING_DONE);
    } else {
        search->rechecking = long_enough;
        enlist_count(search, search->pick);
        if (long_enough)
            enlist_rival_above(search);
    }
}

/* ---- The order of a round ---- */

static void swap(struct job_setting *a, struct job_setting *b)
{
    struct job_setting kept = *a;
    *a = *b;
    *b = kept;
}

/* Storage with burst credit saves it during a low count and spends it on the next high one. So once
 * that is suspected, a round first spends the credit at the pick, which was enlisted first,
 * measures that again, and then goes from high counts to low. */
static void order_against_credit(struct search_round *round)
{
    struct job_setting *rivals = round->settings + 1;
    for (struct job_setting *next = rivals; next < round->settings + round->size; next++)
        for (struct job_setting *at = next; at > rivals && job_setting_precedes(at[-1], *at); at--)
            swap(at, at - 1);
    memmove(rivals, round->settings, round->size++ * sizeof *round->settings);
}

void plan_round(struct search *search)
{
    static void (*const planners[])(struct search *) = {[TUNING_COARSE] = plan_coarse,
                                                        [TUNING_FINE] = plan_fine,
                                                        [TUNING_CHUNK] = plan_chunks,
                                                        [TUNING_CONFIRM] = plan_hold};
    struct search_round *round = &search->round;
    refit(search);
    *round = (struct search_round){0};
    while (round->size == 0 && search->stage != TUNING_DONE)
        planners[search->stage](search);
    if (round->size == 1) /* a fit for each block would be a waste */
        round->settings[round->size++] = round->settings[0];
    if (search->stage == TUNING_FINE && search->scope.start.sagged) {
        order_against_credit(round);
        return;
    }
    /* Only a random order keeps a drift in the walk's speed from favouring some counts. */
    for (unsigned left = round->size; left > 1; left--)
        swap(&round->settings[random_below(&search->limits.seed, left)],
             &round->settings[left - 1]);
}

uint64_t plan_left_ns(const struct search *search)
{
    double block_s = cutter_block_ns(&search->evidence->stalls) / NS_PER_S;
    double done = search->stage_blocks, hold = fmax(HOLD_S / fmin(block_s, USUAL_BLOCK_S), 2) + 2;
    double chunks = tries_chunks(search) ? CHUNK_BLOCKS : 0, blocks = fmax(hold - done, 1);
    if (search->stage == TUNING_COARSE)
        blocks = fmax(USUAL_COARSE_BLOCKS - done, 2) + USUAL_FINE_BLOCKS + chunks + hold;
    else if (search->stage == TUNING_FINE)
        blocks = fmax(USUAL_FINE_BLOCKS - done, FEW_FINE_BLOCKS) + chunks + hold;
    else if (search->stage == TUNING_CHUNK)
        blocks = fmax(chunks - done, 0) + hold;
    double left_s = fmax(blocks * block_s, search->scope.regime.cached ? 0 : load_left_s(search));
    return (uint64_t)fmin(left_s * NS_PER_S, (double)LONGEST_RUN_NS);
}
