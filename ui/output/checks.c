#include "output/checks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/complain.h"
#include "output/file.h"
#include "output/roots.h"

enum {
    /* Besides those of --report: the inputs, three other outputs and standard output. */
    OTHER_FILES = MAX_COMPARED_REPORTS + 4
};

struct used_file {
    const char *option, *name;
    struct resolved_name resolved;
};

struct used_files {
    const struct string_list *roots;
    struct root_status *root_statuses; /* looked up only if an output would replace a file */
    unsigned count;
    struct used_file items[];
};

/* An input that is not there is left for its reader to complain of. */
static void add_input(struct used_files *files, const char *option, const char *name)
{
    struct used_file *file = &files->items[files->count];
    *file = (struct used_file){.option = option, .name = name};
    if (name && strcmp(name, "-") == 0)
        files->count += resolve_descriptor(&file->resolved, STDIN_FILENO) == 0 &&
                        !leads_to_stream(&file->resolved);
    else
        files->count += name && resolve_name(&file->resolved, name) == 0;
}

/* Whether the file that was added last is none of the others. */
static bool stands_alone(const struct used_files *files)
{
    const struct used_file *file = &files->items[files->count - 1];
    /* /dev/null or a terminal can take any number. */
    if (file->resolved.exists && S_ISCHR(file->resolved.status.st_mode))
        return true;
    for (const struct used_file *other = files->items; other < file; other++) {
        if (same_file(&other->resolved, &file->resolved)) {
            complain("%s %s and %s %s are the same file", other->option, other->name, file->option,
                     file->name);
            return false;
        }
    }
    return true;
}

static bool add_standard_output(struct used_files *files, const char *option)
{
    struct used_file *file = &files->items[files->count];
    *file = (struct used_file){.option = option, .name = "(standard output)"};
    if (resolve_descriptor(&file->resolved, STDOUT_FILENO) != 0)
        return true;
    files->count++;
    return stands_alone(files);
}

static bool replaces_a_file(const struct used_file *file)
{
    return *file->resolved.path && file->resolved.exists && S_ISREG(file->resolved.status.st_mode);
}

static bool spares_roots(struct used_files *files, const struct used_file *file)
{
    if (!replaces_a_file(file) || files->roots->count == 0)
        return true;
    if (!files->root_statuses && !(files->root_statuses = roots_look_up(files->roots)))
        return check_written(file->name, -ENOMEM);
    for (unsigned i = 0; i < files->roots->count; i++) {
        const struct stat *root = &files->root_statuses[i].target, *own = &file->resolved.status;
        if (root->st_dev == own->st_dev && root->st_ino == own->st_ino) {
            complain("%s %s would overwrite %s, which is to be walked", file->option, file->name,
                     files->roots->items[i]);
            return false;
        }
    }
    return true;
}

/* --record, which was added last, empties its file before the walk starts. So a mistyped root must
 * be found now, or it would cost the user an earlier trace. */
static bool has_a_root_to_record(const struct used_files *files)
{
    if (!replaces_a_file(&files->items[files->count - 1]) || files->roots->count == 0)
        return true;
    for (unsigned i = 0; i < files->roots->count; i++)
        if (!files->root_statuses[i].error)
            return true;
    for (unsigned i = 0; i < files->roots->count; i++)
        complain_unreadable(files->roots->items[i], files->root_statuses[i].error);
    return false;
}

static bool add_output(struct used_files *files, const char *option, const char *name)
{
    struct used_file *file = &files->items[files->count++];
    *file = (struct used_file){.option = option, .name = name};
    int error = resolve_name(&file->resolved, name);
    /* Standard output is writable through its descriptor, whoever owns the pipe. */
    if (!error && !leads_to_stream(&file->resolved))
        error = check_writable(&file->resolved);
    return check_written(name, error) && stands_alone(files) && spares_roots(files, file);
}

/* For an option that need not be given, and that takes "-". */
static bool add_optional_output(struct used_files *files, const char *option, const char *name)
{
    if (!name)
        return true;
    return strcmp(name, "-") == 0 ? add_standard_output(files, option)
                                  : add_output(files, option, name);
}

/* With --perfetto and a report the trace is read twice, which a pipe does not allow. */
static bool trace_lasts(const struct options *options)
{
    struct resolved_name trace;
    if (!options->perfetto || !(options->reports.count || options->json || options->stream) ||
        (strcmp(options->replay, "-") != 0 &&
         (resolve_name(&trace, options->replay) != 0 || !leads_to_stream(&trace))))
        return true;
    complain("--replay %s can be read only once, so it cannot give both --perfetto and a report; "
             "save it in a file first",
             options->replay);
    return false;
}

bool outputs_are_sound(const struct options *options)
{
    size_t most = options->reports.count + OTHER_FILES;
    struct used_files *files = malloc(sizeof *files + most * sizeof *files->items);
    if (!files) {
        complain("%s", strerror(ENOMEM));
        return false;
    }
    *files = (struct used_files){.roots = &options->roots};
    add_input(files, "--replay", options->replay);
    for (unsigned i = 0; i < options->compare.count; i++)
        add_input(files, "--compare", options->compare.items[i]);
    bool sound = trace_lasts(options) && (!options->json || add_standard_output(files, "--json")) &&
                 (!options->stream || add_standard_output(files, "--stream")) &&
                 add_optional_output(files, "--list", options->list) &&
                 add_optional_output(files, "--record", options->record) &&
                 (!options->record || options->launcher || has_a_root_to_record(files)) &&
                 add_optional_output(files, "--perfetto", options->perfetto);
    for (unsigned i = 0; sound && i < options->reports.count; i++)
        sound = add_output(files, "--report", options->reports.items[i]);
    free(files->root_statuses);
    free(files);
    return sound;
}
