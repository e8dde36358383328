#include "app/app.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "app/complain.h"
#include "app/display.h"
#include "app/job.h"
#include "app/live.h"
#include "app/player.h"
#include "app/printer.h"
#include "app/priority.h"
#include "app/signals.h"
#include "base/clock.h"

/* A hang-up and timeout(1) both send their signal twice, and mean it once. */
#define SAME_REQUEST_NS NS_PER_S

struct app {
    struct audience audience;
    const struct options *options;
    struct ev_loop *loop;
    struct signals signals;
    struct source *source;
    struct display *display; /* NULL without a screen */
    struct printer printer;

    /* With a screen, reports are written when the walk ends, not only when the user leaves. */
    struct outputs *outputs;
    struct job reporting;
    bool reported;
    char report_problem[1024];

    bool leaving;
    int signal; /* the first that asked for the end */
    uint64_t signalled_at_ns;
    atomic_bool hurried;
    /* The last writes are a job too, so that the loop hears a signal if one of them hangs. */
    struct job finishing;
    bool troubled, pipe_closed;
    enum exit_status source_status;
};

/* ---- The end ---- */

static void print_ending(struct app *app)
{
    int error = printer_finish(&app->printer, app->source->run, &app->hurried);
    app->pipe_closed = error == -EPIPE;
    if (error && !app->pipe_closed && !app->hurried) {
        complain("cannot write to standard output: %s", strerror(-error));
        app->troubled = true;
    }
}

/* Files come first, since the reader of standard output may never take the rest. */
static void finish(void *context)
{
    struct app *app = context;
    bool worthwhile = !app->source->failed && !app->troubled;
    if (worthwhile && !app->reported && !outputs_write(app->outputs, app->source->run))
        app->troubled = true;
    app->source_status = app->source->methods->finish(app->source);
    if (worthwhile && app->options->batch)
        print_ending(app);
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
    if (app->troubled || app->source_status == STATUS_TROUBLE)
        return STATUS_TROUBLE;
    int signal = app->signal ? app->signal : app->pipe_closed ? SIGPIPE : 0;
    return signal ? STATUS_SIGNAL_BASE + signal : (int)app->source_status;
}

/* ---- What the source says ---- */

static void write_reports(void *context)
{
    struct app *app = context;
    outputs_write_quietly(app->outputs, app->source->run, app->report_problem,
                          sizeof app->report_problem);
}

static void on_reports_written(void *context)
{
    struct app *app = context;
    app->source->pinned = false;
    app->reported = !*app->report_problem;
    if (app->reported)
        display_say(app->display, false, "Wrote %s%s", app->options->reports.items[0],
                    app->options->reports.count > 1 ? " and the other reports" : "");
    else
        display_say(app->display, true, "%s", app->report_problem);
    finish_when_ready(app);
}

static void on_ended(struct audience *audience)
{
    struct app *app = (struct app *)audience;
    app->reported = false;
    if (app->leaving) {
        finish_when_ready(app);
    } else if (!app->display || app->source->failed) {
        leave(app, 0);
    } else {
        display_refresh(app->display);
        app->source->pinned = app->options->reports.count > 0;
        if (app->source->pinned)
            job_start(&app->reporting, app->loop, write_reports, on_reports_written, app);
    }
}

static void on_changed(struct audience *audience)
{
    struct app *app = (struct app *)audience;
    if (app->display) {
        display_refresh(app->display);
    } else if (!app->leaving) {
        int error = printer_update(&app->printer, app->source->run);
        if (error)
            leave(app, error == -EPIPE ? SIGPIPE : 0);
    }
}

static bool is_behind(const struct audience *audience)
{
    return printer_is_behind(&((const struct app *)audience)->printer);
}

static void on_warning(struct audience *audience, const char *text)
{
    struct app *app = (struct app *)audience;
    if (app->display)
        display_say(app->display, true, "%s", text);
}

static void on_continued(struct audience *audience)
{
    struct app *app = (struct app *)audience;
    if (app->display && !app->leaving)
        display_return(app->display);
}

/* ---- Signals ---- */

static void suspend(struct app *app)
{
    app->source->methods->suspend(app->source);
    if (app->display)
        display_leave(app->display);
    printer_clear_progress(&app->printer);
    signals_suspend();
}

static void on_signal(void *context, int signal)
{
    struct app *app = context;
    if (signal == SIGWINCH) {
        if (app->display)
            display_repaint(app->display);
    } else if (signal == SIGTSTP || signal == SIGCONT) {
        if (signal == SIGTSTP)
            suspend(app);
        app->source->methods->resume(app->source);
        on_continued(&app->audience);
    } else if (app->signal && monotonic_ns() - app->signalled_at_ns > SAME_REQUEST_NS) {
        _exit(STATUS_SIGNAL_BASE + signal); /* an output hangs, and the user will not wait */
    } else {
        leave(app, signal);
    }
}

/* ---- The start ---- */

static void open_display(struct app *app)
{
    if (app->options->batch || app->source->failed)
        return;
    priority_raise();
    app->display = display_open(app->loop, app->options, app->source, leave, app);
    if (app->display)
        return;
    complain("cannot start the screen; try --batch");
    app->troubled = true;
    leave(app, 0);
}

static int run_source(struct app *app, const char *command)
{
    /* Opening may wait for a pipe or read a long file, so until then signals simply kill. */
    app->source = app->options->replay
                      ? player_open(app->loop, &app->audience, app->options)
                      : live_open(app->loop, &app->audience, app->options, command);
    if (!app->source)
        return STATUS_TROUBLE;
    signals_start(&app->signals, app->loop);
    app->source->methods->start(app->source);
    open_display(app);
    ev_run(app->loop, 0);
    signals_stop(&app->signals, app->loop);
    if (app->display)
        display_close(app->display);
    app->source->methods->close(app->source);
    return exit_status(app);
}

int app_run(const struct options *options, struct outputs *outputs, const char *command)
{
    struct app app = {
        .audience = {on_changed, is_behind, on_ended, on_warning, on_continued},
        .options = options,
        .outputs = outputs,
        .signals = {.handle = on_signal, .context = &app},
        /* poll needs no descriptor of its own, and takes any kind of standard input. */
        .loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV),
    };
    int status = STATUS_TROUBLE;
    if (!app.loop || printer_open(&app.printer, app.loop, options))
        complain("cannot start the event loop: %s", strerror(ENOMEM));
    else
        status = run_source(&app, command);
    printer_close(&app.printer);
    if (app.loop)
        ev_loop_destroy(app.loop);
    return status;
}
