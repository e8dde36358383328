/* The JSON report. Its fields are a contract: add, but never rename or remove. */
#include "report/report.h"

#include <string.h>

#include "model/traits.h"
#include "report/csv.h"
#include "report/facts.h"
#include "report/json_fields.h"
#include "storage/counters.h"

enum {
    /* More than a picture of the run has columns. */
    HISTORY_POINTS = 240
};

static json_t *figures_of(const struct run *run, const struct field_table *table, const void *from)
{
    return json_of_fields(table, from, run->conditions.measured);
}

static json_t *opening_json(const struct run *run)
{
    json_t *opening = value_merge(OBJECT({"schema", value_count(REPORT_SCHEMA)}),
                                  figures_of(run, &conditions_table, &run->conditions));
    json_t *conditions = value_set(json_incref(json_object_get(opening, "conditions")), "detail",
                                   value_text(detail_name(run->now.detail)));
    return value_merge(opening, OBJECT({"version", value_text(measuring_version(&run->conditions))},
                                       {"conditions", conditions}));
}

/* ---- The figures of the moment, which are also a line of --stream ---- */

static json_t *threads_json(const struct run *run)
{
    json_t *threads = figures_of(run, &snapshot_lists_table, &run->now);
    json_t *workers = json_object_get(threads, "workers"), *numbered = json_array();
    for (size_t id = 0; id < json_array_size(workers); id++)
        numbered = value_append(numbered, value_merge(OBJECT({"id", value_count(id)}),
                                                      json_incref(json_array_get(workers, id))));
    return value_set(threads, "workers", numbered);
}

static json_t *ranks_json(const struct run *run)
{
    json_t *list = json_array();
    for (unsigned rank = 0; rank < min_u64(run->now.frame.ranks, run->now.worker_count); rank++)
        list =
            value_append(list, value_merge(OBJECT({"rank", value_count(rank)}),
                                           figures_of(run, &rank_table, &run->now.workers[rank])));
    return value_if(traits_of(run)->has_clients, list);
}

static json_t *operators_json(const struct run *run)
{
    json_t *by_name = json_object();
    for (unsigned i = 0; i < run->now.operator_count; i++)
        by_name = value_set(by_name, run->now.operators[i].name,
                            figures_of(run, &operator_table, &run->now.operators[i]));
    return by_name;
}

static json_t *steps_json(const struct run *run)
{
    bool counting =
        measured(&run->conditions, MEASURED_TREE) && run->now.detail != WALKTOP_DETAIL_OFF;
    return value_if(run->now.steps.count > 0 || counting,
                    figures_of(run, &steps_table, &run->now.steps));
}

static json_t *mount_json(const struct run *run, unsigned mount)
{
    const struct storage *storage = &run->now.storage;
    json_t *counts = json_object();
    for (unsigned i = 0; i < storage->operation_count; i++)
        if (storage->operations[i].mount == mount)
            counts = value_set(counts, storage->operations[i].name,
                               value_count(storage->operations[i].requests));
    const struct mount_storage *shown = &storage->mounts[mount];
    json_t *object = figures_of(run, &mount_storage_table, shown);
    const struct counter_reader *reader = fs_kind_of(shown->fs_type, shown->source)->counters;
    if (reader && shown->counters)
        object = value_set(object, "counters", value_text(reader->name));
    return value_set(object, "operations", value_if(shown->counters, counts));
}

static json_t *storage_json(const struct run *run)
{
    json_t *list = json_array();
    for (unsigned mount = 0; mount < run->now.storage.mount_count; mount++)
        list = value_append(list, mount_json(run, mount));
    return value_if(run->now.storage.mount_count > 0, list);
}

static json_t *figures_json(const struct run *run)
{
    struct tick tick = tick_of(&run->now);
    json_t *figures = value_merge(OBJECT({"complete", json_boolean(run_is_complete(run))}),
                                  figures_of(run, &tick_table, &tick));
    return value_merge(value_merge(figures, threads_json(run)),
                       OBJECT({"ranks", ranks_json(run)}, {"operators", operators_json(run)},
                              {"steps", steps_json(run)}, {"storage", storage_json(run)},
                              {"unlisted_mounts", value_count(run->now.storage.unlisted_count)},
                              {"verdict", figures_of(run, &verdict_table, &run->verdict)}));
}

int report_write_stream_line(const struct run *run, FILE *stream)
{
    return value_write(figures_json(run), stream, true);
}

/* ---- The rest of the record ---- */

static json_t *errors_json(const struct run *run)
{
    const struct paths *paths = &run->now.paths;
    json_t *list = json_array();
    for (unsigned i = 0; i < paths->error_count; i++)
        list =
            value_append(list, OBJECT({"path", value_text(paths->errors[i].path)},
                                      {"message", value_text(strerror(paths->errors[i].error))}));
    return value_if(measured(&run->conditions, MEASURED_TREE), list);
}

static json_t *directories_json(const struct run *run)
{
    const struct directories *directories = &run->now.directories;
    json_t *list = json_array();
    for (unsigned i = 0; i < directories->count; i++) {
        const struct directory *row = &directories->rows[i];
        char path[LISTED_PATH_SIZE];
        directories_path(directories, i, run->conditions.roots[row->root].path, path, sizeof path);
        list = value_append(
            list, OBJECT({"path", value_text(path)}, {"entries", value_count(row->cost.entries)},
                         {"bytes", value_if(measured(&run->conditions, MEASURED_SIZES),
                                            value_count(row->cost.bytes))},
                         {"work_ns", value_count(row->cost.work_ns)},
                         {"finished", json_boolean(row->finished)}));
    }
    return value_if(directories->count > 0, list);
}

static json_t *trace_json(const struct trace_facts *trace)
{
    if (!trace->present)
        return json_null();
    json_t *rows = json_object();
    for (unsigned i = 0; i < trace->row_kind_count; i++)
        rows = value_set(rows, trace->rows[i].name, value_count(trace->rows[i].count));
    return OBJECT({"rows", rows}, {"spans", value_count(trace->spans)},
                  {"threads", value_count(trace->threads)},
                  {"truncated", json_boolean(trace->truncated)});
}

static json_t *caveats_json(const struct snapshot *snapshot)
{
    json_t *list = json_array();
    for (unsigned caveat = 1; caveat_text(caveat); caveat <<= 1)
        if (snapshot->caveats & caveat)
            list = value_append(list, value_text(caveat_phrase(snapshot, caveat).text));
    return list;
}

static json_t *histograms_json(const struct snapshot *snapshot)
{
    json_t *by_name = json_object();
    for (unsigned i = 0; i < snapshot->operator_count; i++) {
        const uint64_t *counts = snapshot->operators[i].histogram;
        json_t *list = json_array();
        for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            if (counts[bucket])
                list = value_append(list,
                                    OBJECT({"from_ns", value_count(histogram_floor_ns(bucket))},
                                           {"to_ns", value_count(histogram_floor_ns(bucket + 1))},
                                           {"count", value_count(counts[bucket])}));
        by_name = value_set(by_name, snapshot->operators[i].name, list);
    }
    return by_name;
}

/* Frames hold running totals, so leaving some out loses detail but no time. */
static json_t *history_json(const struct run *run)
{
    const struct history *history = &run->history;
    uint64_t gap_ns = run->now.frame.elapsed_ns / HISTORY_POINTS + 1, next_ns = 0;
    json_t *list = json_array();
    for (unsigned i = 0; i < history->count; i++) {
        const struct frame *frame = &history->frames[i];
        if (frame->elapsed_ns < next_ns && i + 1 < history->count)
            continue;
        list = value_append(list, figures_of(run, &frame_table, frame));
        next_ns = (frame->elapsed_ns / gap_ns + 1) * gap_ns;
    }
    return list;
}

static json_t *findings_json(const struct run *run)
{
    json_t *findings = figures_of(run, &run_table, run),
           *tuning = json_object_get(findings, "tuning");
    if (!json_is_object(tuning))
        return findings;
    struct worker_range range = run->steering.tuning.range;
    json_t *ends =
        value_append(value_append(json_array(), value_count(range.low)), value_count(range.high));
    return value_set(findings, "tuning",
                     value_set(json_incref(tuning), "range", value_if(range.low > 0, ends)));
}

static json_t *report_json(const struct run *run)
{
    return value_merge(
        value_merge(value_merge(opening_json(run), figures_json(run)), findings_json(run)),
        OBJECT({"directories", directories_json(run)}, {"errors", errors_json(run)},
               {"trace", trace_json(&run->trace)}, {"partial", json_boolean(run_is_partial(run))},
               {"caveats", caveats_json(&run->now)}, {"histograms", histograms_json(&run->now)},
               {"history", history_json(run)}));
}

int report_write_json(const struct run *run, FILE *stream)
{
    return value_write(report_json(run), stream, false);
}

int report_write_json_line(const struct run *run, FILE *stream)
{
    return value_write(report_json(run), stream, true);
}

/* Each row has the title, so that it can be pasted among the rows of other runs. */
int report_write_csv(const struct run *run, FILE *stream)
{
    json_t *points = history_json(run), *rows = points ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(points); i++)
        rows = value_append(rows, value_set(json_incref(json_array_get(points, i)), "title",
                                            value_text(run->conditions.title)));
    json_decref(points);
    return csv_write(rows, stream);
}
