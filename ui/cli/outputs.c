#include "cli/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/complain.h"
#include "cli/clashes.h"
#include "cli/draft.h"
#include "cli/formats.h"
#include "cli/place.h"
#include "picture/picture.h"

struct output {
    const char *name;
    enum format format;
    struct place place;
    int shared_fd; /* standard output or error, if it is that file; otherwise -1 */
    FILE *stream;  /* open if it is written in place rather than replaced */
    int error;     /* of the last write */
};

struct outputs {
    bool ascii;
    unsigned count;
    struct output items[];
};

static bool succeeded(const struct output *output, int error)
{
    if (error)
        complain("cannot write %s: %s", output->name, picture_error_text(error));
    return !error;
}

/* /dev/stdout may lead to a log file, which must be added to and not replaced. */
static int standard_descriptor_at(const struct place *place)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct place standard;
        if (place_of_descriptor(&standard, fd) == 0 && place_equal(&standard, place))
            return fd;
    }
    return -1;
}

static bool written_in_place(const struct output *output)
{
    return output->shared_fd >= 0 || place_is_stream(&output->place);
}

static int try_a_draft(const char *target)
{
    struct draft draft;
    int error = draft_open(&draft, target);
    if (!error)
        draft_discard(&draft);
    return error;
}

static bool check_output(struct output *output, const char *name)
{
    *output = (struct output){.name = name, .format = format_of_name(name)};
    if (!succeeded(output, place_find(&output->place, name)))
        return false;
    output->shared_fd = standard_descriptor_at(&output->place);
    /* A name such as /dev/fd/63 has no extension to go by. */
    if (output->format == FORMAT_UNKNOWN && written_in_place(output))
        output->format = FORMAT_JSON;
    if (output->format == FORMAT_UNKNOWN) {
        complain("--report %s: the name must end in .json, .md, .png, .svg or .txt", name);
        return false;
    }
    if (format_is_picture(output->format) && !pictures_built_in())
        return succeeded(output, -ENOPKG);
    return written_in_place(output) || succeeded(output, try_a_draft(output->place.path));
}

static int open_in_place(struct output *output)
{
    int fd = output->shared_fd >= 0 ? fcntl(output->shared_fd, F_DUPFD_CLOEXEC, 0)
                                    : open(output->name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    output->stream = fdopen(fd, "w");
    if (output->stream)
        return 0;
    int error = -errno;
    close(fd);
    return error;
}

struct outputs *outputs_open(const struct options *options)
{
    if (!outputs_are_sound(options))
        return NULL;
    unsigned count = options->reports.count;
    struct outputs *outputs = calloc(1, sizeof *outputs + count * sizeof *outputs->items);
    if (!outputs) {
        complain("%s", strerror(ENOMEM));
        return NULL;
    }
    outputs->ascii = options->ascii;
    outputs->count = count;
    bool good = true;
    for (unsigned i = 0; good && i < count; i++)
        good = check_output(&outputs->items[i], options->reports.items[i]);
    /* Last, so that a mistake elsewhere is told without waiting for a FIFO's reader. */
    for (struct output *output = outputs->items; good && output < outputs->items + count; output++)
        good = !written_in_place(output) || succeeded(output, open_in_place(output));
    if (good)
        return outputs;
    outputs_close(outputs);
    return NULL;
}

static int write_output(const struct output *output, struct subject subject, bool ascii)
{
    if (output->stream) {
        clearerr(output->stream);
        return format_write(output->format, subject, ascii, output->stream);
    }
    struct draft draft;
    int error = draft_open(&draft, output->place.path);
    if (!error)
        error = draft_finish(&draft, format_write(output->format, subject, ascii, draft.stream));
    return error ? error : draft_publish(&draft, output->place.path);
}

/* Files go first, so that a pipe whose reader has stalled holds none of them back. */
static void write_all(struct outputs *outputs, struct subject subject)
{
    for (int in_place = 0; in_place <= 1; in_place++)
        for (struct output *output = outputs->items; output < outputs->items + outputs->count;
             output++)
            if (written_in_place(output) == in_place)
                output->error = write_output(output, subject, outputs->ascii);
}

static bool write_and_complain(struct outputs *outputs, struct subject subject)
{
    write_all(outputs, subject);
    bool good = true;
    for (unsigned i = 0; i < outputs->count; i++)
        good &= succeeded(&outputs->items[i], outputs->items[i].error);
    return good;
}

void outputs_write_quietly(struct outputs *outputs, const struct run *run, char *problem,
                           size_t size)
{
    write_all(outputs, (struct subject){.run = run});
    *problem = '\0';
    for (unsigned i = 0; i < outputs->count && !*problem; i++)
        if (outputs->items[i].error)
            snprintf(problem, size, "Cannot write %s: %s", outputs->items[i].name,
                     picture_error_text(outputs->items[i].error));
}

bool outputs_write(struct outputs *outputs, const struct run *run)
{
    return write_and_complain(outputs, (struct subject){.run = run});
}

bool outputs_write_comparison(struct outputs *outputs, const struct comparison *comparison)
{
    return write_and_complain(outputs, (struct subject){.comparison = comparison});
}

void outputs_close(struct outputs *outputs)
{
    for (unsigned i = 0; outputs && i < outputs->count; i++)
        if (outputs->items[i].stream)
            fclose(outputs->items[i].stream);
    free(outputs);
}
