/* Each mount that is measured has a thread, which may be stuck in the kernel for ever. So the
 * thread shares with the poller only a `line`, which the last of the two to leave frees: the poller
 * publishes how often to ask and until when, and the thread publishes its answers. */
#include "storage/response.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/vfs.h>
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
    /* Of the run. One that was cut short has a queue to drain, and nobody is timing it. */
    FINISH_PART = 50,
    CUT_SHORT_PART = 16,
    BUSY_THREADS = 2,
    FINISH_REQUESTS = 5
};

enum mount_kind {
    KIND_UNKNOWN,
    KIND_LOCAL,
    KIND_UNTIMED, /* shared, but with no request to time */
    KIND_TIMED
};

struct line {
    atomic_int holders;
    int bell; /* an eventfd, rung when the terms change */

    published gap_ns, until_ns;
    atomic_bool closed;

    _Atomic enum mount_kind kind;
    published sent_at_ns; /* of the request that is out, or 0 */
    published answer_count;
    struct {
        published sent_at_ns, took_ns;
    } answers[KEPT_ANSWERS];

    char path[];
};

static void line_release(struct line *line)
{
    if (atomic_fetch_sub(&line->holders, 1) > 1)
        return;
    close(line->bell);
    free(line);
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

static request_function *const request_functions[] = {
    [TIMED_REQUEST_NONE] = NULL,
    [TIMED_REQUEST_STATFS] = ask_for_space,
    [TIMED_REQUEST_FORCED_STATX] = ask_for_attributes,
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

static request_function *identify(struct line *line, struct mount *mount)
{
    int descriptor = open(line->path, O_PATH | O_CLOEXEC), id = mount_id_of(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    bool shared = mount_describe(0, id, mount) == 0 && mount->kind->shared;
    request_function *request = NULL;
    if (shared && (descriptor = open_top(mount)) >= 0) {
        close(descriptor);
        request = request_functions[mount->kind->timed_request];
    }
    line->kind = request ? KIND_TIMED : shared ? KIND_UNTIMED : KIND_LOCAL;
    return request;
}

/* Waits until `share` of a gap has passed since the last request. Returns false once closed. */
static bool await_turn(struct line *line, uint64_t last_ns, double share)
{
    while (!line->closed) {
        uint64_t now_ns = monotonic_ns();
        bool leased = now_ns < peek(&line->until_ns);
        uint64_t due_ns = last_ns ? last_ns + (uint64_t)(share * (double)peek(&line->gap_ns)) : 0;
        if (leased && now_ns >= due_ns)
            return true;
        struct timespec left = timespec_of(minus(due_ns, now_ns));
        eventfd_t rings;
        if (ppoll(&(struct pollfd){line->bell, POLLIN, 0}, 1, leased ? &left : NULL, NULL) > 0)
            eventfd_read(line->bell, &rings);
    }
    return false;
}

/* Time spent waiting for a CPU after the answer came is this machine's, not the storage's.
 *
 * Nothing is kept open between requests: a watched program could then not unmount the file system,
 * nor on NFS be rid of the file that was held. */
static uint64_t send_request(struct line *line, request_function *request,
                             const struct mount *mount, int schedstat)
{
    int descriptor = open_top(mount);
    if (descriptor < 0)
        return monotonic_ns();
    uint64_t queued_before_ns = 0, queued_ns = 0, sent_at_ns = monotonic_ns();
    bool queue_known = schedstat >= 0 && schedstat_read_delay(schedstat, &queued_before_ns);
    publish(&line->sent_at_ns, sent_at_ns);
    bool answered = request(descriptor) == 0;
    publish(&line->sent_at_ns, 0);
    uint64_t took_ns = monotonic_ns() - sent_at_ns;
    if (queue_known && schedstat_read_delay(schedstat, &queued_ns))
        took_ns = minus(took_ns, queued_ns - queued_before_ns);
    close(descriptor);
    if (answered && took_ns > 0) {
        uint64_t count = peek(&line->answer_count);
        publish(&line->answers[count % KEPT_ANSWERS].sent_at_ns, sent_at_ns);
        publish(&line->answers[count % KEPT_ANSWERS].took_ns, took_ns);
        publish(&line->answer_count, count + 1);
    }
    return sent_at_ns;
}

static void *measure(void *argument)
{
    struct line *line = argument;
    struct mount mount;
    request_function *request = identify(line, &mount);
    if (request) {
        int schedstat = schedstat_open();
        uint64_t seed = monotonic_ns(), last_ns = 0;
        /* Uneven gaps keep it from falling into step with the load. */
        while (await_turn(line, last_ns, 0.5 + random_below(&seed, 1000) / 1000.0))
            last_ns = send_request(line, request, &mount, schedstat);
        if (schedstat >= 0)
            close(schedstat);
    }
    line_release(line);
    return NULL;
}

/* ---- The poller ---- */

struct probed_mount {
    struct line *line;
    bool started;
    uint64_t answers_read;
    struct response_meter meter;
};

struct response_probe {
    unsigned count;
    struct probed_mount *targets[MAX_TARGETS];
    struct probed_mount *present;
    uint64_t present_seen_ns; /* when the work was last there */
    uint64_t polled_at_ns, continued_at_ns;
    bool finishing;
    struct response_totals totals;
    struct response response; /* of the last mount that gave any */
};

struct response_probe *response_probe_create(void)
{
    return calloc(1, sizeof(struct response_probe));
}

static void target_destroy(struct probed_mount *target)
{
    target->line->closed = true;
    if (target->started)
        eventfd_write(target->line->bell, 1);
    line_release(target->line);
    free(target);
}

void response_probe_destroy(struct response_probe *probe)
{
    for (unsigned i = 0; probe && i < probe->count; i++)
        target_destroy(probe->targets[i]);
    free(probe);
}

static struct probed_mount *target_create(const char *path)
{
    size_t size = strlen(path) + 1;
    struct probed_mount *target = calloc(1, sizeof *target);
    struct line *line = calloc(1, sizeof *line + size);
    if (!target || !line) {
        free(target);
        free(line);
        return NULL;
    }
    line->holders = 1;
    line->bell = -1;
    memcpy(line->path, path, size);
    target->line = line;
    return target;
}

/* When there is no room for a new one, the oldest makes way. */
static struct probed_mount *target_for(struct response_probe *probe, const char *path)
{
    for (unsigned i = 0; i < probe->count; i++)
        if (strcmp(probe->targets[i]->line->path, path) == 0)
            return probe->targets[i];
    struct probed_mount *target = target_create(path);
    if (!target)
        return probe->present;
    if (probe->count == MAX_TARGETS) {
        target_destroy(probe->targets[0]);
        for (unsigned i = 1; i < MAX_TARGETS; i++)
            probe->targets[i - 1] = probe->targets[i];
        probe->count--;
    }
    return probe->targets[probe->count++] = target;
}

static void follow(struct response_probe *probe, const char *path, uint64_t elapsed_ns)
{
    struct probed_mount *present = probe->present;
    if (!path)
        return;
    if (present && strcmp(present->line->path, path) == 0) {
        probe->present_seen_ns = elapsed_ns;
    } else if (!present || present->line->kind < KIND_UNTIMED ||
               elapsed_ns >= probe->present_seen_ns + FOLLOW_AFTER_NS) {
        if (present) {
            publish(&present->line->until_ns, 0);
            present->meter.polled = false; /* what happens elsewhere is not its load */
        }
        probe->present = target_for(probe, path);
        probe->present_seen_ns = elapsed_ns;
    }
}

/* If the system has no thread or descriptor to spare, the next poll tries again. */
static void start_thread(struct probed_mount *target)
{
    struct line *line = target->line;
    if (line->bell < 0)
        line->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (line->bell < 0)
        return;
    line->holders = 2;
    target->started = thread_start(NULL, THREAD_SMALL_STACK, measure, line) == 0;
    if (!target->started)
        line->holders = 1;
}

static void lease(struct probed_mount *target, uint64_t gap_ns, uint64_t until_ns)
{
    struct line *line = target->line;
    if (gap_ns == UINT64_MAX) {
        publish(&line->until_ns, 0);
        return;
    }
    publish(&line->gap_ns, gap_ns);
    publish(&line->until_ns, until_ns);
    if (!target->started)
        start_thread(target);
    else if (line->kind == KIND_TIMED)
        eventfd_write(line->bell, 1);
}

/* A request that was out while the process was stopped timed the stop. */
static struct response collect(struct response_probe *probe, struct probed_mount *target,
                               uint64_t now_ns)
{
    struct line *line = target->line;
    uint64_t count = peek(&line->answer_count);
    uint64_t first = max_u64(target->answers_read, minus(count, KEPT_ANSWERS / 2));
    for (uint64_t i = first; i < count; i++) {
        uint64_t sent_at_ns = peek(&line->answers[i % KEPT_ANSWERS].sent_at_ns);
        if (sent_at_ns >= probe->continued_at_ns)
            response_meter_add(&target->meter, minus(now_ns, sent_at_ns),
                               peek(&line->answers[i % KEPT_ANSWERS].took_ns));
    }
    probe->totals.requests += count - target->answers_read;
    target->answers_read = count;
    uint64_t sent_at_ns = peek(&line->sent_at_ns);
    return response_meter_read(
        &target->meter,
        sent_at_ns ? minus(now_ns, max_u64(sent_at_ns, probe->continued_at_ns)) : 0);
}

void response_probe_poll(struct response_probe *probe, const char *path, struct frame *frame)
{
    uint64_t now_ns = monotonic_ns();
    if (frame->after_stop)
        probe->continued_at_ns = now_ns;
    follow(probe, path, frame->elapsed_ns);
    struct probed_mount *target = probe->present;
    if (!target)
        return;

    struct response_meter *meter = &target->meter;
    struct response_totals before = meter->response.totals;
    if (!probe->finishing)
        response_meter_observe(meter, frame);
    struct response response = collect(probe, target, now_ns);
    probe->totals.samples += response.totals.samples - before.samples;
    probe->totals.log_sum += response.totals.log_sum - before.log_sum;
    uint64_t lease_ns =
        clamp_u64(2 * (now_ns - probe->polled_at_ns), SHORTEST_LEASE_NS, LONGEST_LEASE_NS);
    lease(target, probe->finishing ? UINT64_MAX : response_meter_gap_ns(meter),
          now_ns + (probe->polled_at_ns ? lease_ns : SHORTEST_LEASE_NS));
    probe->polled_at_ns = now_ns;

    if (response.totals.samples > 0)
        probe->response = response;
    else
        probe->response.recent_ns = 0;
    probe->response.totals = probe->totals;
    enum mount_kind kind = target->line->kind;
    probe->response.shared = kind >= KIND_UNTIMED;
    probe->response.timed = kind == KIND_TIMED;
    frame->response = probe->response;
}

uint64_t response_probe_finish(struct response_probe *probe)
{
    struct probed_mount *target = probe->present;
    if (!target || probe->finishing)
        return 0;
    uint64_t now_ns = monotonic_ns();
    struct response_meter *meter = &target->meter;
    bool cut_short = meter->blocked_threads > BUSY_THREADS;
    uint64_t wait_ns =
        min_u64(meter->now_ns / (cut_short ? CUT_SHORT_PART : FINISH_PART), LONGEST_FINISH_NS);
    const struct response *response = &meter->response;
    /* A server that has stopped answering is not waited for. */
    if (response->idle_ns > 0 || response->recent_ns == 0 || response->recent_ns >= wait_ns ||
        FINISH_REQUESTS * meter->idle.summary.least_ns > (double)wait_ns)
        return 0;
    probe->finishing = true;
    response_meter_end_load(meter, wait_ns);
    lease(target, response_meter_gap_ns(meter), now_ns + wait_ns);
    return wait_ns;
}
