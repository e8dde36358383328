#include "app/printer.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "app/output_file.h"
#include "app/terminal.h"
#include "base/common.h"
#include "report/report.h"

int printer_open(struct printer *printer, struct ev_loop *loop, const struct options *options)
{
    bool taken = output_file_is_stdout(options->list) || output_file_is_stdout(options->record) ||
                 output_file_is_stdout(options->perfetto);
    bool scrolling = (taken || options->stream) && isatty(STDOUT_FILENO);
    for (unsigned i = 0; i < options->reports.count; i++)
        taken |= output_file_is_stdout(options->reports.items[i]);
    *printer = (struct printer){
        .options = options,
        .shows_progress = !options->json && !scrolling && isatty(STDERR_FILENO),
        .stdout_taken = taken,
    };
    return spool_open(&printer->spool, loop);
}

void printer_close(struct printer *printer)
{
    spool_close(&printer->spool);
}

/* With a carriage return and spaces alone, so that any terminal will do. */
static void show_progress(struct printer *printer, const char *text)
{
    fprintf(stderr, "\r%-*s\r", printer->progress_width, text);
    printer->progress_width = (int)strlen(text);
}

static void update_progress(struct printer *printer, const struct run *run)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    char text[160];
    int room = (int)min_u64(sizeof text, size.ws_col ? size.ws_col : 80);
    report_progress_line(run, text, (size_t)room);
    if (printer->progress_width >= room) /* the terminal has shrunk */
        printer->progress_width = room - 1;
    show_progress(printer, text);
}

void printer_clear_progress(struct printer *printer)
{
    if (printer->progress_width > 0)
        show_progress(printer, "");
}

bool printer_is_behind(const struct printer *printer)
{
    return spool_is_full(&printer->spool);
}

int printer_update(struct printer *printer, const struct run *run)
{
    struct spool *spool = &printer->spool;
    /* A job in the background would write over the shell's prompt. */
    if (printer->shows_progress && !terminal_is_anothers(STDERR_FILENO))
        update_progress(printer, run);
    if (printer->options->stream && !spool->error && !spool_is_full(spool)) {
        spool->error = report_write_stream_line(run, spool->stream);
        spool_send(spool);
    }
    return spool->error;
}

void printer_detach(struct printer *printer)
{
    printer_clear_progress(printer);
    spool_detach(&printer->spool);
}

static int write_ending(const struct printer *printer, const struct run *run, FILE *stream)
{
    const struct options *options = printer->options;
    if (options->stream)
        return report_write_json_line(run, stream);
    if (options->json)
        return report_write_json(run, stream);
    return report_write_summary(run, printer->stdout_taken ? stderr : stream, options->ascii);
}

int printer_finish(struct printer *printer, const struct run *run, const atomic_bool *hurried)
{
    struct spool *spool = &printer->spool;
    if (!spool->error)
        spool->error = write_ending(printer, run, spool->stream);
    return spool_drain(spool, hurried);
}
