/* The gate of walktop/gate.h: a gate in this process, its keeper, and a poller that steers it.
 *
 * A caller has nowhere to keep its pass, and may leave on another thread than it entered on. So the
 * passes are kept here, one for each place, and a thread that leaves claims one: its own if it has
 * one, and otherwise the oldest. The times inside add up to the same whichever is claimed. */
#include <walktop/gate.h>

#include <stdlib.h>
#include <string.h>

#include "analysis/run.h"
#include "gate/keeper.h"
#include "link/listener.h"
#include "poller/poller.h"
#include "probe/probe.h"
#include "trace/row.h"

struct kept_pass {
    /* Who entered; NULL once it is claimed, and until `pass` is whole. */
    _Alignas(CACHE_LINE) _Atomic(const struct gate_visitor *) owner;
    published since_ns; /* that of `pass`, for those who have not claimed it */
    atomic_uint worker; /* one more than its thread's id in the profiler, or 0 */
    struct gate_pass pass;
};

/* All that a forked child begins afresh. */
struct gate_life {
    struct gate core;
    struct kept_pass passes[MAX_WORKERS];
    _Alignas(CACHE_LINE) atomic_uint unclaimed;
    atomic_bool counts_done; /* a unit has achieved something, so one that has not has failed */
    published failures;

    /* The rest is under the poller's lock. */
    _Alignas(CACHE_LINE) struct gate_keeper keeper;
    uint64_t origin_ns, paused_at_ns; /* of the run's clock; the second is 0 unless it stands */
    uint64_t successes;               /* as last shown */
    uint64_t first_cpu_ns;            /* of the process */
    struct snapshot *probes;          /* the profiler's latest sample, once there is one */
    bool explained;                   /* the run's verdict is of its latest sample */
};

struct walktop_gate {
    struct gate_life life;
    atomic_uint generation; /* of the process that `life` is of */
    unsigned most;
    char name[MAX_TITLE_BYTES + 1];
    struct poller *poller;
    struct listener *listener;
    _Atomic(struct walktop_profiler *) profiler; /* of the first thread that came with probes */
};

static _Thread_local struct gate_visitor visitor;
static atomic_uint generation; /* how many forks lie between this process and the first */
static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static struct walktop_gate *listening; /* under that lock */

/* ---- What the poller does ---- */

static uint64_t elapsed_ns(const struct gate_life *life)
{
    return (life->paused_at_ns ? life->paused_at_ns : monotonic_ns()) - life->origin_ns;
}

static void set_paused(struct gate_life *life, bool paused)
{
    uint64_t now_ns = monotonic_ns();
    life->origin_ns = now_ns - min_u64(elapsed_ns(life), now_ns);
    life->paused_at_ns = paused ? now_ns : 0;
}

/* The rows stay the gate's places, and each says where the thread in it is. */
static void add_probes(struct walktop_gate *gate, struct snapshot *snapshot)
{
    struct gate_life *life = &gate->life;
    if (!gate->profiler || (!life->probes && !(life->probes = calloc(1, sizeof *life->probes))))
        return;
    const struct snapshot *probes = life->probes;
    profiler_sample(gate->profiler, life->probes);
    snapshot->detail = probes->detail;
    snapshot->steps = probes->steps;
    snapshot->operator_count = probes->operator_count;
    memcpy(snapshot->operators, probes->operators,
           probes->operator_count * sizeof *probes->operators);
    snapshot->helper_count = probes->helper_count;
    memcpy(snapshot->helpers, probes->helpers, probes->helper_count * sizeof *probes->helpers);
    for (unsigned place = 0; place < snapshot->worker_count; place++) {
        unsigned worker = life->passes[place].owner ? life->passes[place].worker : 0;
        strcpy(snapshot->workers[place].location,
               worker ? probes->workers[worker - 1].location : "");
    }
}

static bool sample(void *context, struct snapshot *snapshot, struct conditions *conditions)
{
    struct walktop_gate *gate = context;
    struct gate_life *life = &gate->life;
    struct frame *frame = &snapshot->frame;
    conditions->measured = GATE_MEASURES;
    strcpy(conditions->title, gate->name);
    gate_keeper_sample(&life->keeper, elapsed_ns(life), snapshot);
    /* A full server may refuse at once. If that were work, more workers would always seem faster.
     */
    frame->sum.calls = life->successes =
        max_u64(life->successes, minus(frame->sum.calls, life->failures));
    /* What the program computes outside the gate takes the same CPUs. */
    frame->helper_cpu_ns =
        max_u64(frame->helper_cpu_ns,
                minus(clock_ns(CLOCK_PROCESS_CPUTIME_ID), life->first_cpu_ns + frame->sum.cpu_ns));
    snapshot->paused = life->paused_at_ns;
    /* Sampling probes reads /proc, so it is done only for a screen. */
    if (gate->listener)
        add_probes(gate, snapshot);
    listener_mark(gate->listener, snapshot);
    life->explained = false;
    return true;
}

static void turn_gate(void *context, const struct knob_values *knobs)
{
    struct gate_life *life = &((struct walktop_gate *)context)->life;
    struct knob_values values = *knobs;
    values.paused = life->paused_at_ns;
    gate_keeper_turn(&life->keeper, &values, elapsed_ns(life));
}

static struct reply obey_turn(struct walktop_gate *gate, struct turn turn, struct knobs *knobs,
                              struct run *run)
{
    if (turn.kind == TURN_RESUME && !run->now.paused)
        return reply_refused("The gate is not paused.");
    if (turn.kind == TURN_PAUSE || turn.kind == TURN_RESUME) {
        run->now.paused = !run->now.paused;
        set_paused(&gate->life, run->now.paused);
        return (struct reply){0};
    }
    struct reply reply = knobs_obey(knobs, turn, knobs->setting);
    if (knobs->setting.workers <= gate->most)
        return reply;
    knobs_turn_by_hand(knobs, (struct setting){.workers = gate->most});
    return reply_done("The program allows at most %u at once.", gate->most);
}

static bool obey(void *context, struct knobs *knobs, struct run *run)
{
    struct walktop_gate *gate = context;
    if (!gate->listener)
        return false;
    listener_poll(gate->listener, monotonic_ns());
    bool changed = false;
    for (struct turn turn; listener_take_turn(gate->listener, &turn);)
        changed |= listener_answer(gate->listener, run, obey_turn(gate, turn, knobs, run));
    return changed;
}

static uint64_t show(void *context, struct run *run, const struct knobs *knobs)
{
    struct walktop_gate *gate = context;
    if (!gate->listener)
        return UINT64_MAX;
    if (!gate->life.explained)
        run_explain(run);
    gate->life.explained = true;
    return listener_show(gate->listener, run, knobs->setting);
}

/* ---- Forks ---- */

static void before_fork(void)
{
    pthread_mutex_lock(&process_lock);
    if (listening)
        poller_lock(listening->poller);
}

static void after_fork_in_parent(void)
{
    if (listening)
        poller_unlock(listening->poller);
    pthread_mutex_unlock(&process_lock);
}

/* Most children go on to exec, so the gates are left as they are until one is used. But a child
 * that kept the socket would keep those who attach waiting after its parent has ended. */
static void after_fork_in_child(void)
{
    generation++;
    visitor = (struct gate_visitor){0};
    if (listening) {
        listener_close(listening->listener);
        listening->listener = NULL;
    }
    listening = NULL;
    pthread_mutex_unlock(&process_lock);
}

static int fork_handlers_error;

static void add_fork_handlers(void)
{
    fork_handlers_error = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static void begin_life(struct gate_life *life)
{
    memset(life, 0, sizeof *life);
    life->keeper.gate = &life->core;
    life->origin_ns = monotonic_ns();
    life->first_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* The parent's threads are not here to leave or to steer. If no thread can be started, the knobs
 * stay where they are set. */
static void adopt_after_fork(struct walktop_gate *gate)
{
    if (gate->generation == generation)
        return;
    int error = errno;
    pthread_mutex_lock(&process_lock);
    if (gate->generation != generation) {
        free(gate->life.probes);
        begin_life(&gate->life);
        walktop_profiler_destroy(atomic_exchange(&gate->profiler, NULL));
        poller_start_in_child(gate->poller);
        gate->generation = generation;
    }
    pthread_mutex_unlock(&process_lock);
    errno = error;
}

/* ---- The public functions ---- */

struct walktop_gate *walktop_gate_create(const char *name, unsigned most)
{
    static const struct poller_methods methods = {sample, turn_gate, obey, show};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_fork_handlers);
    int error = most < 1 || most > MAX_WORKERS ? EINVAL : fork_handlers_error;
    struct walktop_gate *gate =
        error ? NULL : aligned_alloc(_Alignof(struct walktop_gate), sizeof *gate);
    if (!gate) {
        errno = error ? error : ENOMEM;
        return NULL;
    }
    memset(gate, 0, sizeof *gate);
    begin_life(&gate->life);
    gate->generation = generation;
    gate->most = most;
    row_text_copy(gate->name, sizeof gate->name, row_text(name ? name : ""));
    gate->poller = poller_create(
        &methods, gate, (struct steering_limits){.max_workers = most, .chunk_given = true});
    if (gate->poller)
        walktop_gate_set_workers(gate, 0);
    error = gate->poller ? -poller_start(gate->poller) : ENOMEM;
    if (!error)
        return gate;
    walktop_gate_destroy(gate);
    errno = error;
    return NULL;
}

void walktop_gate_destroy(struct walktop_gate *gate)
{
    if (!gate)
        return;
    pthread_mutex_lock(&process_lock);
    if (listening == gate)
        listening = NULL;
    poller_destroy(gate->poller);
    listener_close(gate->listener);
    pthread_mutex_unlock(&process_lock);
    walktop_profiler_destroy(gate->profiler);
    free(gate->life.probes);
    free(gate);
}

/* Returns what a kept pass has for its `worker`. */
static unsigned meet_probe(struct walktop_gate *gate, const struct probe *probe)
{
    struct walktop_profiler *none = NULL;
    if (!gate->profiler && atomic_compare_exchange_strong(&gate->profiler, &none, probe->profiler))
        profiler_retain(probe->profiler);
    return gate->profiler == probe->profiler && probe->index < MAX_WORKERS ? probe->index + 1 : 0;
}

void walktop_gate_enter(struct walktop_gate *gate)
{
    struct gate_life *life = &gate->life;
    const struct probe *probe = current_probe;
    adopt_after_fork(gate);
    if (!visitor.thread)
        visitor.thread = (unsigned)thread_id();
    struct gate_pass pass;
    walktop_blocking_begin(WALKTOP_REASON_PEERS);
    gate_enter(&life->core, &visitor, &pass, CALL_NONE);
    gate_pace(&life->core, &visitor, &pass);
    walktop_blocking_end();

    struct kept_pass *kept = &life->passes[pass.place - life->core.places];
    kept->pass = pass;
    publish(&kept->since_ns, pass.since_ns);
    atomic_store_explicit(&kept->worker, probe ? meet_probe(gate, probe) : 0, memory_order_relaxed);
    atomic_store_explicit(&kept->owner, &visitor, memory_order_release);
    life->unclaimed++;
}

static struct kept_pass *best_to_claim(struct gate_life *life)
{
    struct kept_pass *best = &life->passes[visitor.place];
    if (best->owner == &visitor)
        return best;
    for (unsigned place = 0; place < gate_places_used(&life->core); place++) {
        struct kept_pass *kept = &life->passes[place];
        if (kept->owner == &visitor)
            return kept;
        if (kept->owner && (!best->owner || peek(&kept->since_ns) < peek(&best->since_ns)))
            best = kept;
    }
    return best;
}

void walktop_gate_leave(struct walktop_gate *gate, uint64_t done)
{
    struct gate_life *life = &gate->life;
    adopt_after_fork(gate);
    /* Counting first makes sure that there is a pass to find, however the others come and go. */
    unsigned count = life->unclaimed;
    while (count > 0 && !atomic_compare_exchange_weak(&life->unclaimed, &count, count - 1))
        continue;
    if (count == 0)
        return;
    struct kept_pass *kept;
    const struct gate_visitor *owner;
    do
        kept = best_to_claim(life);
    while (!(owner = atomic_exchange(&kept->owner, NULL)));

    if (done > 0 && !life->counts_done)
        life->counts_done = true;
    else if (done == 0 && life->counts_done)
        life->failures++;
    /* The thread's clocks tell of this work only if it has begun or ended no other since. */
    struct gate_pass pass = kept->pass;
    bool is_own = owner == &visitor && visitor.seen_ns == pass.since_ns;
    gate_finish(&life->core, is_own ? &visitor : NULL, &pass, done);
    gate_leave(&life->core, &pass);
}

unsigned walktop_gate_workers(const struct walktop_gate *gate)
{
    adopt_after_fork((struct walktop_gate *)gate); /* it was not made const */
    return gate->life.core.size;
}

static struct knobs *lock_knobs(struct walktop_gate *gate)
{
    adopt_after_fork(gate);
    return poller_lock(gate->poller);
}

int walktop_gate_set_workers(struct walktop_gate *gate, unsigned count)
{
    if (count > gate->most)
        return -EINVAL;
    struct knobs *knobs = lock_knobs(gate);
    if (count > 0)
        knobs_turn_by_hand(knobs, (struct setting){.workers = count});
    else if (knobs->pilot != PILOT_AUTO)
        knobs_set_pilot(knobs, PILOT_AUTO);
    poller_unlock(gate->poller);
    return 0;
}

int walktop_gate_set_max_rate(struct walktop_gate *gate, double per_s)
{
    if (!max_rate_is_valid(per_s))
        return -EINVAL;
    struct knobs *knobs = lock_knobs(gate);
    knobs_set_limits(knobs, fmin(per_s, LARGEST_RATE), knobs->max_slowdown);
    poller_unlock(gate->poller);
    return 0;
}

int walktop_gate_set_max_slowdown(struct walktop_gate *gate, double times)
{
    if (!max_slowdown_is_valid(times))
        return -EINVAL;
    struct knobs *knobs = lock_knobs(gate);
    knobs_set_limits(knobs, knobs->max_rate, times ? times : SLOWDOWN_OFF);
    poller_unlock(gate->poller);
    return 0;
}

int walktop_gate_listen(struct walktop_gate *gate)
{
    adopt_after_fork(gate);
    pthread_mutex_lock(&process_lock);
    int error = listening && listening != gate ? -EADDRINUSE : 0;
    if (!listening) {
        poller_lock(gate->poller);
        error = listener_open(&gate->listener, WORKER_TURNS | LIMIT_TURNS | PAUSE_TURNS, NULL);
        poller_unlock(gate->poller);
        listening = error ? NULL : gate;
    }
    pthread_mutex_unlock(&process_lock);
    return error;
}
