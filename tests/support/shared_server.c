#include "support/shared_server.h"

#include <stdlib.h>

#include "base/random.h"
#include "storage/response_meter.h"
#include "support/testing.h"

#define POLL_NS (100 * NS_PER_MS)
#define BYSTANDER_GAP_S 0.1

enum {
    MOST_WORKERS = 128,
    MOST_CALLS = 1024, /* of all a walk's clients */
    MOST_WAITS = 8192
};

/* An event of the server's, and whose it is. */
struct errand {
    struct server_event event;
    struct shared_server *shared;
    struct walker *walker;
    bool pending;
    uint64_t sent_ns;
};

struct walker {
    bool running, local, untimed;
    uint64_t start_ns, counted_to_ns, last_call_ns, calls_told;
    unsigned in_flight;
    double pace;
    struct frame frame;
    struct steering *steering;
    struct evidence evidence;
    struct steering_status status;
    struct errand calls[MOST_CALLS], poll, pacer;

    struct response_meter meter;
    struct errand probe, probe_alarm;
    uint64_t gap_ns;
    double gap_share;
    unsigned answer_count;
    struct {
        uint64_t sent_ns, took_ns;
    } answers[MAX_SAMPLES];
};

struct shared_server {
    struct model model;
    struct simulated_server server;
    uint64_t start_of_day_ns, probes;
    double walk_cost;
    struct errand bystander;
    unsigned walker_count, wait_count;
    struct walker walkers[MAX_WALKERS];
    double waits_ns[MOST_WAITS];
};

static uint64_t now_ns(const struct shared_server *shared)
{
    return (uint64_t)llround(shared->server.now_s * NS_PER_S);
}

static double uniform(struct shared_server *shared)
{
    return random_below(&shared->server.random, 1000000) / 1e6;
}

static void submit_at_cost(struct shared_server *shared, struct walker *walker,
                           struct errand *errand, void (*done)(struct server_event *), double cost)
{
    *errand = (struct errand){{.done = done, .cost = cost}, shared, walker, true, now_ns(shared)};
    server_submit(&shared->server, &errand->event);
}

static void submit(struct shared_server *shared, struct walker *walker, struct errand *errand,
                   void (*done)(struct server_event *))
{
    submit_at_cost(shared, walker, errand, done, 1);
}

static void set_alarm(struct shared_server *shared, struct walker *walker, struct errand *errand,
                      void (*done)(struct server_event *), uint64_t after_ns)
{
    if (errand->pending)
        return;
    *errand = (struct errand){{.done = done}, shared, walker, true, now_ns(shared)};
    server_set_alarm(&shared->server, &errand->event,
                     shared->server.now_s + (double)max_u64(after_ns, NS_PER_US) / NS_PER_S);
}

static struct errand *finish(struct server_event *event)
{
    struct errand *errand = (struct errand *)event;
    errand->pending = false;
    return errand;
}

/* ---- A walk ---- */

static void drive(struct shared_server *shared, struct walker *walker);

/* Those that have work: a tree starts narrow. */
static unsigned walker_threads(const struct walker *walker)
{
    const struct frame *frame = &walker->frame;
    uint64_t width = min_u64(1 + 2 * frame->sum.calls, MOST_CALLS);
    return (unsigned)min_u64((uint64_t)frame->setting.workers * frame_clients(frame), width);
}

static void count_time(struct walker *walker, uint64_t now_ns)
{
    struct breakdown *sum = &walker->frame.sum;
    uint64_t passed_ns = now_ns - walker->counted_to_ns, busy_ns = walker->in_flight * passed_ns;
    sum->attribution.wall_ns += busy_ns;
    sum->attribution.work_ns += busy_ns;
    sum->park_ns[WALKTOP_REASON_STORAGE_METADATA] += busy_ns;
    sum->held_ns += minus(walker_threads(walker), walker->in_flight) * passed_ns;
    walker->counted_to_ns = now_ns;
    walker->frame.elapsed_ns = now_ns - walker->start_ns;
}

static void on_alarm(struct server_event *event)
{
    struct errand *errand = finish(event);
    drive(errand->shared, errand->walker);
}

static void on_call_done(struct server_event *event)
{
    struct errand *errand = finish(event);
    struct walker *walker = errand->walker;
    count_time(walker, now_ns(errand->shared));
    walker->in_flight--;
    walker->frame.sum.entries++;
    walker->frame.sum.calls++;
    walker->frame.sum.waits++;
    walker->frame.sum.waited_ns += now_ns(errand->shared) - errand->sent_ns;
    drive(errand->shared, walker);
}

static void on_probe_done(struct server_event *event)
{
    struct errand *errand = finish(event);
    struct walker *walker = errand->walker;
    walker->answers[walker->answer_count].sent_ns = errand->sent_ns;
    walker->answers[walker->answer_count++].took_ns = now_ns(errand->shared) - errand->sent_ns;
    walker->gap_share = 0.5 + uniform(errand->shared);
    errand->shared->probes++;
    drive(errand->shared, walker);
}

/* An alarm cannot be moved, so none is set far ahead. */
static bool is_due(struct shared_server *shared, struct walker *walker, struct errand *alarm,
                   uint64_t due_ns)
{
    uint64_t left_ns = minus(due_ns, now_ns(shared));
    if (left_ns > 0)
        set_alarm(shared, walker, alarm, on_alarm, min_u64(left_ns, 10 * NS_PER_MS));
    return left_ns == 0;
}

static void drive(struct shared_server *shared, struct walker *walker)
{
    if (!walker->running)
        return;
    count_time(walker, now_ns(shared));
    uint64_t spacing_ns = walker->pace > 0 ? (uint64_t)(NS_PER_S / walker->pace) : 0;
    for (struct errand *call = walker->calls;
         walker->in_flight < walker_threads(walker) &&
         is_due(shared, walker, &walker->pacer, walker->last_call_ns + spacing_ns);
         walker->in_flight++) {
        while (call->pending)
            call++;
        submit_at_cost(shared, walker, call, on_call_done, shared->walk_cost);
        walker->last_call_ns = now_ns(shared);
    }
    if (!walker->probe.pending && walker->gap_ns != UINT64_MAX &&
        is_due(shared, walker, &walker->probe_alarm,
               walker->probe.sent_ns + (uint64_t)(walker->gap_share * (double)walker->gap_ns)))
        submit(shared, walker, &walker->probe, on_probe_done);
}

static void measure_response(struct walker *walker, uint64_t now_ns)
{
    struct response_meter *meter = &walker->meter;
    response_meter_observe(meter, &walker->frame);
    for (unsigned i = 0; i < walker->answer_count; i++)
        response_meter_add(meter, now_ns - walker->answers[i].sent_ns, walker->answers[i].took_ns);
    walker->answer_count = 0;
    walker->frame.response =
        response_meter_read(meter, walker->probe.pending ? now_ns - walker->probe.sent_ns : 0);
    walker->frame.response.shared = walker->frame.response.timed = true;
    walker->gap_ns = response_meter_gap_ns(meter);
}

static void on_poll(struct server_event *event)
{
    struct errand *errand = finish(event);
    struct shared_server *shared = errand->shared;
    struct walker *walker = errand->walker;
    if (!walker->running)
        return;
    struct frame *frame = &walker->frame;
    count_time(walker, now_ns(shared));
    frame->limits = steering_limits_in_force(walker->steering);
    frame->response.shared = !walker->local;
    if (!walker->local && !walker->untimed)
        measure_response(walker, now_ns(shared));
    steering_set_clock(walker->steering, frame->elapsed_ns,
                       shared->start_of_day_ns + now_ns(shared));
    evidence_feed(&walker->evidence, frame);
    struct setting setting = steering_step(walker->steering);
    if (!same_setting(setting, frame->setting))
        frame->setting_since_ns = frame->elapsed_ns;
    frame->setting = setting;
    walker->pace = steering_limits_in_force(walker->steering).pace;
    drive(shared, walker);
    set_alarm(shared, walker, errand, on_poll,
              min_u64(steering_wait_ns(walker->steering), POLL_NS));
}

/* ---- The bystander, and the whole ---- */

static void on_bystander_due(struct server_event *event);

static void on_bystander_done(struct server_event *event)
{
    struct errand *errand = finish(event);
    struct shared_server *shared = errand->shared;
    if (shared->wait_count < MOST_WAITS)
        shared->waits_ns[shared->wait_count++] = (double)(now_ns(shared) - errand->sent_ns);
    set_alarm(shared, NULL, errand, on_bystander_due,
              (uint64_t)(2 * uniform(shared) * BYSTANDER_GAP_S * NS_PER_S));
}

static void on_bystander_due(struct server_event *event)
{
    struct errand *errand = finish(event);
    submit(errand->shared, NULL, errand, on_bystander_done);
}

struct shared_server *shared_server_create(struct model model, uint64_t seed)
{
    struct shared_server *shared = calloc(1, sizeof *shared);
    assert_non_null(shared);
    shared->model = model;
    shared->walk_cost = 1;
    shared->server.model = &shared->model;
    shared->server.random = seed;
    shared->start_of_day_ns = random_mix(seed) % (3600 * NS_PER_S);
    set_alarm(shared, NULL, &shared->bystander, on_bystander_due, 0);
    return shared;
}

void shared_server_destroy(struct shared_server *shared)
{
    for (unsigned i = 0; i < shared->walker_count; i++)
        steering_destroy(shared->walkers[i].steering);
    free(shared);
}

unsigned shared_server_add(struct shared_server *shared, struct walker_kind kind)
{
    assert_true(shared->walker_count < MAX_WALKERS && kind.workers <= MOST_WORKERS);
    struct walker *walker = &shared->walkers[shared->walker_count];
    walker->running = true;
    walker->local = kind.local;
    walker->untimed = kind.untimed;
    walker->frame.clients = walker->frame.ranks = kind.clients;
    unsigned cpus = kind.cpus ? kind.cpus : SIMULATED_CPUS;
    walker->start_ns = walker->counted_to_ns = now_ns(shared);
    walker->gap_ns = UINT64_MAX;
    walker->steering =
        steering_create((struct steering_limits){.cpus = cpus, .max_workers = MOST_WORKERS},
                        &walker->evidence, &walker->status);
    assert_non_null(walker->steering);
    struct setting setting = {kind.workers ? kind.workers : cpus, DEFAULT_CHUNK};
    steering_set_limits(walker->steering, kind.max_rate, kind.max_slowdown);
    steering_set_pilot(walker->steering, kind.workers ? PILOT_MANUAL : PILOT_AUTO, setting);
    walker->frame.setting = steering_first_setting(walker->steering, setting);
    set_alarm(shared, walker, &walker->poll, on_poll, 0);
    return shared->walker_count++;
}

void shared_server_change(struct shared_server *shared, struct model model, double walk_cost)
{
    shared->model = model;
    shared->walk_cost = walk_cost;
}

void shared_server_stop(struct shared_server *shared, unsigned walker)
{
    shared->walkers[walker].running = false;
}

struct steering *shared_server_steering(struct shared_server *shared, unsigned walker)
{
    return shared->walkers[walker].steering;
}

const struct frame *shared_server_frame(const struct shared_server *shared, unsigned walker)
{
    return &shared->walkers[walker].frame;
}

static int compare_waits(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

struct shared_outcome shared_server_run(struct shared_server *shared, double seconds)
{
    const struct model *model = &shared->model;
    shared->wait_count = 0;
    shared->probes = 0;
    server_run_until(&shared->server, shared->server.now_s + seconds);

    struct shared_outcome outcome = {0};
    double total = 0, least = INFINITY, running = 0;
    for (unsigned i = 0; i < shared->walker_count; i++) {
        struct walker *walker = &shared->walkers[i];
        outcome.rates[i] = (double)(walker->frame.sum.calls - walker->calls_told) / seconds;
        walker->calls_told = walker->frame.sum.calls;
        total += outcome.rates[i];
        least = walker->running ? fmin(least, outcome.rates[i]) : least;
        running += walker->running;
    }
    outcome.share_of_best = total / model_best_rate(model);
    outcome.fairness = least * running / total;
    outcome.probe_share = (double)shared->probes / seconds / total;
    qsort(shared->waits_ns, shared->wait_count, sizeof *shared->waits_ns, compare_waits);
    double idle_ns = model->latency_ms * NS_PER_MS * (model->random ? M_LN2 : 1);
    outcome.slowdown =
        shared->wait_count ? shared->waits_ns[shared->wait_count / 2] / idle_ns : INFINITY;
    return outcome;
}
