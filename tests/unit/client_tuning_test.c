/* The tuner on a walk from many clients, over a server whose rate follows from a formula. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run.h"
#include "base/common.h"
#include "control/steering.h"
#include "support/testing.h"

#define LATENCY_NS (20.0 * NS_PER_MS)
#define POLL_NS (50 * NS_PER_MS)

struct site {
    unsigned ranks, slots, client_slots;
};

static void advance(struct frame *frame, struct site site, double *requests)
{
    double sent = fmin(frame->setting.workers, site.client_slots) * frame->clients;
    uint64_t busy_ns = POLL_NS * frame->setting.workers * frame->clients;
    *requests += fmin(sent, site.slots) * POLL_NS / LATENCY_NS;
    frame->elapsed_ns += POLL_NS;
    frame->sum.entries = frame->sum.calls = frame->sum.waits = (uint64_t)*requests;
    frame->sum.attribution.wall_ns += busy_ns;
    frame->sum.attribution.work_ns += busy_ns;
    frame->sum.park_ns[WALKTOP_REASON_STORAGE_METADATA] += busy_ns;
}

/* Returns the run as it ends, when the tuner is done or after that long. */
static struct run *tune(struct site site, uint64_t seconds)
{
    struct run *run = run_create();
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    struct steering *steering = steering_create((struct steering_limits){2, 128, 1, false},
                                                run_evidence(run), &run->steering);
    struct frame *frame = &snapshot->frame;
    run->conditions.cpus = 2;
    run->conditions.measured = MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_CALLS;
    *frame =
        (struct frame){.setting = {2, DEFAULT_CHUNK}, .clients = site.ranks, .ranks = site.ranks};
    steering_set_pilot(steering, PILOT_TUNER, frame->setting);
    for (double requests = 0;
         run->steering.pilot == PILOT_TUNER && frame->elapsed_ns < seconds * NS_PER_S;) {
        double progress = run->steering.tuning.progress;
        advance(frame, site, &requests);
        run_observe(run, snapshot);
        struct setting setting = steering_step(steering);
        unsigned clients = steering_tuned_clients(steering);
        assert_between(run->steering.tuning.progress, progress,
                       run->steering.pilot == PILOT_TUNER ? 0.99 : 1);
        run_explain(run);
        if (!same_setting(setting, frame->setting) || clients != frame->clients)
            frame->setting_since_ns = frame->elapsed_ns;
        frame->setting = setting;
        frame->clients = clients ? clients : site.ranks;
    }
    snapshot->ending = ENDING_DURATION;
    run_observe(run, snapshot);
    steering_finish(steering, true);
    run_explain(run);
    steering_destroy(steering);
    free(snapshot);
    return run;
}

static void assert_ends_with(struct run *run, enum ceiling ceiling, const char *tuner_says,
                             const char *verdict_says)
{
    if (!strstr(run->steering.tuning.text, tuner_says) ||
        !strstr(run->verdict.text, verdict_says) || run->verdict.ceiling != ceiling)
        fail_msg("%s\n%s (ceiling %d)", run->steering.tuning.text, run->verdict.text,
                 run->verdict.ceiling);
    run_destroy(run);
}

TEST(picks_the_clients_that_fill_the_server)
{
    struct run *run = tune((struct site){8, .slots = 40, .client_slots = 10}, 120);
    assert_int_equal(run->steering.tuning.recommended_clients, 4);
    assert_int_equal(run->now.frame.clients, 4);
    assert_ends_with(
        run, CEILING_STORAGE, "Use 4 clients with 10 workers each",
        "4 clients with 10 workers each. More workers would not make it faster. The limit "
        "is in the server,");
}

TEST(one_client_will_do_if_it_has_no_limit_of_its_own)
{
    assert_ends_with(tune((struct site){8, .slots = 12, .client_slots = 128}, 120), CEILING_STORAGE,
                     "Use 1 client with 12 workers", "The limit is in the server,");
}

TEST(asks_for_more_clients_while_each_adds_its_share)
{
    assert_ends_with(tune((struct site){8, .slots = 200, .client_slots = 10}, 120), CEILING_CLIENT,
                     "launch more",
                     "8 clients with 10 workers each. Each client is at its own limit");
}

TEST(clients_make_up_for_the_limit_on_workers)
{
    assert_ends_with(tune((struct site){8, .slots = 384, .client_slots = 500}, 120),
                     CEILING_STORAGE, "Use 3 clients with 128 workers each",
                     "The limit is in the server,");
}

TEST(an_end_among_the_clients_is_provisional)
{
    struct run *run = tune((struct site){8, .slots = 40, .client_slots = 10}, 38);
    assert_false(run->steering.tuning.conclusive);
    assert_int_equal(run->steering.tuning.recommended_clients, 0);
    assert_ends_with(run, CEILING_UNKNOWN, "The best guess is 4 clients with 10 workers each",
                     "not sure");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(picks_the_clients_that_fill_the_server),
        cmocka_unit_test(one_client_will_do_if_it_has_no_limit_of_its_own),
        cmocka_unit_test(asks_for_more_clients_while_each_adds_its_share),
        cmocka_unit_test(clients_make_up_for_the_limit_on_workers),
        cmocka_unit_test(an_end_among_the_clients_is_provisional),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
