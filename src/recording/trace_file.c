#include "recording/trace_file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/input.h"

int trace_file_adopt(struct trace_file *file, int fd)
{
    *file = (struct trace_file){.fd = fd};
    if (fd < 0)
        return problem_from_errno(&file->problem, fd);
    file->reader = walktop_trace_reader_create(fd);
    return file->reader ? 0 : problem_from_errno(&file->problem, -ENOMEM);
}

int trace_file_open(struct trace_file *file, const char *path, bool follow)
{
    int error = trace_file_adopt(file, input_open(path, follow));
    file->followed_path = follow ? path : NULL;
    return error;
}

void trace_file_close(struct trace_file *file)
{
    walktop_trace_reader_destroy(file->reader);
    id_map_clear(&file->threads);
    if (file->fd >= 0)
        close(file->fd);
}

int trace_file_refuse(struct trace_file *file, int error, const char *cause)
{
    return problem_set(&file->problem, error, "%s at offset %" PRIu64, cause, file->row_offset);
}

static int detect_origin(struct trace_file *file, const struct walktop_trace_row *row)
{
    uint64_t format = recording_format(row);
    if (format > RECORDING_FORMAT)
        return problem_set(&file->problem, -ENOTSUP,
                           "recorded by a later walktop, in format %" PRIu64 "; this one reads %d",
                           format, RECORDING_FORMAT);
    file->origin = format ? ORIGIN_WALKTOP : ORIGIN_FOREIGN;
    return 0;
}

static int number_thread(struct trace_file *file, uint64_t id)
{
    uintptr_t known = id_map_get(&file->threads, id).number;
    if (known) {
        file->thread = (unsigned)known - 1;
        return 0;
    }
    if (file->threads.count == MAX_TRACE_THREADS)
        return trace_file_refuse(file, -EFBIG, "past the limit of 2,048 threads");
    file->thread = (unsigned)file->threads.count;
    file->thread_ids[file->thread] = id;
    return id_map_set(&file->threads, id, (union id_value){file->thread + 1});
}

static int count_row(struct trace_file *file, const struct walktop_trace_row *row)
{
    file->row_counts[row->kind]++;
    if (file->origin == ORIGIN_UNKNOWN && row->kind != WALKTOP_TRACE_TIMESTAMP_BASE) {
        int error = detect_origin(file, row);
        if (error)
            return error;
    }
    if (row->kind == WALKTOP_TRACE_END && row->id == RUN_SPAN)
        file->ended = file->origin == ORIGIN_WALKTOP;
    return kind_has_thread(row->kind) ? number_thread(file, row->thread) : 0;
}

static int read_rows(struct trace_file *file, int (*take)(void *, const struct walktop_trace_row *),
                     void *context)
{
    for (int any = 0;; any = 1) {
        const struct walktop_trace_row *row;
        file->row_offset = walktop_trace_reader_offset(file->reader);
        int status = walktop_trace_read(file->reader, &row);
        if (status < 0)
            return problem_set(&file->problem, status, "%s",
                               walktop_trace_reader_error(file->reader));
        if (status == 0)
            return any;
        file->row_offset = max_u64(file->row_offset, MAGIC_BYTES);
        int error = count_row(file, row);
        if (!error)
            error = take(context, row);
        if (error)
            return error == -ENOMEM ? problem_from_errno(&file->problem, error) : error;
    }
}

/* The bytes that end at `offset`, as the file has them now; none for a pipe. */
static struct bookmark bookmark_at(int fd, off_t offset)
{
    struct bookmark mark = {.offset = offset};
    size_t length = offset > 0 ? min_u64((uint64_t)offset, sizeof mark.bytes) : 0;
    if (length > 0 && pread(fd, mark.bytes, length, offset - (off_t)length) != (ssize_t)length)
        mark.offset = 0;
    return mark;
}

static bool was_overwritten(const struct trace_file *file)
{
    struct bookmark now = bookmark_at(file->fd, file->bookmark.offset);
    return memcmp(&now, &file->bookmark, sizeof now) != 0;
}

/* Whether its path now leads to another file. One that is only removed may still be written to. */
static bool lost_its_name(const struct trace_file *file)
{
    struct stat named, opened;
    return strcmp(file->followed_path, "-") != 0 && stat(file->followed_path, &named) == 0 &&
           fstat(file->fd, &opened) == 0 &&
           (named.st_dev != opened.st_dev || named.st_ino != opened.st_ino);
}

int trace_file_read(struct trace_file *file, int (*take)(void *, const struct walktop_trace_row *),
                    void *context)
{
    if (!file->followed_path)
        return read_rows(file, take, context);
    if (!was_overwritten(file)) {
        int status = read_rows(file, take, context);
        if (!was_overwritten(file) && (status != 0 || file->ended || !lost_its_name(file))) {
            file->bookmark = bookmark_at(file->fd, lseek(file->fd, 0, SEEK_CUR));
            return status;
        }
    }
    return problem_set(
        &file->problem, -ESTALE,
        "replaced by another file while it was followed; follow it again to see the new one");
}

int trace_file_expect_magic(struct trace_file *file)
{
    if (walktop_trace_reader_version(file->reader) >= 0)
        return 0;
    return problem_set(&file->problem, -EBADMSG,
                       "empty, or truncated before the end of its magic at offset 0");
}

/* Returns `kind`, or -EBADMSG. */
static int read_fields(struct trace_file *file, const struct walktop_trace_row *row,
                       const struct field_table *table, void *to, enum sample_kind kind)
{
    const struct field *bad = values_read_fields(row, table, to);
    if (!bad)
        return (int)kind;
    return problem_set(&file->problem, -EBADMSG,
                       "damaged: an impossible \"%s\" in the sample at offset %" PRIu64, bad->name,
                       file->row_offset);
}

int trace_file_read_tick(struct trace_file *file, const struct walktop_trace_row *row,
                         struct tick *tick)
{
    *tick = (struct tick){0};
    return read_fields(file, row, &tick_table, tick, SAMPLE_TICK);
}

int trace_file_read_sample(struct trace_file *file, const struct walktop_trace_row *row,
                           struct full_sample *sample, struct tick *tick)
{
    if (row_text_is(sample_name(row), TICK_NAME))
        return trace_file_read_tick(file, row, tick);
    return trace_file_read_part(file, row, &full_sample_table, sample);
}

int trace_file_read_part(struct trace_file *file, const struct walktop_trace_row *row,
                         const struct field_table *parts, void *sample)
{
    struct walktop_trace_text name = sample_name(row);
    if (name.length == 0)
        return SAMPLE_NONE;
    for (const struct field *part = parts->fields; part < parts->fields + parts->count; part++)
        if (row_text_is(name, part->name))
            return read_fields(file, row, part->table, (char *)sample + part->offset, SAMPLE_PART);
    FOR_EACH_FIELD (at, parts) {
        if (at.field->type != TYPE_LIST || !row_text_is(name, at.field->item_name))
            continue;
        const struct walktop_trace_value *index = row_find(row, "index", WALKTOP_TRACE_UINT);
        if (!index || index->as.uint >= at.field->limit)
            return trace_file_refuse(file, -EBADMSG,
                                     "damaged: an impossible \"index\" in the sample");
        return read_fields(file, row, at.field->table,
                           (char *)sample + list_item_offset(at.field, at.offset, index->as.uint),
                           SAMPLE_PART);
    }
    return SAMPLE_NONE; /* from a later release */
}

struct trace_facts trace_file_facts(const struct trace_file *file)
{
    int version = walktop_trace_reader_version(file->reader);
    struct trace_facts facts = {
        .present = true,
        /* A recording of ours shows a cut even between two rows. */
        .truncated = walktop_trace_reader_truncated(file->reader) ||
                     (file->origin != ORIGIN_FOREIGN && !file->ended),
        .spans = file->row_counts[WALKTOP_TRACE_START],
        .threads = file->threads.count,
    };
    for (enum walktop_trace_kind kind = 0; (unsigned)kind < ROW_KIND_COUNT; kind++) {
        bool optional = kind == WALKTOP_TRACE_MEMORY_SAMPLE && version != 1;
        if (optional ? !file->row_counts[kind] : !kind_in_version(kind, version == 1))
            continue;
        facts.rows[facts.row_kind_count].name = walktop_trace_kind_name(kind);
        facts.rows[facts.row_kind_count++].count = file->row_counts[kind];
    }
    return facts;
}
