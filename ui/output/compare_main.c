#include "output/compare_main.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/write.h"
#include "cli/complain.h"
#include "output/file.h"
#include "output/reports.h"
#include "report/comparison.h"

static bool load(struct saved_report *report, const char *name)
{
    struct problem problem;
    int error = saved_report_load(report, name, &problem);
    if (error)
        complain("%s: %s", name, problem.text);
    return !error;
}

static bool print(const struct comparison *comparison, const struct options *options)
{
    bool taken = false;
    for (unsigned i = 0; i < options->reports.count && !options->json; i++)
        taken |= output_file_is_stdout(options->reports.items[i]);
    FILE *stream = open_waiting_stream(taken ? STDERR_FILENO : STDOUT_FILENO);
    int error = -ENOMEM;
    if (stream) {
        error = print_comparison(comparison, options, stream);
        fclose(stream);
    }
    if (error)
        complain("standard %s: %s", taken ? "error" : "output", strerror(-error));
    return !error;
}

static bool compare(struct comparison *comparison, const struct options *options)
{
    comparison->report_count = options->compare.count;
    for (unsigned i = 0; i < options->compare.count; i++)
        if (!load(&comparison->report[i], options->compare.items[i]))
            return false;
    struct reports *reports = reports_open(options);
    if (!reports)
        return false;
    snprintf(comparison->title, sizeof comparison->title, "%s",
             options->title ? options->title : "");
    comparison_work_out(comparison);
    reports_write_comparison(reports, comparison);
    bool written = reports_complain(reports);
    reports_close(reports);
    return print(comparison, options) && written;
}

int compare_main(const struct options *options)
{
    struct comparison *comparison = calloc(1, sizeof *comparison);
    if (!comparison)
        complain("%s", strerror(ENOMEM));
    bool good = comparison && compare(comparison, options);
    double percent = options->fail_if_slower;
    if (good && !isnan(percent) && !comparison_has_speeds(comparison)) {
        complain("--fail-if-slower has no speeds to judge");
        good = false;
    }
    bool slower = good && !isnan(percent) && comparison_is_slower(comparison, percent);
    if (slower)
        complain("the last case is slower than the first by %g%% or more", percent);
    free(comparison);
    return slower ? STATUS_SLOWER : good ? STATUS_OK : STATUS_TROUBLE;
}
