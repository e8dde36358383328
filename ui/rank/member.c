/* A rank whose queue is empty asks another for directories: in turn the busiest and one at random,
 * and ever less often while the answer is no.
 *
 * A file with several links belongs to the rank that its identity hashes to, which says who met it
 * first. The merger waits for those answers, so a rank that is idle has none outstanding. */
#include "rank/member.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"
#include "cluster/gather.h"
#include "storage/sensors.h"
#include "walk/monitor.h"
#include "walk/sharing.h"

#define SHORT_NAP_NS (500 * NS_PER_US)
#define LONG_NAP_NS (5 * NS_PER_MS)
#define FIRST_WAIT_NS (2 * NS_PER_MS) /* after a refusal */
#define LONGEST_WAIT_NS (100 * NS_PER_MS)
#define SLOWEST_PACE 0.001

enum {
    PARCEL_SIZE = 64 * 1024
};

struct link_question {
    struct shared_link link;
    size_t index; /* among the asker's */
    int owner;
};

struct member {
    struct post *post;
    struct walktop_walk *walk;
    struct sensors *sensors;
    struct roll_call call; /* the latest */
    uint64_t called_at_ns;
    bool started, paused;

    bool asking;
    uint64_t asks, ask_at_ns, wait_ns, random;
    uint64_t parcels_given, parcels_taken;
    struct inode_set links; /* that belong to this rank, and have been met */

    /* The merger's question, under the lock. */
    pthread_mutex_t lock;
    pthread_cond_t asked, answered;
    struct shared_link *question;
    size_t unasked, unanswered;

    struct snapshot snapshot;
    char outgoing[sizeof(struct rank_report) + sizeof(struct snapshot)];
};

/* ---- Hard links ---- */

/* On the merger's thread. */
static int judge_links(void *context, struct shared_link *links, size_t count)
{
    struct member *member = context;
    pthread_mutex_lock(&member->lock);
    member->question = links;
    member->unasked = member->unanswered = count;
    pthread_cond_signal(&member->asked);
    while (member->unanswered > 0)
        pthread_cond_wait(&member->answered, &member->lock);
    pthread_mutex_unlock(&member->lock);
    return 0;
}

static int by_owner(const void *a, const void *b)
{
    return ((const struct link_question *)a)->owner - ((const struct link_question *)b)->owner;
}

static void ask_about_links(struct member *member)
{
    pthread_mutex_lock(&member->lock);
    size_t count = member->unasked;
    member->unasked = 0;
    pthread_mutex_unlock(&member->lock);
    struct link_question *questions = count ? calloc(count, sizeof *questions) : NULL;
    if (!questions) {
        post_check(member->post, count ? -ENOMEM : 0);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct identity identity = member->question[i].identity;
        uint64_t hash = random_mix(identity.inode + random_mix(~identity.device));
        questions[i] = (struct link_question){
            {identity, false}, i, (int)((hash >> 32) % (uint64_t)member->post->ranks)};
    }
    qsort(questions, count, sizeof *questions, by_owner);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && questions[end].owner == questions[first].owner)
            end++;
        post_send(member->post, questions[first].owner, TAG_LINKS, questions + first,
                  (end - first) * sizeof *questions);
    }
    free(questions);
}

static void answer_about_links(struct member *member, const struct message *message)
{
    struct link_question *questions = message->bytes;
    for (size_t i = 0; i < message->size / sizeof *questions; i++) {
        int added = inode_set_add(&member->links, questions[i].link.identity);
        post_check(member->post, added < 0 ? added : 0);
        questions[i].link.first = added > 0;
    }
    post_send(member->post, message->from, TAG_FIRSTS, questions, message->size);
}

static void take_answers(struct member *member, const struct message *message)
{
    const struct link_question *answers = message->bytes;
    pthread_mutex_lock(&member->lock);
    for (size_t i = 0; i < message->size / sizeof *answers; i++, member->unanswered--)
        member->question[answers[i].index].first = answers[i].link.first;
    pthread_cond_signal(&member->answered);
    pthread_mutex_unlock(&member->lock);
}

/* ---- Directories ---- */

static bool takes_part(const struct member *member)
{
    return (unsigned)member->post->rank < member->call.knobs.clients;
}

static void ask_for_work(struct member *member)
{
    struct post *post = member->post;
    if (member->asking || post->ranks == 1 || !takes_part(member) || member->paused ||
        member->call.phase != JOB_WALKING || walk_queued(member->walk) > 0 ||
        monotonic_ns() < member->ask_at_ns)
        return;
    int other = member->call.busiest;
    if (member->asks++ % 2 || other == post->rank)
        other = (post->rank + 1 + (int)random_below(&member->random, (unsigned)post->ranks - 1)) %
                post->ranks;
    post_send(post, other, TAG_ASK, "", 0);
    member->asking = true;
}

static void give_work(struct member *member, int to)
{
    size_t size = member->started
                      ? walk_give(member->walk, member->outgoing, PARCEL_SIZE, !takes_part(member))
                      : 0;
    member->parcels_given += size > 0;
    post_send(member->post, to, TAG_WORK, member->outgoing, size);
}

static void take_work(struct member *member, const struct message *message)
{
    member->asking = false;
    member->wait_ns =
        message->size ? 0 : clamp_u64(2 * member->wait_ns, FIRST_WAIT_NS, LONGEST_WAIT_NS);
    member->ask_at_ns = monotonic_ns() + member->wait_ns;
    if (message->size == 0)
        return;
    member->asks = 0;
    member->parcels_taken++;
    post_check(member->post, walk_take(member->walk, message->bytes, message->size));
}

/* ---- Roll calls ---- */

static void obey(struct member *member, const struct roll_call *call)
{
    struct walktop_walk *walk = member->walk;
    const struct knob_values *knobs = &call->knobs;
    bool new_phase = call->phase != member->call.phase;
    if (call->busiest != member->call.busiest || knobs->clients != member->call.knobs.clients)
        member->asks = member->ask_at_ns = 0;
    member->call = *call;
    member->called_at_ns = monotonic_ns();

    unsigned sharers = call->draining ? (unsigned)member->post->ranks : knobs->clients;
    walktop_walk_set_max_rate(
        walk, knobs->limits.pace > 0 ? fmax(knobs->limits.pace / sharers, SLOWEST_PACE) : 0);
    walktop_walk_set_workers(walk, knobs->setting.workers);
    walktop_walk_set_chunk(walk, call->scarce ? 1 : knobs->setting.chunk);
    walktop_profiler_set_detail(walktop_walk_profiler(walk), knobs->detail);
    bool paused =
        call->phase == JOB_STOPPING ||
        (call->phase == JOB_WALKING && (knobs->paused || !(takes_part(member) || call->draining)));
    if (paused != member->paused)
        walk_set_paused(walk, member->paused = paused);

    if (!member->started) {
        sensors_start_counters(member->sensors, 0);
        post_check(member->post, walktop_walk_start(walk));
        member->started = true;
    }
    if (new_phase && call->phase == JOB_FINISHING)
        walk_finish(walk);
    else if (new_phase && call->phase == JOB_STOPPING)
        walktop_walk_stop(walk);
}

static void report(struct member *member)
{
    struct walktop_walk *walk = member->walk;
    struct snapshot *snapshot = &member->snapshot;
    int result = walktop_walk_wait(walk, 0, NULL);
    post_check(member->post, result == -ETIMEDOUT || result == -ECANCELED ? 0 : result);
    struct rank_report report = {.number = member->call.number,
                                 .idle = walk_is_idle(walk),
                                 .over = result != -ETIMEDOUT,
                                 .parcels_given = member->parcels_given,
                                 .parcels_taken = member->parcels_taken};
    walk_sample(walk, snapshot);
    for (unsigned i = 0; i < walk_mount_count(walk); i++)
        sensors_add_mount(member->sensors, i, walk_mount_id(walk, i));
    /* No path: the leader sends the timed requests for the whole job. */
    (report.over ? sensors_finish : sensors_poll)(member->sensors, NULL, snapshot);
    report.tick = tick_of(snapshot);
    report.row = gather_workers(snapshot);
    report.row.attached = takes_part(member);
    report.row.id = (uint64_t)getpid();
    strcpy(report.row.name, member->post->host);

    char *end = mempcpy(member->outgoing, &report, sizeof report);
    if (member->call.wants_details)
        end = fields_pack(&snapshot_lists_table, fields_pack(&steps_table, end, &snapshot->steps),
                          snapshot);
    post_send(member->post, LEADER, TAG_REPORT, member->outgoing, (size_t)(end - member->outgoing));
}

void member_take(struct member *member, const struct message *message)
{
    switch (message->tag) {
    case TAG_ROLL_CALL:
        obey(member, message->bytes);
        if (member->call.phase != JOB_LEAVING)
            report(member);
        break;
    case TAG_ASK:
        give_work(member, message->from);
        break;
    case TAG_WORK:
        take_work(member, message);
        break;
    case TAG_LINKS:
        answer_about_links(member, message);
        break;
    case TAG_FIRSTS:
        take_answers(member, message);
        break;
    case TAG_REPORT:
        break;
    }
}

struct member *member_create(struct post *post, struct walktop_walk *walk)
{
    struct member *member = calloc(1, sizeof *member);
    if (!member || !(member->sensors = sensors_create())) {
        free(member);
        return NULL;
    }
    member->post = post;
    member->walk = walk;
    member->random = (uint64_t)post->rank;
    pthread_mutex_init(&member->lock, NULL);
    condition_init(&member->asked);
    condition_init(&member->answered);
    post_check(post, walk_share(walk, post->rank == LEADER, judge_links, member));
    return member;
}

bool member_work(struct member *member)
{
    if (member->started && !member->paused && monotonic_ns() - member->called_at_ns >= UNGUIDED_NS)
        walk_set_paused(member->walk, member->paused = true);
    ask_about_links(member);
    ask_for_work(member);
    return member->call.phase != JOB_LEAVING;
}

void member_nap(struct member *member, bool hurried)
{
    pthread_mutex_lock(&member->lock);
    hurried |= member->unanswered > 0 || (member->asking && member->wait_ns < LONG_NAP_NS);
    if (member->unasked == 0)
        condition_wait_until(&member->asked, &member->lock,
                             monotonic_ns() + (hurried ? SHORT_NAP_NS : LONG_NAP_NS));
    pthread_mutex_unlock(&member->lock);
}
