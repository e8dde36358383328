/* The messages between ranks. Nothing here waits, since a rank that waits in MPI spins. */
#ifndef RANK_POST_H
#define RANK_POST_H

#include "cluster/orders.h"

enum {
    LEADER = 0
};

enum tag {
    TAG_ROLL_CALL, /* struct roll_call, from the leader */
    TAG_REPORT,    /* struct rank_report, and perhaps the details of a snapshot */
    TAG_ASK,       /* for work; empty */
    TAG_WORK,      /* directories, as walk_give packs them; empty if there are none to spare */
    TAG_LINKS,     /* struct link_question, many: which of these files are new? */
    TAG_FIRSTS     /* the same, answered */
};

enum job_phase {
    JOB_WALKING,
    JOB_FINISHING, /* no rank has any work left */
    JOB_STOPPING,
    JOB_LEAVING
};

struct roll_call {
    uint64_t number;
    enum job_phase phase;
    struct knob_values knobs; /* `clients` is not 0 */
    bool draining;            /* those that sit out must finish what they cannot give away */
    bool scarce;              /* a client has nothing queued, so no worker may hoard a chunk */
    bool wants_details;
    int busiest; /* the rank with the longest queue */
};

struct rank_report {
    uint64_t number; /* of the roll call */
    bool idle, over;
    uint64_t parcels_given, parcels_taken;
    struct thread_sample row;
    struct tick tick;
};

struct message {
    int from;
    enum tag tag;
    void *bytes; /* until the next is received */
    size_t size;
};

/* Starts as zeroes, and post_open. */
struct post {
    int rank, ranks;
    char host[NAME_SIZE];
    struct parcel *on_their_way;
    struct buffer received;
};

void post_open(struct post *post);
void post_send(struct post *post, int to, enum tag tag, const void *bytes, size_t size);
/* Returns false if nothing has come. */
bool post_receive(struct post *post, struct message *message);

/* Prints one line, which says which rank it is from. */
PRINTF_LIKE(2, 3) void post_complain(const struct post *post, const char *format, ...);
/* Ends the whole job, unless `error`, a negative errno, is 0. */
void post_check(const struct post *post, int error);

#endif
