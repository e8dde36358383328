#include "support/simulated_server.h"

#include <math.h>

#include "base/random.h"
#include "support/testing.h"

#define NOISE_S 0.05
#define JITTER 0.02 /* even a fixed service time is never quite the same twice */

static double random_unit(uint64_t *random)
{
    return (double)(random_next(random) >> 11) / 0x1p53;
}

static double between(uint64_t *random, double low, double high)
{
    return low + (high - low) * random_unit(random);
}

static void schedule(struct simulated_server *server, struct server_event *event, double at_s)
{
    if (server->event_count == SERVER_MOST_EVENTS)
        fail_msg("too many events at once");
    unsigned at = server->event_count++;
    for (; at > 0 && server->events[(at - 1) / 2].at_s > at_s; at = (at - 1) / 2)
        server->events[at] = server->events[(at - 1) / 2];
    server->events[at] = (struct server_due){at_s, event};
}

static struct server_due take_earliest(struct simulated_server *server)
{
    struct server_due *events = server->events, first = events[0];
    struct server_due last = events[--server->event_count];
    unsigned at = 0;
    for (unsigned child = 1; child < server->event_count; at = child, child = 2 * at + 1) {
        child += events[child + 1].at_s < events[child].at_s;
        if (events[child].at_s >= last.at_s)
            break;
        events[at] = events[child];
    }
    events[at] = last;
    return first;
}

void server_set_alarm(struct simulated_server *server, struct server_event *alarm, double at_s)
{
    alarm->is_request = false;
    schedule(server, alarm, at_s);
}

static bool in_odd_period(double now_s, double period_s)
{
    return period_s > 0 && (uint64_t)(now_s / period_s) % 2;
}

double server_slowness(struct simulated_server *server)
{
    const struct model *model = server->model;
    if (server->now_s >= server->noise_until_s) {
        double normal = -6;
        for (int i = 0; i < 12; i++)
            normal += random_unit(&server->random);
        server->noise = exp(model->noise * normal) * exp2(model->drift * server->now_s);
        server->noise_until_s = server->now_s + NOISE_S;
    }
    return server->noise * (in_odd_period(server->now_s, model->skew_s) ? model->skew : 1);
}

/* When the server next moves: now, unless it is in a stall. */
static double moves_at(const struct simulated_server *server)
{
    const struct model *model = server->model;
    if (model->stall_s <= 0)
        return server->now_s;
    double end_s =
        (double)(uint64_t)(server->now_s / model->stall_every_s + 1) * model->stall_every_s;
    return end_s - server->now_s < model->stall_s ? end_s + 1e-9 : server->now_s;
}

bool server_is_stalled(const struct simulated_server *server)
{
    return moves_at(server) > server->now_s;
}

static double service_s(struct simulated_server *server, double cost, unsigned slots)
{
    const struct model *model = server->model;
    unsigned present = server->serving + server->waiting;
    double time = model->latency_ms / 1e3 * cost * server_slowness(server);
    time *= 1 + (present > slots ? present - slots : 0) * model->thrash;
    time *= 1 + server->serving * model->soft;
    time *= model->random ? -log(1 - random_unit(&server->random))
                          : between(&server->random, 1 - JITTER, 1 + JITTER);
    bool in_tail = model->tail > 0 && random_unit(&server->random) < model->tail;
    return in_tail ? time * model->tail_x : time;
}

/* Takes a token and returns now, or returns when there will be one. */
static double token_at(struct simulated_server *server)
{
    const struct model *model = server->model;
    if (model->iops <= 0)
        return server->now_s;
    if (model->debt) {
        if (server->now_s >= server->credit_at_s + 1) {
            server->credit_at_s = server->now_s;
            server->credit_used = 0;
        }
        if (server->credit_used >= model->iops)
            return server->credit_at_s + 1 + 1e-9;
        server->credit_used++;
        return server->now_s;
    }
    server->credit_used =
        fmax(server->credit_used - (server->now_s - server->credit_at_s) * model->iops, 0);
    server->credit_at_s = server->now_s;
    double lacking = server->credit_used + 1 - fmax(model->burst, 1 + model->iops / 100);
    if (lacking > 0)
        return server->now_s + lacking / model->iops + 1e-9;
    server->credit_used++;
    return server->now_s;
}

static void end_wake(struct server_event *wake)
{
    wake->done = NULL;
}

static void start_requests(struct simulated_server *server)
{
    const struct model *model = server->model;
    unsigned slots = in_odd_period(server->now_s, model->busy_s) ? model->busy_slots
                     : model->slots                              ? model->slots
                                                                 : SERVER_MOST_EVENTS;
    while (server->waiting > 0 && server->serving < slots && !server->wake.done) {
        double start_s = moves_at(server);
        if (start_s > server->now_s || (start_s = token_at(server)) > server->now_s) {
            server->wake.done = end_wake;
            server_set_alarm(server, &server->wake, start_s);
            return;
        }
        struct server_event *request = server->first_waiting;
        server->first_waiting = request->next;
        schedule(server, request, start_s + service_s(server, request->cost, slots));
        server->waiting--;
        server->serving++;
    }
}

void server_submit(struct simulated_server *server, struct server_event *request)
{
    request->is_request = true;
    *(server->waiting++ ? &server->last_waiting->next : &server->first_waiting) = request;
    server->last_waiting = request;
    start_requests(server);
    request->queued = server->waiting > 0;
}

void server_run_until(struct simulated_server *server, double end_s)
{
    while (server->event_count > 0 && server->events[0].at_s <= end_s) {
        struct server_due due = take_earliest(server);
        server->now_s = due.at_s;
        if (due.event->is_request && server_is_stalled(server)) {
            schedule(server, due.event, moves_at(server));
            continue;
        }
        server->serving -= due.event->is_request;
        start_requests(server);
        due.event->done(due.event);
        if (due.event == &server->wake)
            start_requests(server);
    }
    server->now_s = end_s;
}

/* ---- The truth ---- */

double model_rate_at(const struct model *model, unsigned workers, double cost)
{
    double fed = model->width && model->width < workers ? model->width : workers;
    double served = model->slots ? fmin(fed, model->slots) : fed;
    double service = model->latency_ms / 1e3 * cost * (1 + (served - 1) * model->soft) *
                     (1 + (fed - served) * model->thrash) * (1 + model->tail * (model->tail_x - 1));
    double cpu_s = model->cpu_us / 1e6;
    double rate = fmin(fmin(served / service, fed / (service + cpu_s)), model_cpus(model) / cpu_s);
    if (model->stall_s <= 0)
        return model->iops > 0 ? fmin(rate, model->iops) : rate;

    /* Credit that is saved during a stall is spent after it. */
    double moving = 1 - model->stall_s / model->stall_every_s;
    double saved = fmin(model->burst, model->iops * model->stall_s) / model->stall_every_s;
    return fmin(rate * moving, model->iops > 0 ? model->iops * moving + saved : INFINITY);
}

double model_rate(const struct model *model, unsigned workers)
{
    return model_rate_at(model, workers, 1);
}

double model_best_rate(const struct model *model)
{
    double best = 0;
    for (unsigned workers = 1; workers <= MODEL_MOST_WORKERS; workers++)
        best = fmax(best, model_rate(model, workers));
    return best;
}

unsigned model_workers_needed(const struct model *model)
{
    double enough = 0.95 * model_best_rate(model);
    unsigned workers = 1;
    while (model_rate(model, workers) < enough)
        workers++;
    return workers;
}

/* ---- Mixtures ---- */

static bool in_a_third(uint64_t *random)
{
    return random_below(random, 3) == 0;
}

struct model model_mixture(uint64_t seed)
{
    uint64_t random = random_mix(seed + 1);
    struct model model = {.slots = 4 + random_below(&random, 93), .tail_x = 20};
    model.latency_ms = between(&random, 1, 20);
    model.random = in_a_third(&random);
    model.tail = in_a_third(&random) ? 0.01 : 0;
    model.soft = in_a_third(&random) ? between(&random, 0, 0.05) : 0;
    model.thrash = in_a_third(&random) ? between(&random, 0, 0.04) : 0;
    model.plus = model.uneven = in_a_third(&random);
    model.skew = in_a_third(&random) ? between(&random, 1, 4) : 0;
    double best = model_best_rate(&model);
    /* At the best rate the walk takes 3 to 15 minutes, so it may cross from subtree to subtree. */
    model.dirs = (uint64_t)(best * between(&random, 180, 900) / (model.plus ? 1 : 12));
    if (in_a_third(&random)) {
        model.iops = best * between(&random, 0.15, 0.9);
        /* The credit lasts from 1 to 10 s at the best rate. */
        if (random_below(&random, 2))
            model.burst = (best - model.iops) * between(&random, 1, 10);
    }
    if (in_a_third(&random)) {
        model.stall_every_s = between(&random, 1, 5);
        model.stall_s = model.stall_every_s * between(&random, 0.02, 0.25);
    }
    return model;
}
