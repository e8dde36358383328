/* Many network clients get a directory's attributes with its names, and trust them for a second or
 * so. If the cap spaced out the stats, the attributes would expire and each stat would become a
 * request: the cap would add load. So stats that the client answers by itself are made at once, on
 * credit. The next permit comes that much later, so the mean rate of calls still keeps to the cap.
 *
 * A stat is given credit if one of the two before it was answered locally. A directory's first stat
 * goes by how such first stats have fared on the mount. */
#include "walk/permits.h"

#include "base/clock.h"

/* A FUSE daemon blocks its caller even when it answers from its cache. It is taken to have done so
 * if the stat was this short, and also far shorter than the listing. */
#define LONGEST_LOCAL_STAT_NS (500 * NS_PER_US)

enum {
    LOCAL_STATS_PER_LISTING = 16,
    TRUSTED_STATS = 2, /* after a local one, since one stat may be slow by chance */
    /* A shorter row of calls on credit is not broken for a listing call. The first such call often
     * brings only a few of the names that the client has fetched, and the others must not expire.
     */
    SHORTEST_BROKEN_ROW = 1024,
    /* After this many slow first stats in a row, only one in RETRY_EVERY is given credit. */
    SLOW_FIRST_STATS = 2,
    RETRY_EVERY = 16,
};

bool permit_await(struct worker *worker, enum yielding yielding)
{
    struct walktop_walk *walk = worker->walk;
    struct pace_waiter *waiter = &worker->waiter;
    uint64_t deadline_ns = pace_advance(&walk->pace, waiter, true, monotonic_ns());
    if (!waiter->waiting)
        return true;
    bool left = false;
    probe_hold_begin();
    while (waiter->waiting &&
           !(left = yielding == MAY_YIELD ? worker_must_yield(worker) : walk->pool.ending)) {
        bell_wait(waiter->bell, deadline_ns);
        if (waiter->waiting)
            deadline_ns = pace_advance(&walk->pace, waiter, false, monotonic_ns());
    }
    if (left)
        pace_leave(&walk->pace, waiter);
    worker->outbox.not_work_ns += probe_hold_end();
    return !left;
}

/* Judges the visit's latest call by how long it blocked. */
static void judge_latest_call(struct paced_calls *paced, struct met_mount *mount)
{
    probe_settle();
    uint64_t blocked_ns = probe_blocked_ns() - paced->blocked_before_ns;
    paced->blocked_before_ns += blocked_ns;
    if (paced->latest == CALL_LIST) {
        paced->listing_was_request = blocked_ns > paced->slowest_listing_ns / 4;
        paced->slowest_listing_ns = max_u64(paced->slowest_listing_ns, blocked_ns);
    } else if (paced->latest == CALL_STAT) {
        uint64_t longest_ns =
            min_u64(paced->slowest_listing_ns / LOCAL_STATS_PER_LISTING, LONGEST_LOCAL_STAT_NS);
        bool local = blocked_ns <= (mount->kind->listing.has_daemon ? longest_ns : 0);
        paced->trusted_stats = local ? TRUSTED_STATS : (unsigned)minus(paced->trusted_stats, 1);
        if (local || !paced->has_stated)
            mount->slow_first_stats = local ? 0 : mount->slow_first_stats + 1;
        paced->has_stated = true;
    }
}

static bool gets_credit(const struct worker *worker, enum call_kind kind)
{
    const struct paced_calls *paced = &worker->visit.paced;
    if (kind == CALL_LIST)
        return paced->latest == CALL_STAT && paced->trusted_stats > 0 &&
               (!paced->listing_was_request || paced->row_on_credit < SHORTEST_BROKEN_ROW);
    if (paced->has_stated || paced->latest != CALL_LIST)
        return paced->trusted_stats > 0;
    unsigned slow = worker->visit.dir->mount->slow_first_stats;
    return slow < SLOW_FIRST_STATS || slow % RETRY_EVERY == 0;
}

bool permit_await_in_listing(struct worker *worker, enum call_kind kind)
{
    struct paced_calls *paced = &worker->visit.paced;
    struct met_mount *mount = worker->visit.dir->mount;
    if (!mount->kind->shared)
        return permit_await(worker, MAY_YIELD);
    judge_latest_call(paced, mount);
    bool on_credit = gets_credit(worker, kind);
    paced->latest = kind;
    paced->row_on_credit = on_credit ? paced->row_on_credit + 1 : 0;
    if (on_credit)
        atomic_fetch_add(&worker->walk->pace.owed, 1);
    return on_credit || permit_await(worker, MAY_YIELD);
}

void permit_expect_local_stats(struct worker *worker)
{
    worker->visit.paced.latest = CALL_NONE;
    worker->visit.paced.trusted_stats = TRUSTED_STATS;
}
