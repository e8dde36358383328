/* Another program: that of --run, or the process of --pid. It has knobs only behind a gate, and is
 * otherwise only sampled. The program of --run is always waited for, and is signalled only when the
 * user says so. */
#include "source/engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/complain.h"
#include "probe/profiler.h"
#include "source/shown_command.h"
#include "source/watch_child.h"
#include "source/watch_gate.h"
#include "source/watch_output.h"
#include "storage/sensors.h"
#include "watch/watcher.h"

/* A timed request keeps its mount busy, and a short job may be about to unmount it. */
#define UNTIMED_NS (2 * NS_PER_S)
/* How long the end waits for a sampler that a dead mount holds up. */
#define LAST_LOOK_PATIENCE_NS (400 * NS_PER_MS)
#define STUCK_NS (300 * NS_PER_MS)

struct program_engine {
    struct engine engine;
    const struct options *options;
    pid_t pid;
    struct child child; /* with --run, like the next */
    struct kept_output output;
    struct program_gate *gate; /* with --steer, like the next two */
    struct knob_values knobs;
    uint64_t paused_at_ns;
    struct watcher *watcher; /* NULL unless it has started */
    int watch_error;
    uint64_t started_ns, stopped_ns; /* monotonic; and how long walktop has been stopped since */
    struct watcher_news news;
    struct sensors *sensors;
    bool awaits_child;            /* the descriptor is the child's, and not yet the watcher's */
    bool cut_short;               /* the run is to end before the program would */
    struct shown_command command; /* with --pid, it has no words until they have been read */
    char question[128];
};

static void complain_unwatchable(pid_t pid, int error)
{
    if (error == -ESRCH)
        complain("there is no running process %d", (int)pid);
    else if (error == -EACCES)
        complain("cannot watch process %d: /proc hides it (hidepid); watch it as its own user",
                 (int)pid);
    else
        complain("cannot watch a program: %s",
                 error == -ENOENT    ? "/proc is not mounted"
                 : error == -EXDEV   ? "/proc is that of another pid namespace; mount a new one"
                 : error == -ENOTSUP ? "this kernel has no /proc/PID/schedstat (CONFIG_SCHED_INFO)"
                                     : strerror(-error));
}

/* ---- The start ---- */

static bool start_child(struct program_engine *program)
{
    const struct options *options = program->options;
    int output = program->output.keeping ? program->output.program_end : -1;
    bool started =
        child_start(&program->child, options, output,
                    program->gate ? program->gate->variables : NULL, program->engine.profiler);
    close(output);
    if (!started)
        return false;
    if (program->output.keeping)
        child_wake_for(&program->child, program->output.link, true);
    program->pid = program->child.pid;
    program->awaits_child = true;
    snprintf(program->question, sizeof program->question,
             "End %.*s? y sends it SIGTERM; any other key goes on.", NAME_SIZE,
             basename(options->run[0]));
    program->engine.quit_question = program->question;
    return true;
}

static enum engine_state start(struct engine *engine)
{
    struct program_engine *program = (struct program_engine *)engine;
    sensors_start_counters(program->sensors, program->pid);
    profiler_set_paused(engine->profiler, false);
    program->started_ns = monotonic_ns();
    if (program->options->run && !start_child(program))
        return ENGINE_OVER;
    program->watch_error =
        watcher_start(&program->watcher, program->pid, program->awaits_child, engine->profiler,
                      program->gate ? program->gate->keeper.gate : NULL);
    if (program->watch_error && !program->awaits_child)
        return ENGINE_OVER;
    /* The end of a child counts only once its status is known. */
    engine->descriptor =
        program->awaits_child ? program->child.events : watcher_over_descriptor(program->watcher);
    return ENGINE_RUNNING;
}

/* ---- Knobs ---- */

static uint64_t elapsed_ns(const struct program_engine *program)
{
    return program->watcher ? watcher_elapsed_ns(program->watcher) : 0;
}

/* A program that has been told to end must be able to tidy up, even in a pause. */
static void turn_gate(struct program_engine *program)
{
    struct knob_values knobs = program->knobs;
    knobs.paused &= !program->cut_short && !program->child.signal;
    if (program->gate)
        gate_keeper_turn(&program->gate->keeper, &knobs, elapsed_ns(program));
}

static void turn(struct engine *engine, const struct knob_values *knobs)
{
    struct program_engine *program = (struct program_engine *)engine;
    bool paused = knobs->paused && !program->child.suspending; /* a stop has its own account */
    if (paused != program->knobs.paused) {
        profiler_set_paused(engine->profiler, paused);
        if (paused)
            program->paused_at_ns = monotonic_ns();
        else
            program->stopped_ns += monotonic_ns() - program->paused_at_ns;
    }
    program->knobs = *knobs;
    program->knobs.paused = paused;
    turn_gate(program);
}

static struct setting setting(const struct engine *engine)
{
    const struct program_engine *program = (const struct program_engine *)engine;
    return (struct setting){gate_keeper_workers(&program->gate->keeper), 1};
}

/* ---- Samples ---- */

static void take_arguments(struct program_engine *program)
{
    struct shown_command *command = &program->command;
    char *word = program->news.arguments, *end = word + program->news.arguments_size;
    /* A program that has rewritten its command line leaves NULs after it. */
    while (end > word && !end[-1])
        end--;
    for (; word < end && command->count < MOST_SHOWN_WORDS; word += strlen(word) + 1)
        command->words[command->count++] = word;
    if (command->count > 0)
        shown_command_look_up(command, program->pid);
}

static void show_command(struct program_engine *program, struct watched *watched,
                         struct conditions *conditions, enum sample_time time)
{
    const struct options *options = program->options;
    if (program->command.count == 0 && program->news.arguments)
        take_arguments(program);
    if (time == AT_END)
        shown_command_await(&program->command);
    shown_command_text(&program->command, watched->command, sizeof watched->command);
    if (program->command.count == 0)
        strcpy(watched->command, watched->program);
    if (options->run && !options->full_command) {
        strcpy(conditions->command, options->command);
        text_append(conditions->command, sizeof conditions->command, " --run %s", watched->command);
    }
}

/* Ending the program frees its stuck threads, but the user wants to know where they were. */
static void recall_stuck_threads(struct snapshot *last, const struct snapshot *before)
{
    for (unsigned i = 0; i < min_u64(last->worker_count, before->worker_count); i++) {
        struct thread_sample *thread = &last->workers[i];
        if (thread->attached || before->workers[i].stalled_ns < STUCK_NS ||
            thread->id != before->workers[i].id)
            continue;
        struct breakdown breakdown = thread->breakdown;
        /* The signal's own wake-up may have been counted as a wait, and would pass for an answer.
         */
        if (breakdown.waits > before->workers[i].breakdown.waits) {
            breakdown.waits--;
            last->frame.sum.waits--;
        }
        *thread = before->workers[i];
        thread->breakdown = breakdown;
    }
}

static bool take_threads(struct program_engine *program, struct snapshot *snapshot,
                         struct conditions *conditions)
{
    if (!program->watcher ||
        !watcher_sample(program->watcher, snapshot, conditions, &program->news))
        return false;
    for (unsigned i = 0; i < program->news.mount_count; i++)
        sensors_add_seen_mount(program->sensors, i, program->news.mounts[i], program->news.chief);
    return true;
}

/* The gate's figures are new at every sample, however seldom the threads are looked at. */
static bool take_figures(struct program_engine *program, struct snapshot *snapshot,
                         struct conditions *conditions)
{
    if (!program->gate)
        return take_threads(program, snapshot, conditions);
    /* The mount is that of the last look, since this frame's first waits came before the next. */
    const struct mount *mount = program->news.loaded_mount;
    snapshot->frame.mount = mount ? mount->key : 0;
    bool looked = take_threads(program, &program->gate->seen, conditions);
    mount = program->news.loaded_mount;
    if (mount && mount->kind->listing.has_daemon)
        gate_warden_expect_daemon(program->gate->warden);
    program_gate_sample(program->gate, looked, elapsed_ns(program), snapshot);
    snapshot->watched.pid = (unsigned)program->pid;
    conditions->measured = GATE_MEASURES;
    return true;
}

static void take_exit(struct program_engine *program, struct snapshot *snapshot,
                      const struct snapshot *before)
{
    struct child *child = &program->child;
    if (child->exited) {
        child_poll(child); /* or a signal that came during the last look would reach the loop */
        child_reap(child);
    }
    snapshot->watched.exited = child->exited;
    snapshot->watched.exit_status = child->status;
    if (program->cut_short || (child->signal && child->status))
        recall_stuck_threads(snapshot, before);
}

static bool sample(struct engine *engine, struct snapshot *snapshot, struct run *run,
                   enum sample_time time)
{
    struct program_engine *program = (struct program_engine *)engine;
    if (time == AT_START) {
        run->conditions.measured = WATCHER_MEASURES;
        snapshot->watched.pid = (unsigned)program->pid;
        if (program->gate) {
            run->conditions.measured = GATE_MEASURES;
            snapshot->frame.setting = setting(engine);
            snapshot->frame.gate.present = true;
        }
        show_command(program, &snapshot->watched, &run->conditions, time);
        return true;
    }
    if (!take_figures(program, snapshot, &run->conditions) && time != AT_END)
        return false;
    show_command(program, &snapshot->watched, &run->conditions, time);
    if (time == AT_END)
        take_exit(program, snapshot, &run->now);
    bool timed = snapshot->frame.elapsed_ns >= UNTIMED_NS;
    (time == AT_END ? sensors_finish : sensors_poll)(
        program->sensors, timed ? program->news.our_path : NULL, snapshot);
    return true;
}

/* ---- The end ---- */

static enum engine_state poll_program(struct engine *engine)
{
    struct program_engine *program = (struct program_engine *)engine;
    if (!program->awaits_child)
        return ENGINE_OVER;
    if (child_poll(&program->child))
        return ENGINE_WANTS_STOP;
    turn_gate(program);
    return kept_output_is_full(&program->output) ? ENGINE_WANTS_TERMINAL : ENGINE_RUNNING;
}

/* The run's clock leaves out the time for which walktop was stopped. That is given back to the
 * program's figures if it ran on meanwhile. */
static void account_for_stop(struct program_engine *program)
{
    if (program->knobs.paused)
        return;
    uint64_t clock_ns = profiler_now_ns(program->engine.profiler);
    uint64_t stopped_ns =
        minus(monotonic_ns(), program->started_ns + clock_ns + program->stopped_ns);
    program->stopped_ns += stopped_ns;
    if (!child_shared_our_stop(&program->child) && program->watcher)
        watcher_add_time(program->watcher, stopped_ns);
}

static void hear(struct engine *engine, int signal)
{
    struct program_engine *program = (struct program_engine *)engine;
    if (!program->awaits_child)
        return;
    if (signal == SIGCONT)
        account_for_stop(program);
    child_pass_on(&program->child, signal);
}

static uint64_t stop(struct engine *engine, bool by_force)
{
    struct program_engine *program = (struct program_engine *)engine;
    if (program->awaits_child && !program->child.exited) {
        program->cut_short |= by_force;
        turn_gate(program);
        if (by_force)
            child_terminate(&program->child);
        else /* which is asked only once the screen has gone */
            kept_output_release(&program->output);
        return ENGINE_MUST_BE_AWAITED;
    }
    program->cut_short |= !program->awaits_child;
    program->awaits_child = false;
    if (program->gate) /* or the wait for the idle response time would count as starved */
        profiler_set_paused(engine->profiler, true);
    if (!program->watcher)
        return 0;
    watcher_stop(program->watcher);
    engine->descriptor = watcher_over_descriptor(program->watcher);
    return LAST_LOOK_PATIENCE_NS;
}

/* A process that goes on leaves the storage no idle moment. */
static uint64_t wind_down(struct engine *engine, bool hurried)
{
    (void)hurried;
    struct program_engine *program = (struct program_engine *)engine;
    return program->child.exited || !program->cut_short ? sensors_wind_down(program->sensors) : 0;
}

static struct engine_outcome outcome(struct engine *engine)
{
    const struct program_engine *program = (const struct program_engine *)engine;
    const struct child *child = &program->child;
    return (struct engine_outcome){.failed = child->start_error || program->watch_error,
                                   .signal = child->signal,
                                   .status = child->status};
}

static void describe_wait(const struct engine *engine, char *text, size_t size)
{
    const struct program_engine *program = (const struct program_engine *)engine;
    snprintf(text, size, "waiting for %s (pid %d) to end", program->options->run[0],
             (int)program->pid);
}

static bool finish(struct engine *engine)
{
    struct program_engine *program = (struct program_engine *)engine;
    bool printed = kept_output_finish(&program->output);
    if (program->child.start_error)
        complain("cannot run %s: %s", program->options->run[0],
                 strerror(program->child.start_error));
    else if (program->watch_error)
        complain_unwatchable(program->pid, program->watch_error);
    return printed;
}

static void destroy(struct engine *engine)
{
    struct program_engine *program = (struct program_engine *)engine;
    kept_output_finish(&program->output); /* which only closes it, if the program never started */
    shown_command_close(&program->command);
    watcher_destroy(program->watcher);
    program_gate_destroy(program->gate);
    sensors_destroy(program->sensors);
    if (engine->profiler)
        walktop_profiler_destroy(engine->profiler);
    free(program);
}

/* All that can be refused is refused here, before the program starts. */
int program_engine_create(struct engine **result, const struct options *options)
{
#define METHODS                                                  \
    start, poll_program, sample, stop, outcome, finish, destroy, \
        .hear = hear, .wind_down = wind_down, .describe_wait = describe_wait
    static const struct engine_methods watching = {METHODS},
                                       steering = {METHODS, .turn = turn, .setting = setting};
    pid_t pid = options->run ? getpid() : (pid_t)options->pid;
    int error = watcher_check(&pid);
    if (error) {
        complain_unwatchable(pid, error);
        return -ECANCELED;
    }
    struct program_engine *program = calloc(1, sizeof *program);
    if (!program)
        return -ENOMEM;
    program->engine = (struct engine){
        options->steer ? &steering : &watching,
        walktop_profiler_create(),
        .ignores_stops = !options->run,
        .knobs = WALK_KNOBS,
        .locked_knobs =
            WALK_KNOBS & ~(options->steer ? KNOB_WORKERS | KNOB_LIMITS | KNOB_PAUSE : 0),
        .why_locked = options->steer ? "That key is for walktop's own walk, not for a program."
                      : options->run ? "No knobs: start the program with --steer to turn them."
                                     : "No knobs: the program sets its own threads.",
        .owns_status = options->run};
    program->options = options;
    program->pid = options->run ? 0 : pid;
    program->sensors = sensors_create();
    if (!program->engine.profiler || !program->sensors)
        error = -ENOMEM;
    else if (options->run &&
             ((options->steer && !(program->gate = program_gate_create(options->run[0]))) ||
              (!options->batch && !kept_output_open(&program->output))))
        error = -ECANCELED;
    if (error) {
        destroy(&program->engine);
        return error;
    }
    program->command.in_full = options->full_command;
    for (char **word = options->run; word && *word && program->command.count < MOST_SHOWN_WORDS;
         word++)
        program->command.words[program->command.count++] = *word;
    if (options->run) { /* before the program can make or remove a path */
        shown_command_look_up(&program->command, 0);
        shown_command_await(&program->command);
    }
    profiler_set_paused(program->engine.profiler, true);
    *result = &program->engine;
    return 0;
}
