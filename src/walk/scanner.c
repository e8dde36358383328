#include "walk/scanner.h"

#include "walk/calls.h"
#include "walk/files.h"
#include "walk/inspection.h"
#include "walk/listing.h"
#include "walk/opening.h"
#include "walk/spreading.h"
#include "walk/visit.h"

/* Returns what the visit cost. A file with several links counts in full here. */
static struct cost end_visit(struct worker *worker)
{
    worker->visit.outlasts_retirement = false;
    visit_book_time(worker);
    if (worker_must_yield(worker))
        outbox_add_progress(&worker->outbox);
    return outbox_leave(&worker->outbox);
}

/* Ends one of the directory's parts and its reference. The last part reports the whole cost. */
static void finish_part(struct worker *worker, struct dir_node *dir, struct cost cost)
{
    /* Only an existing part can add another, so the only part needs no atomic addition. */
    bool last = dir->parts == 1;
    if (!last) {
        atomic_cost_add(&dir->own, cost);
        cost = (struct cost){0};
        last = --dir->parts == 0;
    }
    cost = cost_sum(cost, atomic_cost_read(&dir->own));
    if (last && cost.entries > 0 && cost.work_ns > peek(&worker->walk->merger.slow_dir_ns))
        outbox_add_slow_dir(&worker->outbox, dir, cost);
    dir_release(&worker->outbox.finisher, dir);
}

/* Queues the directories that wait in one which was opened only to reach them. */
static void queue_waiting(struct worker *worker)
{
    struct visit *visit = &worker->visit;
    struct dir_node *dir = visit->dir;
    if (visit->descriptor < 0)
        dir_drop_waiting(dir);
    for (struct task *task = dir->waiting; task; task = task->next)
        dir_inherit((struct dir_node *)task);
    visit->subdirs = chain_of(dir->waiting);
    dir->waiting = NULL;
    visit_queue_subdirs(worker, false);
}

static void scan_directory(struct worker *worker, struct dir_node *dir)
{
    struct visit *visit = &worker->visit;
    visit_begin(worker, dir);
    walktop_operator_begin(worker->walk->operators.list);
    if (dir->task.kind == TASK_OPEN && (visit->descriptor = opening_open(worker)) >= 0)
        spreading_begin(worker);
    if (visit->descriptor >= 0 && !dir->in_transit)
        listing_read(worker);
    else
        walktop_operator_end(worker->walk->operators.list);
    if (dir->in_transit)
        queue_waiting(worker);
    call_return(worker, dir, visit->descriptor);
    finish_part(worker, dir, end_visit(worker));
}

static void scan_slice(struct worker *worker, struct backlog *backlog, struct names slice)
{
    struct visit *visit = &worker->visit;
    struct dir_node *dir = backlog->dir;
    visit_begin(worker, dir);
    visit->descriptor = call_reach(worker, dir);
    if (visit->descriptor >= 0) {
        visit->names = slice;
        files_examine(worker, backlog);
    } else {
        for (unsigned i = 0; i < slice.count; i++)
            outbox_add_failure(&worker->outbox, names_at(slice, i)->d_name, -visit->descriptor);
    }
    /* If the directory was kept open, the backlog is its user, and gives it up below. */
    if (dir->descriptor < 0)
        call_return(worker, dir, visit->descriptor);
    atomic_cost_add(&dir->own, end_visit(worker));
    if (--backlog->references == 0) {
        memory_free(backlog);
        call_forgo(worker, dir);
        finish_part(worker, dir, (struct cost){0});
    }
}

static void hand_back_tasks(struct worker *worker)
{
    queue_push(&worker->walk->queue, chain_of(worker->tasks));
    worker->tasks = NULL;
}

static void scan_tasks(struct worker *worker)
{
    /* The chunk may have been lowered since the claim. */
    const atomic_uint *chunk = &worker->walk->queue.chunk;
    for (unsigned done = 0; worker->tasks && done < *chunk; done++) {
        struct task *task = worker->tasks;
        if (task->kind == TASK_OPEN ? !take_permit(worker, MAY_YIELD) : worker_must_yield(worker))
            break;
        worker->tasks = task->next;
        if (task->kind == TASK_ROOTS)
            inspection_run(worker);
        else
            scan_directory(worker, (struct dir_node *)task);
    }
    hand_back_tasks(worker);
}

void scanner_scan(struct worker *worker, const struct claim *claim)
{
    worker->run_queue_ns = probe_run_queue_ns();
    worker->clock_ns = worker->settled_ns = probe_latest_ns();
    worker->booked_not_work_ns = worker->outbox.not_work_ns;
    worker->tasks = claim->tasks;
    if (claim->backlog)
        scan_slice(worker, claim->backlog, claim->slice);
    else
        scan_tasks(worker);
}

void scanner_give_up(struct worker *worker)
{
    hand_back_tasks(worker);
    inspection_hand_on(worker);
    visit_queue_subdirs(worker, true);
    visit_queue_names(worker, FEWEST_SLICE_NAMES);
}

static void discard(struct walktop_walk *walk, struct mount_queue *queue)
{
    for (int lane = 0; lane < LANES; lane++) {
        for (struct task *task = queue->lanes[lane].top, *next; task; task = next) {
            next = task->next;
            if (task->kind == TASK_ROOTS)
                continue;
            struct dir_node *dir = (struct dir_node *)task;
            struct dir_node *used = task->kind == TASK_OPEN ? dir->parent : dir;
            if (used)
                descriptor_forgo(&walk->descriptors, used);
            dir_drop_waiting(dir);
            dir_release(NULL, dir);
        }
    }
    for (struct backlog *backlog; (backlog = queue->first_backlog);) {
        queue->first_backlog = backlog->next;
        descriptor_forgo(&walk->descriptors, backlog->dir);
        dir_release(NULL, backlog->dir);
        memory_free(backlog);
    }
}

void scanner_discard_queue(struct walktop_walk *walk)
{
    discard(walk, &walk->queue.unplaced);
    for (unsigned i = 0; i < walk->mounts.count; i++)
        discard(walk, &walk->mounts.items[i]->queue);
}
