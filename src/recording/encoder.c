#include "recording/encoder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/common.h"
#include "base/text.h"
#include "trace/writer.h"

struct track {
    uint64_t span;           /* the id of the open span of its thread or pass, or 0 */
    uint64_t moved_us;       /* of its last Enter or Exit, which no later row may precede */
    uint64_t waited_us;      /* when its last wait ended */
    struct allocations seen; /* the counters of its present thread, as last written */
    struct walktop_trace_allocations total; /* over all threads that have had this track */
};

struct encoder {
    struct walktop_trace_writer *writer;
    unsigned version;
    int error;
    uint64_t spans, latest_us;
    struct setting setting;
    struct drops drops;
    struct value_list list; /* for the next row */
    struct track tracks[PASS_THREAD + 1];
    struct full_sample written;
};

static void put(struct encoder *encoder, struct walktop_trace_row *row)
{
    row->values = encoder->list.values;
    row->value_count = encoder->list.count;
    if (!encoder->error)
        encoder->error = walktop_trace_write(encoder->writer, row);
    encoder->latest_us = max_u64(encoder->latest_us, row->time_us);
    values_clear(&encoder->list);
}

/* A `parent` of 0 is none. Returns the new span's id. */
static uint64_t put_start(struct encoder *encoder, uint64_t time_us, uint64_t parent,
                          const char *name)
{
    put(encoder, &(struct walktop_trace_row){.kind = WALKTOP_TRACE_START,
                                             .time_us = time_us,
                                             .id = ++encoder->spans,
                                             .has_parent = parent != 0,
                                             .parent = parent,
                                             .name = row_text(name),
                                             .target = row_text(RECORDING_TARGET)});
    return encoder->spans;
}

static void put_end(struct encoder *encoder, uint64_t time_us, uint64_t id)
{
    put(encoder,
        &(struct walktop_trace_row){.kind = WALKTOP_TRACE_END, .time_us = time_us, .id = id});
}

static void put_record(struct encoder *encoder, uint64_t id)
{
    put(encoder, &(struct walktop_trace_row){.kind = WALKTOP_TRACE_RECORD, .id = id});
}

static void put_event(struct encoder *encoder, uint64_t time_us, uint64_t parent)
{
    put(encoder,
        &(struct walktop_trace_row){
            .kind = WALKTOP_TRACE_EVENT, .time_us = time_us, .has_parent = true, .parent = parent});
}

/* ---- Spans ---- */

static void put_counters(struct encoder *encoder, unsigned thread)
{
    const struct track *track = &encoder->tracks[thread];
    put(encoder, &(struct walktop_trace_row){.kind = WALKTOP_TRACE_ALLOCATION_COUNTERS,
                                             .time_us = track->moved_us,
                                             .thread = thread,
                                             .allocations = track->total});
}

/* Returns what has been allocated since the last call. */
static struct walktop_trace_allocations count_allocations(struct track *track,
                                                          struct allocations now)
{
    struct walktop_trace_allocations amount = {
        minus(now.allocated_bytes, track->seen.allocated_bytes),
        minus(now.allocation_count, track->seen.allocation_count),
        minus(now.freed_bytes, track->seen.freed_bytes),
        minus(now.free_count, track->seen.free_count)};
    track->seen = now;
    track->total.allocated_bytes += amount.allocated_bytes;
    track->total.allocation_count += amount.allocation_count;
    track->total.freed_bytes += amount.freed_bytes;
    track->total.free_count += amount.free_count;
    return amount;
}

/* Writes an Enter or an Exit, with the allocations of the span that was innermost until then. */
static void put_move(struct encoder *encoder, enum walktop_trace_kind kind, unsigned thread,
                     uint64_t time_us, uint64_t id, struct allocations counters)
{
    struct track *track = &encoder->tracks[thread];
    track->moved_us = max_u64(track->moved_us, time_us);
    struct walktop_trace_allocations amount = count_allocations(track, counters);
    bool allocated = amount.allocation_count || amount.free_count;
    if (allocated && encoder->version == 0)
        put_counters(encoder, thread);
    put(encoder, &(struct walktop_trace_row){.kind = kind,
                                             .time_us = track->moved_us,
                                             .id = id,
                                             .thread = thread,
                                             .has_allocations = allocated && encoder->version == 1,
                                             .allocations = amount});
}

static void close_track(struct encoder *encoder, unsigned thread, uint64_t time_us,
                        struct allocations counters)
{
    struct track *track = &encoder->tracks[thread];
    if (!track->span)
        return;
    put_move(encoder, WALKTOP_TRACE_EXIT, thread, time_us, track->span, counters);
    put_end(encoder, track->moved_us, track->span);
    track->span = 0;
}

/* Viewers show a span as its name and then its label. */
static void open_track(struct encoder *encoder, unsigned thread, uint64_t time_us, const char *name,
                       const char *label, struct allocations counters)
{
    struct track *track = &encoder->tracks[thread];
    close_track(encoder, thread, time_us, track->seen);
    track->seen = counters;
    track->moved_us = max_u64(track->moved_us, time_us);
    values_add_bytes(&encoder->list, "name", label);
    track->span = put_start(encoder, track->moved_us, RUN_SPAN, name);
    if (encoder->version == 0 && thread != PASS_THREAD)
        put_counters(encoder, thread); /* a reader takes the first as its baseline */
    put_move(encoder, WALKTOP_TRACE_ENTER, thread, time_us, track->span, counters);
}

static void open_thread(struct encoder *encoder, const struct queued_event *event)
{
    bool worker = event->thread < MAX_WORKERS;
    bool named = !worker && event->kind == PROBE_EVENT_ATTACH;
    char number[NAME_SIZE];
    snprintf(number, sizeof number, "%u", worker ? event->thread : event->thread - MAX_WORKERS);
    open_track(encoder, event->thread, event->begin_ns / NS_PER_US, worker ? "worker" : "helper",
               named ? event->name : number, event->after);
}

static void write_step(struct encoder *encoder, const struct queued_event *event)
{
    struct track *track = &encoder->tracks[event->thread];
    uint64_t begin_us = max_u64(track->moved_us, event->begin_ns / NS_PER_US);
    char name[TEXT_ESCAPED_SIZE(NAME_SIZE)];
    if (event->path[0])
        values_add_bytes(&encoder->list, "path", event->path);
    uint64_t id = put_start(encoder, begin_us, track->span,
                            text_escape(name, sizeof name, event->name, TEXT_DATA));
    put_move(encoder, WALKTOP_TRACE_ENTER, event->thread, begin_us, id, event->before);
    values_add_uint(&encoder->list, "entries", event->count);
    put_record(encoder, id);
    put_move(encoder, WALKTOP_TRACE_EXIT, event->thread, event->end_ns / NS_PER_US, id,
             event->after);
    put_end(encoder, track->moved_us, id);
}

static void write_wait(struct encoder *encoder, const struct queued_event *event)
{
    struct track *track = &encoder->tracks[event->thread];
    uint64_t begin_us =
        max_u64(event->begin_ns / NS_PER_US, max_u64(track->moved_us, track->waited_us));
    track->waited_us = max_u64(begin_us, event->end_ns / NS_PER_US);
    values_add_word(&encoder->list, "name", walktop_reason_name((enum walktop_reason)event->count));
    values_add_uint(&encoder->list, "duration", track->waited_us - begin_us);
    values_add_uint(&encoder->list, "thread", event->thread);
    values_add_flag(&encoder->list, "blocking"); /* so that Turbopack does not count it twice */
    put_event(encoder, track->waited_us, track->span);
}

static void write_error(struct encoder *encoder, const struct queued_event *event)
{
    values_add_word(&encoder->list, "name", "error");
    values_add_bytes(&encoder->list, "path", event->path);
    values_add_uint(&encoder->list, "errno", event->count);
    values_add_bytes(&encoder->list, "message", strerror((int)event->count));
    put_event(encoder, event->end_ns / NS_PER_US, RUN_SPAN);
}

static void write_pass(struct encoder *encoder, const struct queued_event *event)
{
    uint64_t time_us = event->end_ns / NS_PER_US, span = encoder->tracks[PASS_THREAD].span;
    if (event->kind == PROBE_EVENT_PASS_BEGIN) {
        char number[NAME_SIZE];
        snprintf(number, sizeof number, "%" PRIu64, event->count + 1);
        open_track(encoder, PASS_THREAD, time_us, "pass", number, (struct allocations){0});
    } else if (span) {
        values_add_uint(&encoder->list, "entries", event->count);
        put_record(encoder, span);
        close_track(encoder, PASS_THREAD, time_us, (struct allocations){0});
    }
}

void encoder_event(struct encoder *encoder, const struct queued_event *event)
{
    /* A thread may have attached before the recording began. */
    if (event->kind == PROBE_EVENT_ATTACH || !encoder->tracks[event->thread].span)
        open_thread(encoder, event);
    switch (event->kind) {
    case PROBE_EVENT_ATTACH:
        break;
    case PROBE_EVENT_DETACH:
        close_track(encoder, event->thread, event->end_ns / NS_PER_US, event->after);
        break;
    case PROBE_EVENT_STEP:
        write_step(encoder, event);
        break;
    case PROBE_EVENT_WAIT:
        write_wait(encoder, event);
        break;
    case PROBE_EVENT_PASS_BEGIN:
    case PROBE_EVENT_PASS_END:
        write_pass(encoder, event);
        break;
    case PROBE_EVENT_ERROR:
        write_error(encoder, event);
        break;
    }
}

/* ---- Samples ---- */

static void put_sample(struct encoder *encoder, const struct field_table *table, const void *from,
                       uint64_t elapsed_ns)
{
    values_add_fields(&encoder->list, table, from);
    put_event(encoder, elapsed_ns / NS_PER_US, SAMPLES_SPAN);
}

static void write_items(struct encoder *encoder, const char *now, const char *before,
                        const struct field *list, size_t count_offset, uint64_t elapsed_ns)
{
    for (unsigned index = 0; index < *(const unsigned *)(now + count_offset); index++) {
        size_t offset = list_item_offset(list, count_offset, index);
        if (index < *(const unsigned *)(before + count_offset) &&
            fields_equal(list->table, now + offset, before + offset))
            continue;
        values_add_word(&encoder->list, "name", list->item_name);
        values_add_uint(&encoder->list, "index", index);
        put_sample(encoder, list->table, now + offset, elapsed_ns);
    }
}

static void write_parts(struct encoder *encoder, const struct field_table *parts, const char *now,
                        const char *before, uint64_t elapsed_ns)
{
    for (const struct field *part = parts->fields; part < parts->fields + parts->count; part++) {
        FOR_EACH_FIELD (at, part->table)
            if (at.field->type == TYPE_LIST)
                write_items(encoder, now, before, at.field, part->offset + at.offset, elapsed_ns);
        if (fields_equal(part->table, now + part->offset, before + part->offset))
            continue;
        values_add_word(&encoder->list, "name", part->name);
        put_sample(encoder, part->table, now + part->offset, elapsed_ns);
    }
}

void encoder_sample(struct encoder *encoder, const struct full_sample *sample)
{
    write_parts(encoder, &full_sample_table, (const char *)sample, (char *)&encoder->written,
                sample->snapshot.frame.elapsed_ns);
    full_sample_fill(&encoder->written, &sample->conditions, &sample->steering, &sample->snapshot);
}

void encoder_parts(struct encoder *encoder, const struct field_table *parts, const void *now,
                   void *written)
{
    write_parts(encoder, parts, now, written, encoder->written.snapshot.frame.elapsed_ns);
    fields_copy(parts, written, now);
}

void encoder_tick(struct encoder *encoder, const struct tick *tick)
{
    const struct frame *frame = &tick->frame;
    if (!same_setting(frame->setting, encoder->setting)) {
        encoder->setting = frame->setting;
        values_add_word(&encoder->list, "name", "setting");
        values_add_uint(&encoder->list, "workers", frame->setting.workers);
        values_add_uint(&encoder->list, "chunk", frame->setting.chunk);
        put_event(encoder, frame->setting_since_ns / NS_PER_US, RUN_SPAN);
    }
    values_add_word(&encoder->list, "name", TICK_NAME);
    put_sample(encoder, &tick_table, tick, frame->elapsed_ns);
}

void encoder_drops(struct encoder *encoder, struct drops drops)
{
    if (memcmp(&drops, &encoder->drops, sizeof drops) == 0)
        return;
    encoder->drops = drops;
    values_add_word(&encoder->list, "name", "dropped");
    values_add_uint(&encoder->list, "spans", drops.steps);
    values_add_uint(&encoder->list, "waits", drops.waits);
    values_add_uint(&encoder->list, "errors", drops.errors);
    put_event(encoder, encoder->latest_us, RUN_SPAN);
}

/* ---- The file ---- */

static enum walktop_trace_compression compression_for(const char *name)
{
    const char *ending = strrchr(name, '.');
    if (ending && strcasecmp(ending, ".gz") == 0)
        return WALKTOP_TRACE_GZIP;
    return ending && strcasecmp(ending, ".zst") == 0 ? WALKTOP_TRACE_ZSTD : WALKTOP_TRACE_PLAIN;
}

int encoder_create(struct encoder **result, int fd, const char *name, unsigned version)
{
    struct encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return -ENOMEM;
    int error = walktop_trace_writer_create(&encoder->writer, fd, version, compression_for(name));
    if (error) {
        free(encoder);
        return error;
    }
    encoder->version = version;
    values_add_uint(&encoder->list, "format", RECORDING_FORMAT);
    put_start(encoder, 0, 0, "run");
    put_start(encoder, 0, RUN_SPAN, "samples");
    *result = encoder;
    return 0;
}

int encoder_create_for_link(struct encoder **result, struct byte_queue *queue)
{
    int error = encoder_create(result, -1, ".zst", 0);
    if (!error)
        trace_writer_divert((*result)->writer, queue);
    return error;
}

int encoder_flush(struct encoder *encoder)
{
    if (!encoder->error)
        encoder->error = walktop_trace_writer_flush(encoder->writer);
    return encoder->error;
}

int encoder_finish(struct encoder *encoder)
{
    uint64_t end_us = encoder->latest_us;
    for (unsigned thread = 0; thread < COUNT_OF(encoder->tracks); thread++)
        close_track(encoder, thread, end_us, encoder->tracks[thread].seen);
    put_end(encoder, end_us, SAMPLES_SPAN);
    values_add_uint(&encoder->list, "spans", encoder->spans);
    put_record(encoder, RUN_SPAN);
    put_end(encoder, end_us, RUN_SPAN);

    int error = walktop_trace_writer_finish(encoder->writer);
    if (encoder->error)
        error = encoder->error;
    free(encoder);
    return error;
}
