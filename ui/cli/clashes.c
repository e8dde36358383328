#include "cli/clashes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/complain.h"
#include "cli/place.h"

enum {
    OTHER_FILES = 7 /* than reports: three inputs, three outputs and standard output */
};

struct used_file {
    const char *option, *name;
    struct place place;
};

struct used_files {
    unsigned count;
    struct used_file items[];
};

/* An input that is not there is left for its reader to complain of. */
static void add_input(struct used_files *files, const char *option, const char *name)
{
    struct used_file *file = &files->items[files->count];
    *file = (struct used_file){.option = option, .name = name};
    files->count += name && place_find(&file->place, name) == 0;
}

static void add_standard_output(struct used_files *files, const char *option)
{
    struct used_file *file = &files->items[files->count];
    *file = (struct used_file){.option = option, .name = "(standard output)"};
    files->count += place_of_descriptor(&file->place, STDOUT_FILENO) == 0;
}

static bool add_output(struct used_files *files, const char *option, const char *name)
{
    if (!name)
        return true;
    struct used_file *file = &files->items[files->count++];
    *file = (struct used_file){.option = option, .name = name};
    int error = place_find(&file->place, name);
    /* Standard output is writable through its descriptor, whoever owns the pipe. */
    if (!error && !place_is_stream(&file->place))
        error = place_check_writable(&file->place);
    if (error) {
        complain("cannot write %s: %s", name, strerror(-error));
        return false;
    }
    /* /dev/null or a terminal can take any number. */
    if (file->place.exists && S_ISCHR(file->place.status.st_mode))
        return true;
    for (const struct used_file *other = files->items; other < file; other++) {
        if (place_equal(&other->place, &file->place)) {
            complain("%s %s and %s %s are the same file", other->option, other->name, option, name);
            return false;
        }
    }
    return true;
}

bool outputs_are_sound(const struct options *options)
{
    size_t most = options->reports.count + OTHER_FILES;
    struct used_files *files = malloc(sizeof *files + most * sizeof *files->items);
    if (!files) {
        complain("%s", strerror(ENOMEM));
        return false;
    }
    files->count = 0;
    add_input(files, "--replay", options->replay);
    add_input(files, "--compare", options->compare[0]);
    add_input(files, "--compare", options->compare[1]);
    bool list_on_stdout = options->list && strcmp(options->list, "-") == 0;
    if (list_on_stdout || options->json || options->stream)
        add_standard_output(files, list_on_stdout  ? "--list"
                                   : options->json ? "--json"
                                                   : "--stream");
    bool sound = add_output(files, "--list", list_on_stdout ? NULL : options->list) &&
                 add_output(files, "--record", options->record) &&
                 add_output(files, "--perfetto", options->perfetto);
    for (unsigned i = 0; sound && i < options->reports.count; i++)
        sound = add_output(files, "--report", options->reports.items[i]);
    free(files);
    return sound;
}
