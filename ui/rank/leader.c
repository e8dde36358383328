/* A roll call carries the knobs to every rank and brings back its figures, so all are sampled
 * within a few milliseconds of each other.
 *
 * It also finds the end. A rank that is idle can only be woken by a parcel of directories. So if
 * two roll calls in a row find all idle, and the same number of parcels given as taken, none is on
 * its way and the walk is done (Mattern's four counters). */
#include "rank/leader.h"

#include <fcntl.h>
#include <math.h>
#include <mpi.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/write.h"
#include "cluster/gather.h"
#include "recording/encoder.h"
#include "storage/sensors.h"
#include "walk/monitor.h"

#define CALL_GAP_NS (50 * NS_PER_MS)
#define ANSWER_NS (500 * NS_PER_MS)   /* after which a snapshot goes out without a rank's news */
#define STOPPING_NS (400 * NS_PER_MS) /* for a walk to end once it is stopped */
#define ROWS_GAP_NS (250 * NS_PER_MS)
#define DETAILS_GAP_NS (500 * NS_PER_MS)
#define DETAILS_GAP_PER_RANK_NS \
    (20 * NS_PER_MS) /* so that they cost the leader the same at any size */
#define FULL_CPUS \
    0.8 /* the share of its CPUs that a rank uses or waits for, if it is short of them */

/* Slurm sends SIGTSTP two seconds before it suspends a job, which is time enough to tell walktop.
 */
static volatile sig_atomic_t suspended;

struct rank_state {
    struct rank_report report;
    uint64_t asked_at_ns; /* 0 once it has answered */
};

struct leader {
    struct post *post;
    struct byte_queue text, orders, ignored, unsent;
    struct line_coder reader, writer;
    struct numbered_knobs knobs;
    bool abandoned;       /* the orders have ended, so nobody is listening */
    uint64_t heard_at_ns; /* from walktop */
    bool heard_back;      /* walktop has had a snapshot */
    bool unguided;        /* walktop is silent, so the job is paused and sends no snapshots */
    bool has_gap;         /* the figures have been uneven since the last snapshot */

    struct roll_call call;
    uint64_t serial; /* of the knobs in it */
    bool calling;
    unsigned quiet_calls; /* in a row, that found no work anywhere */
    uint64_t quiet_parcels;
    uint64_t worked_at_ns, called_at_ns, next_call_ns, next_rows_ns, next_details_ns, stop_by_ns;
    struct rank_state *ranks;
    struct snapshot *snapshots;

    long host_cpus;
    struct sensors *sensors; /* without counters, which each rank reads for itself */
    struct byte_queue encoded;
    struct encoder *encoder;
    struct full_sample job;
};

/* ---- Orders ---- */

static void read_orders(struct leader *leader, int timeout_ms)
{
    if (leader->abandoned || poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, timeout_ms) <= 0)
        return;
    ssize_t count = byte_queue_read(&leader->text, STDIN_FILENO);
    leader->abandoned = count <= 0 && count != -EAGAIN;
    int error = lines_decode(&leader->reader, &leader->text, &leader->orders, &leader->ignored);
    if (error == -EBADMSG)
        post_complain(leader->post, "has orders that were changed on their way");
    post_check(leader->post, error);
    leader->ignored.length = 0;
}

static void stop(struct leader *leader)
{
    if (leader->stop_by_ns == 0) {
        leader->stop_by_ns = monotonic_ns() + STOPPING_NS;
        leader->next_call_ns = 0;
    }
}

/* Returns whether there was one. An order that is of the job is added to `job`. */
static bool take_order(struct leader *leader, struct byte_queue *job, enum order_kind *kind)
{
    struct order_head head;
    if (!order_peek(&leader->orders, &head))
        return false;
    const char *bytes = leader->orders.buffer.bytes;
    leader->heard_at_ns = monotonic_ns();
    leader->heard_back |= head.kind == ORDER_HEARTBEAT;
    if (head.kind == ORDER_KNOBS) {
        memcpy(&leader->knobs, bytes + sizeof head, sizeof leader->knobs);
        leader->next_call_ns =
            min_u64(leader->next_call_ns, leader->called_at_ns + CALL_GAP_NS / 5);
    } else if (head.kind == ORDER_STOP) {
        stop(leader);
    } else if (job && !byte_queue_add(job, bytes, sizeof head + head.size)) {
        post_check(leader->post, -ENOMEM);
    }
    byte_queue_drop(&leader->orders, sizeof head + head.size);
    *kind = head.kind;
    return true;
}

bool leader_await_job(struct leader *leader, struct byte_queue *job)
{
    enum order_kind kind = ORDER_STOP;
    uint64_t deadline_ns = monotonic_ns() + GIVE_UP_NS;
    while (kind != ORDER_START) {
        if (take_order(leader, job, &kind))
            continue;
        if (leader->abandoned || monotonic_ns() >= deadline_ns)
            return false;
        read_orders(leader, MISSING_NS / NS_PER_MS);
    }
    return true;
}

/* walktop may only be stopped, so the job waits for it. One that has never had a snapshot will not
 * get one later. */
static void notice_silence(struct leader *leader, uint64_t now_ns)
{
    uint64_t silent_ns = minus(now_ns, leader->heard_at_ns);
    if (silent_ns >= UNGUIDED_NS && !leader->unguided && !leader->knobs.knobs.paused)
        post_complain(leader->post, "has heard nothing from walktop, and pauses: the launcher must "
                                    "pass on its standard input and output at once");
    leader->unguided = silent_ns >= UNGUIDED_NS;
    leader->abandoned |= !leader->heard_back && silent_ns >= GIVE_UP_NS;
}

/* ---- Snapshots ---- */

/* Only the last waits for room, so that a launcher which reads nothing cannot hold up the calls. */
static void write_unsent(struct leader *leader, bool last)
{
    struct byte_queue *unsent = &leader->unsent;
    if (leader->abandoned || unsent->length == 0)
        return;
    ssize_t count = write(STDOUT_FILENO, unsent->buffer.bytes, unsent->length);
    leader->abandoned = count < 0 && errno != EAGAIN && errno != EINTR;
    byte_queue_drop(unsent, count > 0 ? (size_t)count : 0);
    if (last) {
        leader->abandoned |= write_fully(STDOUT_FILENO, unsent->buffer.bytes, unsent->length) != 0;
        unsent->length = 0;
    }
}

static void queue_encoded(struct leader *leader)
{
    struct byte_queue *bytes = &leader->encoded;
    post_check(leader->post, encoder_flush(leader->encoder));
    if (!lines_encode(&leader->writer, &leader->unsent, bytes->buffer.bytes, bytes->length))
        post_check(leader->post, -ENOMEM);
    bytes->length = 0;
}

/* The job's clock is the leader's own walk's, which always takes part. */
static void keep_time(struct leader *leader)
{
    struct snapshot *job = &leader->job.snapshot;
    struct frame *frame = &job->frame;
    const struct knob_values *knobs = &leader->call.knobs;
    const struct frame *own = &leader->snapshots[LEADER].frame;
    struct setting setting = {.workers = own->setting.workers, .chunk = knobs->setting.chunk};
    if (!same_setting(frame->setting, setting) || frame->clients != knobs->clients) {
        frame->setting_since_ns = own->elapsed_ns;
        frame->setting_since_entries = frame->sum.entries;
    }
    frame->elapsed_ns = own->elapsed_ns;
    frame->setting = setting;
    frame->clients = knobs->clients;
    frame->ranks = job->worker_count = (unsigned)leader->post->ranks;
    frame->orders = leader->serial;
    frame->limits = knobs->limits;
    frame->after_stop = leader->has_gap;
    job->detail = knobs->detail;
    job->paused = knobs->paused;
}

/* Returns whether a rank has been found or lost. */
static bool fill_rows(struct leader *leader, uint64_t now_ns)
{
    bool changed = false;
    for (int rank = 0; rank < leader->post->ranks; rank++) {
        const struct rank_state *state = &leader->ranks[rank];
        struct thread_sample *row = &leader->job.snapshot.workers[rank];
        bool lost = state->asked_at_ns && now_ns - state->asked_at_ns >= MISSING_NS;
        changed |= lost != row->lost;
        *row = state->report.row;
        row->lost = lost;
    }
    return changed;
}

/* Ranks on one host share its CPUs, unless the launcher has given each its own. */
static double fair_share_of_cpus(const struct leader *leader)
{
    unsigned neighbours = 0;
    for (int rank = 0; rank < leader->post->ranks; rank++)
        neighbours += strcmp(leader->job.snapshot.workers[rank].name, leader->post->host) == 0;
    return (double)leader->host_cpus / neighbours;
}

/* Whether this rank fills the CPUs that it is bound to, on a host that has more for it. */
static bool is_bound_too_tightly(const struct leader *leader)
{
    const struct frame *own = &leader->snapshots[LEADER].frame;
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
           ratio(own->sum.cpu_ns + own->sum.park_ns[WALKTOP_REASON_SCHEDULER], own->elapsed_ns) >=
               FULL_CPUS * CPU_COUNT(&allowed) &&
           fair_share_of_cpus(leader) >= CPU_COUNT(&allowed) + 1;
}

static void describe(struct leader *leader, struct walktop_walk *walk)
{
    struct conditions *conditions = &leader->job.conditions;
    conditions->cpus = fmin(conditions->cpus, fair_share_of_cpus(leader));
    walk_describe(walk, conditions);
}

static void send_snapshot(struct leader *leader, struct walktop_walk *walk, enum ending ending)
{
    struct snapshot *job = &leader->job.snapshot;
    unsigned ranks = (unsigned)leader->post->ranks;
    uint64_t now_ns = monotonic_ns();
    bool rows_changed = fill_rows(leader, now_ns);
    gather_ticks(job, leader->snapshots, ranks);
    keep_time(leader);
    job->caveats |= is_bound_too_tightly(leader) ? CAVEAT_RANKS_BOUND : 0;
    sensors_poll(leader->sensors, walk_current_mount(walk), job);
    job->ending = ending;
    if (rows_changed || leader->call.wants_details || now_ns >= leader->next_rows_ns) {
        if (leader->call.wants_details)
            post_check(leader->post, gather_details(job, leader->snapshots, ranks));
        describe(leader, walk);
        encoder_sample(leader->encoder, &leader->job);
        leader->next_rows_ns = now_ns + ROWS_GAP_NS;
    }
    struct tick tick = tick_of(job);
    encoder_tick(leader->encoder, &tick);
    queue_encoded(leader);
    write_unsent(leader, ending != ENDING_NONE);
}

/* ---- Roll calls ---- */

void leader_take_report(struct leader *leader, const struct message *message)
{
    struct rank_state *state = &leader->ranks[message->from];
    struct snapshot *snapshot = &leader->snapshots[message->from];
    memcpy(&state->report, message->bytes, sizeof state->report);
    state->asked_at_ns = 0;
    tick_apply(&state->report.tick, snapshot);
    if (message->size > sizeof state->report)
        fields_unpack(&snapshot_lists_table, snapshot,
                      fields_unpack(&steps_table, &snapshot->steps,
                                    (const char *)message->bytes + sizeof state->report));
}

static void call_roll(struct leader *leader, uint64_t now_ns)
{
    struct roll_call *call = &leader->call;
    unsigned ranks = (unsigned)leader->post->ranks;
    if (leader->stop_by_ns && call->phase == JOB_WALKING)
        call->phase = JOB_STOPPING;
    call->number++;
    call->knobs = leader->knobs.knobs;
    call->knobs.paused |= leader->unguided || suspended;
    if (call->knobs.clients == 0 || call->knobs.clients > ranks)
        call->knobs.clients = ranks;
    call->wants_details = call->phase != JOB_WALKING || now_ns >= leader->next_details_ns;
    if (call->wants_details)
        leader->next_details_ns = now_ns + max_u64(DETAILS_GAP_NS, ranks * DETAILS_GAP_PER_RANK_NS);
    for (unsigned rank = 0; rank < ranks; rank++) {
        if (leader->ranks[rank].asked_at_ns && call->phase != JOB_LEAVING)
            continue;
        post_send(leader->post, (int)rank, TAG_ROLL_CALL, call, sizeof *call);
        leader->ranks[rank].asked_at_ns = now_ns;
    }
    leader->serial = leader->knobs.serial;
    leader->calling = true;
    leader->called_at_ns = now_ns;
    leader->next_call_ns = now_ns + CALL_GAP_NS;
}

/* What the answers to one roll call come to. */
struct answers {
    bool all_in, all_over, all_idle, clients_idle, any_queue_empty;
    uint64_t parcels_given, parcels_taken, longest_silence_ns;
    int busiest;
};

static struct answers count_answers(const struct leader *leader, uint64_t now_ns)
{
    struct answers answers = {true, true, true, .clients_idle = true};
    for (int rank = 0; rank < leader->post->ranks; rank++) {
        const struct rank_state *state = &leader->ranks[rank];
        const struct rank_report *report = &state->report;
        answers.all_in &= report->number == leader->call.number;
        answers.all_over &= report->over;
        answers.all_idle &= report->idle;
        answers.clients_idle &= report->idle || !report->row.attached;
        answers.any_queue_empty |= report->row.attached && report->tick.frame.queued == 0;
        answers.parcels_given += report->parcels_given;
        answers.parcels_taken += report->parcels_taken;
        if (state->asked_at_ns)
            answers.longest_silence_ns =
                max_u64(answers.longest_silence_ns, now_ns - state->asked_at_ns);
        if (report->tick.frame.queued > leader->ranks[answers.busiest].report.tick.frame.queued)
            answers.busiest = rank;
    }
    return answers;
}

static void look_for_the_end(struct leader *leader, const struct answers *answers)
{
    struct roll_call *call = &leader->call;
    bool quiet =
        answers->all_in && answers->all_idle && answers->parcels_given == answers->parcels_taken;
    leader->quiet_calls = !quiet ? 0
                          : answers->parcels_given == leader->quiet_parcels
                              ? leader->quiet_calls + 1
                              : 1;
    leader->quiet_parcels = answers->parcels_given;
    if (leader->quiet_calls == 2 && call->phase == JOB_WALKING)
        call->phase = JOB_FINISHING;
    call->draining = answers->clients_idle && !answers->all_idle;
    call->scarce = answers->any_queue_empty && call->knobs.clients > 1;
    call->busiest = answers->busiest;
    if (quiet || call->phase != JOB_WALKING)
        leader->next_call_ns = leader->called_at_ns + CALL_GAP_NS / 10;
}

static void close_roll(struct leader *leader, struct walktop_walk *walk,
                       const struct answers *answers, uint64_t now_ns)
{
    struct roll_call *call = &leader->call;
    /* At the end, a silent rank is given just the time that shows it to be lost. */
    bool overdue = call->phase != JOB_WALKING && leader->stop_by_ns &&
                   now_ns >= leader->stop_by_ns + (answers->all_in ? 0 : MISSING_NS);
    bool done = (answers->all_in && answers->all_over) || overdue;
    leader->calling = false;
    /* A late rank's work shows first as none and then all at once. Neither is a rate. */
    leader->has_gap |= !answers->all_in;
    if (done || (!leader->unguided && leader->unsent.length == 0)) {
        send_snapshot(leader, walk, done ? ENDING_FINISHED : ENDING_NONE);
        leader->has_gap = !answers->all_in;
    }
    /* Not every launcher ends a job that has lost a rank, and MPI_Finalize would wait for it. */
    if (answers->longest_silence_ns >= (done ? MISSING_NS : GIVE_UP_NS)) {
        post_complain(leader->post, RANK_GIVES_UP);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    look_for_the_end(leader, answers);
    if (done) {
        call->phase = JOB_LEAVING;
        call_roll(leader, now_ns);
    }
}

/* A scheduler may suspend the whole job. Nobody is late by the time that the leader was away. */
static void excuse_absence(struct leader *leader, uint64_t now_ns)
{
    uint64_t away_ns = now_ns - leader->worked_at_ns;
    leader->worked_at_ns = now_ns;
    if (away_ns < MISSING_NS / 2 && !suspended)
        return;
    leader->has_gap = true;
    leader->heard_at_ns = now_ns;
    for (int rank = 0; rank < leader->post->ranks; rank++)
        if (leader->ranks[rank].asked_at_ns)
            leader->ranks[rank].asked_at_ns += away_ns;
}

bool leader_work(struct leader *leader, struct walktop_walk *walk)
{
    read_orders(leader, 0);
    for (enum order_kind kind; take_order(leader, NULL, &kind);)
        continue;
    if (leader->abandoned)
        stop(leader);
    uint64_t now_ns = monotonic_ns();
    excuse_absence(leader, now_ns);
    notice_silence(leader, now_ns);
    write_unsent(leader, false);
    if (leader->calling && leader->call.phase != JOB_LEAVING) {
        struct answers answers = count_answers(leader, now_ns);
        if (answers.all_in || now_ns - leader->called_at_ns >= ANSWER_NS)
            close_roll(leader, walk, &answers, now_ns);
    }
    if (!leader->calling && now_ns >= leader->next_call_ns)
        call_roll(leader, now_ns);
    return leader->calling;
}

static void note_suspension(int signal)
{
    suspended = signal == SIGTSTP;
}

struct leader *leader_create(struct post *post)
{
    struct leader *leader = calloc(1, sizeof *leader);
    if (!leader)
        return NULL;
    leader->post = post;
    leader->reader.direction = TO_RANKS;
    leader->writer.direction = FROM_RANKS;
    fcntl(STDOUT_FILENO, F_SETFL, fcntl(STDOUT_FILENO, F_GETFL) | O_NONBLOCK);
    signal(SIGTSTP, note_suspension);
    signal(SIGCONT, note_suspension);
    leader->host_cpus = sysconf(_SC_NPROCESSORS_ONLN);
    leader->ranks = calloc((size_t)post->ranks, sizeof *leader->ranks);
    leader->snapshots = calloc((size_t)post->ranks, sizeof *leader->snapshots);
    leader->sensors = sensors_create();
    conditions_describe_host(&leader->job.conditions);
    if (leader->ranks && leader->snapshots && leader->sensors &&
        encoder_create_for_link(&leader->encoder, &leader->encoded) == 0)
        return leader;
    sensors_destroy(leader->sensors);
    free(leader->snapshots);
    free(leader->ranks);
    free(leader);
    return NULL;
}
