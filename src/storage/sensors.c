/* The counters are read by a thread, the reader, whenever the poller asks. Everything in `shared`
 * belongs to the reader from the post of `asked` until that of `answered`, and to the poller
 * otherwise. So neither needs a lock, and a reader that the kernel holds up only makes the figures
 * older. */
#include "storage/sensors.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/kernel_files.h"
#include "base/thread.h"
#include "storage/accounts.h"
#include "storage/response.h"
#include "storage/steal.h"

#define READING_INTERVAL_NS (190 * NS_PER_MS) /* every other poll, at the default interval */
/* The verdict looks at four seconds, and without a reading in them would miss a client's limit. */
#define LONGEST_INTERVAL_NS (3 * NS_PER_S / 2)
#define LONGEST_WAIT_NS (500 * NS_PER_MS)

enum {
    /* With hundreds of NFS mounts a reading takes milliseconds. It gets 1/200 of a CPU. */
    INTERVAL_PER_COST = 200
};

struct sensors {
    /* The poller's. */
    struct response_timer *response;
    bool has_reader;
    bool reading; /* the reader has `shared` */
    bool was_paused;
    bool has_gap; /* the run's clock has stood still since the last reading */
    uint64_t asked_at_ns;
    double steal_ratio;
    uint64_t cpu_ns, stolen_ns; /* of the workers, up to the last poll */
    unsigned next_index, met_count;
    int met[MAX_MOUNTS]; /* the ids of the first mounts */
    /* Each is set before its id is shared, and never changes. */
    struct mount *seen[MAX_MOUNTS];
    _Atomic pid_t worker;

    struct {
        struct storage_accounts *accounts;
        unsigned id_count;
        int ids[MAX_MOUNTS];
        bool counts; /* as for storage_accounts_read */
        struct steal steal;
        uint64_t cost_ns;
    } shared;

    sem_t asked, answered;
    atomic_bool ending;
    atomic_int owners;
};

static void release(struct sensors *sensors)
{
    if (atomic_fetch_sub(&sensors->owners, 1) > 1)
        return;
    storage_accounts_destroy(sensors->shared.accounts);
    for (unsigned i = 0; i < MAX_MOUNTS; i++)
        free(sensors->seen[i]);
    sem_destroy(&sensors->asked);
    sem_destroy(&sensors->answered);
    free(sensors);
}

static void *read_when_asked(void *argument)
{
    struct sensors *sensors = argument;
    pthread_setname_np(pthread_self(), "storage");
    struct buffer buffer = {0};
    for (unsigned added = 0; !sensors->ending;) {
        if (sem_wait(&sensors->asked) != 0 || sensors->ending)
            continue;
        for (; added < sensors->shared.id_count; added++)
            storage_accounts_add(sensors->shared.accounts, sensors->shared.ids[added],
                                 sensors->seen[added]);
        storage_accounts_set_worker(sensors->shared.accounts, sensors->worker);
        uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        storage_accounts_read(sensors->shared.accounts, monotonic_ns(), sensors->shared.counts);
        steal_update(&sensors->shared.steal, kernel_file_read(&buffer, "/proc/stat"));
        sensors->shared.cost_ns = minus(clock_ns(CLOCK_THREAD_CPUTIME_ID), cpu_ns);
        sem_post(&sensors->answered);
    }
    buffer_free(&buffer);
    release(sensors);
    return NULL;
}

static void ask(struct sensors *sensors)
{
    sensors->shared.id_count = (unsigned)min_u64(sensors->met_count, MAX_MOUNTS);
    memcpy(sensors->shared.ids, sensors->met, sensors->shared.id_count * sizeof *sensors->met);
    sensors->shared.counts = !sensors->has_gap;
    sensors->has_gap = false;
    sensors->reading = true;
    sem_post(&sensors->asked);
}

/* Returns whether the poller has `shared`. The deadline is by CLOCK_REALTIME; 0 does not wait. */
static bool await_reading(struct sensors *sensors, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    while (sensors->reading) {
        if ((deadline_ns ? sem_timedwait(&sensors->answered, &deadline)
                         : sem_trywait(&sensors->answered)) == 0)
            sensors->reading = false;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

struct sensors *sensors_create(void)
{
    struct sensors *sensors = calloc(1, sizeof *sensors);
    if (!sensors || !(sensors->response = response_timer_create())) {
        free(sensors);
        return NULL;
    }
    sem_init(&sensors->asked, 0, 0);
    sem_init(&sensors->answered, 0, 0);
    sensors->owners = 1;
    return sensors;
}

void sensors_start_counters(struct sensors *sensors, pid_t pid)
{
    sensors->shared.accounts = storage_accounts_create("", pid);
    sensors->owners = 2;
    sensors->has_reader = sensors->shared.accounts &&
                          thread_start(NULL, THREAD_SMALL_STACK, read_when_asked, sensors) == 0;
    /* The caller would have to wait for the first reading anyway, so it takes that itself. */
    if (sensors->has_reader)
        storage_accounts_read(sensors->shared.accounts, monotonic_ns(), false);
    else
        sensors->owners = 1;
}

void sensors_destroy(struct sensors *sensors)
{
    if (!sensors)
        return;
    response_timer_destroy(sensors->response);
    sensors->ending = true;
    sem_post(&sensors->asked);
    release(sensors);
}

void sensors_add_mount(struct sensors *sensors, unsigned index, int mount_id)
{
    if (index < sensors->next_index)
        return;
    sensors->next_index = index + 1;
    if (mount_id >= 0 && sensors->met_count++ < MAX_MOUNTS)
        sensors->met[sensors->met_count - 1] = mount_id;
}

void sensors_add_seen_mount(struct sensors *sensors, unsigned index, const struct mount *mount,
                            pid_t worker)
{
    unsigned at = sensors->met_count;
    sensors_add_mount(sensors, index, mount->id);
    if (sensors->met_count > at && at < MAX_MOUNTS && (sensors->seen[at] = malloc(sizeof *mount)))
        *sensors->seen[at] = *mount;
    sensors->worker = worker;
}

static void fill(struct sensors *sensors, struct snapshot *snapshot)
{
    storage_accounts_get(sensors->shared.accounts, &snapshot->storage, &snapshot->frame.storage);
    snapshot->storage.unlisted_count = (unsigned)minus(sensors->met_count, MAX_MOUNTS);
    sensors->steal_ratio = sensors->shared.steal.ratio;
}

/* The workers lose as much for each second on a CPU as everything else on the machine does. */
static void estimate_steal(struct sensors *sensors, struct frame *frame)
{
    double more_cpu_ns = (double)minus(frame->sum.cpu_ns, sensors->cpu_ns);
    sensors->cpu_ns = frame->sum.cpu_ns;
    frame->stolen_ns = sensors->stolen_ns += (uint64_t)(sensors->steal_ratio * more_cpu_ns);
}

/* Fills in the latest figures. Returns whether the reader is free to be asked for new ones. */
static bool take_figures(struct sensors *sensors, const char *path, struct snapshot *snapshot,
                         uint64_t deadline_ns)
{
    response_timer_poll(sensors->response, path, &snapshot->frame);
    if (sensors->has_reader)
        estimate_steal(sensors, &snapshot->frame);
    /* Other processes' requests are left out for as long as the run's clock stands still. */
    sensors->has_gap |= sensors->was_paused || snapshot->frame.after_stop;
    sensors->was_paused = snapshot->paused;
    if (!sensors->has_reader || !await_reading(sensors, deadline_ns))
        return false;
    fill(sensors, snapshot);
    return true;
}

static bool reading_is_due(const struct sensors *sensors, const struct snapshot *snapshot)
{
    /* Keep the first reading until a mount is met, so that the lookup of the root counts too. */
    if (!sensors->met_count)
        return false;
    if (snapshot->paused || sensors->has_gap)
        return snapshot->paused != sensors->has_gap; /* as a pause begins, and once it has ended */
    uint64_t interval_ns = clamp_u64(sensors->shared.cost_ns * INTERVAL_PER_COST,
                                     READING_INTERVAL_NS, LONGEST_INTERVAL_NS);
    return sensors->shared.id_count < min_u64(sensors->met_count, MAX_MOUNTS) ||
           minus(snapshot->frame.elapsed_ns, sensors->asked_at_ns) >= interval_ns;
}

void sensors_poll(struct sensors *sensors, const char *path, struct snapshot *snapshot)
{
    if (take_figures(sensors, path, snapshot, 0) && reading_is_due(sensors, snapshot)) {
        sensors->asked_at_ns = snapshot->frame.elapsed_ns;
        ask(sensors);
    }
}

uint64_t sensors_wind_down(struct sensors *sensors)
{
    return response_timer_finish(sensors->response);
}

void sensors_finish(struct sensors *sensors, const char *path, struct snapshot *snapshot)
{
    uint64_t deadline_ns = clock_ns(CLOCK_REALTIME) + LONGEST_WAIT_NS;
    if (!take_figures(sensors, path, snapshot, deadline_ns))
        return;
    ask(sensors);
    if (await_reading(sensors, deadline_ns))
        fill(sensors, snapshot);
}
