#include "output/reports.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/write.h"
#include "cli/complain.h"
#include "output/checks.h"
#include "output/file.h"
#include "picture/picture.h"
#include "recording/perfetto.h"
#include "report/comparison.h"
#include "report/report.h"
#include "views/screen.h"

/* A format has a writer for a run and one for a comparison, or else is drawn on a grid. */
static const struct format {
    const char *extension;
    int (*write_run)(const struct run *run, FILE *stream);
    int (*write_comparison)(const struct comparison *comparison, FILE *stream);
    enum picture_format picture;
} formats[] = {
    {".json", report_write_json, .write_comparison = comparison_write_json},
    {".md", report_write_markdown, .write_comparison = comparison_write_markdown},
    {".csv", report_write_csv, .write_comparison = comparison_write_csv},
    {".png", .picture = PICTURE_PNG},
    {".svg", .picture = PICTURE_SVG},
    {".txt", .picture = PICTURE_TEXT},
};

/* What to write of: one of the first three is set. */
struct subject {
    const struct run *run;
    const struct comparison *comparison;
    const char *trace;       /* for Perfetto, whatever the format */
    struct problem *problem; /* left empty unless the trace is at fault */
};

/* NULL if the name has none of the extensions. */
static const struct format *format_of_name(const char *name)
{
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    return NULL;
}

/* Flushes the stream. */
static int format_write(const struct format *format, struct subject subject,
                        const struct options *options, FILE *stream)
{
    if (subject.problem) {
        int error = perfetto_export(subject.trace, stream, subject.problem);
        if (!error || ferror(stream))
            *subject.problem->text = '\0';
        return error;
    }
    if (format->write_run)
        return subject.run ? format->write_run(subject.run, stream)
                           : format->write_comparison(subject.comparison, stream);
    struct grid_style style = {.color = true, .light = options->light};
    if (format->picture == PICTURE_TEXT)
        style = (struct grid_style){.ascii = options->ascii};
    struct grid *grid =
        subject.run ? screen_report(subject.run, style) : screen_compare(subject.comparison, style);
    int error = grid ? picture_write(grid, format->picture, stream) : -ENOMEM;
    grid_destroy(grid);
    return error;
}

int print_comparison(const struct comparison *comparison, const struct options *options,
                     FILE *stream)
{
    return format_write(format_of_name(options->json ? ".json" : ".txt"),
                        (struct subject){.comparison = comparison}, options, stream);
}

/* ---- --report ---- */

struct report_file {
    const char *name;
    const struct format *format;
    struct resolved_name resolved;
    int shared_fd; /* standard output or error, if it is that file; otherwise -1 */
    FILE *stream;  /* open if it is written in place rather than replaced */
    int error;     /* of the last write */
    bool given_up; /* a picture that cannot be drawn; the user was told at the start */
};

struct reports {
    const struct options *options;
    unsigned count;
    struct report_file items[];
};

static bool succeeded(const struct report_file *output, int error)
{
    if (error)
        complain("cannot write %s: %s", output->name, picture_error_text(error));
    return !error;
}

/* /dev/stdout may lead to a log file, which must be added to and not replaced. */
static int standard_descriptor_at(const struct resolved_name *resolved)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct resolved_name standard;
        if (resolve_descriptor(&standard, fd) == 0 && same_file(&standard, resolved))
            return fd;
    }
    return -1;
}

static bool written_in_place(const struct report_file *output)
{
    return output->shared_fd >= 0 || leads_to_stream(&output->resolved);
}

static int try_a_temp_file(const char *target)
{
    struct temp_file temp;
    int error = temp_file_open(&temp, target);
    if (!error)
        temp_file_discard(&temp);
    return error;
}

/* Draws one in a child, so that the libraries and fonts do not stay in memory through the walk. */
static int try_a_picture(enum picture_format format)
{
    pid_t child = fork();
    if (child == 0) {
        struct grid *grid = grid_create(1, 1, (struct grid_style){0});
        FILE *nowhere = fopen("/dev/null", "we");
        if (grid)
            grid_put(grid, 0, 0, 'w', 1, INK_TEXT);
        _exit(grid && nowhere ? -picture_write(grid, format, nowhere) : 0);
    }
    int status = 0;
    if (child > 0)
        waitpid(child, &status, 0);
    int error = WIFEXITED(status) ? -WEXITSTATUS(status) : 0;
    return error == -EUSERS ? 0 : error; /* the child itself counted against the limit on threads */
}

static bool check_output(struct report_file *output, const char *name)
{
    *output = (struct report_file){.name = name, .format = format_of_name(name)};
    if (!succeeded(output, resolve_name(&output->resolved, name)))
        return false;
    output->shared_fd = standard_descriptor_at(&output->resolved);
    /* A name such as /dev/fd/63 has no extension to go by. */
    if (!output->format && written_in_place(output))
        output->format = format_of_name(".json");
    if (!output->format) {
        complain("--report %s: the name must end in .json, .md, .csv, .png, .svg or .txt", name);
        return false;
    }
    if (output->format->picture != PICTURE_TEXT) {
        if (!pictures_built_in())
            return succeeded(output, -ENOPKG);
        output->error = try_a_picture(output->format->picture);
        output->given_up = !succeeded(output, output->error);
    }
    return written_in_place(output) || succeeded(output, try_a_temp_file(output->resolved.path));
}

static int open_in_place(struct report_file *output)
{
    int fd = output->shared_fd >= 0 ? fcntl(output->shared_fd, F_DUPFD_CLOEXEC, 0)
                                    : open(output->name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    output->stream = open_waiting_stream(fd);
    if (output->stream)
        return 0;
    int error = -errno;
    close(fd);
    return error;
}

struct reports *reports_open(const struct options *options)
{
    if (!outputs_are_sound(options))
        return NULL;
    unsigned count = options->reports.count;
    struct reports *reports = calloc(1, sizeof *reports + count * sizeof *reports->items);
    if (!reports) {
        complain("%s", strerror(ENOMEM));
        return NULL;
    }
    reports->options = options;
    reports->count = count;
    bool good = true;
    for (unsigned i = 0; good && i < count; i++)
        good = check_output(&reports->items[i], options->reports.items[i]);
    /* A machine without the fonts should not lose a job its other reports. */
    bool worthwhile = count == 0 || options->json || options->stream;
    for (unsigned i = 0; i < count; i++)
        worthwhile |= !reports->items[i].given_up;
    good &= worthwhile;
    /* Last, so that a mistake elsewhere is told without waiting for a FIFO's reader. */
    for (struct report_file *output = reports->items; good && output < reports->items + count;
         output++)
        good = !written_in_place(output) || succeeded(output, open_in_place(output));
    if (good)
        return reports;
    reports_close(reports);
    return NULL;
}

static int write_output(const struct report_file *output, struct subject subject,
                        const struct options *options)
{
    if (output->stream) {
        clearerr(output->stream);
        return format_write(output->format, subject, options, output->stream);
    }
    struct temp_file temp;
    int error = temp_file_open(&temp, output->resolved.path);
    if (!error)
        error =
            temp_file_finish(&temp, format_write(output->format, subject, options, temp.stream));
    return error ? error : temp_file_publish(&temp, output->resolved.path);
}

static void write_some(struct reports *reports, struct subject subject, bool in_place)
{
    for (struct report_file *output = reports->items; output < reports->items + reports->count;
         output++)
        if (written_in_place(output) == in_place && !output->given_up)
            output->error = write_output(output, subject, reports->options);
}

void reports_write_files(struct reports *reports, const struct run *run)
{
    write_some(reports, (struct subject){.run = run}, false);
}

void reports_write_streams(struct reports *reports, const struct run *run)
{
    write_some(reports, (struct subject){.run = run}, true);
}

void reports_write_comparison(struct reports *reports, const struct comparison *comparison)
{
    write_some(reports, (struct subject){.comparison = comparison}, false);
    write_some(reports, (struct subject){.comparison = comparison}, true);
}

bool reports_describe_failure(const struct reports *reports, char *text, size_t size)
{
    for (const struct report_file *file = reports->items; file < reports->items + reports->count;
         file++) {
        if (file->error) {
            snprintf(text, size, "Cannot write %s: %s", file->name,
                     picture_error_text(file->error));
            return true;
        }
    }
    return false;
}

bool reports_complain(const struct reports *reports)
{
    bool good = true;
    for (unsigned i = 0; i < reports->count; i++)
        good &=
            !reports->items[i].given_up && succeeded(&reports->items[i], reports->items[i].error);
    return good;
}

void reports_close(struct reports *reports)
{
    for (unsigned i = 0; reports && i < reports->count; i++)
        if (reports->items[i].stream)
            fclose(reports->items[i].stream);
    free(reports);
}

/* ---- --perfetto ---- */

bool export_perfetto(const struct options *options)
{
    const char *trace = options->replay, *name = options->perfetto;
    struct problem problem = {""};
    struct report_file file = {.name = name, .shared_fd = STDOUT_FILENO};
    int error = 0;
    if (!output_file_is_stdout(name)) {
        file.shared_fd = -1;
        error = resolve_name(&file.resolved, name);
    }
    if (!error && written_in_place(&file))
        error = open_in_place(&file);
    if (!error)
        error = write_output(&file, (struct subject){.trace = trace, .problem = &problem}, options);
    if (file.stream && fclose(file.stream) && !error)
        error = -errno;
    if (!*problem.text)
        return check_written(name, error);
    complain("%s: %s", trace, problem.text);
    return false;
}
