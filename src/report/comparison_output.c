/* A comparison as JSON, CSV and Markdown. Its text and pictures are drawn by ui/views. */
#include "report/comparison.h"

#include <math.h>

#include "base/write.h"
#include "report/csv.h"
#include "report/facts.h"
#include "report/json_fields.h"
#include "report/sections.h"

enum {
    DECIMALS = 6
};

/* ---- JSON and CSV ---- */

static json_t *side_json(const struct saved_report *report)
{
    const struct conditions *conditions = &report->conditions;
    return OBJECT(
        {"file", value_text(report->file)}, {"title", value_text(conditions->title)},
        {"elapsed_ns", value_count(report->end.elapsed_ns)},
        {"entries_seen",
         value_if(measured(conditions, MEASURED_ENTRIES), value_count(report->end.sum.entries))},
        {"active_workers", value_count(report->end.setting.workers)},
        {"chunk", value_if(report->end.setting.chunk, value_count(report->end.setting.chunk))},
        {"verdict", json_of_fields(&verdict_table, &report->verdict, conditions->measured)});
}

static json_t *change_json(struct change change, int decimals)
{
    double before = change.side[BEFORE], after = change.side[AFTER];
    return OBJECT(
        {"before", value_number(before, decimals)}, {"after", value_number(after, decimals)},
        {"difference", value_number(after - before, decimals)},
        {"ratio", value_number(after / before, DECIMALS)},
        {"low", value_number(change.low, DECIMALS)}, {"high", value_number(change.high, DECIMALS)},
        {"noise", value_if(isfinite(after - before), json_boolean(!change.real))});
}

static json_t *uses_json(const struct change *changes, int decimals)
{
    json_t *by_name = OBJECT({"cpu", change_json(changes[USE_ON_CPU], decimals)});
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        by_name = value_set(by_name, use_name(reason), change_json(changes[reason], decimals));
    return by_name;
}

static json_t *activities_json(const struct change *shares)
{
    return OBJECT({"work", change_json(shares[WALKTOP_ACTIVITY_WORK], DECIMALS)},
                  {"starved", change_json(shares[WALKTOP_ACTIVITY_STARVED], DECIMALS)},
                  {"lock_wait", change_json(shares[WALKTOP_ACTIVITY_LOCK_WAIT], DECIMALS)},
                  {"send", change_json(shares[WALKTOP_ACTIVITY_SEND], DECIMALS)},
                  {"other", change_json(shares[WALKTOP_ACTIVITY_OTHER], DECIMALS)});
}

static json_t *factors_json(const struct factor *factors)
{
    json_t *by_name = json_object();
    for (const struct factor *each = factors; each < factors + FACTOR_COUNT; each++)
        by_name = value_set(by_name, each->key,
                            value_set(change_json(each->change, DECIMALS), "effect",
                                      value_number(each->effect, DECIMALS)));
    return by_name;
}

static json_t *cases_json(const struct comparison *comparison)
{
    json_t *list = json_array();
    for (const struct compared_case *each = comparison->cases;
         each < comparison->cases + comparison->case_count; each++) {
        json_t *files = json_array();
        for (unsigned i = 0; i < each->run_count; i++)
            files = value_append(files, value_text(each->runs[i]->file));
        list = value_append(list,
                            OBJECT({"name", value_text(each->name)},
                                   {"runs", value_count(each->run_count)}, {"files", files},
                                   {"bound", value_text(bound_name(each->runs[0]->verdict.bound))},
                                   {"speed", change_json(each->speed, DECIMALS)}));
    }
    return list;
}

int comparison_write_json(const struct comparison *comparison, FILE *stream)
{
    json_t *warnings = json_array();
    for (unsigned i = 0; i < comparison->warnings.count; i++)
        warnings = value_append(warnings, value_text(comparison->warnings.texts[i]));
    const struct change unknown = {{NAN, NAN}, NAN, .high = NAN};
    json_t *whole =
        OBJECT({"schema", value_count(REPORT_SCHEMA)}, {"version", value_text(walktop_version())},
               {"title", value_text(comparison->title)}, {"warnings", warnings},
               {"before", side_json(comparison_side(comparison, BEFORE)->runs[0])},
               {"after", side_json(comparison_side(comparison, AFTER)->runs[0])},
               {"headline", value_text(comparison->headline)},
               {"moved", value_text(comparison->explanation)},
               {"unit", value_text(comparison->by_run ? "run" : "entry")},
               {"cases", cases_json(comparison)},
               {"entries_per_s", change_json(comparison->by_run ? unknown : comparison->speed, 3)},
               {"factors", factors_json(comparison->factors)},
               {"response_ns", change_json(comparison->response_ns, 0)},
               {"requests_per_s", change_json(comparison->requests_per_s, 3)},
               {"cpus_busy", change_json(comparison->cpus, 3)},
               {"wall_ns_per_entry", change_json(comparison->wall_ns_per_entry, 0)},
               {"attribution_shares", activities_json(comparison->activity_share)},
               {"time_shares", uses_json(comparison->use_share, DECIMALS)},
               {"time_ns_per_entry", uses_json(comparison->use_ns_per_entry, 0)});
    return value_write(whole, stream, false);
}

int comparison_write_csv(const struct comparison *comparison, FILE *stream)
{
    return csv_write(cases_json(comparison), stream);
}

/* ---- Markdown ---- */

static const struct column change_columns[] = {{"", -21},     {"before", 9},        {"after", 9},
                                               {"change", 9}, {"95% interval", 16}, {0}};

/* A table with no column for the effect leaves it out. */
static void write_change(struct document *document, const char *name, struct change change,
                         struct figure (*format)(double), double effect)
{
    DOCUMENT_ROW(document, name, format(change.side[BEFORE]).text, format(change.side[AFTER]).text,
                 format_change(change).text, format_change_interval(change).text,
                 format_ratio(effect).text);
}

static void write_share(struct document *document, const char *name, struct change share)
{
    write_change(document, name, share, format_share, NAN);
}

static void write_cases(struct document *document, const struct comparison *comparison)
{
    const struct column columns[] = {{comparison->by_run ? "time" : "entries/s", 9},
                                     {"speed", 9},
                                     {"95% interval", 16},
                                     {"runs", 4},
                                     {"case", -4},
                                     {0}};
    document_table(document, columns);
    for (const struct compared_case *each = comparison->cases;
         each < comparison->cases + comparison->case_count; each++) {
        bool first = each == comparison->cases;
        DOCUMENT_ROW(document, format_speed(comparison, each->speed.side[AFTER]).text,
                     first ? "" : format_change(each->speed).text,
                     first ? "" : format_change_interval(each->speed).text,
                     format_exact(each->run_count).text, each->name);
    }
}

static void write_factors(struct document *document, const struct factor *factors)
{
    static const struct column columns[] = {{"", -21},
                                            {"before", 9},
                                            {"after", 9},
                                            {"change", 9},
                                            {"95% interval", 16},
                                            {"effect on speed", 15},
                                            {0}};
    if (isnan(factors[FACTOR_BUSY].effect))
        return;
    document_heading(document, "What multiplies into the change");
    document_table(document, columns);
    for (const struct factor *each = factors; each < factors + FACTOR_COUNT; each++)
        if (isfinite(each->effect))
            write_change(document, each->name, each->change, each->format, each->effect);
}

static void write_storage(struct document *document, const struct comparison *comparison)
{
    if (!change_is_measured(comparison->response_ns) &&
        !change_is_measured(comparison->requests_per_s))
        return;
    document_heading(document, "Load on the storage");
    document_table(document, change_columns);
    write_change(document, "response time", comparison->response_ns, format_duration, NAN);
    write_change(document, "requests a second", comparison->requests_per_s, format_count, NAN);
}

static void write_shares(struct document *document, const struct comparison *comparison)
{
    document_heading(document, "What the workers did");
    document_table(document, change_columns);
    for (int i = 1; i <= ACTIVITY_COUNT; i++) /* "other" comes last */
        write_share(document, activity_name(i % ACTIVITY_COUNT),
                    comparison->activity_share[i % ACTIVITY_COUNT]);

    document_heading(document, "Where the time went: on a CPU, or parked for a reason");
    document_table(document, change_columns);
    write_share(document, use_name(USE_ON_CPU), comparison->use_share[USE_ON_CPU]);
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        if (fmax(comparison->use_share[reason].side[BEFORE],
                 comparison->use_share[reason].side[AFTER]) > 0)
            write_share(document, use_name(reason), comparison->use_share[reason]);
}

static void write_case(struct document *document, const char *heading,
                       const struct compared_case *subject)
{
    const struct saved_report *first = subject->runs[0];
    document_heading(document, heading);
    document_paragraph(document, verdict_label(&first->verdict), "%s", first->verdict.text);
    for (unsigned i = 0; i < subject->run_count; i++)
        document_item(document, "Report", "%s: %s, %s", subject->runs[i]->file,
                      format_duration((double)subject->runs[i]->end.elapsed_ns).text,
                      subject->runs[i]->repeat ? "with repeat passes" : "first pass");
    if (*first->conditions.title)
        document_item(document, "Title", "%s", first->conditions.title);
    section_roots(document, &first->conditions);
    section_conditions(document, &first->conditions);
}

int comparison_write_markdown(const struct comparison *comparison, FILE *stream)
{
    struct document document = {.stream = stream, .markdown = true, .rule = TEXT_SHOWN};
    document_title(&document, "walktop: %s",
                   *comparison->title ? comparison->title : "before and after");
    for (unsigned i = 0; i < comparison->warnings.count; i++)
        document_item(&document, "Not alike", "%s", comparison->warnings.texts[i]);
    document_paragraph(&document, comparison->headline, "%s", comparison->explanation);
    write_cases(&document, comparison);
    write_factors(&document, comparison->factors);
    write_storage(&document, comparison);
    write_shares(&document, comparison);
    for (unsigned i = 0; i < comparison->case_count; i++)
        write_case(&document,
                   i == 0                            ? "Before"
                   : i + 1 == comparison->case_count ? "After"
                                                     : phrase_of("Case %u", i + 1).text,
                   &comparison->cases[i]);
    return finish_writing(stream);
}
