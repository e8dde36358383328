/* The evidence is taken in order of strength: a limit that walktop itself imposes; the kernel's
 * counters; the curve; and last the response time, which tells a queue from no queue but not how
 * far off the knee is. */
#include "advice/diagnosis.h"

#include <math.h>

#include "advice/program.h"
#include "base/common.h"
#include "base/format.h"
#include "evidence/history.h"
#include "model/traits.h"

/* The response time over its idle value. */
#define NO_QUEUE_SLOWDOWN 1.25
#define FULL_SLOWDOWN 1.8
#define FELT_NS 5e5 /* a response that is later by less may have waited for a CPU */

/* A crowded server serves fewer at once than it could. So the count to try lies this far from those
 * that are served towards those in force. */
#define THRASHING 0.15

#define MEASURING_BLOCKS 6.0 /* after a turn, until the curve has taken it in */
#define NEARLY_ALL 0.9
#define SEVERAL_THREADS 1.5
#define TAKEN_CPUS 0.7      /* with less of them, other processes have the rest */
#define NOTABLE_SHARE 0.15  /* of the workers' time */
#define MEASURED_WORSE 0.95 /* of the rate in force */

enum {
    FEWEST_SAMPLES = 3,
    MANY_WORKERS = 32 /* from which doubling them is no advice without evidence */
};

/* ---- Evidence ---- */

enum queue {
    QUEUE_UNKNOWN,
    QUEUE_NONE,
    QUEUE_SOME,
    QUEUE_LONG
};

/* The idle time may have been measured only at the run's end. */
static double idle_ns_of(const struct diagnosis *diagnosis)
{
    uint64_t idle_ns = diagnosis->run->now.frame.response.idle_ns;
    return (double)(idle_ns ? idle_ns : diagnosis->focus.frame->response.base_ns);
}

/* What the response time shows. While the idle time is a guess from a few samples, only what is
 * beyond chance counts. */
static enum queue queue_by_response(const struct diagnosis *diagnosis)
{
    const struct response_totals *totals = &diagnosis->focus.steady.response;
    double idle_ns = idle_ns_of(diagnosis), typical_ns = response_typical_ns(totals);
    double excess_ns = (double)diagnosis->focus.frame->response.excess_ns;
    bool guessed = diagnosis->run->now.frame.response.idle_ns == 0;
    if (totals->samples < FEWEST_SAMPLES || idle_ns == 0 ||
        diagnosis->run->now.frame.response.median_ns == 0)
        return QUEUE_UNKNOWN;
    if (typical_ns <= NO_QUEUE_SLOWDOWN * idle_ns)
        return guessed && excess_ns > 0 ? QUEUE_UNKNOWN : QUEUE_NONE;
    if (typical_ns < idle_ns + FELT_NS || (guessed && excess_ns < (FULL_SLOWDOWN - 1) * idle_ns))
        return QUEUE_UNKNOWN;
    return typical_ns >= FULL_SLOWDOWN * idle_ns ? QUEUE_LONG : QUEUE_SOME;
}

/* The workers' own waits tell more exactly, and see a queue that the timed request passes by. Only
 * the response time shows one of others' making. */
static enum queue queue_of(const struct diagnosis *diagnosis)
{
    double slowdown = 1 / diagnosis->focus.frame->served_share;
    enum queue own = isinf(slowdown)                 ? QUEUE_UNKNOWN
                     : slowdown >= FULL_SLOWDOWN     ? QUEUE_LONG
                     : slowdown >= NO_QUEUE_SLOWDOWN ? QUEUE_SOME
                                                     : QUEUE_NONE;
    enum queue timed = queue_by_response(diagnosis);
    return own > timed ? own : timed;
}

/* A lone thread queues behind none of ours, so a late response is then noise or others' doing. */
static bool fills_the_storage(const struct diagnosis *diagnosis)
{
    return queue_of(diagnosis) == QUEUE_LONG &&
           period_waiting_threads(&diagnosis->focus.steady) >= SEVERAL_THREADS;
}

/* By Little's law, how many threads would do the same work if no request queued. */
static double served_threads(const struct diagnosis *diagnosis)
{
    const struct period *steady = &diagnosis->focus.steady;
    const struct frame *frame = diagnosis->focus.frame;
    double share = frame->served_share > 0
                       ? frame->served_share
                       : idle_ns_of(diagnosis) / response_typical_ns(&steady->response);
    return ceil(share * period_waiting_threads(steady) / frame_clients(frame));
}

static struct client_limit client_limit_in(const struct diagnosis *diagnosis,
                                           const struct period *period)
{
    return client_limit_of(&diagnosis->run->now.storage, period, diagnosis->run->cgroup_used_up);
}

/* ---- Conclusions ---- */

static void conclude(struct diagnosis *diagnosis, enum basis basis, enum ceiling ceiling)
{
    diagnosis->basis = basis;
    diagnosis->ceiling = ceiling;
}

static bool user_turns_knobs(const struct diagnosis *diagnosis)
{
    const struct run *run = diagnosis->run;
    return run->steering.pilot == PILOT_MANUAL && !diagnosis->choice.by_tuner &&
           !run->conditions.serial && diagnosis->focus.frame->setting.workers > 0;
}

static double rate_of(const struct diagnosis *diagnosis, struct job_setting setting)
{
    const struct run *run = diagnosis->run;
    for (const struct trial *trial = run->trials; trial < run->trials + run->trial_count; trial++)
        if (trial->repeat == diagnosis->focus.frame->repeat &&
            same_job_setting(trial_setting(trial), setting))
            return trial->entries_per_s.value;
    return NAN;
}

/* Advises a setting that the curve has not shown to be the best, unless the table has it as worse.
 */
static bool suggest(struct diagnosis *diagnosis, struct job_setting setting)
{
    struct job_setting now = job_setting_of(diagnosis->focus.frame);
    if (!user_turns_knobs(diagnosis) || setting.workers == 0 || same_job_setting(setting, now) ||
        setting.workers > MAX_WORKERS || setting.clients > diagnosis->focus.frame->ranks ||
        rate_of(diagnosis, setting) < MEASURED_WORSE * rate_of(diagnosis, now))
        return false;
    diagnosis->advice = setting;
    return true;
}

static bool suggest_workers(struct diagnosis *diagnosis, double workers)
{
    struct job_setting setting = job_setting_of(diagnosis->focus.frame);
    setting.workers = (unsigned)fmin(fmax(workers, 1), MAX_WORKERS);
    return suggest(diagnosis, setting);
}

static bool suggest_chunk(struct diagnosis *diagnosis, unsigned chunk)
{
    struct job_setting setting = job_setting_of(diagnosis->focus.frame);
    setting.chunk = (unsigned)min_u64(chunk, MAX_CHUNK);
    return suggest(diagnosis, setting);
}

static bool take_pick(struct diagnosis *diagnosis)
{
    if (diagnosis->choice.pick.workers == 0)
        return false;
    diagnosis->advice = diagnosis->choice.pick;
    return diagnosis->firm = true;
}

static bool find_threads_refused(struct diagnosis *diagnosis)
{
    unsigned most_threads = diagnosis->focus.most_threads;
    unsigned workers =
        (unsigned)max_u64(diagnosis->focus.frame->setting.workers, diagnosis->choice.pick.workers);
    if (most_threads == 0 || (workers < NEARLY_ALL * most_threads && user_turns_knobs(diagnosis)))
        return false;
    diagnosis->enough = most_threads;
    conclude(diagnosis, BASIS_THREADS_REFUSED, CEILING_CLIENT);
    return true;
}

/* ---- Storage ---- */

static bool find_client_limit(struct diagnosis *diagnosis)
{
    const struct choice *choice = &diagnosis->choice;
    /* Clients that queue are not the limit if more of them gave nothing. */
    if (choice->clients_level_off && diagnosis->focus.frame->clients >= choice->pick.clients)
        return false;
    struct client_limit limit = client_limit_in(diagnosis, &diagnosis->focus.steady);
    /* At the knee there is no queue yet. It showed when more workers were tried. */
    if (!limit.mount && choice->scaling == SCALING_FULL)
        limit = client_limit_in(diagnosis, &choice->crowded);
    if (!limit.mount)
        return false;
    diagnosis->client_limit = limit;
    conclude(diagnosis, BASIS_CLIENT_LIMIT, CEILING_CLIENT);
    return true;
}

static void judge_tuning(struct diagnosis *diagnosis)
{
    const struct tuning *tuning = &diagnosis->run->steering.tuning;
    enum scaling scaling = diagnosis->choice.scaling;
    if (!tuning->conclusive)
        return;
    if (tuning->unblocked)
        conclude(diagnosis, BASIS_TUNED_ON_CACHE, CEILING_UNKNOWN);
    else if (tuning->held)
        conclude(diagnosis, BASIS_TUNED_UNDER_LIMIT,
                 diagnosis->focus.frame->limits.max_slowdown > 0 &&
                         diagnosis->focus.frame->limits.max_rate == 0
                     ? CEILING_SETTING
                     : CEILING_UNKNOWN);
    else if (scaling == SCALING_RISING)
        conclude(diagnosis, BASIS_NONE, CEILING_NONE);
    else if (scaling != SCALING_FULL)
        conclude(diagnosis, BASIS_MAX_WORKERS, CEILING_SETTING);
    else if (tuning->more_clients_help)
        conclude(diagnosis, BASIS_EACH_CLIENT, CEILING_CLIENT);
    else
        conclude(diagnosis, BASIS_LEVELS_OFF, CEILING_STORAGE);
}

/* Returns false if the curve leaves it open. */
static bool judge_by_curve(struct diagnosis *diagnosis)
{
    const struct choice *choice = &diagnosis->choice;
    enum ceiling ceiling = choice->scaling == SCALING_FULL ? CEILING_STORAGE : CEILING_NONE;
    if (diagnosis->firm) {
        /* Under `auto` the count in force may be a challenger. */
        bool automatic = diagnosis->run->steering.pilot == PILOT_AUTO;
        conclude(diagnosis, BASIS_KNEE, automatic && choice->gain < 2 ? CEILING_STORAGE : ceiling);
    } else if (choice->scaling == SCALING_FULL || choice->scaling == SCALING_RISING) {
        conclude(diagnosis, ceiling == CEILING_NONE ? BASIS_STILL_RISING : BASIS_LEVELS_OFF,
                 ceiling);
        if (!suggest(diagnosis, choice->next) && choice->next.workers > 0 &&
            (choice->next.workers > MAX_WORKERS ||
             choice->next.clients > diagnosis->focus.frame->ranks))
            diagnosis->ceiling = CEILING_SETTING;
    }
    return diagnosis->basis != BASIS_NONE;
}

/* Without parallel lookups, workers in one directory wait for each other inside the kernel. The
 * server then answers at once, while each of their calls takes as long as all of theirs together.
 * If the response time explains far less than one call at a time, it is not that server's.
 */
static bool share_one_directory(const struct diagnosis *diagnosis)
{
    const struct period *steady = &diagnosis->focus.steady;
    double waiting = period_waiting_threads(steady);
    double served = period_rate(steady) * response_typical_ns(&steady->response) / NS_PER_S;
    return diagnosis->focus.frame->busy_directories == 1 && waiting >= 2 * SEVERAL_THREADS &&
           served < SEVERAL_THREADS && served > 1 / (2 * SEVERAL_THREADS);
}

/* Advice that the curve will soon overrule is better not given. */
static bool is_measuring(const struct diagnosis *diagnosis, const struct stalls *stalls)
{
    const struct frame *frame = diagnosis->focus.frame;
    return diagnosis->focus.share_of_run == 0 && diagnosis->run->trial_count > 1 &&
           user_turns_knobs(diagnosis) &&
           (double)minus(frame->elapsed_ns, frame->setting_since_ns) <
               MEASURING_BLOCKS * cutter_block_ns(stalls);
}

static void judge_by_response(struct diagnosis *diagnosis, const struct stalls *stalls)
{
    enum queue queue = queue_of(diagnosis);
    unsigned workers = diagnosis->focus.frame->setting.workers;
    const struct period *steady = &diagnosis->focus.steady;
    if (is_measuring(diagnosis, stalls)) {
        conclude(diagnosis, BASIS_MEASURING, CEILING_UNKNOWN);
    } else if (queue_by_response(diagnosis) != QUEUE_LONG && share_one_directory(diagnosis)) {
        conclude(diagnosis, BASIS_ONE_DIRECTORY, CEILING_CLIENT);
    } else if (fills_the_storage(diagnosis)) {
        conclude(diagnosis, BASIS_LONG_QUEUE, CEILING_STORAGE);
        diagnosis->enough = served_threads(diagnosis);
        /* A crowded server hides how many it could serve, so this is only a first step. */
        if (diagnosis->choice.scaling == SCALING_UNKNOWN && diagnosis->run->trial_count <= 1)
            suggest_workers(diagnosis,
                            round(diagnosis->enough * pow(workers / diagnosis->enough, THRASHING)));
    } else if (hindrance_in(steady) == HINDRANCE_STARVED) {
        diagnosis->enough =
            ceil(period_working_threads(steady) / frame_clients(diagnosis->focus.frame));
        conclude(diagnosis,
                 diagnosis->focus.frame->gate.present ? BASIS_FEW_THREADS : BASIS_LITTLE_WORK,
                 CEILING_UNKNOWN);
    } else if (queue >= QUEUE_SOME) {
        conclude(diagnosis, BASIS_SOME_QUEUE, CEILING_UNKNOWN);
    } else if (diagnosis->choice.scaling == SCALING_UNCLEAR &&
               (queue != QUEUE_NONE || workers < diagnosis->choice.most_ever)) {
        conclude(diagnosis, BASIS_UNCLEAR, CEILING_UNKNOWN);
    } else {
        conclude(diagnosis, BASIS_UNTRIED, queue == QUEUE_NONE ? CEILING_NONE : CEILING_UNKNOWN);
        if ((queue_by_response(diagnosis) == QUEUE_NONE ||
             workers < MANY_WORKERS * (1 + (queue == QUEUE_NONE))) &&
            workers >= diagnosis->choice.most_ever)
            suggest_workers(diagnosis, 2.0 * workers);
    }
}

static void judge_storage(struct diagnosis *diagnosis, const struct stalls *stalls)
{
    const struct run *run = diagnosis->run;
    const struct choice *choice = &diagnosis->choice;
    const struct frame *frame = diagnosis->focus.frame;
    if (choice->by_tuner || !choice->regime.cached)
        take_pick(diagnosis);
    bool full = choice->scaling == SCALING_FULL || queue_of(diagnosis) == QUEUE_LONG;
    bool at_most = run->steering.pilot == PILOT_AUTO && run->steering.max_workers > 0 &&
                   WELL_ABOVE * frame->setting.workers > run->steering.max_workers;
    /* A limit that only keeps the count at the knee holds nothing back. */
    if (frame->limits.holder != HOLDER_NONE &&
        !(diagnosis->firm && choice->gain <= 1 / NEARLY_ALL)) {
        conclude(diagnosis, BASIS_LOAD_LIMIT, CEILING_SETTING);
    } else if (find_client_limit(diagnosis) || (!full && find_threads_refused(diagnosis))) {
        return;
    } else if (2 * diagnosis->phases->slowest_call_ns > run->now.frame.elapsed_ns) {
        conclude(diagnosis, BASIS_SLOW_CALL, CEILING_UNKNOWN);
    } else if (run->conditions.serial) {
        conclude(diagnosis, BASIS_SERIAL, CEILING_NONE);
    } else if (choice->by_tuner) {
        judge_tuning(diagnosis);
    } else if (at_most && !full && !diagnosis->firm) {
        conclude(diagnosis, BASIS_MAX_WORKERS, CEILING_SETTING);
    } else if (frame->setting.workers > 0 &&
               (choice->regime.cached || !judge_by_curve(diagnosis))) {
        judge_by_response(diagnosis, stalls);
    }
}

/* Only counters that were read in this time, or a comparison of clients, can clear the client. */
static enum owner owner_of(const struct diagnosis *diagnosis)
{
    const struct frame *frame = diagnosis->focus.frame;
    if (diagnosis->ceiling != CEILING_STORAGE || diagnosis->cause == CAUSE_STUCK)
        return diagnosis->ceiling == CEILING_CLIENT ? OWNER_CLIENT : OWNER_UNKNOWN;
    unsigned kinds =
        diagnosis->focus.steady.storage.span_ns >= COUNTED_NS ? frame->storage.kinds : 0;
    bool cleared = kinds == 1U << COUNTERS_NFS || diagnosis->choice.clients_level_off ||
                   (kinds == 1U << COUNTERS_BLOCK && !frame->response.shared);
    return cleared ? OWNER_SERVER : OWNER_UNKNOWN;
}

/* ---- CPUs ---- */

static void judge_cpus(struct diagnosis *diagnosis)
{
    const struct conditions *conditions = &diagnosis->run->conditions;
    const struct finding *last = &diagnosis->focus.last;
    const struct choice *choice = &diagnosis->choice;
    unsigned workers = diagnosis->focus.frame->setting.workers;
    unsigned enough = workers_for_cpus(conditions->cpus);
    double cpus = conditions->cpus * frame_clients(diagnosis->focus.frame);
    bool has_pick = (choice->by_tuner || choice->regime.cached) && take_pick(diagnosis);
    if (period_shares(&last->period).stolen > NOTABLE_SHARE) {
        conclude(diagnosis, BASIS_CPUS_STOLEN, CEILING_UNKNOWN);
    } else if (has_pick && !choice->by_tuner) {
        conclude(diagnosis, BASIS_KNEE,
                 choice->scaling == SCALING_RISING ? CEILING_NONE : CEILING_UNKNOWN);
    } else if (last->bottleneck != BOTTLENECK_COMPUTING) {
        conclude(diagnosis,
                 period_cpus(&last->period) < TAKEN_CPUS * cpus ? BASIS_CPUS_TAKEN
                                                                : BASIS_CPUS_FULL,
                 CEILING_UNKNOWN);
        if (last->bottleneck == BOTTLENECK_SCHEDULER && cpus > 0 && workers > enough + 1)
            suggest_workers(diagnosis, enough);
    } else if (conditions->serial) {
        if (cpus > 1)
            conclude(diagnosis, BASIS_SERIAL, CEILING_NONE);
    } else if (cpus > 0 && !choice->by_tuner && !find_threads_refused(diagnosis) &&
               suggest_workers(diagnosis, workers < enough ? enough : 2.0 * workers)) {
        conclude(diagnosis, BASIS_CPUS_SPARE, CEILING_NONE);
    }
}

/* ---- Coordination ---- */

/* In a chain of directories no claim finds more than one, however many it may take. Slices of
 * directories count as claims too, but a chain keeps only one or two workers busy. */
static bool chunk_swallows_queue(const struct diagnosis *diagnosis)
{
    const struct snapshot *now = &diagnosis->run->now;
    const struct period *period = &diagnosis->focus.last.period;
    unsigned chunk = diagnosis->focus.frame->setting.chunk;
    bool many_a_claim = 2 * now->totals.dirs > 3 * now->frame.sum.attribution.claims;
    if (chunk > DEFAULT_CHUNK)
        return many_a_claim || now->frame.passes > 1 || period_working_threads(period) >= 3;
    return chunk > 1 && many_a_claim && period_blocked_share(period) > 0.5;
}

static bool auto_lowered_chunk_late(const struct run *run)
{
    const struct frame *early = history_at(&run->history, run->now.frame.elapsed_ns / 4);
    return run->steering.pilot == PILOT_AUTO && early->setting.chunk > run->now.frame.setting.chunk;
}

static void judge_starved(struct diagnosis *diagnosis)
{
    const struct frame *frame = diagnosis->focus.frame;
    if (diagnosis->run->now.caveats & CAVEAT_FEW_DESCRIPTORS) {
        conclude(diagnosis, BASIS_DESCRIPTORS, CEILING_CLIENT);
    } else if (diagnosis->choice.by_tuner) {
        take_pick(diagnosis);
    } else if (frame->gate.present) { /* an empty place costs nothing, so no fewer are advised */
        diagnosis->enough = ceil(period_working_threads(&diagnosis->focus.last.period));
        conclude(diagnosis, BASIS_FEW_THREADS, CEILING_UNKNOWN);
    } else if (auto_lowered_chunk_late(diagnosis->run)) {
        conclude(diagnosis, BASIS_LATE_CHUNK, CEILING_UNKNOWN);
    } else if (chunk_swallows_queue(diagnosis) &&
               (suggest_chunk(diagnosis, 1) || !user_turns_knobs(diagnosis))) {
        conclude(diagnosis, BASIS_LARGE_CHUNK, CEILING_UNKNOWN);
    } else {
        diagnosis->enough = workers_for_cpus(period_working_threads(&diagnosis->focus.last.period) /
                                             frame_clients(frame));
        conclude(diagnosis, BASIS_LITTLE_WORK, CEILING_UNKNOWN);
        if (diagnosis->enough < frame->setting.workers)
            suggest_workers(diagnosis, diagnosis->enough);
    }
}

/* A gate cannot let in more threads than there are. */
static void find_too_few_threads(struct diagnosis *diagnosis)
{
    const struct frame *frame = diagnosis->focus.frame;
    if (!frame->gate.present || frame->gate.threads > frame->setting.workers ||
        (diagnosis->advice.workers > 0 && diagnosis->advice.workers < frame->gate.threads &&
         diagnosis->ceiling == CEILING_STORAGE) ||
        queue_of(diagnosis) >= QUEUE_SOME || diagnosis->basis == BASIS_LOAD_LIMIT ||
        diagnosis->basis == BASIS_CLIENT_LIMIT)
        return;
    diagnosis->enough = frame->gate.threads;
    diagnosis->advice = (struct job_setting){0};
    diagnosis->firm = false;
    conclude(diagnosis, BASIS_FEW_THREADS,
             queue_of(diagnosis) == QUEUE_NONE ? CEILING_CLIENT : CEILING_UNKNOWN);
}

/* ---- The whole ---- */

static void judge_workers(struct diagnosis *diagnosis, const struct stalls *stalls)
{
    enum bottleneck family = bottleneck_family(diagnosis->focus.last.bottleneck);
    /* The curve holds across a turn, but where the time went before it says nothing of now. */
    if (diagnosis->focus.predates_turn && family != BOTTLENECK_STORAGE &&
        user_turns_knobs(diagnosis)) {
        if (diagnosis->run->now.ending == ENDING_NONE)
            conclude(diagnosis, BASIS_MEASURING, CEILING_UNKNOWN);
        return;
    }
    switch (family) {
    case BOTTLENECK_STORAGE:
        judge_storage(diagnosis, stalls);
        find_too_few_threads(diagnosis);
        break;
    case BOTTLENECK_CPU:
        judge_cpus(diagnosis);
        break;
    case BOTTLENECK_STARVED:
        judge_starved(diagnosis);
        break;
    case BOTTLENECK_LOCK_WAIT:
        conclude(diagnosis, BASIS_SMALL_CHUNK, CEILING_UNKNOWN);
        if (!diagnosis->choice.by_tuner || !take_pick(diagnosis))
            suggest_chunk(diagnosis, 4 * diagnosis->focus.frame->setting.chunk);
        break;
    case BOTTLENECK_HELD:
        if (diagnosis->focus.frame->limits.max_rate > 0 ||
            diagnosis->focus.frame->limits.max_slowdown > 0 ||
            diagnosis->run->now.ending != ENDING_NONE)
            conclude(diagnosis, BASIS_LOAD_LIMIT, CEILING_SETTING);
        break;
    case BOTTLENECK_SEND:
        conclude(diagnosis, BASIS_SLOW_READER, CEILING_UNKNOWN);
        break;
    case BOTTLENECK_NETWORK:
        conclude(diagnosis, BASIS_NETWORK, CEILING_UNKNOWN);
        break;
    default:
        break;
    }
}

static void judge_program(struct diagnosis *diagnosis)
{
    struct focus *focus = &diagnosis->focus;
    focus->last = focus->main = program_finding(diagnosis->run, focus->main);
    if (focus->main.bottleneck != BOTTLENECK_STORAGE || find_client_limit(diagnosis) ||
        !fills_the_storage(diagnosis))
        return;
    diagnosis->enough = served_threads(diagnosis);
    conclude(diagnosis, BASIS_LONG_QUEUE, CEILING_STORAGE);
}

static enum cause cause_of(const struct finding *finding)
{
    static const enum cause causes[BOTTLENECK_COUNT] = {[BOTTLENECK_SEND] = CAUSE_SEND,
                                                        [BOTTLENECK_SCHEDULER] = CAUSE_SCHEDULER,
                                                        [BOTTLENECK_CPU] = CAUSE_CPU,
                                                        [BOTTLENECK_STARVED] = CAUSE_STARVED,
                                                        [BOTTLENECK_LOCK_WAIT] = CAUSE_LOCK_WAIT,
                                                        [BOTTLENECK_COMPUTING] = CAUSE_CPU,
                                                        [BOTTLENECK_NETWORK] = CAUSE_NETWORK,
                                                        [BOTTLENECK_HELD] = CAUSE_HELD,
                                                        [BOTTLENECK_STUCK] = CAUSE_STUCK};
    return finding->bottleneck == BOTTLENECK_STORAGE
               ? CAUSE_STORAGE_READ +
                     (chief_storage_reason(&finding->period) - WALKTOP_REASON_STORAGE_READ)
               : causes[finding->bottleneck];
}

static void find_remarks(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct run *run = diagnosis->run;
    const struct focus *focus = &diagnosis->focus;
    diagnosis->stuck = stuck_calls_of(run);
    for (const struct thread_sample *worker = run->now.workers;
         worker < run->now.workers + run->now.worker_count; worker++)
        if (worker->call == CALL_LIST && worker->stalled_ns >= run->stuck_after_ns &&
            !thread_is_stuck(run, worker))
            diagnosis->long_listing = worker;
    diagnosis->requests_queue =
        focus->frame->limits.holder == HOLDER_SLOWDOWN && queue_of(diagnosis) >= QUEUE_SOME;
    diagnosis->others_requests = focus->main.bottleneck == BOTTLENECK_STORAGE &&
                                 requests_are_mostly_others(&focus->main.period);
    diagnosis->small_chunk = focus->last.bottleneck != BOTTLENECK_LOCK_WAIT &&
                             focus->frame->setting.chunk > 0 &&
                             period_shares(&focus->last.period).lock_wait > NOTABLE_SHARE;
    diagnosis->silent_ns = evidence->stalls.silence.duration_ns;
    /* Under a cgroup's limit, it is this machine that holds reads back in bursts. */
    if (evidence->throttling.used_up_ns < evidence->stalls.total_ns / 2 &&
        !evidence->stalls.bursty && storage_has_recovered(&run->now, &evidence->stalls))
        diagnosis->stalls = &evidence->stalls;
}

/* Where the storage gives all that it will, feeding the idle workers would gain nothing. */
static void look_behind_starving(struct diagnosis *diagnosis)
{
    struct focus *focus = &diagnosis->focus;
    if (focus->last.bottleneck != BOTTLENECK_STARVED ||
        !(client_limit_in(diagnosis, &focus->steady).mount || fills_the_storage(diagnosis)))
        return;
    focus->last.bottleneck = BOTTLENECK_STORAGE;
    if (focus->main.bottleneck == BOTTLENECK_STARVED)
        focus->main.bottleneck = BOTTLENECK_STORAGE;
}

/* Under these, the count is not what matters, and the text names none. */
static void drop_unspoken_advice(struct diagnosis *diagnosis)
{
    enum basis basis = diagnosis->basis;
    if (diagnosis->choice.by_tuner ||
        !(basis == BASIS_LOAD_LIMIT || basis == BASIS_THREADS_REFUSED || basis == BASIS_SLOW_CALL ||
          basis == BASIS_CPUS_STOLEN))
        return;
    diagnosis->advice = (struct job_setting){0};
    diagnosis->firm = false;
}

struct diagnosis diagnose(const struct run *run, struct evidence *evidence,
                          const struct phases *phases, const struct focus *focus)
{
    struct diagnosis diagnosis = {run, *focus, .phases = phases};
    if (run_is_stuck(run, evidence) || focus->main.bottleneck == BOTTLENECK_STUCK) {
        diagnosis.focus.found = true;
        diagnosis.focus.main.bottleneck = diagnosis.focus.last.bottleneck = BOTTLENECK_STUCK;
        diagnosis.ceiling = CEILING_STORAGE;
    } else if (run->now.caveats & CAVEAT_BYPASSED && run->now.frame.gate.bypassed_share > 0.5) {
        diagnosis.focus.found = true;
        diagnosis.focus.main = diagnosis.focus.last = (struct finding){0};
        diagnosis.basis = BASIS_BYPASSED;
    } else if (!focus->found) {
        diagnosis.focus.main = diagnosis.focus.last = (struct finding){0};
    } else if (!traits_of(run)->sets_workers) {
        judge_program(&diagnosis);
    } else {
        diagnosis.choice = choice_of(run, evidence, focus->frame);
        look_behind_starving(&diagnosis);
        judge_workers(&diagnosis, &evidence->stalls);
    }
    drop_unspoken_advice(&diagnosis);
    diagnosis.cause = cause_of(&diagnosis.focus.main);
    diagnosis.owner = owner_of(&diagnosis);
    find_remarks(&diagnosis, evidence);
    return diagnosis;
}
