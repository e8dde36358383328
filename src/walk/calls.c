#include "walk/calls.h"

void call_return_from_rescue(struct worker *worker)
{
    struct walktop_walk *walk = worker->walk;
    int error = errno;
    pthread_mutex_lock(&walk->pool.rescue_lock);
    if (worker->stuck_on) {
        worker->stuck_on->replaced_workers -= worker->replaced;
        queue_set_aside(&walk->queue, &worker->stuck_on->queue, false);
    }
    worker->stuck_on = NULL;
    worker->stuck = worker->replaced = false;
    pthread_mutex_unlock(&walk->pool.rescue_lock);
    bell_ring(&walk->pool.changed);
    errno = error;
}

/* NFS answers ESTALE for an entry that another client has removed. But it answers the same for
 * every entry once the export is withdrawn, so ask whether the top of the mount is still there. */
int call_error(struct worker *worker, int error)
{
    const struct met_mount *mount = worker->visit.dir->mount;
    if (error != ESTALE || !mount)
        return error;
    struct stat status;
    take_permit(worker, NO_YIELD);
    call_begin(worker, CALL_STAT);
    int top_error = kernel_stat(worker->walk->roots.base, mount->path, FRESHNESS_SERVER, &status);
    call_end(worker);
    return top_error && top_error != ENOENT ? ESTALE : ENOENT;
}

int call_open(struct worker *worker, int parent, const char *name, int flags,
              enum freshness freshness, struct stat *status)
{
    call_begin(worker, CALL_OPEN);
    int descriptor = descriptor_open_and_stat(parent, name, flags, freshness, status);
    call_end(worker);
    return descriptor;
}

void call_close(struct worker *worker, int descriptor)
{
    call_begin(worker, CALL_CLOSE);
    close(descriptor);
    call_end(worker);
}

void call_forgo(struct worker *worker, struct dir_node *dir)
{
    call_begin(worker, CALL_CLOSE);
    descriptor_forgo(&worker->walk->descriptors, dir);
    call_end(worker);
}

void call_return(struct worker *worker, struct dir_node *dir, int descriptor)
{
    if (dir->descriptor >= 0)
        call_forgo(worker, dir);
    else if (descriptor >= 0)
        call_close(worker, descriptor);
}

int call_reach(struct worker *worker, const struct dir_node *dir)
{
    if (dir->descriptor >= 0)
        return dir->descriptor;
    take_permit(worker, NO_YIELD);
    call_begin(worker, CALL_OPEN);
    int descriptor = descriptor_reopen(worker->walk->roots.base, dir, &worker->path);
    call_end(worker);
    if (descriptor >= 0)
        return descriptor;
    int error = call_error(worker, -descriptor);
    return error == ENOENT ? -LOST_TRACK : -error;
}
