/* The parts of trace.sh that need the library.
 *
 *     trace_bench generate FILE SECONDS WORKERS   record a made-up walk of slow storage
 *     trace_bench decode FILE                     print the best of five, in million rows a second
 *     trace_bench seek FILE                       print the slowest of some seeks, in ms
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/traces.h"

static int generate(const char *path, const char *seconds, const char *workers)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (fd < 0)
        return 1;
    run_destroy(record_plot(fd, (struct trace_plan){.seconds = (unsigned)strtoul(seconds, NULL, 10),
                                                    .workers = (unsigned)strtoul(workers, NULL, 10),
                                                    .name = path,
                                                    .spans = true}));
    return close(fd) != 0;
}

static int decode(const char *path)
{
    uint64_t best_ns = UINT64_MAX, rows = 0;
    for (int round = 0; round < 5; round++) {
        uint64_t begin_ns = monotonic_ns();
        int fd = open(path, O_RDONLY), status;
        struct walktop_trace_reader *reader = walktop_trace_reader_create(fd);
        const struct walktop_trace_row *row;
        for (rows = 0; (status = walktop_trace_read(reader, &row)) == 1;)
            rows++;
        walktop_trace_reader_destroy(reader);
        close(fd);
        if (status < 0)
            return 1;
        best_ns = min_u64(best_ns, monotonic_ns() - begin_ns);
    }
    printf("%.1f\n", 1e3 * (double)rows / (double)best_ns);
    return 0;
}

static int seek(const char *path)
{
    struct replay *replay = open_replay(path, false);
    uint64_t worst_ns = 0;
    for (uint64_t step = 1; step <= 101; step++) { /* to every hundredth, back and forth */
        uint64_t begin_ns = monotonic_ns();
        if (!replay_seek(replay, replay_length_ns(replay) / 100 * (step * 37 % 101)))
            return 1;
        worst_ns = max_u64(worst_ns, monotonic_ns() - begin_ns);
    }
    replay_close(replay);
    printf("%.0f\n", (double)worst_ns / 1e6);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 5 && strcmp(argv[1], "generate") == 0)
        return generate(argv[2], argv[3], argv[4]);
    if (argc == 3 && strcmp(argv[1], "decode") == 0)
        return decode(argv[2]);
    if (argc == 3 && strcmp(argv[1], "seek") == 0)
        return seek(argv[2]);
    fputs("usage: trace_bench generate FILE SECONDS WORKERS | decode FILE | seek FILE\n", stderr);
    return 2;
}
