/* Takes any bytes through the codec, replay, the views, the reports and the export. */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/harness.h"
#include "recording/perfetto.h"
#include "recording/replay.h"
#include <walktop/trace.h>

/* Counts the rows of `from`, and writes them to `to` unless that is negative. */
static size_t copy_rows(int from, int to)
{
    lseek(from, 0, SEEK_SET);
    struct walktop_trace_reader *reader = walktop_trace_reader_create(from);
    struct walktop_trace_writer *writer = NULL;
    const struct walktop_trace_row *row;
    size_t rows = 0;
    int status;
    while ((status = walktop_trace_read(reader, &row)) == 1) {
        unsigned version = (unsigned)walktop_trace_reader_version(reader);
        if (to >= 0 && !writer)
            require(walktop_trace_writer_create(&writer, to, version, WALKTOP_TRACE_PLAIN) == 0);
        /* The width of a v0 memory sample is told by the row after it, which may not be whole. */
        if (version == 0 && row->kind == WALKTOP_TRACE_MEMORY_SAMPLE)
            continue;
        require(!writer || walktop_trace_write(writer, row) == 0);
        rows++;
    }
    require(status == 0 || *walktop_trace_reader_error(reader));
    require(!writer || walktop_trace_writer_finish(writer) == 0);
    walktop_trace_reader_destroy(reader);
    return rows;
}

/* The file grows in two steps, as under --follow. */
static void play(int fd, const char *path, const uint8_t *data, size_t size)
{
    struct replay *replay = NULL;
    struct problem problem;
    require(write(fd, data, size / 2) >= 0);
    replay_open(&replay, path, true, &problem);
    require(write(fd, data + size / 2, size - size / 2) >= 0);
    if (!replay)
        return;
    replay_seek(replay, REPLAY_END);
    replay_read(replay, &problem);
    replay_seek(replay, replay_length_ns(replay) / 3);
    show(replay_seek(replay, REPLAY_END), size);
    replay_close(replay);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", 0), copy = memfd_create("copy", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    FILE *sink = fopen("/dev/null", "w");
    struct problem problem;

    play(fd, path, data, size);
    perfetto_export(path, sink, &problem);
    size_t rows = copy_rows(fd, copy);
    require(copy_rows(copy, -1) == rows);

    fclose(sink);
    close(copy);
    close(fd);
    return 0;
}
