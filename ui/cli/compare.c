#include "cli/outputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/complain.h"
#include "app/output_file.h"
#include "app/source.h"
#include "cli/formats.h"

static bool load(struct saved_report *report, const char *name)
{
    char cause[SENTENCE_SIZE];
    int error = saved_report_load(report, name, cause, sizeof cause);
    if (error)
        complain("%s: %s", name, cause);
    return !error;
}

static bool print(const struct comparison *comparison, const struct options *options)
{
    bool taken = false;
    for (unsigned i = 0; i < options->reports.count && !options->json; i++)
        taken |= output_file_is_stdout(options->reports.items[i]);
    int error = format_write(options->json ? FORMAT_JSON : FORMAT_TEXT,
                             (struct subject){.comparison = comparison}, options->ascii,
                             taken ? stderr : stdout);
    if (error)
        complain("standard %s: %s", taken ? "error" : "output", strerror(-error));
    return !error;
}

static bool compare(struct comparison *comparison, const struct options *options)
{
    if (!load(&comparison->report[BEFORE], options->compare[BEFORE]) ||
        !load(&comparison->report[AFTER], options->compare[AFTER]))
        return false;
    struct outputs *outputs = outputs_open(options);
    if (!outputs)
        return false;
    snprintf(comparison->title, sizeof comparison->title, "%s",
             options->title ? options->title : "");
    comparison_work_out(comparison);
    bool written = outputs_write_comparison(outputs, comparison);
    outputs_close(outputs);
    return print(comparison, options) && written;
}

int compare_main(const struct options *options)
{
    struct comparison *comparison = calloc(1, sizeof *comparison);
    if (!comparison)
        complain("%s", strerror(ENOMEM));
    bool good = comparison && compare(comparison, options);
    free(comparison);
    return good ? STATUS_OK : STATUS_TROUBLE;
}
