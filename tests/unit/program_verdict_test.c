/* The verdict on a program that is watched. */
#include <string.h>

#include "support/verdict_fixture.h"

/* Mean numbers of threads. */
struct made_up_load {
    const char *program, *root;
    unsigned threads;
    double cpu, queued, metadata, pipe, network, lock, input, unknown;
    unsigned working;   /* if not 0, so many threads do all but wait on the network */
    double response_ms; /* where the idle time is 10 ms; 0 if it is not measured */
};

static void add_second(struct breakdown *sum, struct made_up_load load, double part)
{
    double ns = part * NS_PER_S;
    sum->cpu_ns += (uint64_t)(load.cpu * ns);
    sum->park_ns[SCHEDULER] += (uint64_t)(load.queued * ns);
    sum->park_ns[METADATA] += (uint64_t)(load.metadata * ns);
    sum->park_ns[WALKTOP_REASON_MERGE_BACKPRESSURE] += (uint64_t)(load.pipe * ns);
    sum->park_ns[WALKTOP_REASON_NETWORK] += (uint64_t)(load.network * ns);
    sum->park_ns[PEERS] += (uint64_t)(load.lock * ns);
    sum->park_ns[WALKTOP_REASON_OPERATOR_PENDING] += (uint64_t)(load.input * ns);
    sum->park_ns[WALKTOP_REASON_UNATTRIBUTED] += (uint64_t)(load.unknown * ns);
    sum->attribution.wall_ns = breakdown_settled_ns(sum);
    sum->waits += (uint64_t)(100 * load.metadata * part);
}

static void add_second_to_threads(struct snapshot *snapshot, struct made_up_load load)
{
    struct made_up_load helpers = {.network = load.network};
    load.network = 0;
    snapshot->worker_count = load.working ? load.threads : 0;
    for (unsigned i = 0; i < snapshot->worker_count; i++) {
        snapshot->workers[i].id = i + 1;
        add_second(&snapshot->workers[i].breakdown, i < load.working ? load : helpers,
                   1.0 / (i < load.working ? load.working : load.threads - load.working));
    }
}

static void expect(struct made_up_load load, const char *cause, const char *words)
{
    struct simulation simulation = start_plain();
    struct run *run = simulation.run;
    struct snapshot *snapshot = simulation.snapshot;
    run->conditions.measured = MEASURED_PARKS | MEASURED_STORAGE_WAITS;
    run->conditions.cpus = 4;
    run->conditions.root_count = load.root != NULL;
    strcpy(run->conditions.roots[0].path, load.root ? load.root : "");
    strcpy(snapshot->watched.program, load.program);
    snapshot->watched.pid = 1;
    snapshot->frame.setting.workers = snapshot->watched.threads = load.threads;
    for (int second = 0; second < 6; second++) {
        snapshot->frame.elapsed_ns += NS_PER_S;
        add_second(&snapshot->frame.sum, load, 1);
        add_second_to_threads(snapshot, load);
        if (load.response_ms > 0) {
            snapshot->frame.response.idle_ns = 10 * NS_PER_MS;
            snapshot->frame.response.median_ns = 7 * snapshot->frame.response.idle_ns;
            response_totals_add(&snapshot->frame.response.totals, load.response_ms * NS_PER_MS);
        }
        run_feed(run, snapshot);
    }
    assert_says(&simulation, words);
    assert_verdict(&simulation, cause, load.response_ms > 20 ? CEILING_STORAGE : CEILING_UNKNOWN);
    simulation_end(&simulation);
}

#define LOAD(...) ((struct made_up_load){__VA_ARGS__})

TEST(it_speaks_of_the_program_and_its_flag)
{
    expect(LOAD("rsync", "/mnt", 1, .metadata = 0.96), "storage_metadata",
           "rsync has one thread, waiting for storage 96% of the time. Run walktop");
    expect(LOAD("dua", "/mnt/a b", 5, .metadata = 3.9), "storage_metadata",
           "walktop --tune '/mnt/a b' to find the best count, and give it that with -t N.");
    expect(LOAD("mine\n", "/it's", 5, .metadata = 3.9), "storage_metadata", "mine\\n has 3.9");
    expect(LOAD("mine", "/it's", 5, .metadata = 3.9), "storage_metadata", "--tune DIR");
}

TEST(threads_that_only_wait_do_not_swing_it)
{
    expect(LOAD("a", .threads = 300, .metadata = 0.9, .lock = 290), "storage_metadata", "0.9");
    expect(LOAD("a", .threads = 300, .cpu = 1, .lock = 290), "cpu", "on a CPU");
    expect(LOAD("a", .threads = 9, .metadata = 1, .network = 4, .unknown = 4), "storage_metadata",
           "4.0 threads wait for the network");
    expect(LOAD("a", .threads = 4, .metadata = 0.9, .pipe = 3), "storage_metadata", "for storage");
}

TEST(each_other_limit_is_named)
{
    expect(LOAD("a", .threads = 20, .cpu = 3.9, .metadata = 12), "cpu", "cannot help");
    expect(LOAD("a", .threads = 4, .cpu = 1, .queued = 3), "scheduler", "other programs");
    expect(LOAD("a", .threads = 9, .cpu = 0.1, .pipe = 0.9, .lock = 8), "send", "its output");
    expect(LOAD("a", .threads = 8, .cpu = 0.3, .network = 7), "network", "for the network");
    expect(LOAD("a", .threads = 1, .metadata = 0.02, .input = 0.98), "starved", "idle");
    expect(LOAD("a", .threads = 1, .metadata = 0.02), "unknown", "not seen for long enough");
    expect(LOAD("a", .threads = 1, .cpu = 0.1, .unknown = 0.9), "unknown", "do not show what");
}

TEST(a_job_that_overloads_its_storage_is_told_how_many_threads_would_do)
{
    expect(LOAD("pool", "/mnt", 65, .metadata = 64, .response_ms = 71), "storage_metadata",
           "in a queue, and about 10 would get as much done.");
    expect(LOAD("pool", "/mnt", 17, .metadata = 16, .response_ms = 11), "storage_metadata",
           "on average. Run walktop");
}

TEST(idle_helpers_do_not_decide_the_verdict)
{
    expect(LOAD("a", .threads = 3, .cpu = 0.8, .queued = 0.05, .network = 2, .working = 1), "cpu",
           "one thread at work");
}

TEST(waiting_for_a_lock_is_called_that)
{
    expect(LOAD("flock", .threads = 1, .lock = 1), "lock_wait", "waiting for a lock 100%");
    expect(LOAD("python3", .threads = 16, .cpu = 0.9, .metadata = 1.2, .lock = 13.9, .working = 16),
           "lock_wait", "14 threads waiting for a lock");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_speaks_of_the_program_and_its_flag),
        cmocka_unit_test(threads_that_only_wait_do_not_swing_it),
        cmocka_unit_test(each_other_limit_is_named),
        cmocka_unit_test(a_job_that_overloads_its_storage_is_told_how_many_threads_would_do),
        cmocka_unit_test(idle_helpers_do_not_decide_the_verdict),
        cmocka_unit_test(waiting_for_a_lock_is_called_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
