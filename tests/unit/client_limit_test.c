/* Whose queue it is, and whose requests. */
#include "evidence/client_limit.h"
#include "support/testing.h"

enum {
    SECONDS = 4
};

/* All workers wait on metadata, and so many requests are at the server or queued on average. */
static struct period period_of(unsigned workers, double in_flight, double queued)
{
    const uint64_t span_ns = SECONDS * NS_PER_S;
    struct period period = {.duration_ns = span_ns,
                            .storage = {.span_ns = span_ns,
                                        .requests = 1200,
                                        .service_ns = (uint64_t)(in_flight * (double)span_ns),
                                        .queue_ns = (uint64_t)(queued * (double)span_ns)}};
    period.sum.park_ns[WALKTOP_REASON_STORAGE_METADATA] = workers * span_ns;
    return period;
}

static struct client_limit judge(struct mount_storage mount, struct period period)
{
    static struct storage storage = {.mount_count = 2};
    if (!mount.totals.span_ns)
        mount.totals = period.storage;
    storage.mounts[1] = mount;
    return client_limit_of(&storage, &period, false);
}

static void assert_queues_for(struct client_limit limit, enum client_queue queue)
{
    assert_non_null(limit.mount);
    assert_int_equal(limit.queue, queue);
}

static struct client_limit on_nfs(bool sessions, unsigned slots, unsigned in_flight, double queued)
{
    return judge((struct mount_storage){.counters = COUNTERS_NFS,
                                        .sessions = sessions,
                                        .slot_limit = slots,
                                        .most_in_flight = in_flight},
                 period_of(in_flight + (unsigned)queued, in_flight, queued));
}

TEST(max_session_slots_is_named_only_when_it_is_reached)
{
    struct client_limit reached = on_nfs(true, 64, 62, 30), granted = on_nfs(true, 64, 30, 18);
    assert_queues_for(reached, CLIENT_QUEUE_SESSION_SLOTS);
    assert_queues_for(granted, CLIENT_QUEUE_SERVER_GRANT);
    assert_between(granted.in_flight, 30, 30);
    /* Lowered since the mount was made. */
    assert_queues_for(on_nfs(true, 8, 30, 18), CLIENT_QUEUE_SERVER_GRANT);
}

TEST(a_lull_does_not_hide_that_the_slots_were_reached)
{
    struct mount_storage mount = {
        .counters = COUNTERS_NFS, .sessions = true, .slot_limit = 64, .most_in_flight = 63};
    assert_queues_for(judge(mount, period_of(96, 35, 16)), CLIENT_QUEUE_SESSION_SLOTS);
}

TEST(a_slow_server_is_not_the_clients_limit)
{
    assert_null(on_nfs(true, 64, 28, 0.2).mount);
    assert_null(on_nfs(true, 64, 1, 0.3).mount);
    assert_null(on_nfs(false, 65536, 200, 30).mount);
    assert_null(judge((struct mount_storage){0}, period_of(8, 0, 0)).mount);
}

TEST(the_time_to_send_to_a_fast_server_is_no_queue)
{
    struct mount_storage mount = {
        .counters = COUNTERS_NFS, .sessions = true, .slot_limit = 64, .most_in_flight = 20};
    struct period period = period_of(24, 20, 3);
    period.storage.requests = SECONDS * 100000; /* 200 us at the server and 30 here */
    assert_null(judge(mount, period).mount);
    assert_queues_for(on_nfs(true, 64, 30, 2), CLIENT_QUEUE_SERVER_GRANT);
}

TEST(nfs_without_sessions_has_remedies_of_its_own)
{
    assert_queues_for(on_nfs(false, 16, 16, 8), CLIENT_QUEUE_SLOTS);
    assert_queues_for(on_nfs(false, 65536, 16, 16), CLIENT_QUEUE_CONNECTION);
}

TEST(requests_are_others_only_beyond_what_our_waits_explain)
{
    struct period period = period_of(8, 8, 0);
    period.storage.kinds = 1U << COUNTERS_NFS;
    period.sum.waits = 1200;
    period.sum.calls = 50000;
    assert_false(requests_are_mostly_others(&period));
    period.sum.waits = 300;
    assert_true(requests_are_mostly_others(&period));

    period.storage.kinds = 1U << COUNTERS_BLOCK; /* which reads ahead */
    assert_false(requests_are_mostly_others(&period));
    period.sum.calls = 400;
    assert_true(requests_are_mostly_others(&period));
    period.sum.park_ns[WALKTOP_REASON_STORAGE_READ] = 10 * NS_PER_S;
    assert_false(requests_are_mostly_others(&period));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(max_session_slots_is_named_only_when_it_is_reached),
        cmocka_unit_test(a_lull_does_not_hide_that_the_slots_were_reached),
        cmocka_unit_test(a_slow_server_is_not_the_clients_limit),
        cmocka_unit_test(the_time_to_send_to_a_fast_server_is_no_queue),
        cmocka_unit_test(nfs_without_sessions_has_remedies_of_its_own),
        cmocka_unit_test(requests_are_others_only_beyond_what_our_waits_explain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
