/* Some clients serve only the thread that opened a directory from what they have fetched, and send
 * a request for each stat by any other. Spreading such a directory makes it many times slower.
 *
 * On Lustre the opener keeps its directory while its stats do not block. A FUSE daemon blocks its
 * caller either way, so there a quick stat may be a cache hit or a request to a quick server. A
 * trial tells which: the opener queues two names, and the worker that takes them compares its
 * stats with the opener's. The result holds for the mount, and is checked less and less often. */
#include "walk/spreading.h"

#include "walk/visit.h"

/* A stat that blocks for longer has gone to a server, whoever made it. */
#define SURELY_A_REQUEST_NS NS_PER_MS
#define SHORTEST_TRIAL_PERIOD_NS (100 * NS_PER_MS)
#define LONGEST_TRIAL_PERIOD_NS (30 * NS_PER_S)

enum {
    TRIAL_NAMES = 2,
    HARMFUL_RATIO = 3, /* of another worker's stat to the opener's */
};

void spreading_begin(struct worker *worker)
{
    struct visit *visit = &worker->visit;
    const struct listing_rules *rules = &visit->dir->mount->kind->listing;
    visit->stays =
        (rules->follows_opener || rules->has_daemon) && worker->walk->op != WALKTOP_OP_READ;
    visit->outlasts_retirement = visit->stays && rules->has_daemon &&
                                 worker->walk->op == WALKTOP_OP_STAT &&
                                 !visit->dir->mount->any_worker_will_do;
}

static void begin_trial_if_due(struct worker *worker, struct met_mount *mount, uint64_t stat_ns)
{
    uint64_t due_ns = peek(&mount->trial_due_ns);
    if (worker->clock_ns < due_ns || worker->visit.names.count < FEWEST_SLICE_NAMES ||
        !atomic_compare_exchange_strong(&mount->trial_due_ns, &due_ns,
                                        worker->clock_ns + SHORTEST_TRIAL_PERIOD_NS))
        return;
    struct backlog *trial = visit_make_backlog(worker, TRIAL_NAMES, TRIAL_NAMES);
    if (!trial)
        return;
    trial->opener = worker;
    trial->opener_stat_ns = stat_ns;
    queue_push_backlog(&worker->walk->queue, trial);
}

static void end_trial(struct met_mount *mount, bool harms, uint64_t now_ns)
{
    enum spreading found = harms ? SPREADING_HARMS : SPREADING_HELPS;
    bool confirmed = atomic_exchange(&mount->spreading, found) == found;
    uint64_t period_ns = clamp_u64(confirmed ? 4 * peek(&mount->trial_period_ns) : 0,
                                   SHORTEST_TRIAL_PERIOD_NS, LONGEST_TRIAL_PERIOD_NS);
    publish(&mount->trial_period_ns, period_ns);
    publish(&mount->trial_due_ns, now_ns + period_ns);
}

void spreading_note_run(struct worker *worker, const struct backlog *backlog, uint64_t stat_ns)
{
    struct visit *visit = &worker->visit;
    struct met_mount *mount = visit->dir->mount;
    if (backlog && backlog->opener && backlog->opener != worker && visit->stats_wait)
        end_trial(mount, stat_ns > HARMFUL_RATIO * backlog->opener_stat_ns, worker->clock_ns);
    if (!visit->stays)
        return;
    bool may_be_local = mount->kind->listing.has_daemon && stat_ns < SURELY_A_REQUEST_NS;
    if (visit->stats_wait && may_be_local && !is_capped(worker))
        begin_trial_if_due(worker, mount, stat_ns);
    /* One bad run is forgiven: a client that fetches ahead needs a run to start, and a daemon may
     * have had to wait for a CPU. */
    bool bad = visit->stats_wait && (!may_be_local || mount->spreading == SPREADING_HELPS);
    visit->stays = !bad || !visit->last_run_bad;
    visit->last_run_bad = bad;
    visit->outlasts_retirement =
        visit->stays && (mount->spreading == SPREADING_HARMS || (visit->stats_wait && !bad));
    mount->any_worker_will_do = !visit->outlasts_retirement;
}
