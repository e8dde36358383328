#include "app/printer.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "app/output_file.h"
#include "base/common.h"
#include "report/report.h"

static bool goes_to_stdout(const char *name)
{
    return name && output_file_is_stdout(name);
}

struct printer printer_create(const struct options *options)
{
    bool taken = goes_to_stdout(options->list) || goes_to_stdout(options->record);
    bool scrolling = (taken || options->stream) && isatty(STDOUT_FILENO);
    for (unsigned i = 0; i < options->reports.count; i++)
        taken |= goes_to_stdout(options->reports.items[i]);
    return (struct printer){
        .options = options,
        .shows_progress = !options->json && !scrolling && isatty(STDERR_FILENO),
        .stdout_taken = taken,
    };
}

/* With a carriage return and spaces alone, so that any terminal will do. */
static void show_progress(struct printer *printer, const char *text)
{
    fprintf(stderr, "\r%-*s\r", printer->progress_width, text);
    printer->progress_width = (int)strlen(text);
}

void printer_clear_progress(struct printer *printer)
{
    if (printer->progress_width > 0)
        show_progress(printer, "");
}

int printer_update(struct printer *printer, const struct run *run)
{
    if (printer->shows_progress) {
        struct winsize size = {0};
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
        char text[160];
        report_progress_line(run, text, min_u64(sizeof text, size.ws_col ? size.ws_col : 80));
        show_progress(printer, text);
    }
    if (printer->options->stream && !printer->error)
        printer->error = report_write_stream_line(run, stdout);
    return printer->error;
}

int printer_finish(struct printer *printer, const struct run *run)
{
    const struct options *options = printer->options;
    if (printer->error)
        return printer->error;
    if (options->stream)
        return report_write_json_line(run, stdout);
    if (options->json)
        return report_write_json(run, stdout);
    return report_write_summary(run, printer->stdout_taken ? stderr : stdout, options->ascii);
}
