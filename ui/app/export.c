#include "app/export.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "app/complain.h"
#include "app/output_file.h"
#include "cli/draft.h"
#include "cli/place.h"
#include "trace/perfetto.h"

struct export
{
    const char *trace;
    struct problem problem;
    bool trace_at_fault;
};

static int convert(struct export *export, FILE *stream)
{
    int error = perfetto_export(export->trace, stream, &export->problem);
    export->trace_at_fault = error && !ferror(stream);
    return error;
}

static int export_to(struct export *export, const char *name)
{
    if (output_file_is_stdout(name))
        return convert(export, stdout);
    struct place place;
    int error = place_find(&place, name);
    if (error)
        return error;
    if (place_is_stream(&place)) {
        FILE *stream = fopen(name, "we");
        if (!stream)
            return -errno;
        error = convert(export, stream);
        return fclose(stream) && !error ? -errno : error;
    }
    struct draft draft;
    error = draft_open(&draft, place.path);
    if (!error)
        error = draft_finish(&draft, convert(export, draft.stream));
    return error ? error : draft_publish(&draft, place.path);
}

bool export_perfetto(const char *trace, const char *name)
{
    struct export export = {.trace = trace};
    int error = export_to(&export, name);
    if (export.trace_at_fault)
        complain("%s: %s", trace, export.problem.text);
    else if (error)
        complain("cannot write %s: %s", name, strerror(-error));
    return !error;
}
