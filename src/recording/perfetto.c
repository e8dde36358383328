#include "recording/perfetto.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "recording/slicer.h"

#define LARGEST_EXACT (INT64_C(1) << 53) /* viewers hold numbers as doubles */
/* Viewers cannot tell the order of edges at the same time, and Turbopack's times are whole
 * microseconds. So a thread's edges in the same microsecond are set a nanosecond apart. A wait
 * begins and ends at these nanoseconds, which keeps it inside its chunk. */
#define WAIT_BEGIN_ORDER 500
#define LAST_ORDER 999

enum {
    PID = 1,
    MAX_ARGS = 16,
    MAX_NAME_BYTES = 128,
    MAX_ARG_BYTES = 512,
    JSON_VALUE_BYTES = 160, /* about what jansson takes for a member, beyond its text */
    EVENT_SIZE = 6 * (MAX_ARGS + 2) * (MAX_NAME_BYTES + MAX_ARG_BYTES), /* all of it escaped */
    DUMP_FLAGS = JSON_COMPACT | JSON_REAL_PRECISION(15)
};

struct exporter {
    struct trace_file file;
    struct slicer *slicer;
    FILE *out;
    json_t *wait_category;
    bool begun;
    uint64_t measured; /* by a recording's run */
    uint64_t end_us;
    struct frame frame; /* the last that a rate was taken at */
    bool named[MAX_TRACE_THREADS];
    char text[EVENT_SIZE];
};

static int write_failure(struct exporter *exporter)
{
    return problem_from_errno(&exporter->file.problem, errno ? -errno : -EIO);
}

/* Takes over the event, which is NULL if memory ran out. */
static int emit(struct exporter *exporter, json_t *event)
{
    size_t size = event ? json_dumpb(event, exporter->text, sizeof exporter->text, DUMP_FLAGS) : 0;
    json_decref(event);
    if (size == 0 || size > sizeof exporter->text)
        return -ENOMEM;
    const char *lead = exporter->begun ? ",\n" : "{\"traceEvents\":[\n";
    exporter->begun = true;
    if (fputs(lead, exporter->out) < 0 || fwrite(exporter->text, size, 1, exporter->out) != 1)
        return write_failure(exporter);
    return 0;
}

/* ---- Values ---- */

static json_t *text_json(struct walktop_trace_text text, size_t limit)
{
    text = row_text_clip(text, limit);
    return json_stringn_nocheck(text.bytes, text.length);
}

static json_t *uint_json(uint64_t number)
{
    return number <= (uint64_t)LARGEST_EXACT ? json_integer((json_int_t)number)
                                             : json_sprintf("%" PRIu64, number);
}

static json_t *value_json(const struct walktop_trace_value *value)
{
    switch (value->type) {
    case WALKTOP_TRACE_STRING:
        return text_json(value->as.string, MAX_ARG_BYTES);
    case WALKTOP_TRACE_BOOL:
        return json_boolean(value->as.boolean);
    case WALKTOP_TRACE_UINT:
        return uint_json(value->as.uint);
    case WALKTOP_TRACE_INT:
        return value->as.sint >= -LARGEST_EXACT && value->as.sint <= LARGEST_EXACT
                   ? json_integer(value->as.sint)
                   : json_sprintf("%" PRId64, value->as.sint);
    default:
        return isfinite(value->as.real) ? json_real(value->as.real)
                                        : json_sprintf("%g", value->as.real);
    }
}

/* Returns about the bytes that they take, or -ENOMEM. */
static int add_args(json_t *args, const struct walktop_trace_row *row)
{
    size_t bytes = 0;
    for (size_t i = 0; i < row->value_count && json_object_size(args) < MAX_ARGS; i++) {
        char key[MAX_NAME_BYTES];
        row_text_copy(key, sizeof key, row->values[i].key);
        json_t *value = value_json(&row->values[i]);
        bytes += JSON_VALUE_BYTES + strlen(key) + json_string_length(value);
        if (json_object_set_new_nocheck(args, key, value))
            return -ENOMEM;
    }
    return (int)bytes;
}

/* NULL if memory runs out. */
static json_t *args_json(const struct walktop_trace_row *row)
{
    json_t *args = json_object();
    if (args && add_args(args, row) >= 0)
        return args;
    json_decref(args);
    return NULL;
}

/* ---- Spans ---- */

struct slice_label {
    json_t *name, *category;
    json_t *args;  /* NULL after the span's first slice, which alone carries them */
    json_t *track; /* the name that a recording's span gives its thread, or NULL */
};

static void forget(void *item)
{
    struct slice_label *label = item;
    json_decref(label->name);
    json_decref(label->category);
    json_decref(label->args);
    json_decref(label->track);
    free(label);
}

static json_t *track_name(const struct walktop_trace_row *row)
{
    const struct walktop_trace_value *name = row_find(row, "name", WALKTOP_TRACE_STRING);
    if (!name || row_text_is(row->name, "pass"))
        return json_string("passes");
    char text[NAME_SIZE];
    row_text_copy(text, sizeof text, name->as.string);
    return json_sprintf("%s%s", row_text_is(row->name, "worker") ? "worker " : "", text);
}

static int describe(void *context, const struct walktop_trace_row *row, void **result)
{
    const struct exporter *exporter = context;
    struct slice_label *label = calloc(1, sizeof *label);
    if (!label)
        return -ENOMEM;
    bool has_track =
        exporter->file.origin == ORIGIN_WALKTOP && row->has_parent && row->parent == RUN_SPAN;
    *label = (struct slice_label){text_json(row->name, MAX_NAME_BYTES),
                                  text_json(row->target, MAX_NAME_BYTES), json_object(),
                                  has_track ? track_name(row) : NULL};
    bool whole = label->name && label->category && label->args && (label->track || !has_track);
    int bytes = whole ? add_args(label->args, row) : -ENOMEM;
    if (bytes < 0) {
        forget(label);
        return bytes;
    }
    *result = label;
    return bytes + 4 * JSON_VALUE_BYTES;
}

static int annotate(void *item, const struct walktop_trace_row *row)
{
    struct slice_label *label = item;
    return label->args ? add_args(label->args, row) : 0;
}

/* Viewers reserve thread id 0 for the kernel, and take at most 31 bits. */
static int tid_of(const struct exporter *exporter, unsigned thread)
{
    const int first_spare = 1 << 30;
    uint64_t id = exporter->file.thread_ids[thread];
    return id < (uint64_t)first_spare - 1 ? (int)id + 1 : first_spare + (int)thread;
}

/* Takes over the name. Tracks are shown in the order of their ids, but the passes first. */
static int name_track(struct exporter *exporter, unsigned thread, json_t *name)
{
    exporter->named[thread] = true;
    int tid = tid_of(exporter, thread);
    bool first =
        exporter->file.origin == ORIGIN_WALKTOP && exporter->file.thread_ids[thread] == PASS_THREAD;
    int error = emit(exporter, json_pack("{ss ss si si s{so}}", "ph", "M", "name", "thread_name",
                                         "pid", PID, "tid", tid, "args", "name", name));
    if (error)
        return error;
    return emit(exporter, json_pack("{ss ss si si s{si}}", "ph", "M", "name", "thread_sort_index",
                                    "pid", PID, "tid", tid, "args", "sort_index", first ? 0 : tid));
}

/* Takes over the three values. Those but the name may be NULL. */
static int emit_slice(struct exporter *exporter, const struct slice *slice, json_t *name,
                      json_t *category, json_t *args)
{
    double late_begin_us = fmin(slice->begin_order, LAST_ORDER) / NS_PER_US;
    double late_end_us = fmin(slice->end_order, LAST_ORDER) / NS_PER_US;
    double begin_us = (double)slice->begin_us + late_begin_us;
    double duration_us = (double)(slice->end_us - slice->begin_us) + late_end_us - late_begin_us;
    return emit(exporter, json_pack("{ss so so* si si sf sf so*}", "ph", "X", "name", name, "cat",
                                    category, "pid", PID, "tid", tid_of(exporter, slice->thread),
                                    "ts", begin_us, "dur", duration_us, "args", args));
}

static int export_slice(void *context, const struct slice *slice, void *item)
{
    struct exporter *exporter = context;
    struct slice_label *label = item;
    if (!label)
        return emit_slice(exporter, slice, json_string("(unknown)"), NULL, NULL);
    if (label->track && !exporter->named[slice->thread]) {
        int error = name_track(exporter, slice->thread, json_incref(label->track));
        if (error)
            return error;
    }
    json_t *args = label->args;
    label->args = NULL;
    return emit_slice(exporter, slice, json_incref(label->name), json_incref(label->category),
                      args);
}

/* ---- Events and counters ---- */

static int emit_counter(struct exporter *exporter, uint64_t time_us, const char *name,
                        const char *series, double value)
{
    return emit(exporter,
                json_pack("{ss ss si sf s{sf}}", "ph", "C", "name", name, "pid", PID, "ts",
                          (double)min_u64(time_us, LATEST_TRACE_US), "args", series, value));
}

/* A counter holds until its next event, so a rate is set at the start of its interval. */
static int export_tick(struct exporter *exporter, const struct walktop_trace_row *row)
{
    struct tick tick;
    int error = trace_file_read_tick(&exporter->file, row, &tick) < 0 ? -EBADMSG : 0;
    const struct frame *frame = &tick.frame;
    /* The first ticks come before the conditions, but only a walk has a chunk. */
    if (frame->setting.chunk > 0)
        exporter->measured |= MEASURED_ENTRIES | MEASURED_TREE;
    if (!error && exporter->measured & MEASURED_ENTRIES &&
        frame->elapsed_ns > exporter->frame.elapsed_ns) {
        struct period period = period_between(&exporter->frame, frame);
        error = emit_counter(exporter, exporter->frame.elapsed_ns / NS_PER_US, "rate", "entries/s",
                             round(period_rate(&period)));
        exporter->frame = *frame;
    }
    if (!error)
        error = emit_counter(exporter, row->time_us, "workers", "active", frame->setting.workers);
    if (!error && exporter->measured & MEASURED_TREE)
        error = emit_counter(exporter, row->time_us, "queue", "items", (double)frame->queued);
    return error;
}

/* Only a recording's waits say which thread they were on. Other events are instants. */
static int export_event(struct exporter *exporter, const struct walktop_trace_row *row)
{
    bool ours = exporter->file.origin == ORIGIN_WALKTOP;
    struct walktop_trace_text sample = sample_name(row);
    const struct walktop_trace_value *bits = row_find(row, "measured", WALKTOP_TRACE_UINT);
    if (bits && row_text_is(sample, "conditions"))
        exporter->measured = bits->as.uint;
    if (ours && sample.length > 0)
        return row_text_is(sample, TICK_NAME) ? export_tick(exporter, row) : 0;

    const struct walktop_trace_value *named = row_find(row, "name", WALKTOP_TRACE_STRING),
                                     *duration = row_find(row, "duration", WALKTOP_TRACE_UINT),
                                     *thread = row_find(row, "thread", WALKTOP_TRACE_UINT);
    json_t *name = text_json(named ? named->as.string : row_text("event"), MAX_NAME_BYTES);
    uint64_t end_us = min_u64(row->time_us, LATEST_TRACE_US);
    uintptr_t known = ours && thread && duration && duration->as.uint > 0 && end_us > 0
                          ? id_map_get(&exporter->file.threads, thread->as.uint).number
                          : 0;
    if (!known)
        return emit(exporter,
                    json_pack("{ss so si si sf ss so}", "ph", "i", "name", name, "pid", PID, "tid",
                              0, "ts", (double)end_us, "s", "p", "args", args_json(row)));
    struct slice wait = {.thread = (unsigned)known - 1,
                         .begin_us = minus(end_us, duration->as.uint),
                         .end_us = end_us - 1,
                         .begin_order = WAIT_BEGIN_ORDER,
                         .end_order = LAST_ORDER};
    return emit_slice(exporter, &wait, name, json_incref(exporter->wait_category), NULL);
}

static int export_row(void *context, const struct walktop_trace_row *row)
{
    struct exporter *exporter = context;
    if (row->kind != WALKTOP_TRACE_RECORD)
        exporter->end_us = max_u64(exporter->end_us, row->time_us);
    if (row->kind == WALKTOP_TRACE_EVENT)
        return export_event(exporter, row);
    if (row->kind == WALKTOP_TRACE_MEMORY_SAMPLE)
        return emit_counter(exporter, row->time_us, "heap", "bytes",
                            (double)row->memory.heap_bytes);
    return slicer_add(exporter->slicer, row, exporter->file.thread);
}

static int export_ending(struct exporter *exporter)
{
    const struct trace_file *file = &exporter->file;
    int error = slicer_finish(exporter->slicer, exporter->end_us);
    for (unsigned thread = 0; thread < file->threads.count && !error; thread++)
        if (!exporter->named[thread])
            error = name_track(exporter, thread,
                               json_sprintf("thread %" PRIu64, file->thread_ids[thread]));
    if (!error)
        error = emit(exporter, json_pack("{ss ss si s{ss}}", "ph", "M", "name", "process_name",
                                         "pid", PID, "args", "name",
                                         file->origin == ORIGIN_WALKTOP ? "walktop" : "trace"));
    if (!error && (fputs("\n]}\n", exporter->out) < 0 || fflush(exporter->out) != 0))
        error = write_failure(exporter);
    return error;
}

static int export_file(struct exporter *exporter, const char *path)
{
    static const struct slice_client client = {describe, export_slice, annotate, forget, NULL};
    int error = trace_file_open(&exporter->file, path, false);
    if (error)
        return error;
    exporter->slicer = slicer_create(&client, exporter);
    exporter->wait_category = json_string("wait");
    if (!exporter->slicer || !exporter->wait_category)
        return -ENOMEM;
    error = trace_file_read(&exporter->file, export_row, exporter);
    if (error >= 0)
        error = trace_file_expect_magic(&exporter->file);
    return error ? error : export_ending(exporter);
}

int perfetto_export(const char *path, FILE *out, struct problem *problem)
{
    struct exporter *exporter = calloc(1, sizeof *exporter);
    if (!exporter)
        return problem_from_errno(problem, -ENOMEM);
    exporter->out = out;
    int error = export_file(exporter, path);
    *problem = exporter->file.problem;
    json_decref(exporter->wait_category);
    slicer_destroy(exporter->slicer);
    trace_file_close(&exporter->file);
    free(exporter);
    return error == -ENOMEM ? problem_from_errno(problem, error) : error;
}
