/* A plain copy of every counter at one moment. A live walk, a replay and a test all make these, and
 * everything that walktop shows or decides follows from them.
 *
 * Counters run from the start and never go down. Paths are raw bytes: see base/text.h. */
#ifndef MODEL_SNAPSHOT_H
#define MODEL_SNAPSHOT_H

#include <walktop/walk.h>

#include "base/memory.h"
#include "model/breakdown.h"
#include "model/directories.h"
#include "model/histogram.h"
#include "model/limits.h"
#include "model/storage.h"
#include "model/turns.h"
#include "model/watched.h"

enum {
    MAX_WORKERS = 1024,
    MAX_HELPERS = 16,
    MAX_CHUNK = 4096,
    DEFAULT_CHUNK = 4,
    MAX_OPERATORS = 32,
    MAX_SUBTREES = 50,
    MAX_SLOWEST_DIRS = 20,
    MAX_ERRORS = 100,
    NAME_SIZE = 64,
    SENTENCE_SIZE = 256,
    LOCATION_SIZE = 512,     /* a longer path keeps its end, behind "..." */
    LISTED_PATH_SIZE = 1024, /* likewise */
};

struct setting {
    unsigned workers, chunk;
};

static inline bool same_setting(struct setting a, struct setting b)
{
    return a.workers == b.workers && a.chunk == b.chunk;
}

/* Where every knob stands: all that flows back to whatever does the work. */
struct knob_values {
    struct setting setting; /* of each client */
    unsigned clients;       /* that take part, from rank 0 up; 0 for all */
    struct limits limits;   /* its pace is for all clients together */
    enum walktop_detail detail;
    bool paused, looping;
    struct mount_bounds mount_bounds;
};

/* All the knobs. Clients are 0 unless the walk is from many, and the rest is then that of each. */
struct job_setting {
    unsigned workers, chunk, clients;
};

static inline bool same_job_setting(struct job_setting a, struct job_setting b)
{
    return a.workers == b.workers && a.chunk == b.chunk && a.clients == b.clients;
}

/* The order of tables: by clients, then workers, then chunk. */
static inline bool job_setting_precedes(struct job_setting a, struct job_setting b)
{
    if (a.clients != b.clients)
        return a.clients < b.clients;
    return a.workers != b.workers ? a.workers < b.workers : a.chunk < b.chunk;
}

static inline double all_workers(struct job_setting setting)
{
    return (double)setting.workers * (setting.clients ? setting.clients : 1);
}

/* Of work that passes a gate, whose places are the frame's workers. Otherwise all zeroes. */
struct gate_figures {
    bool present;
    bool open;          /* it has no count, and the workers are the most threads that were inside */
    unsigned threads;   /* the most that have been inside or waiting at once */
    uint64_t waited_ns; /* by threads, for a place. The sum's held_ns is only for the pace */
    double bypassed_share; /* of a program's time on storage, as sampled; NAN if nobody looks */
};

/* Time blocked on storage: what the same calls would take with none of ours ahead of them, and the
 * rest. Zeroes where it is not known. */
struct storage_wait {
    uint64_t served_ns, queued_ns;
};

/* The part of a snapshot that is small enough to keep a history of. */
struct frame {
    uint64_t elapsed_ns;  /* time not paused */
    struct breakdown sum; /* all workers, retired ones too, over all passes */
    uint64_t helper_cpu_ns;
    /* Of a watched program: the parts of `peers` and `operator_pending` that are its idle helpers'.
     */
    uint64_t idle_peers_ns, idle_pending_ns;
    uint64_t stolen_ns; /* about how much of the workers' time on a CPU a hypervisor took away */
    uint64_t queued;    /* directories and slices that wait for a worker */
    uint64_t passes;    /* finished ones */
    /* How many different directories workers are in just now. It is 1 when they all share one
     * directory's files, and 0 when nobody works or the source does not say. */
    uint64_t busy_directories;
    /* In force now. Fewer workers than were asked for if threads could not be made. */
    struct setting setting;
    /* In a walk from many clients, how many take part, and how many there are; else 0. The setting
     * is then that of each, and all else is of the whole job. */
    unsigned clients, ranks;
    uint64_t orders; /* the serial number of the last order that the clients have obeyed */
    uint64_t setting_since_ns, setting_since_entries; /* elapsed_ns and sum.entries at the change */
    struct storage_totals storage;                    /* over all mounts */
    /* The `key` of the mount that nearly all the workers are on; 0 if they are spread over several,
     * or the source does not say. */
    unsigned mount;
    struct response response;
    struct limits limits;
    struct gate_figures gate;
    /* The run works these out, and no source sets them: the parts of the sum's blocked time, and
     * how much of it is served just now, or 0 if that is not known. */
    struct storage_wait storage_wait;
    double served_share;
    bool repeat;     /* this pass goes over what was walked before, so it is probably cached */
    bool after_stop; /* the process was stopped since the last frame: take no rate across it */
};

static inline struct job_setting job_setting_of(const struct frame *frame)
{
    return (struct job_setting){frame->setting.workers, frame->setting.chunk, frame->clients};
}

/* How many clients' workers a frame's sums are of. */
static inline unsigned frame_clients(const struct frame *frame)
{
    return frame->clients ? frame->clients : 1;
}

/* The file-system call that a walk's worker is in. One CALL_LIST can send any number of requests
 * and so take long on a healthy server, while a CALL_STAT sends only a few. */
enum call_kind {
    CALL_NONE, /* it is between calls, or the source does not say */
    CALL_OPEN, /* of a directory or a file, with the stat of what was opened */
    CALL_LIST,
    CALL_STAT,
    CALL_READ,
    CALL_CLOSE,
    CALL_KIND_COUNT
};

struct thread_sample {
    struct breakdown breakdown;
    struct allocations allocations;
    bool attached; /* false once retired or finished */
    bool lost;     /* a client that has stopped answering */
    bool held;     /* it waits for a limit to let it make a call */
    enum walktop_activity activity;
    enum walktop_reason reason; /* what it would be charged to if it is off the CPU now */
    enum call_kind call;
    unsigned mount;       /* where it last worked, as in struct frame; a recording lacks it */
    uint64_t stalled_ns;  /* how long it has been asleep at work with no entry done */
    uint64_t id;          /* the system's, or that in a trace; 0 if unknown */
    char name[NAME_SIZE]; /* empty for a walk's worker, which goes by its index */
    char location[LOCATION_SIZE];
};

struct operator_sample {
    char name[NAME_SIZE];
    struct walktop_operator_profile profile;
    uint64_t histogram[HISTOGRAM_BUCKETS];
    uint64_t allocated_bytes, allocation_count; /* with MEASURED_OPERATOR_ALLOCATIONS */
};

struct path_cost {
    uint64_t entries, bytes, work_ns;
    char path[LISTED_PATH_SIZE];
};

struct path_error {
    int error; /* a positive errno */
    char path[LISTED_PATH_SIZE];
};

/* Of the same pass as the totals. The costs are sorted by work_ns, largest first. */
struct paths {
    unsigned subtree_count, slowest_count, error_count;
    struct path_cost subtrees[MAX_SUBTREES];
    struct path_cost slowest[MAX_SLOWEST_DIRS];
    struct path_error errors[MAX_ERRORS]; /* the first ones; totals.errors counts all */
};

enum ending {
    ENDING_NONE,
    ENDING_FINISHED,
    ENDING_DURATION,
    ENDING_QUIT,
    ENDING_SIGNAL
};

/* Things that the reader of the figures must be told. */
enum caveat {
    CAVEAT_NO_RUN_QUEUE = 1 << 0,    /* some run-queue time could not be told from blocked time */
    CAVEAT_FEW_THREADS = 1 << 1,     /* the system refused some of the workers asked for */
    CAVEAT_FEW_DESCRIPTORS = 1 << 2, /* the descriptor limit keeps some workers waiting */
    CAVEAT_SIZE_SATURATED = 1 << 3,  /* a size stopped at 16 EiB */
    CAVEAT_TRACE_DROPPED = 1 << 4,   /* the recording left out spans */
    CAVEAT_TRACE_FAILED = 1 << 5,    /* the recording could not be written and has stopped */
    CAVEAT_SNAPSHOTS = 1 << 6,       /* it entered snapshots_path */
    CAVEAT_OFFLINE_FILES = 1 << 7,
    CAVEAT_ACCESS_TIMES = 1 << 8,
    CAVEAT_MANY_STUCK = 1 << 9,
    CAVEAT_CACHED_SIZES = 1 << 10,
    /* Of a watched program. */
    CAVEAT_SAMPLED = 1 << 11,
    CAVEAT_CALLS_HIDDEN = 1 << 12,
    CAVEAT_SLEEP_HIDDEN = 1 << 13,
    CAVEAT_IO_URING = 1 << 14,
    CAVEAT_NOT_ALL_FOLLOWED = 1 << 15,
    /* Of many clients. */
    CAVEAT_RANK_LOST = 1 << 16,
    CAVEAT_RANKS_BOUND = 1 << 17,
    /* Of a walk. */
    CAVEAT_LOST_TRACK = 1 << 18,
    /* Of a watched program. */
    CAVEAT_OWN_PATHS = 1 << 19,
    CAVEAT_BYPASSED = 1 << 20, /* its gate */
    /* Of any run. */
    CAVEAT_OUTSIDE_TURNS = 1 << 21,
};

#define ALL_CAVEATS (2 * CAVEAT_OUTSIDE_TURNS - 1)

/* About 1 MB, of which only the used parts are touched: calloc it, and copy with snapshot_copy. */
struct snapshot {
    struct frame frame;
    struct walktop_totals totals; /* of the last finished pass, or so far if there is none */
    enum ending ending;
    enum walktop_detail detail;
    bool paused, looping;
    bool stopped_by_tuner;
    unsigned caveats;

    struct walktop_step_profile steps; /* of the first loop */
    uint64_t expected_entries; /* the tree's inodes, where its file system counts them; else 0 */
    uint64_t offline_files;    /* that --op read left unread */
    char snapshots_path[LISTED_PATH_SIZE]; /* the first directory of snapshots entered, if any */
    struct watched watched;
    unsigned worker_count, helper_count, operator_count; /* including those that have ended */
    /* With frame.ranks, a row is a rank and all its workers: `name` is its host, it is attached
     * while it takes part, and the rest is of the worker that has stalled the longest. */
    struct thread_sample workers[MAX_WORKERS];
    struct thread_sample helpers[MAX_HELPERS];
    struct operator_sample operators[MAX_OPERATORS];
    struct paths paths;
    struct directories directories; /* of the same pass as the totals */
    struct storage storage;
    struct outside_turns outside_turns;
};

/* The small part of a snapshot, which a recording has for every poll. */
struct tick {
    struct frame frame;
    struct walktop_totals totals;
    enum ending ending;
    enum walktop_detail detail;
    bool paused, looping;
    bool stopped_by_tuner;
    unsigned caveats;
};

struct tick tick_of(const struct snapshot *snapshot);
void tick_apply(const struct tick *tick, struct snapshot *snapshot);

/* A snapshot is its tick, its steps and its lists. */
extern const struct field_table tick_table, steps_table, snapshot_lists_table, storage_wait_table;
extern const struct field_table setting_table, frame_table, rank_table, operator_table, paths_table;

/* Sizes stop at UINT64_MAX. */
void totals_add(struct walktop_totals *sum, const struct walktop_totals *more);
void snapshot_copy(struct snapshot *to, const struct snapshot *from);
void paths_copy(struct paths *to, const struct paths *from);
void path_cost_copy(struct path_cost *to, const struct path_cost *from);

extern const char *const reason_names[WALKTOP_REASON_COUNT];
/* "off", "basic" or "full". */
const char *detail_name(enum walktop_detail detail);
/* One sentence; NULL for a bit past the last caveat. That of CAVEAT_SNAPSHOTS names no path: see
 * caveat_phrase in report/facts.h. */
const char *caveat_text(enum caveat caveat);

#endif
