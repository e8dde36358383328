#include "output/printer.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/write.h"
#include "output/file.h"
#include "output/last_words.h"
#include "report/facts.h"
#include "report/report.h"

enum {
    MOST_WAITING_BYTES = 1024 * 1024,
    PROGRESS_SIZE = 160
};

static ssize_t queue_output(void *cookie, const char *bytes, size_t size)
{
    send_queue_add(cookie, bytes, size);
    return (ssize_t)size;
}

int printer_open(struct printer *printer, struct ev_loop *loop, const struct options *options)
{
    bool taken = output_file_is_stdout(options->list) || output_file_is_stdout(options->record) ||
                 output_file_is_stdout(options->perfetto);
    bool scrolling = (taken || options->stream) && isatty(STDOUT_FILENO);
    for (unsigned i = 0; i < options->reports.count; i++)
        taken |= output_file_is_stdout(options->reports.items[i]);
    *printer = (struct printer){
        .options = options,
        .shows_progress = !options->json && !options->run && !scrolling && isatty(STDERR_FILENO),
        .stdout_taken = taken || options->run,
        .stream = fopencookie(&printer->out, "w", (cookie_io_functions_t){.write = queue_output}),
    };
    send_queue_open(&printer->out, loop, STDOUT_FILENO);
    send_queue_open(&printer->err, loop, STDERR_FILENO);
    return printer->stream ? 0 : -ENOMEM;
}

void printer_close(struct printer *printer)
{
    if (printer->stream)
        fclose(printer->stream);
    send_queue_close(&printer->out);
    send_queue_close(&printer->err);
}

static void send_to_stderr(struct printer *printer, const char *text)
{
    send_queue_add(&printer->err, text, strlen(text));
    send_queue_send(&printer->err);
}

/* With a carriage return and spaces alone, so that any terminal will do. */
static void show_progress(struct printer *printer, const char *text)
{
    char line[PROGRESS_SIZE + 2];
    snprintf(line, sizeof line, "\r%-*s\r", printer->progress_width, text);
    send_to_stderr(printer, line);
    printer->progress_width = (int)strlen(text);
}

static int terminal_width(int fd)
{
    struct winsize size = {0};
    ioctl(fd, TIOCGWINSZ, &size);
    return size.ws_col ? size.ws_col : 80;
}

static void update_progress(struct printer *printer, const struct run *run)
{
    char text[PROGRESS_SIZE];
    int room = (int)min_u64(sizeof text, (uint64_t)terminal_width(STDERR_FILENO));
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

void printer_say(struct printer *printer, const char *text)
{
    char shown[TEXT_ESCAPED_SIZE(LISTED_PATH_SIZE + SENTENCE_SIZE)];
    char line[sizeof shown + sizeof "walktop: \n"];
    snprintf(line, sizeof line, "walktop: %s\n",
             text_escape(shown, sizeof shown, text, TEXT_SHOWN));
    printer_clear_progress(printer);
    send_to_stderr(printer, line);
}

bool printer_is_behind(const struct printer *printer)
{
    return send_queue_waiting(&printer->out) >= MOST_WAITING_BYTES;
}

int printer_update(struct printer *printer, const struct run *run)
{
    struct send_queue *out = &printer->out;
    if (run->now.caveats & CAVEAT_SNAPSHOTS && !printer->warned_of_snapshots &&
        !run->trace.present) {
        printer->warned_of_snapshots = true; /* now, while there is time to start again */
        printer_say(printer, caveat_phrase(&run->now, CAVEAT_SNAPSHOTS).text);
    }
    /* A job in the background would write over the shell's prompt. */
    if (printer->shows_progress && !send_queue_waiting(&printer->err) &&
        !terminal_is_anothers(STDERR_FILENO))
        update_progress(printer, run);
    if (printer->options->stream && !out->error && !printer_is_behind(printer)) {
        int error = report_write_stream_line(run, printer->stream);
        out->error = out->error ? out->error : error;
        send_queue_send(out);
    }
    return out->error;
}

void printer_detach(struct printer *printer)
{
    printer_clear_progress(printer);
    send_queue_detach(&printer->out);
    send_queue_detach(&printer->err);
}

void printer_make_way(struct printer *printer, const atomic_bool *hurried)
{
    if (!printer->options->batch)
        send_queue_drain(&printer->out, hurried);
    send_queue_drain(&printer->err, hurried);
}

static int write_ending(const struct printer *printer, const struct run *run)
{
    const struct options *options = printer->options;
    if (!options->batch)
        return last_words_write(run, printer->stream, terminal_width(STDOUT_FILENO),
                                options->ascii);
    if (options->stream)
        return report_write_json_line(run, printer->stream);
    if (options->json)
        return report_write_json(run, printer->stream);
    if (!printer->stdout_taken)
        return report_write_summary(run, printer->stream, options->ascii);
    FILE *stream = open_waiting_stream(STDERR_FILENO);
    if (!stream)
        return -ENOMEM;
    int error = report_write_summary(run, stream, options->ascii);
    fclose(stream);
    return error;
}

int printer_finish(struct printer *printer, const struct run *run, const atomic_bool *hurried)
{
    int error = printer->out.error ? 0 : write_ending(printer, run);
    return error ? error : send_queue_drain(&printer->out, hurried);
}
