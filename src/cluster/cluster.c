#include "cluster/cluster.h"

#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "cluster/command.h"
#include "cluster/lines.h"
#include "recording/trace_file.h"

/* How long the launcher has to end by itself, and then after SIGTERM. */
#define PATIENCE_NS (2 * NS_PER_S)
#define NAP_NS (10 * NS_PER_MS)
#define HEARTBEAT_NS (500 * NS_PER_MS)
#define LAST_SNAPSHOT_NS (MISSING_NS + 2 * NS_PER_S) /* rank 0 may first wait for another rank */

/* Ranks end when their orders do, but a launcher in a queue reads none, and a signal on our death
 * would reach only the shell. So a subshell waits on the lifeline, a socket that closes when
 * walktop ends, and then ends the whole process group. */
#define SCRIPT "( (read -r _; kill 0) <&3 >/dev/null 2>&1 & ); exec 3<&-; %.*s \"$@\""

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
    struct line_coder writer, readers[STREAM_COUNT];
    struct numbered_knobs knobs;
    bool fresh;   /* a snapshot has come since the last cluster_sample */
    bool has_gap; /* one of those, perhaps left out, had after_stop */

    /* These times go by heartbeats, so they stand still while walktop is stopped. */
    int heartbeat; /* a timerfd */
    uint64_t silent_ns, stopping_ns;
    bool heard, stopping;
    bool suspended; /* rank 0 has said that a scheduler is about to stop the job */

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
    return lines_encode(&cluster->writer, &cluster->unsent, &head, sizeof head) &&
           lines_encode(&cluster->writer, &cluster->unsent, body, size);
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
    struct start_order start = {job->flags, job->op, job->read_limit};
    return add_strings(cluster, ORDER_FOLDER, &job->folder, job->folder != NULL) &&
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
    cluster->stopping = true;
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
    if (asprintf(&script, SCRIPT, (int)launcher_command_read(launcher).length, launcher) < 0)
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

static int start_heartbeat(struct cluster *cluster)
{
    struct timespec gap = {.tv_nsec = HEARTBEAT_NS};
    int timer = cluster->heartbeat = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer < 0 || timerfd_settime(timer, 0, &(struct itimerspec){gap, gap}, NULL) ||
        epoll_ctl(cluster->news, EPOLL_CTL_ADD, timer, &(struct epoll_event){.events = EPOLLIN}))
        return -errno;
    return 0;
}

int cluster_start(struct cluster **result, const char *launcher, const char *rank_program,
                  const struct cluster_job *job, const struct knob_values *knobs)
{
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster)
        return -ENOMEM;
    cluster->status = cluster->feed = cluster->file.fd = cluster->heartbeat = -1;
    cluster->writer.direction = TO_RANKS;
    for (int number = 0; number < STREAM_COUNT; number++)
        cluster->readers[number].direction = FROM_RANKS;
    memset(cluster->streams, -1, sizeof cluster->streams);
    cluster->knobs.knobs = *knobs;
    cluster->news = epoll_create1(EPOLL_CLOEXEC);
    int error = cluster->news < 0 ? -errno : open_reader(cluster);
    if (!error)
        error = start_heartbeat(cluster);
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

PRINTF_LIKE(2, 3) static void set_problem(struct cluster *cluster, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(cluster->problem, sizeof cluster->problem, format, values);
    va_end(values);
}

/* Names the first rank that is marked as lost. Returns false if none is. */
static bool report_lost_rank(struct cluster *cluster, const char *how)
{
    const struct snapshot *snapshot = &cluster->latest.snapshot;
    for (unsigned rank = 0; rank < snapshot->worker_count; rank++) {
        if (!snapshot->workers[rank].lost)
            continue;
        set_problem(cluster, "rank %u on %s %s, so the totals are partial", rank,
                    snapshot->workers[rank].name, how);
        cluster->tick.caveats |= CAVEAT_RANK_LOST;
        return true;
    }
    return false;
}

static int take_row(void *context, const struct walktop_trace_row *row)
{
    struct cluster *cluster = context;
    struct tick tick;
    int taken = trace_file_read_sample(&cluster->file, row, &cluster->latest, &tick);
    if (taken != SAMPLE_TICK)
        return taken < 0 ? taken : 0;
    bool last = tick.ending != ENDING_NONE;
    cluster->heard = true;
    cluster->silent_ns = 0;
    cluster->suspended = tick.paused && !cluster->knobs.knobs.paused;
    cluster->has_gap |= tick.frame.after_stop;
    if (cluster->state != CLUSTER_OVER && (last || tick.frame.orders == cluster->knobs.serial)) {
        cluster->tick = tick;
        cluster->fresh = true;
        cluster->state = last ? CLUSTER_OVER : CLUSTER_WALKING;
        if (last)
            report_lost_rank(cluster, "has stopped answering");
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

/* The launcher's standard output. Its standard error is no guide, since a process
 * that it leaves behind, such as ssh's master, may keep that open. */
static bool output_has_ended(const struct cluster *cluster)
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
        if (count == -EAGAIN && !output_has_ended(cluster))
            break;
        if (count <= 0)
            close_stream(cluster, number);
        if ((count <= 0 && text->length > 0) || text->length > LONGEST_LINE)
            byte_queue_add(text, "\n", 1);
        error = lines_decode(&cluster->readers[number], text, &cluster->rows, messages);
        byte_queue_drop(messages, minus(messages->length, KEPT_MESSAGE_BYTES));
    }
    return error;
}

/* Marks only the rank that Open MPI or Slurm blames; or else the first that had stopped answering.
 */
static void mark_lost_rank(struct cluster *cluster)
{
    struct snapshot *snapshot = &cluster->latest.snapshot;
    const char *messages = cluster_messages(cluster);
    unsigned long rank = 0;
    while (rank < snapshot->worker_count && !snapshot->workers[rank].lost)
        rank++;
    regex_t blame;
    regmatch_t found[3];
    /* Rank 0 ends a job that has a silent rank, and the launcher then blames rank 0. */
    if (!strstr(messages, RANK_GIVES_UP) &&
        regcomp(&blame, "(process rank|: task) ([0-9]+)[ :]", REG_EXTENDED) == 0) {
        if (regexec(&blame, messages, COUNT_OF(found), found, 0) == 0)
            rank = strtoul(messages + found[2].rm_so, NULL, 10);
        regfree(&blame);
    }
    for (unsigned i = 0; i < snapshot->worker_count; i++)
        snapshot->workers[i].lost = i == rank;
}

static void explain_failed_launch(struct cluster *cluster)
{
    /* A process closes its output a moment before it has a status. */
    for (uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
         !launcher_has_ended(cluster) && monotonic_ns() < deadline_ns;)
        usleep(NAP_NS / NS_PER_US);
    if (strstr(cluster_messages(cluster), RANK_COMPLAINT))
        set_problem(cluster, "the ranks cannot start the walk");
    else if (cluster->status > 0)
        set_problem(cluster, "the launcher %s (exit status %d)",
                    cluster->status == 127 ? "was not found" : "failed", cluster->status);
    else
        set_problem(cluster,
                    "nothing came from walktop-rank: the launcher must run it, pass on its "
                    "output and stay until it ends, as mpirun and srun do");
}

/* No last snapshot will come: the output has ended, makes no sense, or with -ETIMEDOUT is silent.
 */
static void break_off(struct cluster *cluster, int error)
{
    bool walked = cluster->state == CLUSTER_WALKING;
    if (error == -ETIMEDOUT) {
        cluster->latest.snapshot.workers[0].lost = true;
        report_lost_rank(cluster, "or the launcher has stopped answering");
    } else if (error) {
        set_problem(cluster, "the launcher's output cannot be read: %s",
                    error == -EBADMSG ? "it has been changed on its way" : strerror(-error));
    } else if (!walked) {
        explain_failed_launch(cluster);
    } else {
        mark_lost_rank(cluster);
        if (!report_lost_rank(cluster, "was lost"))
            set_problem(cluster, "the ranks ended before the walk did, so the totals are partial");
    }
    cluster->tick.caveats |= walked ? CAVEAT_RANK_LOST : 0;
    cluster->state = walked ? CLUSTER_OVER : CLUSTER_FAILED;
    cluster->fresh = walked;
}

/* Tells rank 0 that walktop is there. Returns -ETIMEDOUT once it has waited too long, or else 0. */
static int beat(struct cluster *cluster)
{
    if (read(cluster->heartbeat, &(uint64_t){0}, sizeof(uint64_t)) < 0 || !cluster->heard)
        return 0;
    if (!cluster->suspended && cluster->unsent.length == 0)
        order(cluster, ORDER_HEARTBEAT, "", 0);
    if (!cluster->suspended && !cluster->knobs.knobs.paused) {
        cluster->silent_ns += HEARTBEAT_NS;
        cluster->fresh |= cluster->silent_ns == MISSING_NS; /* to show rank 0 as lost */
    }
    cluster->stopping_ns += cluster->stopping ? HEARTBEAT_NS : 0;
    bool overdue = cluster->silent_ns >= GIVE_UP_NS || cluster->stopping_ns >= LAST_SNAPSHOT_NS;
    return overdue ? -ETIMEDOUT : 0;
}

static int take_news(struct cluster *cluster)
{
    send_orders(cluster);
    int error = read_stream(cluster, STDOUT_FILENO),
        other_error = read_stream(cluster, STDERR_FILENO);
    int row_error = take_rows(cluster), silence = beat(cluster);
    /* A last line that was cut short by the launcher's end is not an error. */
    if (output_has_ended(cluster))
        error = 0;
    return error ? error : other_error ? other_error : row_error ? row_error : silence;
}

void cluster_poll(struct cluster *cluster)
{
    int error = take_news(cluster);
    if (cluster->state < CLUSTER_OVER && (error || output_has_ended(cluster)))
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
    bool silent = cluster->silent_ns >= MISSING_NS && cluster->state == CLUSTER_WALKING;
    bool after_stop = snapshot->frame.after_stop || cluster->has_gap || silent;
    snapshot_copy(snapshot, &cluster->latest.snapshot);
    tick_apply(&cluster->tick, snapshot);
    snapshot->workers[0].lost |= silent;
    snapshot->frame.after_stop = after_stop;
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
    cluster->has_gap &= !fresh;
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
static bool await_end_of_output(struct cluster *cluster)
{
    for (uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS; monotonic_ns() < deadline_ns;) {
        take_news(cluster);
        if (output_has_ended(cluster))
            return true;
        epoll_wait(cluster->news, &(struct epoll_event){0}, 1, NAP_NS / NS_PER_MS);
    }
    return false;
}

static void end_launcher(struct cluster *cluster)
{
    bool never_walked = cluster->tick.frame.ranks == 0;
    close_stream(cluster, STDIN_FILENO);
    if (never_walked || cluster->silent_ns >= MISSING_NS || !await_end_of_output(cluster)) {
        if (kill(-cluster->launcher, SIGTERM)) /* it has no session of its own yet */
            kill(cluster->launcher, SIGTERM);
        kill(-cluster->launcher, SIGCONT);
        if (!await_end_of_output(cluster))
            kill(-cluster->launcher, SIGKILL);
    }
    waitpid(cluster->launcher, NULL, output_has_ended(cluster) ? WNOHANG : 0);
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
    if (cluster->heartbeat >= 0)
        close(cluster->heartbeat);
    if (cluster->news >= 0)
        close(cluster->news);
    free(cluster);
}
