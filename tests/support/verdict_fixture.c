#include "support/verdict_fixture.h"

#include <math.h>
#include <string.h>

const struct time_split on_storage = {8, 4, .cpu = 0.02, .parks[METADATA] = 0.98};
const struct time_split on_cpus = {2, 4, .cpu = 0.97, .parks[SCHEDULER] = 0.03};

void play(struct simulation *simulation, struct time_split split, unsigned polls)
{
    simulation_set(simulation, (struct setting){split.workers, split.chunk});
    struct frame *frame = &simulation->snapshot->frame;
    struct walktop_attribution *time = &frame->sum.attribution;
    double wall = 1e8 * split.workers * fmax(frame->clients, 1);
    for (unsigned poll = 0; poll < polls; poll++) {
        frame->elapsed_ns += 100 * NS_PER_MS;
        if (!split.still)
            frame->sum.entries += split.entries ? split.entries : 100;
        time->wall_ns += wall;
        time->work_ns += wall * (1 - split.starved - split.lock_wait - split.send);
        time->starved_ns += wall * split.starved;
        time->lock_wait_ns += wall * split.lock_wait;
        time->send_ns += wall * split.send;
        frame->sum.cpu_ns += wall * split.cpu;
        for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
            frame->sum.park_ns[reason] += wall * split.parks[reason];
        frame->sum.waits = frame->sum.entries;
        fields_add(&storage_totals_table, &frame->storage, &split.totals);
        frame->storage.kinds = split.totals.kinds;
        if (split.response_ms > 0) {
            frame->response.idle_ns = 10 * NS_PER_MS;
            frame->response.median_ns = (uint64_t)(split.response_ms * NS_PER_MS);
            response_totals_add(&frame->response.totals, split.response_ms * NS_PER_MS);
        }
        run_feed(simulation->run, simulation->snapshot);
    }
}

struct simulation start_plain(void)
{
    return simulation_start((struct model){.latency_ms = 2, .slots = 8}, PILOT_MANUAL, 128, 1);
}

void assert_says(const struct simulation *simulation, const char *words)
{
    const char *text = simulation->run->verdict.text;
    if (!strstr(text, words))
        fail_msg("no '%s' in '%s'", words, text);
}

void assert_lacks(const struct simulation *simulation, const char *words)
{
    const char *text = simulation->run->verdict.text;
    if (strstr(text, words))
        fail_msg("'%s' is in '%s'", words, text);
}

void assert_verdict(const struct simulation *simulation, const char *cause, enum ceiling ceiling)
{
    const struct verdict *verdict = &simulation->run->verdict;
    if (strcmp(cause_name(verdict->cause), cause) != 0 || verdict->ceiling != ceiling)
        fail_msg("%s with ceiling %d: %s", cause_name(verdict->cause), verdict->ceiling,
                 verdict->text);
}

void assert_advice_fits(const struct simulation *simulation)
{
    const struct verdict *verdict = &simulation->run->verdict;
    assert_in_range(verdict->sentence_ends[verdict->sentence_count > 1], 1, TWO_ROWS);
}

void run_at(struct simulation *simulation, unsigned workers, double seconds)
{
    simulation_set(simulation, (struct setting){workers, DEFAULT_CHUNK});
    simulation_run(simulation, seconds);
}

unsigned best_row(const struct simulation *simulation)
{
    const struct run *run = simulation->run;
    for (unsigned i = 0; i < run->trial_count; i++)
        if (run->trials[i].best)
            return run->trials[i].setting.workers;
    return 0;
}
