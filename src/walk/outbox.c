#include "walk/outbox.h"

#include <errno.h>
#include <string.h>

#define SEND_PERIOD_NS (40 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (200 * NS_PER_MS)

enum {
    BATCH_SIZE = 32 * 1024,
    MOST_SPARE_DIRS = 256,
    BLOCK_SIZE = 512, /* the unit of st_blocks everywhere */
    /* Always kept free, so that a batch can be closed at any point. */
    COUNTS_SIZE = sizeof(struct record) + sizeof(struct counts_record),
};

/* Returns where the text goes. */
static char *append(struct outbox *outbox, enum record_kind kind, const void *body,
                    size_t body_size, size_t text_length)
{
    struct record record = {(uint16_t)kind, (uint16_t)body_size, (uint32_t)text_length};
    char *at = mempcpy(outbox->records.bytes + outbox->used, &record, sizeof record);
    outbox->used += record_size(body_size, text_length);
    return body ? mempcpy(at, body, body_size) : at;
}

static void close_counts(struct outbox *outbox)
{
    struct counts_record *counts = &outbox->counts;
    if (!counts->totals.entries && !counts->totals.errors && !counts->totals.vanished &&
        !counts->work_ns && !counts->offline_files)
        return;
    if (counts->top)
        dir_retain(counts->top, 1);
    append(outbox, RECORD_COUNTS, counts, sizeof *counts, 0);
    *counts = (struct counts_record){.top = counts->top};
}

void outbox_guard(struct outbox *outbox, enum walktop_reason reason)
{
    if (outbox->guard != WALKTOP_REASON_UNATTRIBUTED)
        walktop_blocking_end();
    outbox->guard = reason;
    if (reason != WALKTOP_REASON_UNATTRIBUTED)
        walktop_blocking_begin(reason);
}

/* Sends on the worker's own thread, and books the time as sending. */
static void send_as_worker(struct outbox *outbox)
{
    struct walktop_walk *walk = outbox->walk;
    enum walktop_reason guard = outbox->guard;
    probe_instant_begin();
    outbox_guard(outbox, WALKTOP_REASON_UNATTRIBUTED);
    enum walktop_activity activity = walktop_set_activity(WALKTOP_ACTIVITY_SEND);
    walktop_operator_begin(walk->operators.send);
    uint64_t begin_ns = probe_latest_ns();
    probe_instant_end();

    delivery_send(walk, outbox->records.bytes, outbox->used, true);

    probe_instant_begin();
    walktop_operator_end(walk->operators.send);
    walktop_set_activity(activity);
    outbox_guard(outbox, guard);
    probe_instant_end();
    outbox->sent_at_ns = probe_latest_ns();
    outbox->not_work_ns += outbox->sent_at_ns - begin_ns;
}

static void send_batch(struct outbox *outbox)
{
    close_counts(outbox);
    if (outbox->used == 0)
        return;
    if (outbox->in_rescue)
        delivery_send(outbox->walk, outbox->records.bytes, outbox->used, false);
    else
        send_as_worker(outbox);
    outbox->used = 0;
    outbox->dir_sent = false;
}

static void make_room(struct outbox *outbox, size_t size)
{
    if (outbox->used + size + COUNTS_SIZE > outbox->records.capacity)
        send_batch(outbox);
}

static void append_named(struct outbox *outbox, enum record_kind kind, const void *body,
                         size_t body_size, const char *name)
{
    size_t length = strlen(name), size = record_size(body_size, length);
    size_t dir_length = outbox->dir->path_length, dir_size = record_size(0, dir_length);
    make_room(outbox, size + (outbox->dir_sent ? 0 : dir_size));
    if (!outbox->dir_sent) {
        /* A path can be longer than a whole batch. */
        if (!buffer_reserve(&outbox->records, dir_size + size + COUNTS_SIZE)) {
            walk_end(outbox->walk, -ENOMEM);
            return;
        }
        dir_path(outbox->dir, append(outbox, RECORD_DIR, NULL, 0, dir_length));
        outbox->dir_sent = true;
    }
    memcpy(append(outbox, kind, body, body_size, length), name, length);
}

static void add_heavy_dir(struct outbox *outbox, const struct dir_node *dir, struct cost cost,
                          bool finished)
{
    struct heavy_record heavy = {cost, dir->root->index, finished};
    size_t length = dir_length_below_root(dir), size = record_size(sizeof heavy, length);
    make_room(outbox, size);
    if (buffer_reserve(&outbox->records, size + COUNTS_SIZE))
        dir_path_below_root(dir, append(outbox, RECORD_HEAVY_DIR, &heavy, sizeof heavy, length));
    else
        walk_end(outbox->walk, -ENOMEM);
}

static void offer_finished(void *outbox, const struct dir_node *dir, struct cost total)
{
    add_heavy_dir(outbox, dir, total, true);
}

bool outbox_init(struct outbox *outbox, struct walktop_walk *walk)
{
    *outbox = (struct outbox){.walk = walk,
                              .finisher = {.offer = offer_finished,
                                           .context = outbox,
                                           .threshold = &walk->merger.heavy_threshold,
                                           .most_spares = MOST_SPARE_DIRS}};
    return buffer_reserve(&outbox->records, BATCH_SIZE + COUNTS_SIZE);
}

void outbox_destroy(struct outbox *outbox)
{
    dir_finisher_free(&outbox->finisher);
    buffer_free(&outbox->records);
}

static void count_under(struct outbox *outbox, struct dir_node *top)
{
    struct dir_node *before = outbox->counts.top;
    if (top == before)
        return;
    make_room(outbox, COUNTS_SIZE);
    close_counts(outbox);
    outbox->counts.top = top;
    if (top)
        dir_retain(top, 1);
    dir_release(&outbox->finisher, before);
}

void outbox_enter(struct outbox *outbox, struct dir_node *dir)
{
    count_under(outbox, dir->top);
    outbox->dir = dir;
    outbox->dir_sent = false;
    outbox->cost = (struct cost){0};
    outbox->linked_bytes = 0;
}

static struct cost unlinked_cost(const struct outbox *outbox)
{
    struct cost cost = outbox->cost;
    cost.bytes = minus(cost.bytes, outbox->linked_bytes);
    return cost;
}

struct cost outbox_leave(struct outbox *outbox)
{
    struct cost cost = outbox->cost;
    dir_add_cost(outbox->dir, unlinked_cost(outbox));
    outbox->cost = (struct cost){0};
    return cost;
}

void outbox_add_progress(struct outbox *outbox)
{
    struct cost threshold = atomic_cost_read(outbox->finisher.threshold),
                cost = unlinked_cost(outbox);
    for (const struct dir_node *dir = outbox->dir; dir; dir = dir->parent) {
        cost = cost_sum(cost, atomic_cost_read(&dir->total));
        if (dir->depth <= MAX_DIRECTORY_DEPTH && (cost.entries > 0 || outbox->in_rescue) &&
            is_heavy(cost, threshold))
            add_heavy_dir(outbox, dir, cost, false);
    }
}

void outbox_send_if_due(struct outbox *outbox, uint64_t now_ns)
{
    if (now_ns >= outbox->progress_at_ns + PROGRESS_PERIOD_NS) {
        outbox->progress_at_ns = now_ns;
        outbox_add_progress(outbox);
    }
    if (now_ns >= outbox->sent_at_ns + SEND_PERIOD_NS)
        send_batch(outbox);
}

void outbox_flush(struct outbox *outbox)
{
    count_under(outbox, NULL);
    send_batch(outbox);
}

void outbox_rescue(struct outbox *outbox, uint64_t stuck_ns)
{
    struct dir_node *dir = outbox->dir;
    struct cost stuck = {.work_ns = stuck_ns};
    outbox->in_rescue = outbox->counts.is_stuck = true;
    outbox->counts.work_ns += stuck_ns;
    dir_add_cost(dir, stuck);
    atomic_cost_add(&dir->own, stuck);
    outbox_add_progress(outbox);
    outbox_add_slow_dir(outbox, dir, cost_sum(outbox->cost, atomic_cost_read(&dir->own)));
    send_batch(outbox);
    outbox->in_rescue = outbox->counts.is_stuck = false;
}

static struct sizes sizes_of(const struct stat *status)
{
    if (!status)
        return (struct sizes){0};
    uint64_t blocks = (uint64_t)status->st_blocks;
    return (struct sizes){blocks > UINT64_MAX / BLOCK_SIZE ? UINT64_MAX : blocks * BLOCK_SIZE,
                          status->st_size > 0 ? (uint64_t)status->st_size : 0};
}

static struct identity link_identity(const struct outbox *outbox, const struct stat *status)
{
    const struct met_mount *mount = outbox->dir->mount;
    struct identity identity = identity_of(status);
    /* Other clients have other device numbers, so swap the mount's for its portable one. The XOR
     * keeps subvolumes apart, which have devices of their own but repeat inode numbers. */
    if (outbox->walk->sharing.judge)
        identity.device ^= mount->device ^ mount->portable_device;
    return identity;
}

void outbox_add_entry(struct outbox *outbox, const char *name, unsigned char type,
                      const struct stat *status)
{
    if (outbox->walk->op == WALKTOP_OP_LIST)
        status = NULL;
    struct sizes sizes = sizes_of(status);
    if (atomic_load_explicit(&outbox->walk->merger.wants_entries, memory_order_relaxed)) {
        struct entry_record entry = {sizes, type};
        append_named(outbox, RECORD_ENTRY, &entry, sizeof entry, name);
    }
    struct walktop_totals *totals = &outbox->counts.totals;
    if (outbox->dir->repeat) {
        sizes = (struct sizes){0};
    } else if (status && status->st_nlink > 1 && type != DT_DIR) {
        struct link_record link = {outbox->dir, link_identity(outbox, status), sizes};
        outbox->linked_bytes = saturating_add(outbox->linked_bytes, sizes.bytes);
        dir_retain(outbox->dir, 1);
        make_room(outbox, record_size(sizeof link, 0));
        append(outbox, RECORD_LINK, &link, sizeof link, 0);
    } else {
        totals->bytes = saturating_add(totals->bytes, sizes.bytes);
        if (type != DT_DIR)
            totals->apparent_bytes = saturating_add(totals->apparent_bytes, sizes.apparent_bytes);
    }
    totals->entries++;
    totals->dirs += type == DT_DIR;
    outbox->cost.entries++;
    outbox->cost.bytes = saturating_add(outbox->cost.bytes, sizes.bytes);
    walktop_count_entries(1);
}

void outbox_add_failure(struct outbox *outbox, const char *name, int error)
{
    /* A root that the user named cannot be said to have vanished. */
    if (error == ENOENT && (*name || outbox->dir->parent)) {
        outbox->counts.totals.vanished++;
        return;
    }
    if (error == LOST_TRACK) {
        outbox->walk->lost_track = true;
        error = ENOENT;
    }
    append_named(outbox, RECORD_ERROR, &error, sizeof error, name);
    outbox->counts.totals.errors++;
}

void outbox_add_slow_dir(struct outbox *outbox, const struct dir_node *dir, struct cost cost)
{
    char room[LISTED_PATH_SIZE];
    const char *path = dir_path_tail(dir, room, sizeof room);
    size_t length = strlen(path);
    make_room(outbox, record_size(sizeof cost, length));
    memcpy(append(outbox, RECORD_SLOW_DIR, &cost, sizeof cost, length), path, length);
}

void outbox_end_pass(struct outbox *outbox)
{
    append(outbox, RECORD_PASS_END, NULL, 0, 0);
    send_batch(outbox);
}
