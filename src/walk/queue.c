#include "walk/queue.h"

#include <sched.h>
#include <string.h>

#include "base/common.h"
#include "model/snapshot.h"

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

static bool is_empty(const struct queue *queue)
{
    return !queue->filled_lanes && !queue->first_backlog;
}

static bool can_start(const struct queue *queue)
{
    return !is_empty(queue) && queue->busy < queue->busy_limit;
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

static struct task_lane *own_lane(struct queue *queue)
{
    return &queue->lanes[queue->serial ? 0 : (unsigned)sched_getcpu() % LANES];
}

static void fill_lane(struct queue *queue, struct task_lane *lane, struct task *top, size_t count)
{
    uint64_t bit = UINT64_C(1) << (lane - queue->lanes);
    *lane = (struct task_lane){top, count};
    queue->filled_lanes = top ? queue->filled_lanes | bit : queue->filled_lanes & ~bit;
}

static struct task_lane *fullest_lane(struct queue *queue)
{
    struct task_lane *fullest = NULL;
    for (uint64_t filled = queue->filled_lanes; filled; filled &= filled - 1) {
        struct task_lane *lane = &queue->lanes[__builtin_ctzll(filled)];
        if (!fullest || lane->count > fullest->count)
            fullest = lane;
    }
    return fullest;
}

/* Returns the lane to claim from, or NULL if all are empty. */
static struct task_lane *choose_lane(struct queue *queue)
{
    struct task_lane *own = own_lane(queue), *other = own->top ? own : fullest_lane(queue);
    if (!other || other == own || other->count < 2 * (size_t)queue->chunk)
        return other;
    size_t kept = other->count / 2;
    struct task *last = other->top;
    for (size_t i = 1; i < kept; i++)
        last = last->next;
    fill_lane(queue, own, last->next, other->count - kept);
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
    struct task_lane *lane = own_lane(queue);
    lock(queue);
    chain.last->next = lane->top;
    fill_lane(queue, lane, chain.first, lane->count + chain.count);
    publish_add(&queue->length, chain.count);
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

static void append_backlog(struct queue *queue, struct backlog *backlog)
{
    backlog->next = NULL;
    *(queue->first_backlog ? &queue->last_backlog->next : &queue->first_backlog) = backlog;
    queue->last_backlog = backlog;
}

void queue_push_backlog(struct queue *queue, struct backlog *backlog)
{
    lock(queue);
    append_backlog(queue, backlog);
    publish_add(&queue->length, 1);
    unlock(queue);
}

/* Moves the lane's tasks that `goes` picks to the end of `taken`, except for the first `to_keep`.
 */
static void take_picked(struct queue *queue, struct task_lane *lane, task_filter *goes,
                        size_t to_keep, struct chain *taken)
{
    struct chain kept = {0};
    size_t picked = 0;
    for (struct task *task = lane->top, *next; task; task = next) {
        next = task->next;
        chain_append(goes(task) && picked++ >= to_keep ? taken : &kept, task);
    }
    publish(&queue->length, peek(&queue->length) - (lane->count - kept.count));
    fill_lane(queue, lane, kept.first, kept.count);
}

static bool is_unopened(const struct task *task)
{
    const struct dir_node *dir = (const struct dir_node *)task;
    return task->kind == TASK_OPEN && dir->parent && !dir->in_transit;
}

struct chain queue_take_unopened(struct queue *queue, bool all)
{
    struct chain taken = {0};
    size_t seen = 0;
    lock(queue);
    for (struct task_lane *lane = queue->lanes; lane < queue->lanes + LANES; lane++) {
        size_t unopened = 0;
        for (const struct task *task = lane->top; task; task = task->next)
            unopened += is_unopened(task);
        seen += unopened;
        take_picked(queue, lane, is_unopened, all ? 0 : unopened - (seen / 2 - taken.count),
                    &taken);
    }
    unlock(queue);
    return taken;
}

void queue_push_oldest(struct queue *queue, struct chain chain)
{
    struct task_lane *lane = own_lane(queue);
    lock(queue);
    struct task *top = lane->top;
    *(top ? &chain_of(top).last->next : &top) = chain.first;
    fill_lane(queue, lane, top, lane->count + chain.count);
    publish_add(&queue->length, chain.count);
    unlock(queue);
}

bool queue_is_idle(struct queue *queue)
{
    lock(queue);
    bool idle = is_empty(queue) && queue->busy == 0;
    unlock(queue);
    return idle;
}

void queue_set_aside(struct queue *queue, task_filter *goes)
{
    lock(queue);
    for (struct task_lane *lane = queue->lanes; lane < queue->lanes + LANES; lane++)
        take_picked(queue, lane, goes, 0, &queue->tasks_aside);
    struct backlog *backlog = queue->first_backlog;
    queue->first_backlog = NULL;
    for (struct backlog *next; backlog; backlog = next) {
        next = backlog->next;
        if (goes(&backlog->dir->task)) {
            backlog->next = queue->backlogs_aside;
            queue->backlogs_aside = backlog;
            publish(&queue->length, peek(&queue->length) - 1);
        } else {
            append_backlog(queue, backlog);
        }
    }
    unlock(queue);
}

void queue_bring_back(struct queue *queue, const struct met_mount *mount)
{
    struct chain back = {0}, aside = {0};
    for (struct task *task = queue->tasks_aside.first, *next; task; task = next) {
        next = task->next;
        chain_append(((struct dir_node *)task)->mount == mount ? &back : &aside, task);
    }
    queue->tasks_aside = aside;
    queue_push(queue, back);
    for (struct backlog **link = &queue->backlogs_aside, *backlog; (backlog = *link);) {
        if (backlog->dir->mount == mount) {
            *link = backlog->next;
            queue_push_backlog(queue, backlog);
        } else {
            link = &backlog->next;
        }
    }
}

static struct claim take_slice(struct queue *queue)
{
    struct backlog *backlog = queue->first_backlog;
    struct names *rest = &backlog->unclaimed;
    struct names slice = names_take(rest, (unsigned)min_u64(backlog->slice_names, rest->count));
    if (rest->count > 0) {
        atomic_fetch_add(&backlog->references, 1);
    } else {
        queue->first_backlog = backlog->next;
        publish(&queue->length, peek(&queue->length) - 1);
    }
    return (struct claim){.backlog = backlog, .slice = slice};
}

/* Takes a chunk of directories to open, or one task of any other kind. */
static struct claim take_tasks(struct queue *queue, struct task_lane *lane)
{
    struct task *first = lane->top, *last = first;
    unsigned count = 1, chunk = first->kind == TASK_OPEN ? queue->chunk : 1;
    for (; count < chunk && last->next && last->next->kind == TASK_OPEN; count++)
        last = last->next;
    fill_lane(queue, lane, last->next, lane->count - count);
    last->next = NULL;
    publish(&queue->length, peek(&queue->length) - count);
    return (struct claim){.tasks = first};
}

static struct claim take(struct queue *queue)
{
    if (!queue->serial)
        walktop_count_claim();
    /* Slices go first. But when only one backlog is left, a waiting listing goes before it, so that
     * the next names are ready by the time that backlog runs out. */
    const struct backlog *backlog = queue->first_backlog;
    struct task_lane *lane = backlog && backlog->next ? NULL : choose_lane(queue);
    if (lane && (!backlog || lane->top->kind == TASK_LISTING))
        return take_tasks(queue, lane);
    return take_slice(queue);
}

bool queue_claim_more(struct queue *queue, unsigned id, struct claim *claim)
{
    if (!queue_allows(queue, id))
        return false;
    lock(queue);
    bool found = !is_empty(queue);
    if (found)
        *claim = take(queue);
    unlock(queue);
    return found;
}

static void starve(struct queue *queue, struct claimant *claimant)
{
    walktop_set_activity(WALKTOP_ACTIVITY_STARVED);
    claimant->woken = false;
    claimant->next = queue->starving;
    queue->starving = claimant;
    while (!claimant->woken)
        pthread_cond_wait(&claimant->wakeup, &queue->lock);
}

enum claim_result queue_await(struct queue *queue, struct claimant *claimant, bool was_busy,
                              struct claim *claim)
{
    lock(queue);
    if (was_busy && --queue->busy == 0 && is_empty(queue)) {
        unlock(queue);
        return CLAIM_PASS_DONE;
    }
    bool allowed;
    while ((allowed = queue_allows(queue, claimant->id)) && !can_start(queue) && !queue->serial)
        starve(queue, claimant);
    walktop_set_activity(WALKTOP_ACTIVITY_OTHER);
    bool taken = allowed && can_start(queue);
    if (taken) {
        queue->busy++;
        *claim = take(queue);
    }
    unlock(queue);
    return taken ? CLAIM_TAKEN : CLAIM_REFUSED;
}

void queue_wake(struct queue *queue)
{
    struct claimant *woken[MAX_WORKERS];
    unsigned count = 0;
    pthread_mutex_lock(&queue->lock);
    for (struct claimant **link = &queue->starving; *link;) {
        if (queue_allows(queue, (*link)->id))
            link = &(*link)->next;
        else
            woken[count++] = mark_woken(link);
    }
    pthread_mutex_unlock(&queue->lock);
    while (count > 0)
        pthread_cond_signal(&woken[--count]->wakeup);
}
