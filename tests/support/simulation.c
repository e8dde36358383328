#include "support/simulation.h"

#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "base/random.h"
#include "support/testing.h"

#define TICK_NS NS_PER_MS
#define POLL_NS (100 * NS_PER_MS)
#define NOISE_NS (50 * NS_PER_MS)

static unsigned fed_workers(const struct model *model, unsigned workers)
{
    return model->width && model->width < workers ? model->width : workers;
}

double model_rate(const struct model *model, unsigned workers)
{
    double fed = fed_workers(model, workers), slots = model->slots ? model->slots : fed;
    double served = model->soft_knee ? fed / (1 + fed / slots) : fmin(fed, slots);
    double latency_s = model->latency_ms / 1e3 * (1 + fmax(fed - slots, 0) * model->thrash);
    double cpu_s = model->cpu_us / 1e6;
    return fmin(served / (latency_s + cpu_s), cpu_s > 0 ? SIMULATED_CPUS / cpu_s : INFINITY);
}

double model_best_rate(const struct model *model)
{
    double best = 0;
    for (unsigned workers = 1; workers <= 128; workers++)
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

static double random_normal(uint64_t *state)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += random_below(state, 1000000) / 1e6;
    return sum;
}

static void tick(struct simulation *simulation)
{
    const struct model *model = &simulation->model;
    struct frame *frame = &simulation->snapshot->frame;
    if (frame->elapsed_ns % NOISE_NS == 0)
        simulation->speed = exp(model->noise * random_normal(&simulation->random));
    double now_s = (double)frame->elapsed_ns / NS_PER_S;
    double rate = model_rate(model, frame->setting.workers) * simulation->speed /
                  exp2(model->drift * now_s) / (1 + model->claim_cost / frame->setting.chunk);
    if (model->skew > 0 && fmod(now_s / model->skew_s, 2) >= 1)
        rate /= model->skew;

    double entries = rate * TICK_NS / NS_PER_S;
    uint64_t wall_ns = frame->setting.workers * TICK_NS;
    uint64_t work_ns = fed_workers(model, frame->setting.workers) * TICK_NS;
    uint64_t cpu_ns = min_u64((uint64_t)(entries * model->cpu_us * NS_PER_US), work_ns);
    frame->elapsed_ns += TICK_NS;
    frame->sum.entries = (uint64_t)(simulation->entries += entries);
    frame->sum.attribution.wall_ns += wall_ns;
    frame->sum.attribution.work_ns += work_ns;
    frame->sum.attribution.starved_ns += wall_ns - work_ns;
    frame->sum.cpu_ns += cpu_ns;
    frame->sum.park_ns[WALKTOP_REASON_PEERS] += wall_ns - work_ns;
    frame->sum.park_ns[model->latency_ms > 0 ? WALKTOP_REASON_STORAGE_METADATA
                                             : WALKTOP_REASON_SCHEDULER] += work_ns - cpu_ns;
}

struct simulation simulation_start(struct model model, enum pilot pilot, unsigned max_workers,
                                   uint64_t seed)
{
    struct simulation simulation = {.model = model,
                                    .run = run_create(),
                                    .snapshot = calloc(1, sizeof *simulation.snapshot),
                                    .random = seed};
    assert_non_null(simulation.run);
    assert_non_null(simulation.snapshot);
    simulation.run->conditions.cpus = SIMULATED_CPUS;
    simulation.run->conditions.measured =
        MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_TREE;
    simulation.steering = steering_create(
        (struct steering_limits){SIMULATED_CPUS, max_workers, seed}, &simulation.run->steering);
    assert_non_null(simulation.steering);
    struct setting setting = {(unsigned)min_u64(SIMULATED_CPUS, max_workers), DEFAULT_CHUNK};
    simulation_set(&simulation, setting);
    steering_set_pilot(simulation.steering, pilot, setting);
    return simulation;
}

void simulation_end(struct simulation *simulation)
{
    steering_destroy(simulation->steering);
    run_destroy(simulation->run);
    free(simulation->snapshot);
}

void simulation_set(struct simulation *simulation, struct setting setting)
{
    struct frame *frame = &simulation->snapshot->frame;
    if (simulation->model.most_threads)
        setting.workers = (unsigned)min_u64(setting.workers, simulation->model.most_threads);
    if (setting.workers == frame->setting.workers && setting.chunk == frame->setting.chunk)
        return;
    frame->setting = setting;
    frame->setting_since_ns = frame->elapsed_ns;
    frame->setting_since_entries = frame->sum.entries;
    simulation->most_workers = (unsigned)max_u64(simulation->most_workers, setting.workers);
}

double simulation_run(struct simulation *simulation, double seconds)
{
    const struct frame *frame = &simulation->snapshot->frame, start = *frame;
    uint64_t end_ns = start.elapsed_ns + (uint64_t)(seconds * NS_PER_S);
    enum pilot pilot = simulation->run->steering.pilot;
    while (frame->elapsed_ns < end_ns && simulation->run->steering.pilot == pilot) {
        uint64_t wait_ns = min_u64(POLL_NS, steering_wait_ns(simulation->steering));
        for (uint64_t poll_ns = frame->elapsed_ns + wait_ns; frame->elapsed_ns < poll_ns;)
            tick(simulation);
        struct setting next = steering_step(simulation->steering, frame);
        run_feed(simulation->run, simulation->snapshot);
        simulation_set(simulation, next);
        simulation->polls++;
    }
    return (double)(frame->sum.entries - start.sum.entries) * NS_PER_S /
           (double)(frame->elapsed_ns - start.elapsed_ns);
}
