/* Whether the storage is at a ceiling, and whose limit that is. */
#include <string.h>

#include "evidence/stuck.h"
#include "support/verdict_fixture.h"

TEST(the_response_time_tells_whether_there_is_room)
{
    static const struct {
        double response_ms;
        enum ceiling ceiling;
        const char *words;
    } cases[] = {{0, CEILING_UNKNOWN, "Try 16"},
                 {10.5, CEILING_NONE, "Try 16"},
                 {15, CEILING_UNKNOWN, "--tune"},
                 {40, CEILING_STORAGE, "the server or in this machine"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct simulation simulation = start_plain();
        struct time_split split = on_storage;
        split.response_ms = cases[i].response_ms;
        play(&simulation, split, 50);
        assert_advice_fits(&simulation);
        /* The walk's tail leaves the storage idle. */
        play(&simulation, (struct time_split){8, 4, 0.3, .parks[METADATA] = 0.7, .response_ms = 10},
             9);
        simulation_finish(&simulation);
        assert_verdict(&simulation, "storage_metadata", cases[i].ceiling);
        assert_says(&simulation, cases[i].words);
        simulation_end(&simulation);
    }
}

/* Each poll answers `requests`, of which 30 are at the server at a time and `queued` wait here. */
static struct simulation on_mount(struct mount_storage mount, unsigned queued, unsigned requests)
{
    const uint64_t poll_ns = 100 * NS_PER_MS;
    struct time_split split = {30 + queued, 4, .parks[METADATA] = 1, .response_ms = 30,
                               .totals = {.span_ns = poll_ns,
                                          .requests = requests,
                                          .queue_ns = queued * poll_ns,
                                          .service_ns = 30 * poll_ns,
                                          .kinds = 1 << COUNTERS_NFS}};
    struct simulation simulation = start_plain();
    simulation.snapshot->storage.mount_count = 1;
    mount.counters = COUNTERS_NFS;
    mount.totals = split.totals;
    mount.most_in_flight = 30;
    simulation.snapshot->storage.mounts[0] = mount;
    play(&simulation, split, 50);
    return simulation;
}

static struct simulation on_nfs(unsigned queued, unsigned requests, unsigned slot_limit)
{
    struct mount_storage mount = {.fs_type = "nfs4", .sessions = true, .slot_limit = slot_limit};
    return on_mount(mount, queued, requests);
}

TEST(the_remedy_for_full_slots_names_the_setting_in_force_and_every_mount)
{
    static const char *const settings[] = {[RPC_TCP] = "sunrpc.tcp_max_slot_table_entries",
                                           [RPC_UDP] = "sunrpc.udp_slot_table_entries",
                                           [RPC_RDMA] = "sunrpc.rdma_slot_table_entries"};
    for (enum rpc_transport transport = 0; transport < COUNT_OF(settings); transport++) {
        struct mount_storage mount = {.fs_type = "nfs", .transport = transport, .slot_limit = 30};
        struct simulation simulation = on_mount(mount, 18, 100);
        assert_says(&simulation, settings[transport]);
        assert_says(&simulation, "all of this server's mounts");
        simulation_end(&simulation);
    }
}

TEST(the_counters_tell_the_client_from_the_server)
{
    struct simulation simulation = on_nfs(18, 100, 30);
    assert_verdict(&simulation, "storage_metadata", CEILING_CLIENT);
    assert_says(&simulation, "max_session_slots, unmount all of this server's mounts");
    assert_int_equal(simulation.run->verdict.owner, OWNER_CLIENT);
    simulation_end(&simulation);

    simulation = on_nfs(18, 100, 64);
    simulation_finish(&simulation);
    assert_verdict(&simulation, "storage_metadata", CEILING_CLIENT);
    assert_lacks(&simulation, "max_session_slots");
    assert_lacks(&simulation, "other programs");
    simulation_end(&simulation);

    simulation = on_nfs(0, 1000, 64);
    assert_verdict(&simulation, "storage_metadata", CEILING_STORAGE);
    assert_says(&simulation, "The limit is in the server,");
    assert_int_equal(simulation.run->verdict.owner, OWNER_SERVER);
    assert_says(&simulation, "other programs");

    /* Counters that are no longer read cannot clear the client. */
    play(&simulation,
         (struct time_split){30, 4, .parks[METADATA] = 1, .response_ms = 30,
                             .totals.kinds = 1 << COUNTERS_NFS},
         60);
    assert_says(&simulation, "the server or in this machine");
    assert_int_equal(simulation.run->verdict.owner, OWNER_UNKNOWN);
    simulation_end(&simulation);
}

TEST(more_slots_than_auto_may_fill_are_a_matter_of_setting)
{
    struct model model = {.latency_ms = 50, .slots = 400};
    struct simulation simulation = simulation_start(model, PILOT_AUTO, 128, 1);
    simulation.run->steering.max_workers = 128;
    simulation_run(&simulation, 15);
    assert_verdict(&simulation, "storage_metadata", CEILING_SETTING);
    assert_says(&simulation, "raise --max-workers");
    simulation_end(&simulation);
}

TEST(a_limit_on_threads_is_not_blamed_on_the_storage)
{
    for (enum pilot pilot = PILOT_MANUAL; pilot <= PILOT_AUTO; pilot++) {
        struct model model = {.latency_ms = 10, .slots = 64, .most_threads = 12};
        struct simulation simulation = simulation_start(model, pilot, 128, 1);
        if (pilot == PILOT_MANUAL)
            simulation_set(&simulation, (struct setting){32, DEFAULT_CHUNK});
        simulation_run(&simulation, 40);
        simulation.snapshot->caveats = 0; /* as when no more are asked for */
        simulation_finish(&simulation);
        assert_verdict(&simulation, "storage_metadata", CEILING_CLIENT);
        assert_says(&simulation, "ulimit -u");
        simulation_end(&simulation);
    }
}

TEST(held_time_is_neither_starved_nor_storage)
{
    for (unsigned workers = 1; workers <= 256; workers *= 16) {
        struct simulation simulation = start_plain();
        simulation.max_rate = 50;
        simulation.snapshot->frame.limits = (struct limits){.max_rate = 50, .holder = HOLDER_RATE};
        run_at(&simulation, workers, 5);
        assert_verdict(&simulation, "held", CEILING_SETTING);
        assert_says(&simulation, "--max-rate");
        simulation_finish(&simulation);
        assert_verdict(&simulation, "held", CEILING_SETTING);
        assert_says(&simulation, "--max-rate");
        simulation_end(&simulation);
    }
}

TEST(a_count_that_the_slowdown_limit_holds_is_a_matter_of_setting)
{
    struct simulation simulation = start_plain();
    simulation.snapshot->frame.limits =
        (struct limits){.max_slowdown = 2, .holder = HOLDER_SLOWDOWN, .wanted_workers = 32};
    play(&simulation, on_storage, 30);
    assert_verdict(&simulation, "storage_metadata", CEILING_SETTING);
    assert_says(&simulation, "--max-slowdown off");
    assert_lacks(&simulation, "Try");
    assert_lacks(&simulation, "already queue");
    play(&simulation, (struct time_split){8, 4, .parks[METADATA] = 1, .response_ms = 16}, 60);
    assert_verdict(&simulation, "storage_metadata", CEILING_SETTING);
    assert_says(&simulation, "lifts that limit. Requests already queue, so lifting it may not");
    simulation_end(&simulation);
}

TEST(a_large_chunk_is_blamed_only_if_claims_take_many_directories)
{
    struct simulation simulation = start_plain();
    simulation.snapshot->totals.dirs = simulation.snapshot->frame.sum.attribution.claims = 1000;
    play(&simulation,
         (struct time_split){16, 4096, 0.9, .parks = {[PEERS] = 0.9, [METADATA] = 0.1}}, 30);
    assert_says(&simulation, "work for about 2");
    simulation_end(&simulation);
}

/* The disk serves a burst each second, and its cgroup allows 300 reads a second. */
static void play_throttled(struct simulation *simulation, double used, unsigned seconds)
{
    struct time_split split = {8, 4, .parks[METADATA] = 1,
                               .totals = {.span_ns = 100 * NS_PER_MS,
                                          .allowance_ns = (uint64_t)(used * 100 * NS_PER_MS),
                                          .kinds = 1 << COUNTERS_BLOCK},
                               .still = used == 0};
    simulation->snapshot->storage.mount_count = 1;
    simulation->snapshot->storage.mounts[0] = (struct mount_storage){
        .counters = COUNTERS_BLOCK, .totals.allowance_ns = 1, .reads_per_s_limit = 300};
    play(simulation, split, 10 * seconds);
}

TEST(a_cgroups_limit_binds_only_when_it_is_used_up)
{
    struct simulation simulation = start_plain();
    play_throttled(&simulation, 0.6, 5);
    assert_verdict(&simulation, "storage_metadata", CEILING_UNKNOWN);
    play_throttled(&simulation, 1, 5);
    assert_verdict(&simulation, "storage_metadata", CEILING_CLIENT);
    assert_says(&simulation, "300 reads a second");
    play_throttled(&simulation, 0.1, 5);
    assert_verdict(&simulation, "storage_metadata", CEILING_UNKNOWN);
    simulation_end(&simulation);
}

/* While an earlier burst is being paid for, the disk is idle and the workers still wait. */
TEST(under_a_cgroups_limit_a_call_is_stuck_for_the_bars_and_the_verdict_at_once)
{
    struct simulation simulation = start_plain();
    const struct run *run = simulation.run;
    play_throttled(&simulation, 1, 5);
    simulation.snapshot->worker_count = 1;
    for (unsigned seconds = 1; seconds <= 22; seconds++) {
        simulation.snapshot->workers[0] =
            (struct thread_sample){.reason = METADATA, .stalled_ns = seconds * NS_PER_S};
        play_throttled(&simulation, 0, 1);
        assert_int_equal(thread_is_stuck(run, run->now.workers), seconds >= 20);
        assert_int_equal(run->verdict.cause == CAUSE_STUCK, seconds >= 20);
    }
    simulation_end(&simulation);
}

TEST(an_idle_server_is_not_called_full)
{
    for (unsigned seed = 0; seed < 40; seed++) {
        struct model model = {.latency_ms = 30, .slots = 128, .dirs = 200, .plus = true};
        model.cpus = seed % 2 ? 64 : 0;
        model.random = seed % 4 > 1;
        struct simulation simulation = simulation_start(model, PILOT_AUTO, 128, seed);
        simulation_run(&simulation, 60);
        simulation_finish(&simulation);
        assert_int_not_equal(simulation.run->verdict.ceiling, CEILING_STORAGE);
        assert_lacks(&simulation, "would not make it faster");
        simulation_end(&simulation);
    }
}

TEST(more_workers_cannot_help_in_a_directory_whose_lookups_are_serial)
{
    struct simulation simulation = start_plain();
    simulation.snapshot->frame.busy_directories = 1;
    play(&simulation,
         (struct time_split){16, 4, .parks[METADATA] = 1, .entries = 10, .response_ms = 10}, 50);
    assert_verdict(&simulation, "storage_metadata", CEILING_CLIENT);
    assert_says(&simulation, "one call at a time in a directory");
    assert_int_equal(simulation.run->verdict.advice.workers, 0);
    simulation_end(&simulation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_response_time_tells_whether_there_is_room),
        cmocka_unit_test(the_remedy_for_full_slots_names_the_setting_in_force_and_every_mount),
        cmocka_unit_test(the_counters_tell_the_client_from_the_server),
        cmocka_unit_test(more_slots_than_auto_may_fill_are_a_matter_of_setting),
        cmocka_unit_test(a_limit_on_threads_is_not_blamed_on_the_storage),
        cmocka_unit_test(held_time_is_neither_starved_nor_storage),
        cmocka_unit_test(a_count_that_the_slowdown_limit_holds_is_a_matter_of_setting),
        cmocka_unit_test(a_large_chunk_is_blamed_only_if_claims_take_many_directories),
        cmocka_unit_test(a_cgroups_limit_binds_only_when_it_is_used_up),
        cmocka_unit_test(
            under_a_cgroups_limit_a_call_is_stuck_for_the_bars_and_the_verdict_at_once),
        cmocka_unit_test(an_idle_server_is_not_called_full),
        cmocka_unit_test(more_workers_cannot_help_in_a_directory_whose_lookups_are_serial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
