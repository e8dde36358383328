#include "poller/poller.h"

#include <stdio.h>
#include <stdlib.h>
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
    uint64_t due_ns; /* of the next poll, on the monotonic clock */
    struct knobs knobs;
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
    poller->due_ns =
        min_u64(poller->due_ns, saturating_add(monotonic_ns(), steering_wait_ns(poller->steering)));
}

/* Returns whether the work goes on. */
static bool poll_once(struct poller *poller)
{
    struct snapshot *snapshot = &poller->snapshot;
    uint64_t now_ns = monotonic_ns();
    snapshot->frame.after_stop = poller->started && minus(now_ns, poller->due_ns) > STOPPED_NS;
    poller->due_ns = now_ns + LONGEST_GAP_NS;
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
    if (poller->methods->publish)
        poller->methods->publish(poller->context, poller->run);
    return goes_on;
}

static void *keep_polling(void *argument)
{
    struct poller *poller = argument;
    pthread_setname_np(pthread_self(), "poller");
    pthread_mutex_lock(&poller->lock);
    do
        while (!poller->stopping &&
               condition_wait_until(&poller->changed, &poller->lock, poller->due_ns))
            continue;
    while (poll_once(poller));
    pthread_mutex_unlock(&poller->lock);
    return NULL;
}

struct poller *poller_create(const struct poller_methods *methods, void *context,
                             struct steering_limits limits)
{
    struct poller *poller = calloc(1, sizeof *poller);
    if (!poller)
        return NULL;
    poller->methods = methods;
    poller->context = context;
    pthread_mutex_init(&poller->lock, NULL);
    condition_init(&poller->changed);
    struct run *run = poller->run = run_create();
    if (run) {
        conditions_describe_host(&run->conditions);
        snprintf(run->conditions.command, sizeof run->conditions.command, "%s",
                 program_invocation_short_name);
        limits.cpus = run->conditions.cpus;
        limits.seed = monotonic_ns();
        if (!methods->turn ||
            (poller->steering = steering_create(limits, run_evidence(run), &run->steering)))
            return poller;
    }
    poller_destroy(poller);
    return NULL;
}

int poller_start(struct poller *poller)
{
    pthread_mutex_lock(&poller->lock);
    if (poller->steering)
        knobs_start(&poller->knobs, poller->steering, poller->run);
    turn(poller);
    int error = 0;
    if (poll_once(poller)) {
        error = thread_start(&poller->thread, THREAD_SMALL_STACK, keep_polling, poller);
        poller->started = !error;
    }
    poller->process = getpid();
    pthread_mutex_unlock(&poller->lock);
    return error;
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
