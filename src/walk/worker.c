#include "walk/worker.h"

#include <stdio.h>
#include <stdlib.h>

#include "walk/scanner.h"

enum rest {
    REST_NONE,
    REST_PAUSED,
    REST_RETIRED
};

struct worker {
    _Atomic(enum rest) rest;
    sem_t roused;
    struct scanner scanner;
};

struct worker *worker_create(struct walktop_walk *walk, unsigned id)
{
    struct worker *worker = malloc(sizeof *worker);
    if (!worker || !scanner_init(&worker->scanner, walk, id)) {
        free(worker);
        return NULL;
    }
    worker->rest = REST_NONE;
    sem_init(&worker->roused, 0, 0);
    return worker;
}

void worker_destroy(struct worker *worker)
{
    scanner_destroy(&worker->scanner);
    sem_destroy(&worker->roused);
    free(worker);
}

struct walktop_walk *worker_walk(const struct worker *worker)
{
    return worker->scanner.walk;
}

static enum rest rest_due(const struct worker *worker)
{
    const struct pool *pool = &worker_walk(worker)->pool;
    if (pool->ending)
        return REST_NONE;
    return worker->scanner.claimant.id >= pool->wanted ? REST_RETIRED
           : pool->paused                              ? REST_PAUSED
                                                       : REST_NONE;
}

void worker_rouse(struct worker *worker)
{
    enum rest rest = worker->rest;
    if (rest != REST_NONE && rest != rest_due(worker))
        sem_post(&worker->roused);
}

/* The worker says that it rests before it looks again, and the conductor looks after the change is
 * made, so one of them sees the other. A serial walk has no conductor, and listens in its place. */
static void take_rest(struct worker *worker, enum rest rest)
{
    struct walktop_walk *walk = worker_walk(worker);
    worker->rest = rest;
    while (rest_due(worker) == rest)
        sem_wait(walk->queue.serial ? &walk->pool.changed : &worker->roused);
    worker->rest = REST_NONE;
}

static void do_step(struct scanner *scanner, const struct claim *claim)
{
    const struct walktop_walk *walk = scanner->walk;
    probe_instant_begin();
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    walktop_step_begin(walk->chunk_loop);
    walktop_operator_begin(walk->operators.scan);
    outbox_guard(&scanner->outbox, WALKTOP_REASON_STORAGE_METADATA);
    probe_instant_end();

    scanner_scan(scanner, claim);

    probe_instant_begin();
    outbox_guard(&scanner->outbox, WALKTOP_REASON_UNATTRIBUTED);
    walktop_operator_end(walk->operators.scan);
    walktop_step_end(walk->chunk_loop);
    walktop_set_activity(WALKTOP_ACTIVITY_OTHER);
    probe_instant_end();
}

static enum claim_result await_claim(struct scanner *scanner, bool was_busy, struct claim *claim)
{
    struct walktop_walk *walk = scanner->walk;
    if (!walk->pool.paused)
        walktop_set_location("");
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_PEERS);
    return queue_await(&walk->queue, &scanner->claimant, was_busy, claim);
}

/* Works until the queue refuses this worker, by when it holds nothing. */
static void work(struct scanner *scanner)
{
    struct claim claim;
    enum claim_result result = CLAIM_REFUSED;
    while ((result = await_claim(scanner, result == CLAIM_TAKEN, &claim)) != CLAIM_REFUSED) {
        if (result == CLAIM_PASS_DONE) {
            outbox_end_pass(&scanner->outbox);
            continue;
        }
        do
            do_step(scanner, &claim);
        while (queue_claim_more(&scanner->walk->queue, scanner->claimant.id, &claim));
        outbox_send(&scanner->outbox);
    }
}

static void serve_until_retired(struct worker *worker)
{
    struct walktop_walk *walk = worker_walk(worker);
    for (enum rest rest; !walk->pool.ending && (rest = rest_due(worker)) != REST_RETIRED;) {
        if (rest == REST_PAUSED)
            take_rest(worker, rest);
        else
            work(&worker->scanner);
    }
}

void worker_run(struct worker *worker)
{
    struct walktop_walk *walk = worker_walk(worker);
    char name[16];
    snprintf(name, sizeof name, "worker %u", worker->scanner.claimant.id % MAX_WORKERS);
    pthread_setname_np(pthread_self(), name);
    /* Once at least, since a serial worker owes the sink its last call even if it does no work. */
    for (bool first = true; first || !walk->pool.ending; first = false) {
        int error = walktop_attach_worker(walk->profiler, worker->scanner.claimant.id);
        if (error)
            walk_fail(walk, error);
        if (first && walk->queue.serial)
            delivery_begin_pass(walk);
        serve_until_retired(worker);
        if (walk->queue.serial)
            delivery_finish(walk);
        walktop_detach();
        take_rest(worker, REST_RETIRED);
    }
}
