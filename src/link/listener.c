/* A peer that has not taken its last update gets no other, and neither does one that has fallen
 * silent. So it costs no time and no more memory, and catches up from the history when it returns.
 */
#include "link/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "link/address.h"
#include "link/update.h"

#define UPDATE_GAP_NS (95 * NS_PER_MS) /* every poll, even if that comes a little early */
#define LONGEST_GAP_NS NS_PER_S

enum {
    MAX_PEERS = 8,
    DESCRIPTORS_PER_PEER = 64, /* under a low limit, the run needs them more */
    GAP_PER_COST = 50,         /* so that a peer takes at most 2% of this thread's time */
    ORDER_BYTES = 512          /* that are read from a peer in one poll */
};

struct peer {
    bool present;
    int fd;
    pid_t pid;
    uint64_t heard_at_ns, due_at_ns;
    struct byte_queue orders, unsent;
    struct updater *updater; /* NULL until its ORDER_HELLO */
    struct link_status status;
    bool knows_run, knows_end;
};

struct listener {
    int fd;
    pid_t pid;
    uid_t uid;
    uint64_t now_ns; /* of the last poll */
    struct link_status first_status;
    unsigned most_peers;
    struct peer peers[MAX_PEERS];

    struct peer *asker; /* of the turn that is being obeyed; NULL if that is the end of a pause */
    enum turn_kind kind;
    struct peer *pauser;
    pid_t pauser_pid;
    bool pause_is_orphaned;
    struct outside_turns notes;
};

int listener_open(struct listener **result, unsigned turns, const char *why_locked)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur < DESCRIPTORS_PER_PEER)
        return -EMFILE;
    struct listener *listener = calloc(1, sizeof *listener);
    int fd = listener ? address_listen() : -ENOMEM;
    if (fd < 0) {
        free(listener);
        return fd;
    }
    listener->fd = fd;
    listener->most_peers = (unsigned)min_u64(limit.rlim_cur / DESCRIPTORS_PER_PEER, MAX_PEERS);
    listener->pid = getpid();
    listener->uid = geteuid();
    listener->first_status.turns = turns;
    snprintf(listener->first_status.why_locked, sizeof listener->first_status.why_locked, "%s",
             why_locked ? why_locked : "This run does not have that knob.");
    *result = listener;
    return 0;
}

/* A forked child may hold the socket too, and must neither keep it alive nor end it for us. */
static void close_socket(const struct listener *listener, int fd)
{
    if (listener->pid == getpid())
        shutdown(fd, SHUT_RDWR);
    close(fd);
}

static void release_pause(struct listener *listener, const struct peer *peer)
{
    if (listener->pauser != peer)
        return;
    listener->pauser = NULL;
    listener->pause_is_orphaned = true;
}

static void drop(struct listener *listener, struct peer *peer)
{
    release_pause(listener, peer);
    close_socket(listener, peer->fd);
    updater_destroy(peer->updater);
    buffer_free(&peer->orders.buffer);
    buffer_free(&peer->unsent.buffer);
    *peer = (struct peer){0};
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `peer` is a name to declare. */
#define FOR_EACH_PEER(peer, listener)                                                         \
    for (struct peer *peer = (listener)->peers; peer < (listener)->peers + MAX_PEERS; peer++) \
        if (peer->present)
/* NOLINTEND(bugprone-macro-parentheses) */

void listener_close(struct listener *listener)
{
    if (!listener)
        return;
    FOR_EACH_PEER (peer, listener)
        drop(listener, peer);
    close_socket(listener, listener->fd);
    free(listener);
}

int listener_descriptor(const struct listener *listener)
{
    return listener->fd;
}

/* ---- Coming and going ---- */

static bool is_silent(const struct listener *listener, const struct peer *peer)
{
    return listener->now_ns - peer->heard_at_ns >= UNGUIDED_NS;
}

/* A free place, or else that of a silent peer, or NULL. */
static struct peer *make_room(struct listener *listener)
{
    struct peer *end = listener->peers + listener->most_peers;
    for (struct peer *peer = listener->peers; peer < end; peer++)
        if (!peer->present)
            return peer;
    for (struct peer *peer = listener->peers; peer < end; peer++)
        if (is_silent(listener, peer)) {
            drop(listener, peer);
            return peer;
        }
    return NULL;
}

/* Another user is told nothing at all. */
static void admit(struct listener *listener, int fd)
{
    struct ucred who = address_peer(fd);
    struct peer *peer = NULL;
    if (who.uid == listener->uid || who.uid == 0) {
        peer = make_room(listener);
        struct build_name name = peer ? cluster_build_name() : (struct build_name){NO_ROOM};
        send(fd, &name, sizeof name, MSG_NOSIGNAL);
    }
    if (peer)
        *peer =
            (struct peer){true, fd, who.pid, listener->now_ns, .status = listener->first_status};
    else
        close_socket(listener, fd);
}

/* Returns false if the peer has gone. */
static bool read_orders(struct peer *peer)
{
    char bytes[ORDER_BYTES];
    ssize_t count = recv(peer->fd, bytes, sizeof bytes, 0);
    return count > 0 ? byte_queue_add(&peer->orders, bytes, (size_t)count)
                     : count < 0 && errno == EAGAIN;
}

void listener_poll(struct listener *listener, uint64_t now_ns)
{
    listener->now_ns = now_ns;
    FOR_EACH_PEER (peer, listener)
        if (!read_orders(peer))
            drop(listener, peer);
    for (int tries = 0, fd; tries < 2 * MAX_PEERS; tries++) {
        if ((fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) < 0)
            break;
        admit(listener, fd);
    }
}

/* ---- Orders ---- */

/* Returns 1 for a turn, 0 for any other order, or a negative errno for nonsense. */
static int read_order(struct peer *peer, struct order_head head, struct turn *turn)
{
    const char *body = peer->orders.buffer.bytes + sizeof head;
    if (!peer->updater) {
        struct build_name name = cluster_build_name();
        if (head.kind != ORDER_HELLO || head.size != sizeof name ||
            memcmp(body, &name, sizeof name) != 0)
            return -EBADMSG;
        peer->updater = updater_create(&peer->unsent);
        return peer->updater ? 0 : -ENOMEM;
    }
    if (head.kind != ORDER_TURN || head.size != sizeof *turn)
        return head.kind == ORDER_HEARTBEAT && head.size == 0 ? 0 : -EBADMSG;
    return turn_is_valid(memcpy(turn, body, sizeof *turn)) ? 1 : -EBADMSG;
}

static void answer(struct peer *peer, struct reply reply)
{
    peer->status.answered++;
    peer->status.reply = reply;
    peer->due_at_ns = 0;
}

static bool take_turn_of(struct listener *listener, struct peer *peer, struct turn *turn)
{
    int result = 0;
    for (struct order_head head; result >= 0 && order_peek(&peer->orders, &head);) {
        result = read_order(peer, head, turn);
        byte_queue_drop(&peer->orders, sizeof head + head.size);
        peer->heard_at_ns = listener->now_ns;
        if (result == 1 && peer->status.turns & 1U << turn->kind)
            return true;
        if (result == 1)
            answer(peer, reply_refused(peer->status.why_locked));
    }
    if (result < 0 || peer->orders.length >= ORDER_BYTES) /* no order is that long */
        drop(listener, peer);
    else if (is_silent(listener, peer))
        release_pause(listener, peer);
    return false;
}

bool listener_take_turn(struct listener *listener, struct turn *turn)
{
    FOR_EACH_PEER (peer, listener)
        if (take_turn_of(listener, peer, turn)) {
            listener->asker = peer;
            listener->kind = turn->kind;
            return true;
        }
    if (!listener->pause_is_orphaned)
        return false;
    listener->pause_is_orphaned = false;
    listener->asker = NULL;
    *turn = (struct turn){.kind = listener->kind = TURN_RESUME};
    return true;
}

bool listener_answer(struct listener *listener, struct run *run, struct reply reply)
{
    struct peer *asker = listener->asker;
    struct outside_turn note = {run->now.frame.elapsed_ns,
                                (unsigned)(asker ? asker->pid : listener->pauser_pid),
                                listener->kind};
    if (asker)
        answer(asker, reply);
    if (reply.refused)
        return false;
    if (note.kind == TURN_PAUSE && run->now.paused) {
        listener->pauser = asker;
        listener->pauser_pid = (pid_t)note.pid;
        listener->pause_is_orphaned = false;
    } else if (note.kind == TURN_PAUSE) {
        note.kind = TURN_RESUME;
    }
    struct outside_turns *notes = &listener->notes;
    if (notes->count == MAX_OUTSIDE_TURNS)
        memmove(notes->latest, notes->latest + 1, --notes->count * sizeof note);
    notes->latest[notes->count++] = note;
    notes->total++;
    listener_mark(listener, &run->now);
    return true;
}

void listener_mark(const struct listener *listener, struct snapshot *snapshot)
{
    if (!listener || listener->notes.total == 0)
        return;
    fields_copy(&outside_turns_table, &snapshot->outside_turns, &listener->notes);
    snapshot->caveats |= CAVEAT_OUTSIDE_TURNS;
}

/* ---- Updates ---- */

void listener_restart(struct listener *listener)
{
    listener->notes.total = listener->notes.count = 0;
    FOR_EACH_PEER (peer, listener)
        peer->knows_run = peer->knows_end = false;
}

/* These two return false if the link has failed. */
static bool send_unsent(struct peer *peer)
{
    struct byte_queue *unsent = &peer->unsent;
    ssize_t count =
        unsent->length ? send(peer->fd, unsent->buffer.bytes, unsent->length, MSG_NOSIGNAL) : 0;
    if (count < 0)
        return errno == EAGAIN;
    byte_queue_drop(unsent, (size_t)count);
    return true;
}

static bool update(const struct listener *listener, struct peer *peer, const struct run *run,
                   struct setting asked)
{
    bool ended = run->now.ending != ENDING_NONE;
    uint64_t now_ns = listener->now_ns;
    if (!peer->updater || peer->unsent.length > 0 ||
        (ended == peer->knows_end && (now_ns < peer->due_at_ns || is_silent(listener, peer))))
        return true;
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    peer->status.updates++;
    peer->status.asked = asked;
    int error = updater_write(peer->updater, run, &peer->status, !peer->knows_run);
    cpu_ns = peer->knows_run ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns : 0;
    peer->due_at_ns = now_ns + clamp_u64(cpu_ns * GAP_PER_COST, UPDATE_GAP_NS, LONGEST_GAP_NS);
    peer->knows_run = true;
    peer->knows_end = ended;
    return !error && send_unsent(peer);
}

uint64_t listener_show(struct listener *listener, const struct run *run, struct setting asked)
{
    uint64_t wait_ns = UINT64_MAX;
    FOR_EACH_PEER (peer, listener) {
        wait_ns = min_u64(wait_ns, is_silent(listener, peer) ? LONGEST_GAP_NS : LISTENER_REST_NS);
        if (!send_unsent(peer) || !update(listener, peer, run, asked))
            drop(listener, peer);
    }
    if (!run->now.paused) {
        listener->pauser = NULL;
        listener->pause_is_orphaned = false;
    }
    return wait_ns;
}
