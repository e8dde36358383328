#include "support/simulation.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "advice/words.h"
#include "base/common.h"
#include "base/format.h"
#include "base/random.h"
#include "support/testing.h"

#define BOOKED_S 0.01
#define POLL_NS (100 * NS_PER_MS)
#define ENDLESS_DIRS UINT64_C(1000000000)

enum {
    FANOUT = 8,
    FILES = 10,
    SLICE_NAMES = 16,
    DIRECTORY_CALLS = 3, /* an open, a listing and the one that finds its end */
    QUICK_WAITS = 2,     /* of those calls, FUSE answers two without the server */
    COST_CLASSES = 32,
    COST_SAMPLE = 512 /* requests whose mean cost stands for a part of the tree */
};

/* A directory to open, or with `names` a slice of one. */
struct simulated_task {
    uint64_t dir;
    unsigned names;
    struct simulated_task *next;
};

enum worker_state {
    RETIRED,
    STARVED,
    BLOCKED,
    COMPUTING,
    HELD,
    STATE_COUNT
};

struct simulated_worker {
    struct server_event event;
    struct simulated_walk *walk;
    enum worker_state state;
    enum {
        NEXT_TASK,
        OPEN,
        LIST,
        STAT
    } step;
    struct simulated_task *claim;
    uint64_t dir;
    unsigned names, lane;
    double cost, asked_at_s;
    bool admitted; /* by the rate cap */
};

struct simulated_walk {
    struct model model;
    struct simulated_server server;
    struct setting setting;
    double max_rate, next_call_s;
    bool easing;
    struct simulated_task *lanes[SIMULATED_CPUS];
    uint64_t queued, requests, forgotten_entries, forgotten_requests;
    struct breakdown sum;
    unsigned in_state[STATE_COUNT];
    double state_s[STATE_COUNT], cpu_s, booked_s;
    double sample_cost;
    struct {
        double samples, cost;
    } costs[COST_CLASSES];
    struct simulated_worker workers[MAX_WORKERS];
};

/* ---- The tree, as in slowfs ---- */

static unsigned files_in(const struct model *model, uint64_t dir)
{
    static const double factors[] = {0.1, 0.1, 0.2, 0.3, 0.5, 0.8, 2, 4};
    uint64_t family = dir / FANOUT / FANOUT;
    return model->uneven ? (unsigned)(FILES * factors[family * 0x9e3779b97f4a7c15 >> 61]) : FILES;
}

static double cost_of(const struct model *model, uint64_t dir)
{
    if (model->skew <= 0 || model->skew_s > 0)
        return 1;
    while (dir > FANOUT)
        dir = (dir - 1) / FANOUT;
    return dir % 2 ? model->skew : 1;
}

/* ---- The workers ---- */

static void book_time(struct simulated_walk *walk)
{
    double passed_s = walk->server.now_s - walk->booked_s;
    for (unsigned state = 0; state < STATE_COUNT; state++)
        walk->state_s[state] += walk->in_state[state] * passed_s;
    walk->cpu_s += fmin(walk->in_state[COMPUTING], model_cpus(&walk->model)) * passed_s;
    walk->booked_s = walk->server.now_s;
}

static void enter(struct simulated_worker *worker, enum worker_state state)
{
    if (state == worker->state)
        return;
    book_time(worker->walk);
    worker->walk->in_state[worker->state]--;
    worker->walk->in_state[worker->state = state]++;
}

static void push(struct simulated_walk *walk, unsigned lane, uint64_t dir, unsigned names)
{
    struct simulated_task *task = malloc(sizeof *task);
    if (!task)
        abort();
    *task = (struct simulated_task){dir, names, walk->lanes[lane]};
    walk->lanes[lane] = task;
    walk->queued++;
}

static void take_older_half(struct simulated_task **from, struct simulated_task **to)
{
    for (const struct simulated_task *ahead = *from; ahead && ahead->next;
         ahead = ahead->next->next)
        from = &(*from)->next;
    *to = *from;
    *from = NULL;
}

static bool claim(struct simulated_worker *worker)
{
    struct simulated_walk *walk = worker->walk;
    worker->lane = random_below(&walk->server.random, SIMULATED_CPUS);
    struct simulated_task **lane = &walk->lanes[worker->lane];
    if (!*lane)
        take_older_half(&walk->lanes[(worker->lane + 1) % SIMULATED_CPUS], lane);
    if (!*lane)
        return false;
    unsigned most = (*lane)->names ? 1 : walk->setting.chunk;
    struct simulated_task *last = worker->claim = *lane;
    unsigned count = 1;
    for (; last->next && count < most; count++)
        last = last->next;
    walk->queued -= count;
    *lane = last->next;
    last->next = NULL;
    walk->sum.attribution.claims++;
    return true;
}

static void hand_back_claim(struct simulated_worker *worker)
{
    struct simulated_task **lane = &worker->walk->lanes[worker->lane], **end = &worker->claim;
    for (; *end; end = &(*end)->next)
        worker->walk->queued++;
    *end = *lane;
    *lane = worker->claim;
    worker->claim = NULL;
}

static bool begin_task(struct simulated_worker *worker)
{
    const struct model *model = &worker->walk->model;
    if (model->width && worker - worker->walk->workers >= model->width)
        return false;
    if (!worker->claim && !claim(worker))
        return false;
    struct simulated_task *task = worker->claim;
    worker->claim = task->next;
    worker->dir = task->dir;
    worker->names = task->names;
    worker->cost = cost_of(model, task->dir);
    worker->step = task->names ? STAT : model->plus || model->latency_ms <= 0 ? LIST : OPEN;
    free(task);
    return true;
}

static double claim_factor(const struct simulated_walk *walk)
{
    return 1 + walk->model.claim_cost / walk->setting.chunk;
}

static void proceed(struct server_event *event);

static void wait_in(struct simulated_worker *worker, enum worker_state state, double until_s)
{
    enter(worker, state);
    worker->event.done = proceed;
    server_set_alarm(&worker->walk->server, &worker->event, until_s);
}

static void note_request(struct simulated_walk *walk, double cost)
{
    walk->sample_cost += cost / COST_SAMPLE;
    if (++walk->requests % COST_SAMPLE)
        return;
    unsigned class = (unsigned)fmin(fmax(8 * log2(walk->sample_cost), 0), COST_CLASSES - 1);
    walk->costs[class].samples++;
    walk->costs[class].cost += walk->sample_cost;
    walk->sample_cost = 0;
}

static void feed_the_starving(struct simulated_walk *walk)
{
    for (unsigned i = 0; walk->in_state[STARVED] && walk->queued && i < walk->setting.workers; i++)
        if (walk->workers[i].state == STARVED)
            proceed(&walk->workers[i].event);
}

/* Returns the entries that the listing finishes. */
static unsigned list(struct simulated_worker *worker)
{
    struct simulated_walk *walk = worker->walk;
    const struct model *model = &walk->model;
    for (uint64_t child = (worker->dir + 1) * FANOUT; child > worker->dir * FANOUT; child--)
        if (child < (model->dirs ? model->dirs : ENDLESS_DIRS))
            push(walk, worker->lane, child, 0);
    unsigned files = files_in(model, worker->dir);
    bool stats_wait = !model->plus && model->latency_ms > 0;
    worker->names = stats_wait ? files : 0;
    for (; worker->names >= 2 * SLICE_NAMES; worker->names -= SLICE_NAMES)
        push(walk, worker->lane, worker->dir, SLICE_NAMES);
    walk->sum.calls += DIRECTORY_CALLS - 1;
    walk->sum.waits += model->latency_ms > 0 ? QUICK_WAITS : 0;
    feed_the_starving(walk);
    return stats_wait ? 1 : 1 + files;
}

static void take_answer(struct server_event *event)
{
    struct simulated_worker *worker = (struct simulated_worker *)event;
    struct simulated_walk *walk = worker->walk;
    if (walk->model.latency_ms > 0) {
        walk->sum.waits += 1 + (walk->model.queue_wakes && event->queued);
        walk->sum.waited_ns += (uint64_t)((walk->server.now_s - worker->asked_at_s) * NS_PER_S);
        note_request(walk, worker->cost);
    }
    unsigned entries = worker->step == LIST ? list(worker) : worker->step == STAT;
    worker->names -= worker->step == STAT;
    worker->step = worker->step == OPEN ? LIST : worker->names ? STAT : NEXT_TASK;
    walk->sum.entries += entries;
    walk->sum.calls += entries;
    if (entries == 0 || walk->model.cpu_us <= 0) {
        proceed(event);
        return;
    }
    enter(worker, COMPUTING);
    double cpu_s = entries * walk->model.cpu_us / 1e6 * claim_factor(walk) *
                   server_slowness(&walk->server) *
                   fmax((double)walk->in_state[COMPUTING] / model_cpus(&walk->model), 1);
    wait_in(worker, COMPUTING, walk->server.now_s + cpu_s);
}

static bool is_held(struct simulated_worker *worker)
{
    struct simulated_walk *walk = worker->walk;
    if (walk->max_rate <= 0 || worker->admitted)
        return worker->admitted = false;
    unsigned calls = worker->step == STAT ? 1 : worker->step == LIST ? DIRECTORY_CALLS : 0;
    if (worker->step == LIST && (walk->model.plus || walk->model.latency_ms <= 0))
        calls += files_in(&walk->model, worker->dir);
    double turn_s = fmax(walk->next_call_s, walk->server.now_s);
    /* A pace for easing off soon ends, so no turn is booked far ahead under it. */
    if (walk->easing && turn_s > walk->server.now_s + BOOKED_S) {
        wait_in(worker, HELD, walk->server.now_s + BOOKED_S);
        return true;
    }
    walk->next_call_s = turn_s + calls / walk->max_rate;
    wait_in(worker, HELD, turn_s);
    return worker->admitted = true;
}

static void ask(struct simulated_worker *worker)
{
    struct simulated_walk *walk = worker->walk;
    const struct model *model = &walk->model;
    worker->asked_at_s = walk->server.now_s;
    worker->event.done = take_answer;
    if (model->latency_ms <= 0) {
        enter(worker, COMPUTING);
        take_answer(&worker->event);
        return;
    }
    enter(worker, BLOCKED);
    worker->event.cost = worker->cost * claim_factor(walk);
    if (!model->hang_root &&
        !(worker->step == LIST && worker->dir && worker->dir == model->hang_dir))
        server_submit(&walk->server, &worker->event);
}

static void proceed(struct server_event *event)
{
    struct simulated_worker *worker = (struct simulated_worker *)event;
    struct simulated_walk *walk = worker->walk;
    bool surplus = worker - walk->workers >= walk->setting.workers;
    if (surplus && (worker->step == NEXT_TASK || worker->step == STAT)) {
        hand_back_claim(worker);
        if (worker->step == STAT)
            push(walk, worker->lane, worker->dir, worker->names);
        worker->step = NEXT_TASK;
        enter(worker, RETIRED);
        feed_the_starving(walk);
    } else if (worker->step == NEXT_TASK && !begin_task(worker)) {
        enter(worker, STARVED);
    } else if (!is_held(worker)) {
        ask(worker);
    }
}

/* ---- Polling ---- */

static uint64_t to_ns(double seconds)
{
    return (uint64_t)(seconds * NS_PER_S);
}

static void sample_frame(struct simulated_walk *walk, struct frame *frame)
{
    book_time(walk);
    const double *state_s = walk->state_s;
    struct breakdown *sum = &walk->sum;
    sum->cpu_ns = to_ns(walk->cpu_s);
    sum->held_ns = to_ns(state_s[HELD]);
    sum->park_ns[WALKTOP_REASON_STORAGE_METADATA] = to_ns(state_s[BLOCKED]);
    sum->park_ns[WALKTOP_REASON_SCHEDULER] = to_ns(fmax(state_s[COMPUTING] - walk->cpu_s, 0));
    sum->park_ns[WALKTOP_REASON_PEERS] = sum->attribution.starved_ns = to_ns(state_s[STARVED]);
    sum->attribution.work_ns = to_ns(state_s[BLOCKED] + state_s[COMPUTING]);
    sum->attribution.wall_ns = sum->attribution.work_ns + sum->attribution.starved_ns;
    frame->sum = *sum;
    frame->queued = walk->queued;
}

static void sample_workers(const struct simulation *simulation)
{
    const struct simulated_walk *walk = simulation->walk;
    simulation->snapshot->worker_count = simulation->most_workers;
    for (unsigned i = 0; i < simulation->most_workers; i++) {
        const struct simulated_worker *worker = &walk->workers[i];
        struct thread_sample *sample = &simulation->snapshot->workers[i];
        bool blocked = worker->state == BLOCKED, starved = worker->state == STARVED;
        sample->attached = worker->state != RETIRED;
        sample->activity = starved ? WALKTOP_ACTIVITY_STARVED : WALKTOP_ACTIVITY_WORK;
        sample->reason = starved ? WALKTOP_REASON_PEERS : WALKTOP_REASON_STORAGE_METADATA;
        sample->stalled_ns = blocked ? to_ns(walk->server.now_s - worker->asked_at_s) : 0;
        if (sample->stalled_ns > NS_PER_S)
            snprintf(sample->location, sizeof sample->location, "/tree/%llu",
                     (unsigned long long)worker->dir);
    }
}

struct simulation simulation_start(struct model model, enum pilot pilot, unsigned max_workers,
                                   uint64_t seed)
{
    struct simulation simulation = {.model = model,
                                    .run = run_create(),
                                    .snapshot = calloc(1, sizeof *simulation.snapshot),
                                    .walk = calloc(1, sizeof *simulation.walk)};
    struct simulated_walk *walk = simulation.walk;
    if (!simulation.run || !simulation.snapshot || !walk)
        abort();
    walk->model = model;
    walk->server.model = &walk->model;
    walk->server.random = random_mix(~seed);
    walk->in_state[RETIRED] = MAX_WORKERS;
    for (unsigned i = 0; i < MAX_WORKERS; i++)
        walk->workers[i].walk = walk;
    push(walk, 0, 0, 0);

    simulation.run->conditions.cpus = model_cpus(&model);
    simulation.run->conditions.measured = MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS |
                                          MEASURED_TREE | MEASURED_CALLS | MEASURED_STORAGE_WAITS;
    simulation.steering =
        steering_create((struct steering_limits){model_cpus(&model), max_workers, seed, false},
                        run_evidence(simulation.run), &simulation.run->steering);
    assert_non_null(simulation.steering);
    struct setting setting = {(unsigned)min_u64(model_cpus(&model), max_workers), DEFAULT_CHUNK};
    simulation_set(&simulation, setting);
    steering_set_pilot(simulation.steering, pilot, setting);
    return simulation;
}

void simulation_end(struct simulation *simulation)
{
    struct simulated_walk *walk = simulation->walk;
    for (unsigned i = 0; i < simulation->most_workers; i++)
        hand_back_claim(&walk->workers[i]);
    for (unsigned lane = 0; lane < SIMULATED_CPUS; lane++)
        for (struct simulated_task *task = walk->lanes[lane], *next; task; task = next) {
            next = task->next;
            free(task);
        }
    free(walk);
    steering_destroy(simulation->steering);
    run_destroy(simulation->run);
    free(simulation->snapshot);
}

void simulation_set(struct simulation *simulation, struct setting setting)
{
    struct simulated_walk *walk = simulation->walk;
    struct frame *frame = &simulation->snapshot->frame;
    if (simulation->model.most_threads && setting.workers > simulation->model.most_threads) {
        setting.workers = simulation->model.most_threads;
        simulation->snapshot->caveats |= CAVEAT_FEW_THREADS;
    }
    if (same_setting(setting, frame->setting))
        return;
    if (setting.chunk < walk->setting.chunk)
        for (unsigned i = 0; i < simulation->most_workers; i++)
            hand_back_claim(&walk->workers[i]);
    walk->setting = frame->setting = setting;
    frame->setting_since_ns = frame->elapsed_ns;
    frame->setting_since_entries = frame->sum.entries;
    simulation->most_workers = (unsigned)max_u64(simulation->most_workers, setting.workers);
    for (unsigned i = 0; i < simulation->most_workers; i++)
        if (walk->workers[i].state == RETIRED || walk->workers[i].state == STARVED)
            proceed(&walk->workers[i].event);
}

double simulation_run(struct simulation *simulation, double seconds)
{
    struct simulated_walk *walk = simulation->walk;
    struct frame *frame = &simulation->snapshot->frame, start = *frame;
    uint64_t end_ns = start.elapsed_ns + to_ns(seconds);
    enum pilot pilot = simulation->run->steering.pilot;
    walk->model = simulation->model;
    while (frame->elapsed_ns < end_ns && simulation->run->steering.pilot == pilot &&
           !simulation->finished) {
        struct limits limits = steering_limits_in_force(simulation->steering);
        if (limits.easing && !walk->easing)
            walk->next_call_s = 0;
        frame->limits.easing = walk->easing = limits.easing;
        walk->max_rate = limits.easing ? limits.pace : simulation->max_rate;
        frame->elapsed_ns += min_u64(POLL_NS, steering_wait_ns(simulation->steering));
        server_run_until(&walk->server, (double)frame->elapsed_ns / NS_PER_S);
        sample_frame(walk, frame);
        simulation->finished = walk->in_state[RETIRED] + walk->in_state[STARVED] == MAX_WORKERS;
        if (simulation->unobserved) {
            evidence_feed(run_evidence(simulation->run), frame);
        } else {
            sample_workers(simulation);
            run_observe(simulation->run, simulation->snapshot);
        }
        struct setting next = steering_step(simulation->steering);
        if (!simulation->unobserved && !simulation->unexplained)
            run_explain(simulation->run);
        simulation_set(simulation, next);
        simulation->polls++;
    }
    simulation->run->now.storage = simulation->snapshot->storage; /* even if it is unobserved */
    steering_put_into_words(simulation->run);
    return ratio(frame->sum.entries - start.sum.entries, frame->elapsed_ns - start.elapsed_ns) *
           NS_PER_S;
}

void simulation_finish(struct simulation *simulation)
{
    simulation->snapshot->ending = simulation->finished ? ENDING_FINISHED : ENDING_DURATION;
    run_observe(simulation->run, simulation->snapshot);
    steering_finish(simulation->steering, simulation->finished);
    run_explain(simulation->run);
}

void simulation_turn(struct simulation *simulation, struct setting setting)
{
    if (simulation->run->steering.pilot != PILOT_MANUAL)
        steering_set_pilot(simulation->steering, PILOT_MANUAL, setting);
    steering_turn(simulation->steering, setting);
    simulation_set(simulation, setting);
}

void simulation_forget(struct simulation *simulation)
{
    struct simulated_walk *walk = simulation->walk;
    memset(walk->costs, 0, sizeof walk->costs);
    walk->forgotten_entries = walk->sum.entries;
    walk->forgotten_requests = walk->requests;
}

double simulation_most_rate(const struct simulation *simulation)
{
    struct model model = simulation->model;
    model.iops = model.stall_s = model.tail = 0;
    unsigned files = model.uneven ? 4 * FILES : FILES;
    return model_best_rate(&model) * (files + 1) / (model.plus ? 1 : files + 2);
}

double simulation_slowdown(const struct simulation *simulation)
{
    const struct model *model = &simulation->model;
    const struct simulated_server *server = &simulation->walk->server;
    double serving = fmax(server->serving, 1), present = server->serving + server->waiting;
    return server_is_stalled(server) ? NAN
                                     : present / serving * (1 + serving * model->soft) *
                                           (1 + fmax(present - model->slots, 0) * model->thrash);
}

double simulation_true_rate(const struct simulation *simulation, unsigned workers)
{
    const struct simulated_walk *walk = simulation->walk;
    double samples = 0, seconds = 0;
    for (unsigned i = 0; i < COST_CLASSES; i++) {
        double count = walk->costs[i].samples;
        samples += count;
        if (count > 0)
            seconds += count / model_rate_at(&walk->model, workers, walk->costs[i].cost / count);
    }
    double rate = samples > 0 ? samples / seconds : model_rate(&walk->model, workers);
    return walk->model.latency_ms > 0 ? rate * ratio(walk->sum.entries - walk->forgotten_entries,
                                                     walk->requests - walk->forgotten_requests)
                                      : rate;
}
