#include "report/saved_report.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/format.h"
#include "base/text.h"
#include "evidence/stuck.h"
#include "report/facts.h"
#include "report/json_fields.h"
#include "report/json_file.h"

#define ROUNDING 1.001 /* by a tool that reformats a report */

#define OWNER struct saved_report
static const struct field report_fields[] = {
    {FIELD_FLAG("complete", complete), .required = true},
    {FIELD_GROUP("verdict", verdict, verdict_table)},
    {FIELD_GROUP("watched", watched, watched_table), .optional = true},
    {FIELD_GROUP(NULL, conditions, conditions_table)},
    {FIELD_LIST("history", frame_count, NULL, history, frame_table), .optional = true},
};
#undef OWNER
static const struct field_table report_table = FIELD_TABLE(report_fields);

/* How the ranks were left at the end. */
struct last_states {
    unsigned rank_count;
    struct last_state {
        bool lost;
    } ranks[MAX_WORKERS];
};

#define OWNER struct last_state
static const struct field state_fields[] = {
    {FIELD_FLAG("lost", lost)},
};
#undef OWNER
static const struct field_table state_table = FIELD_TABLE(state_fields);

#define OWNER struct last_states
static const struct field states_fields[] = {
    {FIELD_LIST("ranks", rank_count, NULL, ranks, state_table), .optional = true},
};
#undef OWNER
static const struct field_table states_table = FIELD_TABLE(states_fields);

static void read_last_states(struct json_reader *reader, const json_t *value,
                             struct saved_report *report)
{
    struct last_states states = {0};
    json_read_fields(reader, value, "", &states_table, &states);
    for (unsigned i = 0; i < states.rank_count; i++)
        report->lost_rank |= states.ranks[i].lost;
}

/* A report from 1.1.0 has no count of its stuck calls, but it has how long each worker had waited.
 */
static void count_stuck_calls(const json_t *value, struct saved_report *report)
{
    if (json_object_get(json_object_get(value, "verdict"), "stuck_calls"))
        return;
    const struct breakdown *sum = &report->end.sum;
    double usual_ns = report->verdict.cause == CAUSE_STUCK || sum->waits == 0
                          ? 0
                          : ratio(period_storage_ns(&(struct period){.sum = *sum}), sum->waits);
    const json_t *workers = json_object_get(value, "workers");
    for (size_t i = 0; i < json_array_size(workers); i++)
        report->verdict.stuck_calls +=
            json_number_value(json_object_get(json_array_get(workers, i), "stalled_ns")) >=
            fmax(STUCK_AFTER_NS, STUCK_AFTER_WAITS * usual_ns);
}

static void check_kind(struct json_reader *reader, const json_t *report)
{
    const json_t *schema = json_object_get(report, "schema");
    if (json_object_get(report, "before") && json_object_get(report, "after"))
        json_refuse(reader, "a comparison, not the report of a run");
    else if (json_object_get(report, "complete") && !schema)
        json_refuse(reader, "it has no schema field: of --stream, only the last line of a run that "
                            "ended is a report");
    else if (!schema)
        json_refuse(reader, "not a walktop report: it has no schema field");
    else if (!json_is_number(schema))
        json_refuse(reader, "the field schema is not a number");
    else if (json_number_value(schema) != REPORT_SCHEMA)
        json_refuse(reader, "a report of schema %g, but walktop %s reads only schema %d",
                    json_number_value(schema), walktop_version(), REPORT_SCHEMA);
}

static void check_sums(struct json_reader *reader, const struct breakdown *sum)
{
    const struct walktop_attribution *time = &sum->attribution;
    double accounted_ns = (double)time->work_ns + (double)time->starved_ns +
                          (double)time->lock_wait_ns + (double)time->send_ns;
    if (accounted_ns > (double)time->wall_ns * ROUNDING || accounted_ns >= 0x1p64)
        json_refuse(reader, "the slices of attribution add up to more than its wall_ns");
    double settled_ns = (double)sum->cpu_ns;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        settled_ns += (double)sum->park_ns[reason];
    if (settled_ns >= 0x1p64)
        json_refuse(reader, "cpu_ns and park_ns add up to more than 584 years");
}

void saved_path_absolute(char whole[LISTED_PATH_SIZE], const struct conditions *conditions,
                         const char *path)
{
    char joined[2 * LISTED_PATH_SIZE] = "";
    if (*path != '/' && *conditions->directory == '/') {
        strcpy(joined, strcmp(conditions->directory, "/") == 0 ? "" : conditions->directory);
        /* The directory has no symbolic link in it, so a leading ".." can be taken off its end. */
        for (size_t dots; (dots = strspn(path, ".")) > 0 && dots <= 2 && strchr("/", path[dots]);
             path += dots + strspn(path + dots, "/"))
            if (dots == 2 && *joined)
                *strrchr(joined, '/') = '\0';
        text_append(joined, sizeof joined, "%s", *path || !*joined ? "/" : "");
    }
    text_append(joined, sizeof joined, "%s", path);
    text_keep_tail(whole, LISTED_PATH_SIZE, joined);
}

int saved_report_load(struct saved_report *report, const char *file, struct problem *problem)
{
    json_t *value = NULL;
    int error = json_file_load(&value, file, problem);
    if (error)
        return error;
    struct json_reader reader = {0};
    check_kind(&reader, value);
    struct tick end = {0};
    json_read_fields(&reader, value, "", &tick_table, &end);
    json_read_fields(&reader, value, "", &report_table, report);
    report->end = end.frame;
    report->end.sum.held_ns = minus(end.frame.sum.held_ns, end.frame.gate.waited_ns);
    report->totals = end.totals;
    check_sums(&reader, &report->end.sum);
    read_last_states(&reader, value, report);
    count_stuck_calls(value, report);
    report->automatic = json_array_size(json_object_get(value, "decisions")) > 0;
    report->turned = json_array_size(json_object_get(value, "settings")) > 1;
    json_decref(value);

    text_keep_tail(report->file, sizeof report->file, file);
    /* A steered program's entries are its calls, which compare with no other run's. */
    report->conditions.measured =
        reader.measured & ~(report->watched.pid ? (unsigned)MEASURED_ENTRIES : 0);
    for (struct root *root = report->conditions.roots;
         root < report->conditions.roots + report->conditions.root_count; root++)
        saved_path_absolute(root->path, &report->conditions, root->path);
    report->cut_short = !report->complete && !end.stopped_by_tuner &&
                        end.ending != ENDING_DURATION && end.ending != ENDING_QUIT;
    report->repeat = end.frame.repeat || end.frame.passes > 1;
    *problem = reader.problem;
    return reader.failed ? -EBADMSG : 0;
}
