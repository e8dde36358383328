/* The event loop. One thread runs it, and that thread must always be free to hear a key or a
 * signal: it takes no lock that a worker takes, and hands whatever may block to a job.
 *
 *     source --changed, ended, warn--> app --> display or printer --keys--> source
 *
 * A source keeps its own timers, and tells its listener when the run has changed. That only asks
 * for a frame, which is drawn when all else is done, so a slow terminal costs frames.
 *
 * A run ends in three steps. `leave` gives the terminal back and asks the source to end. Once it
 * has, a last job writes the reports, completes the source's files and prints. Then the loop stops.
 * It runs on during that job so that a second signal can cut short an output that hangs. Under a
 * screen the source may end first: its reports are then written at once, and the user leaves later
 * or starts it again. */
#include "app/app.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "app/display.h"
#include "base/clock.h"
#include "cli/signals.h"
#include "output/file.h"
#include "output/printer.h"

/* A hang-up and timeout(1) both send their signal twice, so two within this time count as one. */
#define SAME_REQUEST_NS NS_PER_S
#define WORTH_SAVING_NS (60 * NS_PER_S)
#define STALL_CHECK_S 0.5
#define STALLED_CHECKS 4
#define RESET_ON_FORK 1
#define SHORTEST_SLICE_NS (100 * NS_PER_US)

struct app {
    struct source_listener listener;
    const struct options *options;
    struct ev_loop *loop;
    ev_signal signals[NSIG];
    ev_io sigcont;
    struct source *source;
    struct display *display; /* NULL without a screen */
    struct printer printer;

    /* With a screen, reports are written when the walk ends, not only when the user leaves. */
    struct reports *reports;
    struct job reporting;
    bool reported;

    bool had_terminal; /* as its standard output, at the start */
    bool leaving;
    int signal; /* the first that asked for the end */
    uint64_t signalled_at_ns;
    atomic_bool hurried;
    /* The last writes are a job too, so that the loop hears a signal if one of them hangs. */
    struct job finishing;
    atomic_bool files_saved;
    ev_timer stall_check;
    int stalled_checks;
    bool troubled, pipe_closed;
    enum exit_status source_status;
};

/* ---- The end ---- */

/* A shell goes on with its loop after Ctrl-C unless the command was killed by it. */
_Noreturn static void die_of(int number)
{
    if (number == SIGINT) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    _exit(STATUS_SIGNAL_BASE + number);
}

static void print_ending(struct app *app)
{
    int error = printer_finish(&app->printer, app->source->run, &app->hurried);
    if (!app->options->batch) /* the terminal may have gone, and the run is no worse for it */
        return;
    app->pipe_closed = error == -EPIPE;
    if (error && !app->pipe_closed && !app->hurried) {
        complain("cannot write to standard output: %s", strerror(-error));
        app->troubled = true;
    }
}

/* Whether the terminal has gone, and would take all that there is of a long run with it. */
static bool would_be_lost(const struct app *app)
{
    const struct options *options = app->options;
    bool hung_up = app->signal == SIGHUP || app->source->signal == SIGHUP || !isatty(STDOUT_FILENO);
    return app->had_terminal && hung_up && !options->reports.count && !options->record &&
           !options->replay && !options->attach &&
           app->source->run->now.frame.elapsed_ns > WORTH_SAVING_NS;
}

/* As the S key does. Leaves in `path` where, or nothing if it fails. */
static void save_unasked(const struct app *app, char path[PATH_MAX])
{
    struct report_texts texts;
    if (!report_texts_make(&texts, app->source->run) ||
        report_texts_save(&texts, app->options->screenshot_dir, path, PATH_MAX) != 0)
        *path = '\0';
    free(texts.json);
    free(texts.markdown);
}

/* Files come first, since the terminal or the reader of standard output may never take the rest. */
static void finish(void *context)
{
    struct app *app = context;
    struct source *source = app->source;
    bool worthwhile = !source->failed && !app->troubled;
    if (worthwhile && !app->reported)
        reports_write_files(app->reports, source->run);
    char saved[PATH_MAX] = "";
    if (worthwhile && would_be_lost(app))
        save_unasked(app, saved);
    if (source->methods->save)
        source->methods->save(source);
    app->files_saved = true;

    printer_make_way(&app->printer, &app->hurried);
    if (*saved)
        complain("the terminal has hung up, so the report is in %s", saved);
    if (worthwhile && !app->reported)
        reports_write_streams(app->reports, source->run);
    app->troubled |= !reports_complain(app->reports);
    app->source_status = source->methods->finish(source);
    if (worthwhile && (app->options->batch || !terminal_is_anothers(STDOUT_FILENO)))
        print_ending(app);
}

/* After a signal, a standard error that nobody reads must not keep the process alive. */
static void on_stall_check(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct app *app = timer->data;
    bool stalled = poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) == 0;
    app->stalled_checks = stalled && app->files_saved ? app->stalled_checks + 1 : 0;
    if (app->stalled_checks == STALLED_CHECKS)
        die_of(app->signal);
}

static void on_finished(void *context)
{
    struct app *app = context;
    ev_break(app->loop, EVBREAK_ALL);
}

static void finish_when_ready(struct app *app)
{
    if (!app->leaving || !app->source->ended || app->reporting.running)
        return;
    app->source->pinned = true;
    printer_detach(&app->printer);
    job_start(&app->finishing, app->loop, finish, on_finished, app);
}

static void leave(void *context, int signal)
{
    struct app *app = context;
    if (signal && !app->signal) {
        app->signal = signal;
        app->signalled_at_ns = monotonic_ns();
        app->hurried = true;
        ev_timer_init(&app->stall_check, on_stall_check, STALL_CHECK_S, STALL_CHECK_S);
        app->stall_check.data = app;
        ev_timer_start(app->loop, &app->stall_check);
    }
    if (app->leaving)
        return;
    app->leaving = true;
    if (app->display)
        display_leave(app->display);
    if (app->source->ended)
        finish_when_ready(app);
    else
        app->source->methods->end(app->source, signal ? ENDING_SIGNAL : ENDING_QUIT);
}

static int exit_status(const struct app *app)
{
    if (app->source->owns_status)
        return app->troubled && !app->source_status ? STATUS_TROUBLE : (int)app->source_status;
    if (app->troubled || app->source_status == STATUS_TROUBLE)
        return STATUS_TROUBLE;
    int signal = app->signal ? app->signal : app->pipe_closed ? SIGPIPE : 0;
    return signal ? STATUS_SIGNAL_BASE + signal : (int)app->source_status;
}

/* ---- What the source says ---- */

static void write_reports(void *context)
{
    struct app *app = context;
    reports_write_files(app->reports, app->source->run);
    reports_write_streams(app->reports, app->source->run);
}

static void on_reports_written(void *context)
{
    struct app *app = context;
    app->source->pinned = false;
    char problem[1024];
    app->reported = !reports_describe_failure(app->reports, problem, sizeof problem);
    if (app->reported)
        display_say(app->display, false, "Wrote %s%s", app->options->reports.items[0],
                    app->options->reports.count > 1 ? " and the other reports" : "");
    else
        display_say(app->display, true, "%s", problem);
    finish_when_ready(app);
}

/* It was started with & to write files, so it ends by itself. With no files, it waits for `fg`. */
static bool is_background_job(const struct app *app)
{
    const struct options *options = app->options;
    return (options->reports.count || options->list || options->record) &&
           display_was_never_seen(app->display);
}

static void on_ended(struct source_listener *listener)
{
    struct app *app = (struct app *)listener;
    app->reported = false;
    if (app->leaving) {
        finish_when_ready(app);
    } else if (!app->display || app->source->failed || app->source->signal ||
               is_background_job(app)) {
        leave(app, 0);
    } else {
        display_refresh(app->display);
        app->source->pinned = app->options->reports.count > 0;
        if (app->source->pinned)
            job_start(&app->reporting, app->loop, write_reports, on_reports_written, app);
    }
}

static void on_changed(struct source_listener *listener)
{
    struct app *app = (struct app *)listener;
    if (app->display) {
        display_refresh(app->display);
    } else if (!app->leaving) {
        int error = printer_update(&app->printer, app->source->run);
        if (error)
            leave(app, error == -EPIPE ? SIGPIPE : 0);
    }
}

static bool is_behind(const struct source_listener *listener)
{
    return printer_is_behind(&((const struct app *)listener)->printer);
}

static void on_warning(struct source_listener *listener, const char *text)
{
    struct app *app = (struct app *)listener;
    if (app->display)
        display_say(app->display, true, "%s", text);
}

static void on_news(struct source_listener *listener, const char *text)
{
    struct app *app = (struct app *)listener;
    if (app->display && !app->leaving)
        display_say(app->display, false, "%s", text);
    else if (!app->source->ended) /* after which the printer may be another thread's */
        printer_say(&app->printer, text);
}

static void on_continued(struct source_listener *listener)
{
    struct app *app = (struct app *)listener;
    if (app->display && !app->leaving)
        display_return(app->display);
}

static void on_terminal_needed(struct source_listener *listener)
{
    leave(listener, 0);
}

/* ---- Signals ---- */

static void suspend(struct app *app)
{
    if (app->source->methods->suspend)
        app->source->methods->suspend(app->source);
    if (!app->leaving) { /* once leaving, another thread may be using the queues */
        if (app->display)
            display_suspend(app->display);
        printer_clear_progress(&app->printer);
    }
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}

static void go_on(struct app *app)
{
    if (app->source->methods->resume)
        app->source->methods->resume(app->source);
    on_continued(&app->listener);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    struct app *app = watcher->data;
    int signal = watcher->signum;
    if (signal == SIGWINCH) {
        if (app->display)
            display_repaint(app->display);
        if (app->source->methods->hear)
            app->source->methods->hear(app->source, signal);
    } else if (signal == SIGTSTP) {
        suspend(app);
        go_on(app);
    } else if (app->signal && signal != SIGHUP &&
               monotonic_ns() - app->signalled_at_ns > SAME_REQUEST_NS) {
        /* An output hangs, and the user will not wait. One lost terminal brings several hang-ups.
         */
        die_of(signal);
    } else {
        leave(app, signal);
    }
}

static void on_sigcont(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    go_on(watcher->data); /* while the signal is pending, for the profiler's clock to see */
    struct signalfd_siginfo taken;
    while (read(watcher->fd, &taken, sizeof taken) > 0)
        continue;
}

/* A signal that is ignored on purpose, as by nohup, stays so. A shell ignores SIGINT and SIGQUIT in
 * every background job, but whoever sends one of those means it. */
static bool is_to_be_watched(int number)
{
    if (number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGWINCH)
        return true;
    sigset_t ending = ending_signals();
    struct sigaction action;
    return (number == SIGTSTP || sigismember(&ending, number) == 1) &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

/* Before any thread starts, and before curses does. */
static void watch_signals(struct app *app)
{
    for (int number = 1; number < NSIG; number++) {
        ev_signal_init(&app->signals[number], on_signal, number);
        app->signals[number].data = app;
        if (is_to_be_watched(number))
            ev_signal_start(app->loop, &app->signals[number]);
    }
    sigset_t continuing;
    sigemptyset(&continuing);
    sigaddset(&continuing, SIGCONT);
    pthread_sigmask(SIG_BLOCK, &continuing, NULL);
    ev_io_init(&app->sigcont, on_sigcont, signalfd(-1, &continuing, SFD_NONBLOCK | SFD_CLOEXEC),
               EV_READ);
    app->sigcont.data = app;
    ev_set_priority(&app->sigcont, EV_MAXPRI);
    if (app->sigcont.fd >= 0)
        ev_io_start(app->loop, &app->sigcont);
}

static void release_signals(struct app *app)
{
    for (int number = 1; number < NSIG; number++)
        ev_signal_stop(app->loop, &app->signals[number]);
    if (app->sigcont.fd >= 0) {
        ev_io_stop(app->loop, &app->sigcont);
        close(app->sigcont.fd);
    }
}

/* ---- The start ---- */

/* Among hundreds of runnable workers, a fair share of a CPU is less than the screen needs. Lowering
 * the workers would work for anybody, but would change the waits that are being measured. So this
 * thread alone goes ahead, if it has the privilege and the user has chosen no priority. */
static void priority_raise(void)
{
    struct { /* the kernel's sched_attr, whose header clashes with the C library's */
        uint32_t size, sched_policy;
        uint64_t sched_flags;
        int32_t sched_nice;
        uint32_t sched_priority;
        uint64_t sched_runtime, sched_deadline, sched_period;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) ||
        attributes.sched_policy != SCHED_OTHER || attributes.sched_nice != 0)
        return;
    attributes.sched_flags = RESET_ON_FORK;
    attributes.sched_nice = PRIO_MIN;
    /* In the same call, since a short slice without the priority would make frames slower. */
    attributes.sched_runtime = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void open_display(struct app *app)
{
    if (app->options->batch || app->source->failed)
        return;
    priority_raise();
    app->display = display_open(&app->printer.out, app->options, app->source, leave, app);
    if (app->display && app->source->greeting)
        display_say(app->display, false, "%s", app->source->greeting);
    if (app->display)
        return;
    complain("cannot start the screen; try --batch");
    app->troubled = true;
    leave(app, 0);
}

static int run_source(struct app *app, source_opener *open_source)
{
    /* Opening may wait for a pipe or read a long file, so until then signals simply kill. */
    app->source = open_source(app->loop, &app->listener, app->options);
    if (!app->source)
        return STATUS_TROUBLE;
    watch_signals(app);
    app->source->methods->start(app->source);
    open_display(app);
    ev_run(app->loop, 0);
    release_signals(app);
    if (app->display)
        display_close(app->display);
    int status = exit_status(app);
    if (!app->signal)
        app->signal = app->source->signal;
    app->source->methods->close(app->source);
    return status;
}

/* libev aborts if it is refused the descriptor that it wakes itself with, so it gets that first. */
static int start_loop(struct app *app, ev_async *waker)
{
    if (!app->loop)
        return -ENOMEM;
    int spare = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (spare < 0)
        return -errno;
    close(spare);
    ev_async_start(app->loop, waker);
    return printer_open(&app->printer, app->loop, app->options);
}

int app_run(const struct options *options, struct reports *reports, source_opener *open_source)
{
    struct app app = {
        .listener = {on_changed, is_behind, on_ended, on_warning, on_news, on_continued,
                     on_terminal_needed},
        .options = options,
        .reports = reports,
        .had_terminal = isatty(STDOUT_FILENO),
        /* poll needs no descriptor of its own, and takes any kind of standard input. */
        .loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV),
    };
    ev_async waker;
    ev_async_init(&waker, NULL);
    int status = STATUS_TROUBLE, error = start_loop(&app, &waker);
    if (error)
        complain("cannot start: %s%s", strerror(-error),
                 error == -EMFILE ? " (see ulimit -n)" : "");
    else
        status = run_source(&app, open_source);
    printer_close(&app.printer);
    if (app.loop)
        ev_loop_destroy(app.loop);
    if (app.signal == SIGINT && status == STATUS_SIGNAL_BASE + SIGINT)
        die_of(SIGINT);
    return status;
}
