/* The accounts and the rows, on made-up threads whose truth is known. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "support/testing.h"
#include "watch/account.h"
#include "watch/rows.h"

#define PERIOD_NS (10 * NS_PER_MS)
#define STEP_NS (100 * NS_PER_US)

enum pose {
    RUNS,
    QUEUES,
    IS_ROBBED, /* by a hypervisor: it seems to run, and no clock of its own moves */
    STATS,
    IDLES
};

struct stint {
    enum pose pose;
    unsigned steps;
};

/* Plays the stints in a circle and keeps the figures as the kernel does, which books a wait in the
 * run queue only at its end. `next_look_ns` carries the sampler's time from thread to thread. */
static void play(const struct stint *stints, size_t count, uint64_t born_ns, uint64_t life_ns,
                 uint64_t *next_look_ns, struct breakdown *sum)
{
    static uint64_t last_look_ns;
    struct sighting kernel = {0};
    struct account account;
    struct switches switches = {0};
    uint64_t now_ns = born_ns, queued_ns = 0;
    bool seen = false;
    for (size_t i = 0; now_ns < born_ns + life_ns; i = (i + 1) % count) {
        enum pose pose = stints[i].pose;
        kernel.state = pose >= STATS ? SIGHTED_ASLEEP : SIGHTED_RUNNABLE;
        kernel.sleep = pose == STATS ? SLEEP_METADATA : SLEEP_PEERS;
        kernel.timeslices += pose == RUNS;
        switches.voluntary += pose >= STATS;
        switches.forced += pose == QUEUES && stints[(i + count - 1) % count].pose == RUNS;
        for (unsigned step = 0; step < stints[i].steps; step++) {
            now_ns += STEP_NS;
            queued_ns += pose == QUEUES ? STEP_NS : 0;
            if (pose == RUNS) {
                kernel.cpu_ns += STEP_NS;
                kernel.run_queue_ns = queued_ns;
            }
            if (now_ns < *next_look_ns)
                continue;
            kernel.at_ns = now_ns;
            if (!seen)
                account = account_open_new(&kernel, min_u64(last_look_ns, born_ns));
            seen = true;
            struct breakdown change = account_add(&account, &kernel, PERIOD_NS);
            breakdown_add(sum, &change);
            account_note_switches(&account, switches);
            last_look_ns = now_ns;
            *next_look_ns = now_ns + PERIOD_NS / 2 + random_mix(now_ns) % PERIOD_NS;
        }
    }
    if (seen) {
        struct breakdown change = account_close(&account, *next_look_ns, PERIOD_NS);
        breakdown_add(sum, &change);
    }
}

static struct breakdown play_a_minute(const struct stint *stints, size_t count)
{
    struct breakdown sum = {0};
    play(stints, count, 0, 60 * NS_PER_S, &(uint64_t){0}, &sum);
    assert_int_equal(breakdown_settled_ns(&sum), sum.attribution.wall_ns);
    assert_between(sum.attribution.wall_ns, 59.8e9, 60.2e9);
    return sum;
}

static double share_of(const struct breakdown *sum, enum walktop_reason reason)
{
    return (double)sum->park_ns[reason] / (double)sum->attribution.wall_ns;
}

TEST(sleep_is_divided_as_it_was_spent)
{
    const struct stint stints[] = {{RUNS, 5}, {STATS, 60}, {RUNS, 5}, {IDLES, 30}};
    struct breakdown sum = play_a_minute(stints, COUNT_OF(stints));
    assert_between(sum.cpu_ns, 5.99e9, 6.01e9);
    assert_between(share_of(&sum, WALKTOP_REASON_STORAGE_METADATA), 0.58, 0.62);
    assert_between(share_of(&sum, WALKTOP_REASON_PEERS), 0.28, 0.32);
    assert_int_equal(sum.attribution.starved_ns, sum.park_ns[WALKTOP_REASON_PEERS]);
}

TEST(a_long_wait_for_a_cpu_is_not_storage)
{
    const struct stint stints[] = {{RUNS, 30}, {STATS, 10}, {QUEUES, 960}};
    struct breakdown sum = play_a_minute(stints, COUNT_OF(stints));
    assert_between(share_of(&sum, WALKTOP_REASON_SCHEDULER), 0.955, 0.965);
    assert_between(share_of(&sum, WALKTOP_REASON_STORAGE_METADATA), 0.008, 0.0101);
}

TEST(stolen_time_is_not_sleep)
{
    const struct stint stints[] = {{RUNS, 70}, {IS_ROBBED, 30}};
    struct breakdown sum = play_a_minute(stints, COUNT_OF(stints));
    assert_between(share_of(&sum, WALKTOP_REASON_SCHEDULER), 0.29, 0.31);
}

TEST(a_preemption_is_no_wait)
{
    const struct stint stints[] = {{RUNS, 1}, {QUEUES, 1}, {RUNS, 1}, {STATS, 7}};
    struct breakdown sum = play_a_minute(stints, COUNT_OF(stints));
    assert_between(sum.waits, 57000, 63000);
}

TEST(threads_too_brief_to_be_seen_add_up)
{
    const struct stint stints[] = {{RUNS, 2}, {STATS, 18}};
    struct breakdown sum = {0};
    uint64_t next_look_ns = 0, life_ns = 20 * STEP_NS;
    for (uint64_t born_ns = 0; born_ns < 60 * NS_PER_S; born_ns += life_ns)
        play(stints, COUNT_OF(stints), born_ns, life_ns, &next_look_ns, &sum);
    assert_between(sum.park_ns[WALKTOP_REASON_STORAGE_METADATA], 0.95 * 54e9, 1.05 * 54e9);
}

TEST(a_sighting_does_not_speak_for_a_minute_in_which_nobody_looked)
{
    struct sighting sighting = {.at_ns = 1, .state = SIGHTED_ASLEEP, .sleep = SLEEP_METADATA};
    struct account account = account_open_running(&sighting);
    sighting.at_ns += 60 * NS_PER_S;
    assert_int_equal(account_add(&account, &sighting, PERIOD_NS).attribution.work_ns,
                     60 * NS_PER_S);
    sighting.at_ns += 60 * NS_PER_S;
    sighting.timeslices++;
    struct breakdown change = account_add(&account, &sighting, PERIOD_NS);
    assert_between(share_of(&change, WALKTOP_REASON_UNATTRIBUTED), 0.99, 1);
}

/* ---- Rows ---- */

static uint64_t cpu_in(const struct rows *rows)
{
    uint64_t cpu_ns = 0;
    for (unsigned i = 0; i < rows->count; i++)
        cpu_ns += rows->samples[i].breakdown.cpu_ns;
    return cpu_ns;
}

TEST(threads_are_grouped_by_name_only_past_the_limit)
{
    struct rows *rows = calloc(1, sizeof *rows);
    struct seat first = rows_join(rows, 1, "main");
    char name[COMM_SIZE];
    for (int tid = 2; tid <= MAX_WORKERS; tid++) {
        snprintf(name, sizeof name, "pool-%d", tid);
        rows_join(rows, tid, name);
    }
    assert_int_equal(rows->count, MAX_WORKERS);
    assert_string_equal(rows->samples[MAX_WORKERS - 1].name, "pool-1024");
    struct seat last = rows_join(rows, 5000, "pool-0");
    assert_int_equal(rows->count, 2);
    assert_string_equal(rows_at(rows, &first)->name, "main");
    assert_string_equal(rows_at(rows, &last)->name, "pool x1,024");
    assert_int_equal(rows_at(rows, &last)->id, 0);
    free(rows);
}

TEST(a_live_thread_keeps_its_row_while_others_come_and_go)
{
    struct rows *rows = calloc(1, sizeof *rows);
    struct seat parent = rows_join(rows, 1, "make");
    for (int tid = 2; tid < 3000; tid++) {
        struct seat child = rows_join(rows, tid, "cc");
        assert_int_equal(rows_at(rows, &child)->id, tid);
        rows_leave(rows, &child);
    }
    assert_ptr_equal(rows_at(rows, &parent), &rows->samples[0]);
    assert_string_equal(rows->samples[0].name, "make");
    free(rows);
}

TEST(no_time_is_lost_however_threads_come_and_go)
{
    static struct seat seats[3000];
    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct rows *rows = calloc(1, sizeof *rows);
        uint64_t random = seed, total_ns = 0;
        unsigned live = 0, most = seed % 2 ? 900 : COUNT_OF(seats), names = seed > 2 ? 26 : 2;
        for (int step = 0; step < 6000; step++) {
            char name[] = {(char)('a' + random_below(&random, names)),
                           (char)('a' + random_below(&random, names)), '\0'};
            unsigned choice = random_below(&random, 10);
            if (live == 0 || (choice < 6 && live < most))
                seats[live++] = rows_join(rows, step + 1, name);
            struct seat *seat = &seats[random_below(&random, live)];
            struct thread_sample *row = choice ? rows_at(rows, seat) : rows_remainder(rows);
            row->breakdown.cpu_ns += (uint64_t)step;
            total_ns += (uint64_t)step;
            if (choice == 6) {
                rows_rename(rows, seat, name);
            } else if (choice > 6) {
                rows_leave(rows, seat);
                *seat = seats[--live];
            }
        }
        assert_int_equal(cpu_in(rows), total_ns);
        while (live > 0) {
            assert_true(rows_at(rows, &seats[--live])->attached);
            rows_leave(rows, &seats[live]);
        }
        for (unsigned i = 0; i < rows->count; i++)
            assert_false(rows->samples[i].attached);
        free(rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleep_is_divided_as_it_was_spent),
        cmocka_unit_test(a_long_wait_for_a_cpu_is_not_storage),
        cmocka_unit_test(stolen_time_is_not_sleep),
        cmocka_unit_test(a_preemption_is_no_wait),
        cmocka_unit_test(threads_too_brief_to_be_seen_add_up),
        cmocka_unit_test(a_sighting_does_not_speak_for_a_minute_in_which_nobody_looked),
        cmocka_unit_test(threads_are_grouped_by_name_only_past_the_limit),
        cmocka_unit_test(a_live_thread_keeps_its_row_while_others_come_and_go),
        cmocka_unit_test(no_time_is_lost_however_threads_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
