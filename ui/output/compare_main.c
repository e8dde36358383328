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
        complain("cannot compare %s: %s", name, problem.text);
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
        complain("cannot write to standard %s: %s", taken ? "error" : "output", strerror(-error));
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

static enum exit_status judge(const struct comparison *comparison, double percent)
{
    enum judgement judgement = comparison_judge(comparison, percent);
    bool repeated = comparison->report_count > comparison->case_count;
    if (judgement == JUDGED_INCOMPARABLE)
        complain("--fail-if-slower cannot compare these runs. %s", comparison->obstacle.text);
    else if (judgement == JUDGED_SLOWER)
        complain("the last case is slower than the first by %g%% or more", percent);
    else if (judgement == JUDGED_UNSURE)
        complain("the last case is %.1f%% slower than the first, but %s; to settle it, %s",
                 comparison_loss(comparison),
                 isnan(comparison->speed.low) ? "the runs are too short to tell that from noise"
                                              : "that may be noise",
                 repeated ? "compare four longer runs of each case, made alternately"
                          : "run each case three times under a --title of its own");
    return judgement == JUDGED_PASSING  ? STATUS_OK
           : judgement == JUDGED_SLOWER ? STATUS_SLOWER
                                        : STATUS_TROUBLE;
}

int compare_main(const struct options *options)
{
    struct comparison *comparison = calloc(1, sizeof *comparison);
    if (!comparison)
        complain("%s", strerror(ENOMEM));
    enum exit_status status = STATUS_TROUBLE;
    if (comparison && compare(comparison, options))
        status =
            isnan(options->fail_if_slower) ? STATUS_OK : judge(comparison, options->fail_if_slower);
    free(comparison);
    return status;
}
