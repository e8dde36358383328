#include "poller/poller.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/run.h"
#include "base/clock.h"
#include "base/thread.h"

#define LONGEST_GAP_NS (100 * NS_PER_MS)
/* SIGCONT is the program's to take, so only a poll this late shows that the process was stopped. */
#define STOPPED_NS (500 * NS_PER_MS)

struct poller {
    const struct poller_methods *methods;
    void *context;
    pid_t process;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool started, stopping;
    uint64_t poll_at_ns, publish_at_ns; /* on the monotonic clock */
    struct knobs knobs;
    struct steering_limits limits;
    struct steering *steering;
    struct run *run;
    struct snapshot snapshot;
};

/* Also brings the next poll forward, if the steering needs it sooner. */
static void turn(struct poller *poller)
{
    if (!poller->knobs.steering)
        return;
    struct knob_values values = knobs_values(&poller->knobs, false);
    poller->methods->turn(poller->context, &values);
    uint64_t steer_at_ns = saturating_add(monotonic_ns(), steering_wait_ns(poller->steering));
    poller->poll_at_ns = min_u64(poller->poll_at_ns, steer_at_ns);
}

static void poll_once(struct poller *poller, uint64_t now_ns)
{
    struct snapshot *snapshot = &poller->snapshot;
    snapshot->frame.after_stop = poller->started && minus(now_ns, poller->poll_at_ns) > STOPPED_NS;
    poller->poll_at_ns = now_ns + LONGEST_GAP_NS;
    if (poller->knobs.steering)
        snapshot->frame.limits = steering_limits_in_force(poller->steering);
    bool goes_on = poller->methods->sample(poller->context, snapshot, &poller->run->conditions) &&
                   !poller->stopping;
    snapshot->ending = goes_on ? ENDING_NONE : ENDING_FINISHED;
    run_observe(poller->run, snapshot);
    if (poller->knobs.steering && goes_on) {
        knobs_steer(&poller->knobs, poller->run, clock_ns(CLOCK_REALTIME));
        turn(poller);
    } else if (poller->knobs.steering) {
        steering_finish(poller->steering, true);
        poller->knobs.steering = NULL;
    }
}

/* Does what is due, and returns whether the work goes on. */
static bool iterate(struct poller *poller)
{
    const struct poller_methods *methods = poller->methods;
    bool changed = methods->obey && methods->obey(poller->context, &poller->knobs, poller->run);
    if (changed)
        turn(poller);
    uint64_t now_ns = monotonic_ns();
    if (changed || poller->stopping || now_ns >= poller->poll_at_ns)
        poll_once(poller, now_ns);
    uint64_t wait_ns = methods->publish
                           ? methods->publish(poller->context, poller->run, &poller->knobs)
                           : UINT64_MAX;
    poller->publish_at_ns = saturating_add(now_ns, wait_ns);
    return poller->snapshot.ending == ENDING_NONE;
}

static void *keep_polling(void *argument)
{
    struct poller *poller = argument;
    pthread_setname_np(pthread_self(), "poller");
    pthread_mutex_lock(&poller->lock);
    do
        while (!poller->stopping &&
               condition_wait_until(&poller->changed, &poller->lock,
                                    min_u64(poller->poll_at_ns, poller->publish_at_ns)))
            continue;
    while (iterate(poller));
    pthread_mutex_unlock(&poller->lock);
    return NULL;
}

/* If memory runs out, it returns false and any earlier run stays. */
static bool begin_run(struct poller *poller)
{
    pthread_mutex_init(&poller->lock, NULL);
    condition_init(&poller->changed);
    struct run *run = run_create();
    if (!run)
        return false;
    struct conditions *conditions = &run->conditions;
    conditions_describe_host(conditions);
    snprintf(conditions->command, sizeof conditions->command, "%s", program_invocation_short_name);
    poller->limits.cpus = conditions->cpus;
    poller->limits.seed = monotonic_ns();
    struct steering *steering = NULL;
    if (poller->methods->turn &&
        !(steering = steering_create(poller->limits, run_evidence(run), &run->steering))) {
        run_destroy(run);
        return false;
    }
    steering_destroy(poller->steering);
    run_destroy(poller->run);
    poller->steering = steering;
    poller->run = run;
    return true;
}

struct poller *poller_create(const struct poller_methods *methods, void *context,
                             struct steering_limits limits)
{
    struct poller *poller = calloc(1, sizeof *poller);
    if (!poller)
        return NULL;
    poller->methods = methods;
    poller->context = context;
    poller->limits = limits;
    if (begin_run(poller))
        return poller;
    free(poller);
    return NULL;
}

int poller_start(struct poller *poller)
{
    pthread_mutex_lock(&poller->lock);
    if (poller->steering)
        knobs_start(&poller->knobs, poller->steering, poller->run);
    turn(poller);
    int error = 0;
    poller->poll_at_ns = 0;
    if (iterate(poller)) {
        error = thread_start(&poller->thread, THREAD_SMALL_STACK, keep_polling, poller);
        poller->started = !error;
    }
    poller->process = getpid();
    pthread_mutex_unlock(&poller->lock);
    return error;
}

int poller_start_in_child(struct poller *poller)
{
    poller->started = false;
    memset(&poller->snapshot, 0, sizeof poller->snapshot);
    if (begin_run(poller))
        return poller_start(poller);
    turn(poller);
    return -ENOMEM;
}

void poller_destroy(struct poller *poller)
{
    if (!poller)
        return;
    if (poller->started && poller->process == getpid()) {
        poller_lock(poller);
        poller->stopping = true;
        poller_unlock(poller);
        pthread_join(poller->thread, NULL);
    }
    steering_destroy(poller->steering);
    run_destroy(poller->run);
    free(poller); /* its mutex and condition own nothing on Linux */
}

struct knobs *poller_lock(struct poller *poller)
{
    pthread_mutex_lock(&poller->lock);
    return &poller->knobs;
}

void poller_unlock(struct poller *poller)
{
    turn(poller);
    pthread_cond_signal(&poller->changed);
    pthread_mutex_unlock(&poller->lock);
}
