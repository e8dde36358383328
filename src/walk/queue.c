#include "walk/queue.h"

#include <sched.h>
#include <string.h>

#include "base/common.h"
#include "model/snapshot.h"
#include "probe/probe.h"
#include "walk/met_mounts.h"

enum {
    /* With more, each would have too few waits to be judged by, and more directories are open. */
    MOUNTS_AT_ONCE = 4
};

void queue_init(struct queue *queue, bool serial)
{
    queue->serial = serial;
    queue->chunk = DEFAULT_CHUNK;
    pthread_mutex_init(&queue->lock, NULL);
}

static void lock(struct queue *queue)
{
    if (!queue->serial)
        walktop_lock(&queue->lock);
}

static struct mount_queue *mount_queue_of(struct queue *queue, const struct task *task)
{
    struct met_mount *mount = task->kind == TASK_ROOTS ? NULL : ((struct dir_node *)task)->mount;
    return mount ? &mount->queue : &queue->unplaced;
}

/* Counts work that has come or gone, and keeps `filled` to the mounts that have some. One that had
 * none goes in at `link`; one that has no more is sought from there. */
static void count_work(struct queue *queue, struct mount_queue **link, struct mount_queue *mount,
                       size_t length, bool aside)
{
    size_t before = mount->set_aside ? 0 : mount->length, after = aside ? 0 : length;
    mount->length = length;
    mount->set_aside = aside;
    publish(&queue->length, peek(&queue->length) + after - before);
    if (after > 0 && before == 0) {
        mount->next = *link;
        *link = mount;
    } else if (after == 0 && before > 0) {
        while (*link != mount)
            link = &(*link)->next;
        *link = mount->next;
    }
}

static void add_work(struct queue *queue, struct mount_queue *mount, ptrdiff_t count)
{
    count_work(queue, &queue->filled, mount, mount->length + (size_t)count, mount->set_aside);
}

/* Returns NULL if no mount has both work and room. A worker stays at its `last` one if that is as
 * good, so that its waits can be told to be that mount's. Local work behind full mounts waits too:
 * it could uncover ever more mounts of the same server, and none of those has a bound yet. */
static struct mount_queue *choose_mount(const struct queue *queue, const struct mount_queue *last)
{
    struct mount_queue *best = NULL, *mount = queue->filled;
    unsigned choices = mount && mount->shared && queue->spreads ? MOUNTS_AT_ONCE : 1;
    for (; mount && choices > 0; mount = mount->next) {
        if (mount != queue->filled && !mount->shared)
            continue;
        choices--;
        unsigned most = atomic_load_explicit(&mount->most_seated, memory_order_relaxed);
        if ((most == 0 || mount->seated < most) &&
            (!best || mount->seated < best->seated + (mount == last)))
            best = mount;
    }
    return best;
}

static bool can_start(const struct queue *queue)
{
    return queue->busy < queue->busy_limit && choose_mount(queue, NULL);
}

static struct claimant *mark_woken(struct claimant **link)
{
    struct claimant *claimant = *link;
    *link = claimant->next;
    claimant->woken = true;
    return claimant;
}

/* Wakes one starving worker, which wakes the next if it leaves work in the queue. The signal comes
 * after the unlock, or the woken thread could take the CPU from the one that holds the lock. */
static void unlock(struct queue *queue)
{
    if (queue->serial)
        return;
    struct claimant *woken =
        queue->starving && can_start(queue) ? mark_woken(&queue->starving) : NULL;
    pthread_mutex_unlock(&queue->lock);
    if (woken)
        pthread_cond_signal(&woken->wakeup);
}

static unsigned own_lane(const struct queue *queue)
{
    return queue->serial ? 0 : (unsigned)sched_getcpu() % LANES;
}

static void fill_lane(struct mount_queue *mount, struct task_lane *lane, struct task *top,
                      size_t count)
{
    uint64_t bit = UINT64_C(1) << (lane - mount->lanes);
    lane->top = top;
    lane->count = count;
    mount->filled_lanes = top ? mount->filled_lanes | bit : mount->filled_lanes & ~bit;
}

static struct task_lane *fullest_lane(struct mount_queue *mount)
{
    struct task_lane *fullest = NULL;
    for (uint64_t filled = mount->filled_lanes; filled; filled &= filled - 1) {
        struct task_lane *lane = &mount->lanes[__builtin_ctzll(filled)];
        if (!fullest || lane->count > fullest->count)
            fullest = lane;
    }
    return fullest;
}

/* Returns the lane to claim from, or NULL if all are empty. */
static struct task_lane *choose_lane(const struct queue *queue, struct mount_queue *mount)
{
    struct task_lane *own = &mount->lanes[own_lane(queue)];
    struct task_lane *other = own->top ? own : fullest_lane(mount);
    if (!other || other == own || other->count < 2 * (size_t)queue->chunk)
        return other;
    size_t kept = other->count / 2;
    struct task *last = other->top;
    for (size_t i = 1; i < kept; i++)
        last = last->next;
    fill_lane(mount, own, last->next, other->count - kept);
    last->next = NULL;
    other->count = kept;
    return own;
}

void chain_append(struct chain *chain, struct task *task)
{
    task->next = NULL;
    *(chain->last ? &chain->last->next : &chain->first) = task;
    chain->last = task;
    chain->count++;
}

struct chain chain_of(struct task *first)
{
    struct chain chain = {.first = first};
    for (; first; first = first->next, chain.count++)
        chain.last = first;
    return chain;
}

void queue_push(struct queue *queue, struct chain chain)
{
    if (chain.count == 0)
        return;
    struct mount_queue *mount = mount_queue_of(queue, chain.first);
    struct task_lane *lane = &mount->lanes[own_lane(queue)];
    lock(queue);
    chain.last->next = lane->top;
    fill_lane(mount, lane, chain.first, lane->count + chain.count);
    add_work(queue, mount, chain.count);
    unlock(queue);
}

static void push_beneath(struct queue *queue, struct mount_queue *mount, struct chain chain)
{
    struct task_lane *lane = &mount->lanes[own_lane(queue)];
    struct task *top = lane->top;
    struct mount_queue **end = &queue->filled;
    *(top ? &chain_of(top).last->next : &top) = chain.first;
    fill_lane(mount, lane, top, lane->count + chain.count);
    while (*end)
        end = &(*end)->next;
    count_work(queue, end, mount, mount->length + chain.count, mount->set_aside);
}

void queue_push_oldest(struct queue *queue, struct chain chain)
{
    lock(queue);
    for (struct task *task = chain.first, *next; task;) {
        struct mount_queue *mount = mount_queue_of(queue, task);
        struct chain row = {0};
        for (; task && mount_queue_of(queue, task) == mount; task = next) {
            next = task->next;
            chain_append(&row, task);
        }
        push_beneath(queue, mount, row);
    }
    unlock(queue);
}

struct backlog *backlog_create(struct dir_node *dir, struct names names, unsigned slice_names)
{
    unsigned first = names.offsets[0], last = names.count - 1;
    size_t size = names.offsets[last] + names_at(names, last)->d_reclen - first;
    struct backlog *backlog =
        memory_allocate(sizeof *backlog + size + names.count * sizeof(uint16_t));
    if (!backlog)
        return NULL;
    uint16_t *offsets = (void *)(backlog->memory + size);
    *backlog = (struct backlog){.dir = dir,
                                .references = 1,
                                .slice_names = slice_names,
                                .unclaimed = {backlog->memory, offsets, names.count}};
    memcpy(backlog->memory, names.listing + first, size);
    for (unsigned i = 0; i < names.count; i++)
        offsets[i] = (uint16_t)(names.offsets[i] - first);
    return backlog;
}

void queue_push_backlog(struct queue *queue, struct backlog *backlog)
{
    struct mount_queue *mount = mount_queue_of(queue, &backlog->dir->task);
    lock(queue);
    backlog->next = NULL;
    *(mount->first_backlog ? &mount->last_backlog->next : &mount->first_backlog) = backlog;
    mount->last_backlog = backlog;
    add_work(queue, mount, 1);
    unlock(queue);
}

static bool is_unopened(const struct task *task)
{
    const struct dir_node *dir = (const struct dir_node *)task;
    return task->kind == TASK_OPEN && dir->parent && !dir->in_transit;
}

/* `seen` counts the unopened ones of all lanes so far, so that the odd ones add up. */
static void take_unopened(struct mount_queue *mount, struct task_lane *lane, bool all, size_t *seen,
                          struct chain *taken)
{
    struct chain kept = {0};
    size_t unopened = 0, passed = 0;
    for (const struct task *task = lane->top; task; task = task->next)
        unopened += is_unopened(task);
    *seen += unopened;
    size_t to_keep = all ? 0 : unopened - (*seen / 2 - taken->count);
    for (struct task *task = lane->top, *next; task; task = next) {
        next = task->next;
        chain_append(is_unopened(task) && passed++ >= to_keep ? taken : &kept, task);
    }
    fill_lane(mount, lane, kept.first, kept.count);
}

struct chain queue_take_unopened(struct queue *queue, bool all)
{
    struct chain taken = {0};
    size_t seen = 0;
    lock(queue);
    for (struct mount_queue *mount = queue->filled; mount; mount = mount->next) {
        ptrdiff_t before = taken.count;
        for (struct task_lane *lane = mount->lanes; lane < mount->lanes + LANES; lane++)
            take_unopened(mount, lane, all, &seen, &taken);
        add_work(queue, mount, before - taken.count);
    }
    unlock(queue);
    return taken;
}

bool queue_is_idle(struct queue *queue)
{
    lock(queue);
    bool idle = !queue->filled && queue->busy == 0;
    unlock(queue);
    return idle;
}

void queue_set_aside(struct queue *queue, struct mount_queue *mount, bool aside)
{
    lock(queue);
    count_work(queue, &queue->filled, mount, mount->length, aside);
    unlock(queue);
}

/* ---- Claims ---- */

static struct claim take_slice(struct queue *queue, struct mount_queue *mount)
{
    struct backlog *backlog = mount->first_backlog;
    struct names *rest = &backlog->unclaimed;
    struct names slice = names_take(rest, (unsigned)min_u64(backlog->slice_names, rest->count));
    if (rest->count > 0) {
        atomic_fetch_add(&backlog->references, 1);
    } else {
        mount->first_backlog = backlog->next;
        add_work(queue, mount, -1);
    }
    return (struct claim){.backlog = backlog, .slice = slice};
}

/* Takes a chunk of directories to open, or one task of any other kind. */
static struct claim take_tasks(struct queue *queue, struct mount_queue *mount,
                               struct task_lane *lane)
{
    struct task *first = lane->top, *last = first;
    unsigned count = 1, chunk = first->kind == TASK_OPEN ? queue->chunk : 1;
    for (; count < chunk && last->next && last->next->kind == TASK_OPEN; count++)
        last = last->next;
    fill_lane(mount, lane, last->next, lane->count - count);
    last->next = NULL;
    add_work(queue, mount, -(ptrdiff_t)count);
    return (struct claim){.tasks = first};
}

/* Returns where it sat, or NULL. */
static struct mount_queue *unseat(struct claimant *claimant)
{
    struct mount_queue *mount = claimant->seat;
    if (mount)
        mount->seated--;
    claimant->seat = NULL;
    return mount;
}

/* Returns false if there is nothing that it may take. */
static bool take(struct queue *queue, struct claimant *claimant, struct claim *claim)
{
    struct mount_queue *mount = choose_mount(queue, unseat(claimant));
    if (!mount)
        return false;
    mount->seated++;
    claimant->seat = mount;
    atomic_store_explicit(&claimant->evicted, false, memory_order_relaxed);
    if (!queue->serial)
        walktop_count_claim();
    /* Slices go first. But when only one backlog is left, a waiting listing goes before it, so that
     * the next names are ready by the time that backlog runs out. */
    const struct backlog *backlog = mount->first_backlog;
    struct task_lane *lane = backlog && backlog->next ? NULL : choose_lane(queue, mount);
    if (lane && (!backlog || lane->top->kind == TASK_LISTING))
        *claim = take_tasks(queue, mount, lane);
    else if (backlog)
        *claim = take_slice(queue, mount);
    return true;
}

bool queue_claim_more(struct queue *queue, struct claimant *claimant, struct claim *claim)
{
    if (!queue_allows(queue, claimant->id))
        return false;
    lock(queue);
    bool found = take(queue, claimant, claim);
    unlock(queue);
    return found;
}

/* If there is work but no mount has room, the worker is held by the limit, and not starved. */
static void starve(struct queue *queue, struct claimant *claimant)
{
    bool held = queue->filled && queue->busy < queue->busy_limit;
    walktop_set_activity(WALKTOP_ACTIVITY_STARVED);
    if (held)
        probe_hold_begin();
    claimant->woken = false;
    claimant->next = queue->starving;
    queue->starving = claimant;
    while (!claimant->woken)
        pthread_cond_wait(&claimant->wakeup, &queue->lock);
    if (held)
        probe_hold_end();
}

enum claim_result queue_await(struct queue *queue, struct claimant *claimant, bool was_busy,
                              struct claim *claim)
{
    lock(queue);
    unseat(claimant);
    if (was_busy && --queue->busy == 0 && !queue->filled) {
        unlock(queue);
        return CLAIM_PASS_DONE;
    }
    bool taken = false;
    while (queue_allows(queue, claimant->id) &&
           !(taken = queue->busy < queue->busy_limit && take(queue, claimant, claim)) &&
           !queue->serial)
        starve(queue, claimant);
    walktop_set_activity(WALKTOP_ACTIVITY_OTHER);
    queue->busy += taken;
    unlock(queue);
    return taken ? CLAIM_TAKEN : CLAIM_REFUSED;
}

void queue_evict(struct queue *queue, struct claimant *claimant, bool stuck)
{
    lock(queue);
    const struct mount_queue *mount = claimant->seat;
    unsigned most = mount ? mount->most_seated : 0;
    if (most > 0 && (stuck || mount->seated > most))
        claimant->evicted = unseat(claimant);
    unlock(queue);
}

void queue_wake(struct queue *queue)
{
    struct claimant *woken[MAX_WORKERS];
    unsigned count = 0;
    lock(queue);
    for (struct claimant **link = &queue->starving; *link;) {
        if (queue_allows(queue, (*link)->id))
            link = &(*link)->next;
        else
            woken[count++] = mark_woken(link);
    }
    unlock(queue);
    while (count > 0)
        pthread_cond_signal(&woken[--count]->wakeup);
}
