#include "gate/shared.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>

#include "base/clock.h"
#include "base/thread.h"

#define BEAT_NS (25 * NS_PER_MS)
/* A holder is overdue after PATIENT_CALLS usual calls, within these bounds. */
#define LEAST_PATIENCE_NS NS_PER_S
#define MOST_PATIENCE_NS (60 * NS_PER_S)
#define LONGEST_LOCAL_NS NS_PER_MS

enum {
    PATIENT_CALLS = 10,
    LOCAL_CALLS_PER_USUAL = 16
};

struct gate_warden {
    struct shared_gate *memory;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop;
    bool stopping;

    uint64_t calls, waited_ns; /* the gate's totals at the last beat */
    uint64_t patience_ns, taken_back_ns;
};

/* Late calls count, or a server that is slower than the patience would never be learned. But the
 * patience only doubles at a time, since such a call may as well have waited for a named pipe. */
static void learn_usual_call(struct gate_warden *warden)
{
    struct gate *gate = &warden->memory->gate;
    uint64_t calls = gate->late_calls, waited_ns = gate->late_ns;
    for (unsigned index = 0; index < gate_places_used(gate); index++) {
        calls += peek(&gate->places[index].slow_calls);
        waited_ns += peek(&gate->places[index].blocked_ns);
    }
    if (calls <= warden->calls)
        return;
    uint64_t usual_ns = minus(waited_ns, warden->waited_ns) / (calls - warden->calls);
    uint64_t patience_ns =
        clamp_u64(PATIENT_CALLS * usual_ns, warden->patience_ns / 8 * 7, 2 * warden->patience_ns);
    warden->patience_ns = clamp_u64(patience_ns, LEAST_PATIENCE_NS, MOST_PATIENCE_NS);
    uint64_t local_ns = peek(&gate->local_ns);
    if (local_ns) /* which stays above 0 */
        publish(&gate->local_ns, clamp_u64(usual_ns / LOCAL_CALLS_PER_USUAL,
                                           local_ns - local_ns / 16, LONGEST_LOCAL_NS));
    warden->calls = calls;
    warden->waited_ns = waited_ns;
}

static bool has_ended(unsigned thread)
{
    return !(thread & GATE_INNER_ID) && sched_getscheduler((pid_t)thread) < 0 && errno == ESRCH;
}

/* Of those that are only overdue it takes one at a time, and only if others wait: a server that has
 * slowed down must not get all the threads at once. */
static void take_back_places(struct gate_warden *warden, uint64_t now_ns)
{
    struct gate *gate = &warden->memory->gate;
    struct gate_place *oldest = NULL;
    uint64_t oldest_ticket = 0, oldest_ns = now_ns;
    for (unsigned index = 0; index < gate_places_used(gate); index++) {
        struct gate_place *place = &gate->places[index];
        uint64_t ticket = place->ticket;
        uint64_t seen_ns =
            max_u64(ticket, max_u64(peek(&place->working_since_ns), peek(&place->held_since_ns)));
        if (ticket <= PLACE_OFFERED || minus(now_ns, seen_ns) < BEAT_NS)
            continue;
        if (has_ended(place->thread)) {
            gate_take_back(gate, place, ticket);
        } else if (seen_ns < oldest_ns && index < gate->size) {
            oldest = place;
            oldest_ticket = ticket;
            oldest_ns = seen_ns;
        }
    }
    if (!oldest || gate->paused ||
        now_ns < max_u64(oldest_ns, warden->taken_back_ns) + warden->patience_ns ||
        gate_sleepers(gate) == 0)
        return;
    gate_take_back(gate, oldest, oldest_ticket);
    warden->taken_back_ns = now_ns;
}

static void *keep_watch(void *argument)
{
    struct gate_warden *warden = argument;
    pthread_setname_np(pthread_self(), "gate");
    pthread_mutex_lock(&warden->lock);
    while (!warden->stopping) {
        uint64_t now_ns = monotonic_ns();
        publish(&warden->memory->gate.beat_ns, now_ns);
        learn_usual_call(warden);
        take_back_places(warden, now_ns);
        condition_wait_until(&warden->stop, &warden->lock, now_ns + BEAT_NS);
    }
    pthread_mutex_unlock(&warden->lock);
    return NULL;
}

static int create_memory(struct shared_gate **result)
{
    int id = shmget(IPC_PRIVATE, sizeof **result, 0600);
    if (id < 0)
        return -errno;
    struct shared_gate *memory = shmat(id, NULL, 0);
    int error = (intptr_t)memory == -1 ? -errno : 0;
    shmctl(id, IPC_RMID, NULL); /* Linux still lets others attach it */
    if (error)
        return error;
    memory->keeper = getpid();
    memory->gate.beat_ns = monotonic_ns();
    snprintf(memory->variable, sizeof memory->variable,
             GATE_VARIABLE "=%d:" WALKTOP_VERSION "-%" PRIx64, id, peek(&memory->gate.beat_ns));
    *result = memory;
    return 0;
}

int gate_warden_start(struct gate_warden **result)
{
    struct gate_warden *warden = calloc(1, sizeof *warden);
    if (!warden)
        return -ENOMEM;
    warden->patience_ns = LEAST_PATIENCE_NS;
    pthread_mutex_init(&warden->lock, NULL);
    condition_init(&warden->stop);
    int error = create_memory(&warden->memory);
    if (!error && (error = thread_start(&warden->thread, THREAD_SMALL_STACK, keep_watch, warden)))
        shmdt(warden->memory);
    if (error)
        free(warden);
    else
        *result = warden;
    return error;
}

struct shared_gate *gate_warden_memory(const struct gate_warden *warden)
{
    return warden->memory;
}

void gate_warden_expect_daemon(struct gate_warden *warden)
{
    atomic_compare_exchange_strong(&warden->memory->gate.local_ns, &(uint64_t){0},
                                   LONGEST_LOCAL_NS);
}

void gate_warden_stop(struct gate_warden *warden)
{
    if (!warden)
        return;
    pthread_mutex_lock(&warden->lock);
    warden->stopping = true;
    pthread_cond_signal(&warden->stop);
    pthread_mutex_unlock(&warden->lock);
    pthread_join(warden->thread, NULL);
    warden->memory->ended = true;
    publish(&warden->memory->gate.beat_ns, 1);
    gate_turn(&warden->memory->gate, MAX_WORKERS, 0, false);
    free(warden);
}
