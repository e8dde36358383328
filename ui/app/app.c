#include "app/app.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "app/complain.h"
#include "app/display.h"
#include "app/job.h"
#include "app/live.h"
#include "app/player.h"
#include "app/printer.h"
#include "app/signals.h"
#include "cli/outputs.h"

struct app {
    struct audience audience;
    const struct options *options;
    struct ev_loop *loop;
    struct signals signals;
    struct source *source;
    struct display *display; /* NULL without a screen */
    struct printer printer;
    bool leaving;
    int signal; /* that ended the run */

    /* With a screen, reports are written when the walk ends, not only when the user leaves. */
    struct outputs *outputs;
    struct job reporting;
    bool reported;
    char report_problem[1024];
};

static void leave(void *context, int signal)
{
    struct app *app = context;
    if (app->leaving)
        return;
    app->leaving = true;
    app->signal = signal;
    if (app->display)
        display_leave(app->display);
    if (app->source->ended)
        ev_break(app->loop, EVBREAK_ALL);
    else
        app->source->methods->end(app->source, signal ? ENDING_SIGNAL : ENDING_QUIT);
}

static void on_changed(struct audience *audience)
{
    struct app *app = (struct app *)audience;
    if (app->display) {
        display_refresh(app->display);
        return;
    }
    int error = printer_update(&app->printer, app->source->run);
    /* An interrupted write means that a signal is about to end the run. */
    if (error && error != -EINTR)
        leave(app, error == -EPIPE ? SIGPIPE : 0);
}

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
    if (!app->display)
        return;
    if (app->reported)
        display_say(app->display, false, "Wrote %s%s", app->options->reports.items[0],
                    app->options->reports.count > 1 ? " and the other reports" : "");
    else
        display_say(app->display, true, "%s", app->report_problem);
}

static void on_ended(struct audience *audience)
{
    struct app *app = (struct app *)audience;
    app->reported = false;
    if (app->leaving || !app->display || app->source->failed) {
        app->leaving = true;
        if (app->display)
            display_leave(app->display);
        ev_break(app->loop, EVBREAK_ALL);
        return;
    }
    if (app->options->reports.count > 0)
        app->source->pinned =
            job_start(&app->reporting, app->loop, write_reports, on_reports_written, app) == 0;
    display_refresh(app->display);
}

static void on_warning(struct audience *audience, const char *text)
{
    struct app *app = (struct app *)audience;
    if (app->display)
        display_say(app->display, true, "%s", text);
}

static void suspend(struct app *app)
{
    app->source->methods->hold(app->source, true);
    if (app->display)
        display_leave(app->display);
    printer_clear_progress(&app->printer);
    signals_suspend();
    /* In the background, taking the terminal stops the process again, so the clocks go on last. */
    if (app->display && !app->leaving)
        display_repaint(app->display);
    app->source->methods->hold(app->source, false);
}

static void on_signal(void *context, int signal)
{
    struct app *app = context;
    if (signal == SIGTSTP) {
        suspend(app);
    } else if (signal == SIGCONT || signal == SIGWINCH) {
        if (signal == SIGCONT)
            app->source->methods->continued(app->source);
        if (app->display && !app->leaving)
            display_repaint(app->display);
    } else {
        leave(app, signal);
    }
}

static bool open_display(struct app *app)
{
    if (app->options->batch || app->source->failed)
        return true;
    app->display = display_open(app->loop, app->options, leave, app);
    if (app->display)
        display_show(app->display, app->source);
    else
        complain("cannot start the screen; try --batch");
    return app->display;
}

static bool deliver(struct app *app)
{
    const struct run *run = app->source->run;
    bool good = app->reported || outputs_write(app->outputs, run);
    if (!app->options->batch)
        return good;
    int error = printer_finish(&app->printer, run);
    if (error == -EPIPE && !app->signal)
        app->signal = SIGPIPE;
    else if (error && !app->signal)
        complain("cannot write to standard output: %s", strerror(-error));
    return good && (!error || app->signal);
}

static int run_source(struct app *app, const char *command)
{
    const struct options *options = app->options;
    signals_start(&app->signals, app->loop);
    app->source = options->replay ? player_open(app->loop, &app->audience, options)
                                  : live_open(app->loop, &app->audience, options, command);
    bool good = app->source && open_display(app);
    if (app->source && !good)
        leave(app, 0);
    if (app->source)
        ev_run(app->loop, 0);
    signals_stop(&app->signals, app->loop);
    if (!app->source)
        return STATUS_TROUBLE;

    if (app->display)
        display_close(app->display);
    app->display = NULL;
    printer_clear_progress(&app->printer);
    job_finish(&app->reporting);
    good = good && !app->source->failed && deliver(app);
    enum exit_status status = app->source->methods->close(app->source);
    if (!good || status == STATUS_TROUBLE)
        return STATUS_TROUBLE;
    return app->signal ? STATUS_SIGNAL_BASE + app->signal : (int)status;
}

int app_run(const struct options *options, struct outputs *outputs, const char *command)
{
    struct app app = {
        .audience = {on_changed, on_ended, on_warning},
        .options = options,
        .outputs = outputs,
        .signals = {.handle = on_signal, .context = &app},
        .printer = printer_create(options),
        /* poll needs no descriptor of its own, and takes any kind of standard input. */
        .loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV),
    };
    if (!app.loop) {
        complain("cannot start the event loop: %s", strerror(errno));
        return STATUS_TROUBLE;
    }
    int status = run_source(&app, command);
    ev_loop_destroy(app.loop);
    return status;
}
