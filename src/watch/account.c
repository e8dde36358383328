/* CPU and run-queue time are the kernel's own figures, and sleep is the wall time that they leave.
 * Sampling only divides that sleep: what has built up goes to whatever the thread is next seen
 * asleep in. So the sampler's own timing cannot turn a wait for a CPU into a wait for storage.
 *
 * One sighting speaks for a few periods at most. More than that is time which the scheduler does
 * not see, such as a hypervisor's, or which passed while nobody looked.
 *
 * A thread that is asleep at its first or last sighting gets half a period more, which is right on
 * average. One that lives for less than a period is seen by chance, and then stands for a whole
 * one, so the sleep of many such threads adds up to the truth though most are never seen. */
#include "watch/account.h"

enum {
    MOST_PERIODS = 6
};

/* A sighting that is later than this, as after walktop was stopped, does not explain the gap. */
#define LONGEST_LATENESS_NS (500 * NS_PER_MS)

static void book(struct breakdown *sum, enum walktop_activity activity, uint64_t *slice,
                 uint64_t ns)
{
    struct walktop_attribution *attribution = &sum->attribution;
    *slice += ns;
    attribution->wall_ns += ns;
    if (activity == WALKTOP_ACTIVITY_WORK)
        attribution->work_ns += ns;
    else if (activity == WALKTOP_ACTIVITY_STARVED)
        attribution->starved_ns += ns;
    else if (activity == WALKTOP_ACTIVITY_SEND)
        attribution->send_ns += ns;
}

static void book_sleep(struct breakdown *sum, enum sleep sleep, uint64_t ns)
{
    book(sum, sleep_activity(sleep), &sum->park_ns[sleep_reason(sleep)], ns);
}

struct account account_open_running(const struct sighting *first)
{
    return (struct account){.last = *first,
                            .ran_at_ns = first->at_ns,
                            .origin_ns = first->at_ns,
                            .earliest_ns = first->at_ns,
                            .cpu_before_ns = first->cpu_ns,
                            .run_queue_before_ns = first->run_queue_ns,
                            .booked_timeslices = first->timeslices,
                            .voluntary_share = 1};
}

struct account account_open_new(const struct sighting *first, uint64_t absent_ns)
{
    uint64_t awake_ns = first->cpu_ns + first->run_queue_ns;
    uint64_t gap_ns = minus(first->at_ns, absent_ns);
    uint64_t asleep_ns =
        first->state == SIGHTED_ASLEEP ? min_u64(gap_ns / 2, minus(gap_ns, awake_ns)) : 0;
    uint64_t origin_ns = minus(first->at_ns, awake_ns + asleep_ns);
    return (struct account){.last = {.at_ns = absent_ns},
                            .origin_ns = origin_ns,
                            .earliest_ns = min_u64(origin_ns, absent_ns),
                            .voluntary_share = 1};
}

/* Books CPU and run-queue time, but never more than the wall time that is not yet booked: the
 * kernel's figures may include time from before the first sighting. */
static void book_awake(struct account *account, const struct sighting *sighting,
                       struct breakdown *change)
{
    uint64_t unbooked_ns = minus(sighting->at_ns, account->earliest_ns + account->cpu_ns +
                                                      account->run_queue_ns + account->sleep_ns);
    uint64_t cpu_ns =
        min_u64(unbooked_ns, minus(sighting->cpu_ns, account->cpu_before_ns + account->cpu_ns));
    uint64_t run_queue_ns =
        min_u64(unbooked_ns - cpu_ns, minus(sighting->run_queue_ns,
                                            account->run_queue_before_ns + account->run_queue_ns));
    account->cpu_ns += cpu_ns;
    account->run_queue_ns += run_queue_ns;
    book(change, WALKTOP_ACTIVITY_WORK, &change->cpu_ns, cpu_ns);
    book(change, WALKTOP_ACTIVITY_WORK, &change->park_ns[WALKTOP_REASON_SCHEDULER], run_queue_ns);
}

static uint64_t unbooked_sleep_ns(const struct account *account, const struct sighting *sighting,
                                  uint64_t until_ns)
{
    uint64_t awake_ns = minus(sighting->cpu_ns, account->cpu_before_ns) +
                        minus(sighting->run_queue_ns, account->run_queue_before_ns);
    return minus(until_ns, account->origin_ns + awake_ns + account->sleep_ns);
}

/* A thread that never gave up the CPU was not asleep, but had it taken away. */
static void book_unexplained(struct account *account, uint64_t ns, struct breakdown *change)
{
    account->sleep_ns += ns;
    if (account->voluntary_share == 0)
        book(change, WALKTOP_ACTIVITY_WORK, &change->park_ns[WALKTOP_REASON_SCHEDULER], ns);
    else
        book_sleep(change, SLEEP_UNKNOWN, ns);
}

/* Each timeslice follows a wait or a preemption. The waits among them count as waits on storage if
 * that is what the thread is next seen asleep in. */
static void book_waits(struct account *account, const struct sighting *sighting,
                       struct breakdown *change)
{
    if (sleep_is_storage(sighting->sleep)) {
        account->part_of_a_wait += account->voluntary_share *
                                   (double)minus(sighting->timeslices, account->booked_timeslices);
        change->waits = (uint64_t)account->part_of_a_wait;
        account->part_of_a_wait -= (double)change->waits;
    }
    account->booked_timeslices = sighting->timeslices;
}

struct breakdown account_add(struct account *account, const struct sighting *sighting,
                             uint64_t period_ns)
{
    struct breakdown change = {0};
    const struct sighting *last = &account->last;
    bool has_run = sighting->timeslices != last->timeslices || sighting->cpu_ns != last->cpu_ns;
    uint64_t gap_ns = minus(sighting->at_ns, last->at_ns), carried_ns = MOST_PERIODS * period_ns;
    book_awake(account, sighting, &change);
    if (sighting->state == SIGHTED_ASLEEP) {
        uint64_t sleep_ns = unbooked_sleep_ns(account, sighting, sighting->at_ns);
        bool vouched = !has_run || gap_ns < carried_ns + LONGEST_LATENESS_NS;
        uint64_t seen_ns = min_u64(sleep_ns, carried_ns + (vouched ? gap_ns : 0));
        account->sleep_ns += seen_ns;
        book_sleep(&change, sighting->sleep, seen_ns);
        book_unexplained(account, sleep_ns - seen_ns, &change);
        book_waits(account, sighting, &change);
    } else if (sighting->state == SIGHTED_ZOMBIE && last->state == SIGHTED_ASLEEP) {
        book_sleep(&change, last->sleep,
                   min_u64(unbooked_sleep_ns(account, sighting, sighting->at_ns), carried_ns) / 2);
    } else if (has_run) {
        /* It may be in the run queue now, but any such wait at the last sighting is over. */
        uint64_t sleep_ns = unbooked_sleep_ns(account, sighting, last->at_ns);
        book_unexplained(account, minus(sleep_ns, carried_ns), &change);
    }
    if (has_run || sighting->state != SIGHTED_ASLEEP)
        account->ran_at_ns = sighting->at_ns;
    account->last = *sighting;
    return change;
}

struct breakdown account_close(const struct account *account, uint64_t now_ns, uint64_t period_ns)
{
    struct breakdown change = {0};
    if (account->last.state == SIGHTED_ASLEEP)
        book_sleep(&change, account->last.sleep,
                   min_u64(minus(now_ns, account->last.at_ns), MOST_PERIODS * period_ns) / 2);
    return change;
}

void account_note_switches(struct account *account, struct switches switches)
{
    uint64_t voluntary = minus(switches.voluntary, account->switches.voluntary);
    uint64_t all = voluntary + minus(switches.forced, account->switches.forced);
    if (all > 0 || account->last.state == SIGHTED_RUNNABLE)
        account->voluntary_share = (double)voluntary / (double)max_u64(all, 1);
    account->switches = switches;
}
