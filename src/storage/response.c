/* Each mount that is measured has a thread, which may be stuck in the kernel for ever. So the
 * thread shares with the poller only an `exchange`, which the last of the two to leave frees: the
 * poller publishes how often to ask and until when, and the thread publishes its answers. */
#include "storage/response.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/published.h"
#include "base/random.h"
#include "base/statx.h"
#include "base/thread.h"
#include "probe/probe.h"
#include "storage/mounts.h"
#include "storage/response_meter.h"

#define SHORTEST_LEASE_NS (150 * NS_PER_MS)
#define LONGEST_LEASE_NS (5 * NS_PER_S)
#define FOLLOW_AFTER_NS NS_PER_S
#define LONGEST_FINISH_NS (300 * NS_PER_MS)

enum {
    MAX_TARGETS = 32,
    KEPT_ANSWERS = 256,
    /* The wait for the idle time is at most 1/50 of the run. A run that was cut short may wait
     * 1/16, since it leaves a queue to drain and nobody is timing it. */
    FINISH_PART = 50,
    CUT_SHORT_PART = 16,
    BUSY_THREADS = 2,
    FINISH_REQUESTS = 5
};

enum mount_timing {
    MOUNT_UNKNOWN,
    MOUNT_LOCAL,
    MOUNT_UNTIMED, /* shared, but with no request to time */
    MOUNT_TIMED
};

struct exchange {
    atomic_int owners;
    int wakeup; /* an eventfd, written when the next three change */

    published gap_ns, until_ns; /* a lease: the mean time between requests, and when they cease */
    atomic_bool closed;

    _Atomic enum mount_timing timing;
    atomic_uint mount_key; /* set before any answer */
    published sent_at_ns;  /* of the request that is out, or 0 */
    published answer_count;
    struct {
        published sent_at_ns, took_ns;
    } answers[KEPT_ANSWERS];

    char path[];
};

static void exchange_release(struct exchange *exchange)
{
    if (atomic_fetch_sub(&exchange->owners, 1) > 1)
        return;
    close(exchange->wakeup);
    free(exchange);
}

/* ---- The measuring thread ---- */

typedef int request_function(int descriptor);

static int ask_for_space(int descriptor)
{
    struct statfs space;
    return fstatfs(descriptor, &space);
}

static int ask_for_attributes(int descriptor)
{
    struct statx status;
    return kernel_statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_MTIME, &status);
}

static int ask_for_ceph_entries(int descriptor)
{
    char path[32], count[32]; /* fgetxattr does not take an O_PATH descriptor */
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return getxattr(path, CEPH_ENTRIES, count, sizeof count) < 0 ? -1 : 0;
}

static request_function *const request_functions[] = {
    [TIMED_REQUEST_NONE] = NULL,
    [TIMED_REQUEST_STATFS] = ask_for_space,
    [TIMED_REQUEST_FORCED_STATX] = ask_for_attributes,
    [TIMED_REQUEST_CEPH_ENTRIES] = ask_for_ceph_entries,
};

/* Returns -1 if the point no longer leads to that mount. */
static int open_top(const struct mount *mount)
{
    int descriptor = open(mount->point, O_PATH | O_CLOEXEC);
    if (descriptor < 0 || mount_id_of(descriptor) == mount->id)
        return descriptor;
    close(descriptor);
    return -1;
}

static request_function *identify(struct exchange *exchange, struct mount *mount)
{
    int descriptor = open(exchange->path, O_PATH | O_CLOEXEC), id = mount_id_of(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    bool shared = mount_describe(0, id, mount) == 0 && mount->kind->shared;
    request_function *request = NULL;
    if (shared && (descriptor = open_top(mount)) >= 0) {
        close(descriptor);
        request = request_functions[mount->kind->timed_request];
    }
    exchange->timing = request ? MOUNT_TIMED : shared ? MOUNT_UNTIMED : MOUNT_LOCAL;
    return request;
}

/* An automounter unmounts what is not in use, and mounts it again under another id. */
static void follow_remount(struct mount *mount)
{
    struct mount now;
    if (mount_containing(mount->point, &now) == 0 && now.key == mount->key)
        mount->id = now.id;
}

/* Waits until `share` of a gap has passed since the last request. Returns false once closed. */
static bool await_next_request(struct exchange *exchange, uint64_t last_ns, double share)
{
    while (!exchange->closed) {
        uint64_t now_ns = monotonic_ns();
        bool leased = now_ns < peek(&exchange->until_ns);
        uint64_t due_ns =
            last_ns ? last_ns + (uint64_t)(share * (double)peek(&exchange->gap_ns)) : 0;
        if (leased && now_ns >= due_ns)
            return true;
        struct timespec left = timespec_of(minus(due_ns, now_ns));
        eventfd_t count;
        if (ppoll(&(struct pollfd){exchange->wakeup, POLLIN, 0}, 1, leased ? &left : NULL, NULL) >
            0)
            eventfd_read(exchange->wakeup, &count);
    }
    return false;
}

/* Time spent waiting for a CPU after the answer came is this machine's, not the storage's.
 *
 * Nothing is kept open between requests: a watched program could then not unmount the file system,
 * nor on NFS be rid of the file that was held. */
static uint64_t send_request(struct exchange *exchange, request_function *request,
                             struct mount *mount, int schedstat)
{
    int descriptor = open_top(mount);
    if (descriptor < 0) {
        follow_remount(mount);
        return monotonic_ns();
    }
    uint64_t queued_before_ns = 0, queued_ns = 0, sent_at_ns = monotonic_ns();
    bool queue_known = schedstat >= 0 && schedstat_read_delay(schedstat, &queued_before_ns);
    publish(&exchange->sent_at_ns, sent_at_ns);
    bool answered = request(descriptor) == 0;
    publish(&exchange->sent_at_ns, 0);
    uint64_t took_ns = monotonic_ns() - sent_at_ns;
    if (queue_known && schedstat_read_delay(schedstat, &queued_ns))
        took_ns = minus(took_ns, queued_ns - queued_before_ns);
    close(descriptor);
    if (answered && took_ns > 0) {
        uint64_t count = peek(&exchange->answer_count);
        publish(&exchange->answers[count % KEPT_ANSWERS].sent_at_ns, sent_at_ns);
        publish(&exchange->answers[count % KEPT_ANSWERS].took_ns, took_ns);
        publish(&exchange->answer_count, count + 1);
    }
    return sent_at_ns;
}

static void *measure(void *argument)
{
    struct exchange *exchange = argument;
    struct mount mount;
    request_function *request = identify(exchange, &mount);
    if (request) {
        exchange->mount_key = mount.key;
        int schedstat = schedstat_open();
        uint64_t seed = monotonic_ns(), last_ns = 0;
        /* Uneven gaps keep it from falling into step with the load. */
        while (await_next_request(exchange, last_ns, 0.5 + random_below(&seed, 1000) / 1000.0))
            last_ns = send_request(exchange, request, &mount, schedstat);
        if (schedstat >= 0)
            close(schedstat);
    }
    exchange_release(exchange);
    return NULL;
}

/* ---- The poller ---- */

struct timed_mount {
    struct exchange *exchange;
    bool started;
    uint64_t answers_read;
    struct response_meter meter;
};

struct response_timer {
    unsigned count;
    struct timed_mount *targets[MAX_TARGETS];
    struct timed_mount *current;
    uint64_t current_seen_ns; /* when the work was last there */
    uint64_t polled_at_ns, continued_at_ns;
    bool finishing;
    struct response_totals totals;
    struct response response; /* of the last mount that gave any */
};

struct response_timer *response_timer_create(void)
{
    return calloc(1, sizeof(struct response_timer));
}

static void target_destroy(struct timed_mount *target)
{
    target->exchange->closed = true;
    if (target->started)
        eventfd_write(target->exchange->wakeup, 1);
    exchange_release(target->exchange);
    free(target);
}

void response_timer_destroy(struct response_timer *timer)
{
    for (unsigned i = 0; timer && i < timer->count; i++)
        target_destroy(timer->targets[i]);
    free(timer);
}

static struct timed_mount *target_create(const char *path)
{
    size_t size = strlen(path) + 1;
    struct timed_mount *target = calloc(1, sizeof *target);
    struct exchange *exchange = calloc(1, sizeof *exchange + size);
    if (!target || !exchange) {
        free(target);
        free(exchange);
        return NULL;
    }
    exchange->owners = 1;
    exchange->wakeup = -1;
    memcpy(exchange->path, path, size);
    target->exchange = exchange;
    return target;
}

/* Finds or adds the mount of a path. If the list is full, the oldest is dropped. */
static struct timed_mount *target_for(struct response_timer *timer, const char *path)
{
    for (unsigned i = 0; i < timer->count; i++)
        if (strcmp(timer->targets[i]->exchange->path, path) == 0)
            return timer->targets[i];
    struct timed_mount *target = target_create(path);
    if (!target)
        return timer->current;
    if (timer->count == MAX_TARGETS) {
        target_destroy(timer->targets[0]);
        for (unsigned i = 1; i < MAX_TARGETS; i++)
            timer->targets[i - 1] = timer->targets[i];
        timer->count--;
    }
    return timer->targets[timer->count++] = target;
}

static void follow(struct response_timer *timer, const char *path, uint64_t elapsed_ns)
{
    struct timed_mount *current = timer->current;
    if (!path)
        return;
    if (current && strcmp(current->exchange->path, path) == 0) {
        timer->current_seen_ns = elapsed_ns;
    } else if (!current || current->exchange->timing < MOUNT_UNTIMED ||
               elapsed_ns >= timer->current_seen_ns + FOLLOW_AFTER_NS) {
        if (current) {
            publish(&current->exchange->until_ns, 0);
            current->meter.polled = false; /* work on another mount is no load on this one */
        }
        timer->current = target_for(timer, path);
        timer->current_seen_ns = elapsed_ns;
    }
}

/* If the system has no thread or descriptor to spare, the next poll tries again. */
static void start_thread(struct timed_mount *target)
{
    struct exchange *exchange = target->exchange;
    if (exchange->wakeup < 0)
        exchange->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (exchange->wakeup < 0)
        return;
    exchange->owners = 2;
    target->started = thread_start(NULL, THREAD_SMALL_STACK, measure, exchange) == 0;
    if (!target->started)
        exchange->owners = 1;
}

static void lease(struct timed_mount *target, uint64_t gap_ns, uint64_t until_ns)
{
    struct exchange *exchange = target->exchange;
    if (gap_ns == UINT64_MAX) {
        publish(&exchange->until_ns, 0);
        return;
    }
    publish(&exchange->gap_ns, gap_ns);
    publish(&exchange->until_ns, until_ns);
    if (!target->started)
        start_thread(target);
    else if (exchange->timing == MOUNT_TIMED)
        eventfd_write(exchange->wakeup, 1);
}

/* Gives the new answers to the meter. It leaves out those that were sent before walktop was last
 * stopped, since their times include the stop. */
static struct response collect(struct response_timer *timer, struct timed_mount *target,
                               uint64_t now_ns)
{
    struct exchange *exchange = target->exchange;
    uint64_t count = peek(&exchange->answer_count);
    uint64_t first = max_u64(target->answers_read, minus(count, KEPT_ANSWERS / 2));
    for (uint64_t i = first; i < count; i++) {
        uint64_t sent_at_ns = peek(&exchange->answers[i % KEPT_ANSWERS].sent_at_ns);
        if (sent_at_ns >= timer->continued_at_ns)
            response_meter_add(&target->meter, minus(now_ns, sent_at_ns),
                               peek(&exchange->answers[i % KEPT_ANSWERS].took_ns));
    }
    timer->totals.requests += count - target->answers_read;
    target->answers_read = count;
    uint64_t sent_at_ns = peek(&exchange->sent_at_ns);
    return response_meter_read(
        &target->meter,
        sent_at_ns ? minus(now_ns, max_u64(sent_at_ns, timer->continued_at_ns)) : 0);
}

void response_timer_poll(struct response_timer *timer, const char *path, struct frame *frame)
{
    uint64_t now_ns = monotonic_ns();
    if (frame->after_stop)
        timer->continued_at_ns = now_ns;
    follow(timer, path, frame->elapsed_ns);
    struct timed_mount *target = timer->current;
    if (!target)
        return;

    struct response_meter *meter = &target->meter;
    struct response_totals before = meter->response.totals;
    if (!timer->finishing)
        response_meter_observe(meter, frame);
    struct response response = collect(timer, target, now_ns);
    response.mount = target->exchange->mount_key;
    timer->totals.samples += minus(response.totals.samples, before.samples);
    timer->totals.log_sum += minus(response.totals.log_sum, before.log_sum);
    uint64_t lease_ns =
        clamp_u64(2 * (now_ns - timer->polled_at_ns), SHORTEST_LEASE_NS, LONGEST_LEASE_NS);
    lease(target, timer->finishing ? UINT64_MAX : response_meter_gap_ns(meter),
          now_ns + (timer->polled_at_ns ? lease_ns : SHORTEST_LEASE_NS));
    timer->polled_at_ns = now_ns;

    if (meter->response.totals.samples > 0)
        timer->response = response;
    else
        timer->response.recent_ns = 0;
    timer->response.totals = timer->totals;
    enum mount_timing timing = target->exchange->timing;
    timer->response.shared = timing >= MOUNT_UNTIMED;
    timer->response.timed = timing == MOUNT_TIMED && !meter->distrusted;
    frame->response = timer->response;
}

uint64_t response_timer_finish(struct response_timer *timer)
{
    struct timed_mount *target = timer->current;
    if (!target || timer->finishing)
        return 0;
    uint64_t now_ns = monotonic_ns();
    struct response_meter *meter = &target->meter;
    bool cut_short = meter->blocked_threads > BUSY_THREADS;
    uint64_t wait_ns =
        min_u64(meter->now_ns / (cut_short ? CUT_SHORT_PART : FINISH_PART), LONGEST_FINISH_NS);
    const struct response *response = &meter->response;
    /* A server that has stopped answering is not waited for. */
    if (meter->distrusted || response->idle_ns > 0 || response->recent_ns == 0 ||
        response->recent_ns >= wait_ns ||
        FINISH_REQUESTS * meter->idle.summary.least_ns > (double)wait_ns)
        return 0;
    timer->finishing = true;
    response_meter_end_load(meter, wait_ns);
    lease(target, response_meter_gap_ns(meter), now_ns + wait_ns);
    return wait_ns;
}
