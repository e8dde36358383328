/* A comparison as JSON, CSV and Markdown. Its text and pictures are drawn by ui/views. */
#include "report/comparison.h"

#include <math.h>
#include <string.h>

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
        double queued =
            state_share(&each->parts, PART_QUEUED) / state_share(&each->parts, PART_BLOCKED);
        list = value_append(
            list, OBJECT({"name", value_text(each->name)}, {"runs", value_count(each->run_count)},
                         {"files", files},
                         {"bound", value_text(bound_name(each->runs[0]->verdict.bound))},
                         {"speed", change_json(each->measures[MEASURE_SPEED], DECIMALS)},
                         {"label", value_text(each->label.text)},
                         {"response_ns", change_json(each->measures[MEASURE_RESPONSE], 0)},
                         {"requests_per_s", change_json(each->measures[MEASURE_REQUESTS], 3)},
                         {"queued_share", value_number(queued, DECIMALS)}));
    }
    return list;
}

int comparison_write_json(const struct comparison *comparison, FILE *stream)
{
    json_t *warnings = json_array();
    for (unsigned i = 0; i < comparison->warnings.count; i++)
        warnings = value_append(warnings, value_text(comparison->warnings.texts[i]));
    const struct change unknown = {{NAN, NAN}, NAN, .high = NAN};
    const struct change *last = comparison_side(comparison, AFTER)->measures;
    json_t *whole = OBJECT(
        {"schema", value_count(REPORT_SCHEMA)}, {"version", value_text(walktop_version())},
        {"title", value_text(comparison->title)}, {"warnings", warnings},
        {"before", side_json(comparison_side(comparison, BEFORE)->runs[0])},
        {"after", side_json(comparison_side(comparison, AFTER)->runs[0])},
        {"headline", value_text(comparison->headline)}, {"load", value_text(comparison->load)},
        {"experiment", value_text(comparison->experiment)},
        {"moved", value_text(comparison->explanation)},
        {"unit", value_text(comparison->by_run ? "run" : "entry")},
        {"cases", cases_json(comparison)},
        {"entries_per_s", change_json(comparison->by_run ? unknown : comparison->speed, 3)},
        {"factors", factors_json(comparison->factors)},
        {"response_ns", change_json(last[MEASURE_RESPONSE], 0)},
        {"requests_per_s", change_json(last[MEASURE_REQUESTS], 3)},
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

static void write_measure(struct document *document, const struct comparison *comparison,
                          enum measure id)
{
    struct shown_measure shown = comparison_measure(comparison, id);
    const struct column columns[] = {{"", -12},
                                     {"", 17},
                                     {"", -1},
                                     {*comparison->obstacle.text ? NULL : "Change", 8},
                                     {"95% interval", 16},
                                     {0}};
    if (!shown.shown)
        return;
    document_heading(document, phrase_of("%s: %s", shown.title, shown.meaning).text);
    document_table(document, columns);
    for (unsigned i = 0; i < comparison->case_count; i++) {
        struct change change = shown.changes[i];
        DOCUMENT_ROW(document, comparison->cases[i].label.text, format_measure(&shown, i).text,
                     document_bar(document, change.side[AFTER] / shown.largest).text,
                     i ? format_ratio(change_ratio(change)).text : "",
                     i ? format_change_interval(change).text : "");
    }
}

static void write_states(struct document *document, const struct comparison *comparison)
{
    const struct compared_case *a = comparison->cases, *b = comparison_side(comparison, AFTER);
    const struct column columns[] = {{"", -42}, {a->label.text, 10}, {b->label.text, 10}, {0}};
    document_heading(document, comparison->by_run ? "Where the threads' time went"
                                                  : "Where the workers' time went");
    document_table(document, columns);
    for (enum part part = 0; part < PART_COUNT; part++)
        if (state_is_listed(&a->parts, part) || state_is_listed(&b->parts, part))
            DOCUMENT_ROW(document, state_label(part).text,
                         format_share(state_share(&a->parts, part)).text,
                         format_share(state_share(&b->parts, part)).text);
}

static void write_factors(struct document *document, const struct comparison *comparison)
{
    const struct column columns[] = {{"", -25},
                                     {comparison->cases->label.text, 10},
                                     {comparison_side(comparison, AFTER)->label.text, 10},
                                     {"95% interval of the change", 26},
                                     {"Effect on speed", 15},
                                     {0}};
    const struct factor *factors = comparison->factors;
    if (!*comparison->explanation)
        return;
    document_heading(document, "What makes up the speed");
    document_paragraph(document, NULL, "%s", comparison->explanation);
    if (isnan(factors[FACTOR_BUSY].effect))
        return;
    document_table(document, columns);
    for (const struct factor *each = factors; each < factors + FACTOR_COUNT; each++)
        if (isfinite(each->effect))
            DOCUMENT_ROW(document, each->name, each->format(each->change.side[BEFORE]).text,
                         each->format(each->change.side[AFTER]).text,
                         format_change_interval(each->change).text,
                         format_ratio(each->effect).text);
}

static void write_case(struct document *document, const struct compared_case *subject)
{
    const struct saved_report *first = subject->runs[0];
    document_heading(document, phrase_of("How \"%s\" was measured", subject->label.text).text);
    document_item(document, "Verdict", "%s", first->verdict.text);
    for (unsigned i = 0; i < subject->run_count; i++)
        document_item(document, "Report", "%s, a run of %s%s", subject->runs[i]->file,
                      format_duration((double)subject->runs[i]->end.elapsed_ns).text,
                      subject->runs[i]->repeat ? " that went over the tree again" : "");
    if (*first->conditions.title && strcmp(first->conditions.title, subject->label.text) != 0)
        document_item(document, "Title", "%s", first->conditions.title);
    section_roots(document, &first->conditions);
    section_conditions(document, &first->conditions);
}

int comparison_write_markdown(const struct comparison *comparison, FILE *stream)
{
    struct document document = {.stream = stream, .markdown = true, .rule = TEXT_SHOWN};
    document_title(&document, "walktop: %s",
                   *comparison->title ? comparison->title : "before and after");
    document_paragraph(&document, comparison->headline, "%s", comparison->load);
    for (enum measure id = 0; id < MEASURE_COUNT; id++)
        write_measure(&document, comparison, id);
    if (*comparison->experiment)
        document_paragraph(&document, NULL, "%s", comparison->experiment);
    if (comparison->warnings.count > 0)
        document_heading(&document, "Other differences, which may affect the result");
    for (unsigned i = 0; i < comparison->warnings.count; i++)
        document_item(&document, NULL, "%s", comparison->warnings.texts[i]);
    write_states(&document, comparison);
    write_factors(&document, comparison);
    for (unsigned i = 0; i < comparison->case_count; i++)
        write_case(&document, &comparison->cases[i]);
    return finish_writing(stream);
}
