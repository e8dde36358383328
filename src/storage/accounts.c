/* A mount is known only after its first requests were made. So each reading keeps the whole text of
 * every counter file, and a mount that is met later finds its starting point there. */
#include "storage/accounts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/kernel_files.h"
#include "base/text.h"
#include "storage/counters.h"
#include "storage/throttle.h"

/* A mount's `recent` totals cover the last two to three of these steps. */
#define RECENT_STEP_NS NS_PER_S

enum {
    RECENT_MARKS = 3,
    FEWEST_TELLING_SENDS = 20
};

struct counter_file {
    const struct counter_reader *reader;
    struct buffer buffer;
    const char *text; /* of the last reading; NULL if it could not be had */
};

struct mount_account {
    struct mount mount; /* its `device` is the one whose counters these are */
    const struct counter_file *file;
    bool gone; /* unmounted, and another mount now has its id or its counters */
    bool switched_off;
    struct mount_storage shown;
    struct kernel_counters last;
    struct storage_operation operations[MAX_COUNTED_OPERATIONS]; /* over the run, in last's order */
    struct throttles throttles;
    struct storage_totals marks[RECENT_MARKS]; /* earlier totals, newest first */
    uint64_t sends, pending_sum;               /* since marks[0] */
};

struct storage_accounts {
    const char *root;
    char process[PATH_MAX / 2]; /* its folder in /proc */
    pid_t worker;               /* if not 0, its cgroup is the one that counts */
    bool sought_cgroup, has_cgroup;
    struct cgroup cgroup;

    uint64_t read_at_ns;

    struct storage_totals totals;
    unsigned count;
    struct mount_account *items[MAX_MOUNTS];
    struct counter_file files[]; /* one for each reader, and then one that has none */
};

/* Finds the file that has the counters of a kind, or adds it to those that are read. */
static const struct counter_file *file_for(struct storage_accounts *accounts,
                                           const struct fs_kind *kind)
{
    const struct counter_reader *reader = kind->counters ? kind->counters : &disk_counters;
    struct counter_file *file = accounts->files;
    while (file->reader && file->reader != reader)
        file++;
    file->reader = reader;
    return file;
}

struct storage_accounts *storage_accounts_create(const char *root, pid_t pid)
{
    struct storage_accounts *accounts =
        calloc(1, sizeof *accounts + (fs_kind_count + 1) * sizeof *accounts->files);
    if (!accounts)
        return NULL;
    accounts->root = root;
    snprintf(accounts->process, sizeof accounts->process, "%s%s", root, proc_path(pid, "").text);
    for (size_t i = 0; i < fs_kind_count; i++)
        file_for(accounts, &fs_kinds[i]);
    return accounts;
}

void storage_accounts_destroy(struct storage_accounts *accounts)
{
    if (!accounts)
        return;
    for (unsigned i = 0; i < accounts->count; i++)
        free(accounts->items[i]);
    for (struct counter_file *file = accounts->files; file->reader; file++)
        buffer_free(&file->buffer);
    free(accounts);
}

/* btrfs gives its mounts made-up device numbers, but names a real device as their source. */
static dev_t device_of(const struct mount *mount)
{
    struct stat status;
    if (major(mount->device) == 0 && text_after(mount->source, "/dev/") &&
        stat(mount->source, &status) == 0 && S_ISBLK(status.st_mode))
        return status.st_rdev;
    return mount->device;
}

/* A disk's counters can be switched off, and then stay as they were. A partition goes by its disk.
 */
static bool is_switched_off(const char *root, dev_t device)
{
    struct buffer buffer = {0};
    const char *text = NULL;
    for (int up = 0; up < 2 && !text; up++)
        text = kernel_file_read(&buffer, "%s/sys/dev/block/%u:%u/%squeue/iostats", root,
                                major(device), minor(device), up ? "../" : "");
    bool off = text && *text == '0';
    buffer_free(&buffer);
    return off;
}

/* Returns false if the last reading has nothing for this mount. */
static bool parse(const struct mount_account *account, struct kernel_counters *counters)
{
    *counters = (struct kernel_counters){0};
    if (account->file->text && !account->gone && !account->switched_off)
        account->file->reader->parse(account->file->text, &account->mount, counters);
    return counters->operation_count > 0;
}

static bool have_same_counters(const struct mount_account *a, const struct mount_account *b)
{
    const struct counter_reader *reader = a->file->reader;
    if (a->file == b->file && reader->counts_together)
        return reader->counts_together(&a->mount, &b->mount);
    return a->mount.device == b->mount.device;
}

/* Compares a new account with an earlier one. The kernel gives the id and the device of a mount
 * that has gone to the next, and a mount that is made again is found by the same point. */
static void compare_with_earlier(struct mount_account *account, struct mount_account *earlier,
                                 const char *mountinfo)
{
    bool shares = !earlier->shown.repeats && have_same_counters(earlier, account);
    struct mount now;
    if (!earlier->gone && *earlier->mount.point &&
        (shares || earlier->mount.id == account->mount.id ||
         strcmp(earlier->mount.point, account->mount.point) == 0))
        earlier->gone = mount_describe_from(mountinfo, earlier->mount.id, &now) != 0 ||
                        !mount_is_same(&earlier->mount, &now);
    account->shown.repeats |= shares && !earlier->gone;
}

/* A mount that a program has seen may be in another namespace. Its file system has the same
 * counters under whichever point we know it by, and if we know none, none must match. */
static bool find_mount(const char *mountinfo, int id, const struct mount *seen, struct mount *mount)
{
    bool listed = mount_describe_from(mountinfo, id, mount) == 0;
    if (!seen || (listed && mount->device == seen->device))
        return listed;
    if (mount_of_device(mountinfo, seen->device, mount) != 0) {
        *mount = *seen;
        *mount->point = '\0';
    }
    return true;
}

void storage_accounts_add(struct storage_accounts *accounts, int mount_id, const struct mount *seen)
{
    char mountinfo[PATH_MAX];
    snprintf(mountinfo, sizeof mountinfo, "%smountinfo", accounts->process);
    struct mount_account *account =
        accounts->count < MAX_MOUNTS ? calloc(1, sizeof *account) : NULL;
    bool is_new = account && find_mount(mountinfo, mount_id, seen, &account->mount);
    for (unsigned i = 0; is_new && i < accounts->count; i++)
        is_new =
            accounts->items[i]->gone || !mount_is_same(&accounts->items[i]->mount, &account->mount);
    if (!is_new) {
        free(account);
        return;
    }
    struct mount_storage *shown = &account->shown;
    shown->key = account->mount.key;
    text_keep_tail(shown->point, sizeof shown->point, seen ? seen->point : account->mount.point);
    text_keep_tail(shown->fs_type, sizeof shown->fs_type, account->mount.fs_type);
    text_keep_tail(shown->source, sizeof shown->source, account->mount.source);
    account->mount.device = device_of(&account->mount);
    account->switched_off = is_switched_off(accounts->root, account->mount.device);
    account->file = file_for(accounts, account->mount.kind);
    for (unsigned i = 0; i < accounts->count; i++)
        compare_with_earlier(account, accounts->items[i], mountinfo);
    /* If the last reading lacks it, it has been mounted since, and its counters began at 0. */
    parse(account, &account->last);
    accounts->items[accounts->count++] = account;
}

static void read_client_limits(const struct storage_accounts *accounts,
                               struct mount_account *account, const struct kernel_counters *now)
{
    const struct counter_reader *reader = account->file->reader;
    account->shown.sessions = now->sessions;
    account->shown.transport = now->transport;
    account->shown.connections = now->connections;
    if (reader->read_slot_limit)
        account->shown.slot_limit =
            (unsigned)min_u64(reader->read_slot_limit(accounts->root, now), UINT_MAX);
}

void storage_accounts_set_worker(struct storage_accounts *accounts, pid_t pid)
{
    accounts->worker = pid;
}

static const struct cgroup *find_cgroup(struct storage_accounts *accounts)
{
    if (!accounts->sought_cgroup) {
        char membership[PATH_MAX], mountinfo[PATH_MAX];
        snprintf(membership, sizeof membership, "%s", proc_path(accounts->worker, "cgroup").text);
        if (!accounts->worker || access(membership, R_OK) != 0)
            snprintf(membership, sizeof membership, "%scgroup", accounts->process);
        snprintf(mountinfo, sizeof mountinfo, "%s/proc/self/mountinfo", accounts->root);
        accounts->has_cgroup = cgroup_find(&accounts->cgroup, "blkio", membership, mountinfo);
        accounts->sought_cgroup = true;
    }
    return accounts->has_cgroup ? &accounts->cgroup : NULL;
}

/* Returns the allowance used since the limits were last read. */
static uint64_t read_disk_limits(struct storage_accounts *accounts, struct mount_account *account,
                                 uint64_t reads)
{
    const struct cgroup *group = find_cgroup(accounts);
    if (!group)
        return 0;
    char devices[PATH_MAX / 2];
    snprintf(devices, sizeof devices, "%s/sys/dev/block", accounts->root);
    struct throttles before = account->throttles;
    throttles_read(&account->throttles, group, devices, account->mount.device);
    /* On the first reading the cgroup has no earlier count, so the device's reads stand in. */
    if (!before.count) {
        before = account->throttles;
        for (unsigned i = 0; i < before.count; i++)
            before.items[i].reads = minus(before.items[i].reads, reads);
    }
    const struct throttle *tightest;
    uint64_t allowance_ns = throttles_allowance_ns(&account->throttles, &before, &tightest);
    account->shown.reads_per_s_limit = tightest ? tightest->reads_per_s : 0;
    account->shown.bytes_per_s_limit = tightest ? tightest->bytes_per_s : 0;
    return allowance_ns;
}

static struct storage_totals change_between(const struct kernel_counters *before,
                                            const struct kernel_counters *now)
{
    struct storage_totals change = {.retransmits = minus(now->retransmits, before->retransmits)};
    for (unsigned i = 0; i < now->operation_count; i++) {
        change.requests += minus(now->operations[i].requests, before->operations[i].requests);
        change.queue_ns += minus(now->operations[i].queue_ns, before->operations[i].queue_ns);
        change.service_ns += minus(now->operations[i].service_ns, before->operations[i].service_ns);
    }
    return change;
}

static void count_operations(struct mount_account *account, const struct kernel_counters *now)
{
    for (unsigned i = 0; i < now->operation_count; i++) {
        const struct storage_operation *total = &now->operations[i];
        struct storage_operation change = *total;
        fields_subtract(&storage_operation_table, &change, &account->last.operations[i]);
        fields_add(&storage_operation_table, &account->operations[i], &change);
        memcpy(account->operations[i].name, total->name, sizeof total->name);
    }
}

/* The requests that a send finds unanswered tell how many are in flight while the mount is busy.
 * Round trips divided by the time would be lowered by a lull, and raised by the end of a stall. */
static void count_in_flight(struct mount_account *account, const struct kernel_counters *now)
{
    account->sends += minus(now->sends, account->last.sends);
    account->pending_sum += minus(now->pending_sum, account->last.pending_sum);
    if (account->sends < FEWEST_TELLING_SENDS)
        return;
    double pending = (double)account->pending_sum / (double)account->sends;
    /* Connections take turns, so of the others about half have one more than the sender's. */
    double others = pending * now->connections + fmin(pending, 1) * (now->connections - 1) / 2;
    account->shown.most_in_flight =
        (unsigned)fmax(account->shown.most_in_flight, fmin(round(others) + 1, UINT_MAX));
}

static void update_recent(struct mount_account *account)
{
    struct mount_storage *shown = &account->shown;
    if (shown->totals.span_ns - account->marks[0].span_ns >= RECENT_STEP_NS) {
        memmove(account->marks + 1, account->marks, sizeof account->marks - sizeof *account->marks);
        account->marks[0] = shown->totals;
        account->sends = account->pending_sum = 0;
    }
    shown->recent = shown->totals;
    fields_subtract(&storage_totals_table, &shown->recent, &account->marks[RECENT_MARKS - 1]);
}

/* Returns what the mount has added to the run, which is nothing if `span_ns` is 0. */
static struct storage_totals read_mount(struct storage_accounts *accounts,
                                        struct mount_account *account, uint64_t span_ns)
{
    struct mount_storage *shown = &account->shown;
    struct kernel_counters now;
    if (!parse(account, &now))
        return (struct storage_totals){0};
    if (!shown->counters)
        read_client_limits(accounts, account, &now);
    shown->counters = account->file->reader->kind;
    shown->totals.kinds = 1U << shown->counters;

    struct storage_totals change = change_between(&account->last, &now);
    change.span_ns = span_ns;
    uint64_t reads = minus(now.operations[0].requests, account->last.operations[0].requests);
    if (shown->counters == COUNTERS_BLOCK && reads) /* a cached walk need not read the cgroup */
        change.allowance_ns = read_disk_limits(accounts, account, reads);

    if (span_ns) {
        fields_add(&storage_totals_table, &shown->totals, &change);
        count_operations(account, &now);
        count_in_flight(account, &now);
        update_recent(account);
    }
    account->last = now;
    return span_ns ? change : (struct storage_totals){0};
}

void storage_accounts_read(struct storage_accounts *accounts, uint64_t now_ns, bool counts)
{
    uint64_t span_ns = counts ? minus(now_ns, accounts->read_at_ns) : 0;
    accounts->read_at_ns = now_ns;
    for (struct counter_file *file = accounts->files; file->reader; file++) {
        const char *path = file->reader->file;
        file->text = kernel_file_read(&file->buffer, "%s%s",
                                      *path == '/' ? accounts->root : accounts->process, path);
    }

    uint64_t allowance_ns = 0;
    for (unsigned i = 0; i < accounts->count; i++) {
        struct storage_totals change = read_mount(accounts, accounts->items[i], span_ns);
        allowance_ns = max_u64(allowance_ns, change.allowance_ns);
        change.span_ns = change.allowance_ns = 0; /* times are not summed over mounts */
        if (!accounts->items[i]->shown.repeats)
            fields_add(&storage_totals_table, &accounts->totals, &change);
        accounts->totals.kinds |= accounts->items[i]->shown.totals.kinds;
    }
    accounts->totals.allowance_ns += allowance_ns;
    if (accounts->totals.kinds)
        accounts->totals.span_ns += span_ns;
}

static void list_operations(const struct mount_account *account, unsigned index,
                            struct storage *storage)
{
    for (unsigned i = 0; i < account->last.operation_count; i++) {
        if (!account->operations[i].requests || storage->operation_count == MAX_OPERATIONS)
            continue;
        storage->operations[storage->operation_count] = account->operations[i];
        storage->operations[storage->operation_count++].mount = index;
    }
}

void storage_accounts_get(const struct storage_accounts *accounts, struct storage *storage,
                          struct storage_totals *totals)
{
    *totals = accounts->totals;
    storage->mount_count = accounts->count;
    storage->operation_count = 0;
    for (unsigned i = 0; i < accounts->count; i++) {
        storage->mounts[i] = accounts->items[i]->shown;
        list_operations(accounts->items[i], i, storage);
    }
    storage_sort_operations(storage);
}
