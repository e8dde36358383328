#include "cluster/cluster.h"

#include <fcntl.h>
#include <limits.h>
#include <regex.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "cluster/lines.h"
#include "recording/trace_file.h"

/* How long the launcher has to end by itself, and then after SIGTERM. */
#define PATIENCE_NS (2 * NS_PER_S)
#define NAP_NS (10 * NS_PER_MS)

/* Ranks end when their orders do, but a launcher in a queue reads none, and a signal on our death
 * would reach only the shell. So a subshell waits on the lifeline, a socket that closes when
 * walktop ends, and then ends the whole process group. */
#define SCRIPT "( (read -r _; kill 0) <&3 >/dev/null 2>&1 & ); exec 3<&-; %s \"$@\""

enum {
    LIFELINE = 3, /* the launcher's descriptor after the standard ones */
    STREAM_COUNT
};

enum {
    KEPT_MESSAGE_BYTES = 4096,
    LONGEST_LINE = 256 * 1024,
    PIECE_BYTES = 4096, /* that an empty pipe is sure to take */
    READS_PER_POLL = 16
};

struct cluster {
    enum cluster_state state;
    pid_t launcher;            /* leads a session, so that Ctrl-C reaches only us */
    int status;                /* of the launcher, or -1 until it has ended */
    int news;                  /* an epoll descriptor for the streams */
    int streams[STREAM_COUNT]; /* our ends of its descriptors; -1 once closed */
    struct byte_queue unsent, printed[STREAM_COUNT], rows, messages;
    struct numbered_knobs knobs;
    bool fresh; /* a snapshot has come since the last cluster_sample */

    /* The rows are a recording, which the reader takes from a pipe. */
    int feed;
    struct trace_file file;
    struct full_sample latest;
    struct tick tick;
    char problem[2 * SENTENCE_SIZE];
};

/* ---- Orders ---- */

static void close_stream(struct cluster *cluster, int number)
{
    if (cluster->streams[number] >= 0)
        close(cluster->streams[number]);
    cluster->streams[number] = -1;
}

static void send_orders(struct cluster *cluster)
{
    struct byte_queue *unsent = &cluster->unsent;
    int fd = cluster->streams[STDIN_FILENO];
    if (fd < 0 || unsent->length == 0)
        return;
    ssize_t count = send(fd, unsent->buffer.bytes, unsent->length, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno != EAGAIN) { /* the end of its output will tell why */
        close_stream(cluster, STDIN_FILENO);
        return;
    }
    byte_queue_drop(unsent, count > 0 ? (size_t)count : 0);
    epoll_ctl(cluster->news, unsent->length ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd,
              &(struct epoll_event){.events = EPOLLOUT});
}

static bool add_order(struct cluster *cluster, enum order_kind kind, const void *body, size_t size)
{
    struct order_head head = {kind, (unsigned)size};
    return lines_encode(&cluster->unsent, &head, sizeof head) &&
           lines_encode(&cluster->unsent, body, size);
}

static bool add_strings(struct cluster *cluster, enum order_kind kind, const char *const *strings,
                        unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (!add_order(cluster, kind, strings[i], strlen(strings[i]) + 1))
            return false;
    return true;
}

static bool add_job(struct cluster *cluster, const struct cluster_job *job)
{
    bool relative = false;
    for (unsigned i = 0; i < job->root_count; i++)
        relative |= *job->roots[i] != '/';
    char folder[PATH_MAX];
    struct start_order start = {job->flags, job->op, job->read_limit};
    return (!relative || !getcwd(folder, sizeof folder) ||
            add_order(cluster, ORDER_FOLDER, folder, strlen(folder) + 1)) &&
           add_strings(cluster, ORDER_ROOT, job->roots, job->root_count) &&
           add_strings(cluster, ORDER_EXCLUDE, job->excludes, job->exclude_count) &&
           add_order(cluster, ORDER_KNOBS, &cluster->knobs, sizeof cluster->knobs) &&
           add_order(cluster, ORDER_START, &start, sizeof start);
}

/* If memory runs out, the stream of orders is closed, which ends the job. */
static void order(struct cluster *cluster, enum order_kind kind, const void *body, size_t size)
{
    if (add_order(cluster, kind, body, size))
        send_orders(cluster);
    else
        close_stream(cluster, STDIN_FILENO);
}

void cluster_turn(struct cluster *cluster, const struct knob_values *knobs)
{
    const struct knob_values *old = &cluster->knobs.knobs;
    bool moved = !same_setting(knobs->setting, old->setting) || knobs->clients != old->clients;
    if (!moved && knobs->detail == old->detail && knobs->paused == old->paused &&
        fields_equal(&limits_table, &knobs->limits, &old->limits))
        return;
    /* A snapshot that has come already is of the old setting, and would steer back to it. */
    cluster->fresh &= !moved;
    cluster->knobs = (struct numbered_knobs){cluster->knobs.serial + moved, *knobs};
    order(cluster, ORDER_KNOBS, &cluster->knobs, sizeof cluster->knobs);
}

void cluster_stop(struct cluster *cluster)
{
    if (cluster->state == CLUSTER_LAUNCHING)
        cluster->state = CLUSTER_OVER;
    order(cluster, ORDER_STOP, "", 0);
}

/* ---- The launcher ---- */

/* In the child, which may only make system calls. */
static void become_launcher(const int *streams, char *const *arguments)
{
    setsid();
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 0; number < STREAM_COUNT; number++)
        dup2(streams[number], number);
    execv("/bin/sh", arguments);
    _exit(127);
}

static int open_streams(struct cluster *cluster, int *theirs)
{
    int ends[2];
    for (int number = 0; number < STREAM_COUNT; number++) {
        /* Unlike a pipe, a socket can be written to without a SIGPIPE. */
        bool output = number == STDOUT_FILENO || number == STDERR_FILENO;
        if (output ? pipe2(ends, O_CLOEXEC)
                   : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
            return -errno;
        cluster->streams[number] = ends[0];
        theirs[number] = ends[1];
        if (output && (fcntl(ends[0], F_SETFL, O_NONBLOCK) ||
                       epoll_ctl(cluster->news, EPOLL_CTL_ADD, ends[0],
                                 &(struct epoll_event){.events = EPOLLIN})))
            return -errno;
    }
    return 0;
}

static int launch(struct cluster *cluster, const char *launcher, const char *rank_program)
{
    char *script, name[] = "sh", option[] = "-c";
    struct build_name build = cluster_build_name();
    if (asprintf(&script, SCRIPT, launcher) < 0)
        return -ENOMEM;
    char *arguments[] = {name, option, script, name, (char *)rank_program, build.text, NULL};
    int theirs[STREAM_COUNT] = {-1, -1, -1, -1}, error = open_streams(cluster, theirs);
    pid_t child = error ? -1 : fork();
    if (child == 0)
        become_launcher(theirs, arguments);
    if (child < 0 && !error)
        error = -errno;
    cluster->launcher = child;
    for (int number = 0; number < STREAM_COUNT && theirs[number] >= 0; number++)
        close(theirs[number]);
    free(script);
    return error;
}

static int open_reader(struct cluster *cluster)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return -errno;
    cluster->feed = ends[1];
    return trace_file_adopt(&cluster->file, ends[0]);
}

int cluster_start(struct cluster **result, const char *launcher, const char *rank_program,
                  const struct cluster_job *job, const struct knob_values *knobs)
{
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster)
        return -ENOMEM;
    cluster->status = cluster->feed = cluster->file.fd = -1;
    memset(cluster->streams, -1, sizeof cluster->streams);
    cluster->knobs.knobs = *knobs;
    cluster->news = epoll_create1(EPOLL_CLOEXEC);
    int error = cluster->news < 0 ? -errno : open_reader(cluster);
    if (!error)
        error = add_job(cluster, job) ? launch(cluster, launcher, rank_program) : -ENOMEM;
    if (error) {
        cluster_destroy(cluster);
        return error;
    }
    send_orders(cluster);
    *result = cluster;
    return 0;
}

/* It is not reaped, so that its id stays that of its process group. */
static bool launcher_has_ended(struct cluster *cluster)
{
    siginfo_t child = {0};
    if (waitid(P_PID, (id_t)cluster->launcher, &child, WEXITED | WNOHANG | WNOWAIT))
        return true; /* somebody else has reaped it */
    if (child.si_pid)
        cluster->status = child.si_code == CLD_EXITED ? child.si_status : 128 + child.si_status;
    return child.si_pid != 0;
}

/* ---- News ---- */

static int take_row(void *context, const struct walktop_trace_row *row)
{
    struct cluster *cluster = context;
    struct tick tick;
    int taken = trace_file_read_sample(&cluster->file, row, &cluster->latest, &tick);
    if (taken != SAMPLE_TICK)
        return taken < 0 ? taken : 0;
    bool last = tick.ending != ENDING_NONE;
    if (cluster->state != CLUSTER_OVER && (last || tick.frame.orders == cluster->knobs.serial)) {
        cluster->tick = tick;
        cluster->fresh = true;
        cluster->state = last ? CLUSTER_OVER : CLUSTER_WALKING;
    }
    return 0;
}

static int take_rows(struct cluster *cluster)
{
    int status = 0;
    for (size_t at = 0, size; at < cluster->rows.length && status >= 0; at += size) {
        size = min_u64(cluster->rows.length - at, PIECE_BYTES);
        status = write(cluster->feed, cluster->rows.buffer.bytes + at, size) < 0
                     ? -errno
                     : trace_file_read(&cluster->file, take_row, cluster);
    }
    byte_queue_drop(&cluster->rows, cluster->rows.length);
    return status < 0 ? status : 0;
}

/* Whether the launcher's standard output has ended. Its standard error is no guide, since a process
 * that it leaves behind, such as ssh's master, may keep that open. */
static bool is_silent(const struct cluster *cluster)
{
    return cluster->streams[STDOUT_FILENO] < 0;
}

static int read_stream(struct cluster *cluster, int number)
{
    struct byte_queue *text = &cluster->printed[number], *messages = &cluster->messages;
    int error = 0;
    for (int reads = 0; reads < READS_PER_POLL && cluster->streams[number] >= 0 && !error;
         reads++) {
        ssize_t count = byte_queue_read(text, cluster->streams[number]);
        if (count == -EAGAIN && !is_silent(cluster))
            break;
        if (count <= 0)
            close_stream(cluster, number);
        if ((count <= 0 && text->length > 0) || text->length > LONGEST_LINE)
            byte_queue_add(text, "\n", 1);
        error = lines_decode(text, &cluster->rows, messages);
        byte_queue_drop(messages, minus(messages->length, KEPT_MESSAGE_BYTES));
    }
    return error;
}

PRINTF_LIKE(2, 3) static void set_problem(struct cluster *cluster, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(cluster->problem, sizeof cluster->problem, format, values);
    va_end(values);
}

/* The rank that Open MPI or Slurm blames; or else the first that had stopped answering. */
static struct thread_sample *find_lost_rank(struct cluster *cluster)
{
    struct snapshot *snapshot = &cluster->latest.snapshot;
    const char *messages = cluster_messages(cluster);
    unsigned long rank = 0;
    while (rank < snapshot->worker_count && !snapshot->workers[rank].lost)
        rank++;
    regex_t blame;
    regmatch_t found[3];
    if (regcomp(&blame, "(process rank|: task) ([0-9]+)[ :]", REG_EXTENDED) == 0) {
        if (regexec(&blame, messages, COUNT_OF(found), found, 0) == 0)
            rank = strtoul(messages + found[2].rm_so, NULL, 10);
        regfree(&blame);
    }
    for (unsigned i = 0; i < snapshot->worker_count; i++)
        snapshot->workers[i].lost = i == rank;
    return rank < snapshot->worker_count ? &snapshot->workers[rank] : NULL;
}

/* The output has ended, or made no sense, before the last snapshot. */
static void break_off(struct cluster *cluster, int error)
{
    bool walked = cluster->state == CLUSTER_WALKING;
    const struct thread_sample *lost = walked && !error ? find_lost_rank(cluster) : NULL;
    const char *complaint = strstr(cluster_messages(cluster), RANK_COMPLAINT);
    /* A process closes its output a moment before it has a status. */
    for (uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
         !error && !walked && !launcher_has_ended(cluster) && monotonic_ns() < deadline_ns;)
        usleep(NAP_NS / NS_PER_US);
    if (error)
        set_problem(cluster, "the launcher's output cannot be read: %s",
                    error == -EBADMSG ? "it has been changed on its way" : strerror(-error));
    else if (lost)
        set_problem(cluster, "rank %td on %s was lost, so the totals are partial",
                    lost - cluster->latest.snapshot.workers, lost->name);
    else if (walked)
        set_problem(cluster, "the ranks ended before the walk did, so the totals are partial");
    else if (complaint)
        set_problem(cluster, "the ranks cannot start the walk");
    else if (cluster->status > 0)
        set_problem(cluster, "the launcher %s (exit status %d)",
                    cluster->status == 127 ? "was not found" : "failed", cluster->status);
    else
        set_problem(cluster, "the launcher ended without running walktop-rank; it must stay until "
                             "the ranks end, as mpirun and srun do");
    cluster->tick.caveats |= walked ? CAVEAT_RANK_LOST : 0;
    cluster->state = walked ? CLUSTER_OVER : CLUSTER_FAILED;
    cluster->fresh = walked;
}

static int take_news(struct cluster *cluster)
{
    send_orders(cluster);
    int error = read_stream(cluster, STDOUT_FILENO),
        other_error = read_stream(cluster, STDERR_FILENO);
    int row_error = take_rows(cluster);
    /* A last line that was cut short by the launcher's end is not an error. */
    if (is_silent(cluster))
        error = 0;
    return error ? error : other_error ? other_error : row_error;
}

void cluster_poll(struct cluster *cluster)
{
    int error = take_news(cluster);
    if (cluster->state < CLUSTER_OVER && (error || is_silent(cluster)))
        break_off(cluster, error);
}

int cluster_descriptor(const struct cluster *cluster)
{
    return cluster->news;
}

enum cluster_state cluster_state(const struct cluster *cluster)
{
    return cluster->state;
}

const struct tick *cluster_tick(const struct cluster *cluster)
{
    return &cluster->tick;
}

bool cluster_sample(struct cluster *cluster, struct snapshot *snapshot,
                    struct conditions *conditions)
{
    snapshot_copy(snapshot, &cluster->latest.snapshot);
    tick_apply(&cluster->tick, snapshot);
    snapshot->ending = ENDING_NONE;
    if (cluster->tick.frame.ranks == 0)
        snapshot->frame.setting = cluster->knobs.knobs.setting;

    const struct conditions *theirs = &cluster->latest.conditions;
    conditions->cpus = theirs->cpus;
    conditions->measured = theirs->measured;
    conditions->op = theirs->op;
    conditions->read_limit = theirs->read_limit;
    conditions->one_file_system = theirs->one_file_system;
    conditions->cached_sizes = theirs->cached_sizes;
    conditions->root_count = theirs->root_count;
    memcpy(conditions->roots, theirs->roots, theirs->root_count * sizeof *theirs->roots);

    bool fresh = cluster->fresh;
    cluster->fresh = false;
    return fresh;
}

const char *cluster_problem(const struct cluster *cluster)
{
    return cluster->problem;
}

const char *cluster_messages(const struct cluster *cluster)
{
    return cluster->messages.length ? cluster->messages.buffer.bytes : "";
}

/* ---- The end ---- */

/* Reads on meanwhile, or a full pipe would keep the launcher from ending. */
static bool await_silence(struct cluster *cluster)
{
    for (uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS; monotonic_ns() < deadline_ns;) {
        take_news(cluster);
        if (is_silent(cluster))
            return true;
        epoll_wait(cluster->news, &(struct epoll_event){0}, 1, NAP_NS / NS_PER_MS);
    }
    return false;
}

static void end_launcher(struct cluster *cluster)
{
    bool never_walked = cluster->tick.frame.ranks == 0;
    close_stream(cluster, STDIN_FILENO);
    if (never_walked || !await_silence(cluster)) {
        if (kill(-cluster->launcher, SIGTERM)) /* it has no session of its own yet */
            kill(cluster->launcher, SIGTERM);
        if (!await_silence(cluster))
            kill(-cluster->launcher, SIGKILL);
    }
    waitpid(cluster->launcher, NULL, is_silent(cluster) ? WNOHANG : 0);
}

void cluster_destroy(struct cluster *cluster)
{
    if (!cluster)
        return;
    if (cluster->launcher > 0)
        end_launcher(cluster);
    for (int number = 0; number < STREAM_COUNT; number++) {
        close_stream(cluster, number);
        buffer_free(&cluster->printed[number].buffer);
    }
    buffer_free(&cluster->unsent.buffer);
    buffer_free(&cluster->rows.buffer);
    buffer_free(&cluster->messages.buffer);
    trace_file_close(&cluster->file);
    if (cluster->feed >= 0)
        close(cluster->feed);
    if (cluster->news >= 0)
        close(cluster->news);
    free(cluster);
}
