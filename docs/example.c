/* A thread pool that hashes blocks and sends them over a socket to a thread that saves them.
 * It prints where the time went. Given a file name, it also records a trace:
 *
 *     cc -pthread example.c -lwalktop -o example
 *     ./example pool.trace 100000 &
 *     walktop --replay pool.trace --follow
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <walktop/probe.h>
#include <walktop/recorder.h>

enum {
    WORKERS = 4,
    BLOCK_SIZE = 16 * 1024,
    BLOCKS_PER_SYNC = 64
};

struct pool {
    struct walktop_profiler *profiler;
    int job_loop, hash_operator;
    int sockets[2];
    pthread_mutex_t lock;
    _Atomic unsigned next_id;
    long jobs_left;
};

static void check(int error, const char *what)
{
    if (error >= 0)
        return;
    fprintf(stderr, "example: %s: %s\n", what, strerror(-error));
    exit(1);
}

static long claim_job(struct pool *pool)
{
    walktop_lock(&pool->lock); /* counts contention, and times the wait */
    long job = pool->jobs_left > 0 ? pool->jobs_left-- : 0;
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void fill_block(const struct pool *pool, unsigned char *block, long job)
{
    WALKTOP_SCOPED_OPERATOR(pool->hash_operator);
    uint32_t hash = (uint32_t)job;
    for (int i = 0; i < BLOCK_SIZE; i++)
        block[i] = (unsigned char)((hash = hash * 1664525 + 1013904223) >> 24);
}

static void send_block(const struct pool *pool, const unsigned char *block)
{
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_NETWORK); /* charges only the time off the CPU */
    check(send(pool->sockets[0], block, BLOCK_SIZE, 0) < 0 ? -errno : 0, "send");
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    check(walktop_attach_worker(pool->profiler, pool->next_id++), "attach");
    for (long job; (job = claim_job(pool)) != 0;) {
        WALKTOP_SCOPED_STEP(pool->job_loop);
        unsigned char block[BLOCK_SIZE];
        walktop_count_claim();
        walktop_set_activity(WALKTOP_ACTIVITY_WORK);
        fill_block(pool, block, job);
        walktop_set_activity(WALKTOP_ACTIVITY_SEND);
        send_block(pool, block);
        walktop_set_activity(WALKTOP_ACTIVITY_OTHER);
        walktop_count_entries(1);
    }
    walktop_detach();
    return NULL;
}

static ssize_t receive_block(const struct pool *pool, unsigned char *block)
{
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_OPERATOR_PENDING);
    return recv(pool->sockets[1], block, BLOCK_SIZE, 0);
}

static void *save(void *argument)
{
    struct pool *pool = argument;
    check(walktop_attach_helper(pool->profiler, "saver"), "attach");
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    FILE *file = tmpfile();
    check(file ? 0 : -errno, "tmpfile");
    unsigned char block[BLOCK_SIZE];
    for (long count = 0; receive_block(pool, block) > 0; count++) {
        off_t offset = count % BLOCKS_PER_SYNC * BLOCK_SIZE; /* round and round one megabyte */
        walktop_blocking_begin(WALKTOP_REASON_STORAGE_WRITE);
        check(pwrite(fileno(file), block, BLOCK_SIZE, offset) < 0 ? -errno : 0, "write");
        walktop_blocking_end();
        if (offset == 0) {
            WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_SYNC);
            check(fsync(fileno(file)) < 0 ? -errno : 0, "fsync");
        }
    }
    fclose(file);
    return NULL; /* a thread that ends is detached */
}

static void print_breakdown(const struct pool *pool)
{
    struct walktop_breakdown sum;
    char line[256];
    walktop_profiler_read(pool->profiler, &sum);
    walktop_attribution_format(&sum.attribution, line, sizeof line);
    printf("%s\n%-20s %9.3f ms\n", line, "on CPU", (double)sum.cpu_ns / 1e6);
    for (enum walktop_reason reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        if (sum.park_ns[reason] > 0)
            printf("%-20s %9.3f ms\n", walktop_reason_name(reason),
                   (double)sum.park_ns[reason] / 1e6);

    struct walktop_operator_profile hash;
    if (walktop_profiler_read_operator(pool->profiler, pool->hash_operator, &hash))
        printf("hash: %" PRIu64 " calls, median %" PRIu64 " ns\n", hash.invocations, hash.p50_ns);
}

int main(int argc, char **argv)
{
    struct pool pool = {.profiler = walktop_profiler_create(),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .jobs_left = argc > 2 ? strtol(argv[2], NULL, 10) : 2000};
    check(pool.profiler ? 0 : -ENOMEM, "profiler");
    pool.job_loop = walktop_profiler_add_loop(pool.profiler, "job");
    pool.hash_operator = walktop_profiler_add_operator(pool.profiler, "hash", WALKTOP_DETAIL_BASIC);
    check(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pool.sockets) < 0 ? -errno : 0, "socketpair");

    struct walktop_recorder *recorder = NULL;
    if (argc > 1)
        check(walktop_recorder_start(&recorder, pool.profiler, argv[1], 0, "A thread pool"),
              argv[1]);

    pthread_t saver, workers[WORKERS];
    check(-pthread_create(&saver, NULL, save, &pool), "thread");
    for (int i = 0; i < WORKERS; i++)
        check(-pthread_create(&workers[i], NULL, work, &pool), "thread");
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    close(pool.sockets[0]);
    pthread_join(saver, NULL);

    if (recorder)
        check(walktop_recorder_finish(recorder), argv[1]);
    print_breakdown(&pool);
    walktop_profiler_destroy(pool.profiler);
    return 0;
}
