/* What observing a run finds: the settings tried, and what limits it. */
#ifndef MODEL_VERDICT_H
#define MODEL_VERDICT_H

#include "model/snapshot.h"

enum {
    MAX_TRIALS = 64,
    VERDICT_SIZE = 1024,
    MAX_SENTENCES = 16
};

/* A rate with its 95% interval. Any of the three is NAN while too little is measured. */
struct estimate {
    double value, low, high;
};

/* What one setting gave, without settling time and stalls: a row of "Settings tried", or a point of
 * one of the tuner's curves. */
struct trial {
    struct setting setting;
    struct estimate entries_per_s;
    double work_ns_per_entry, cpu_ns_per_entry; /* NAN while too little is measured */
    unsigned clients; /* that took part, each at that setting; 0 unless there are many */
    uint64_t measured_ns;
    double waits_per_s;
    uint64_t wait_ns;     /* the mean of a wait for storage; 0 if there were none */
    uint64_t response_ns; /* the storage's typical response time meanwhile; 0 if not measured */
    struct storage_totals storage;
    bool starved; /* there was too little work for this count, so it shows nothing of the storage */
    bool fitted;  /* its rate is from the present curve, so it compares with others that are */

    /* Of "Settings tried" only. */
    bool repeat, current;
    bool best;              /* the setting to use: the fewest workers that do as well as any */
    bool easier_conditions; /* its rate beats the best one's only because of when it ran */
};

static inline struct job_setting trial_setting(const struct trial *trial)
{
    return (struct job_setting){trial->setting.workers, trial->setting.chunk, trial->clients};
}

enum bound {
    BOUND_UNKNOWN,
    BOUND_STORAGE,
    BOUND_CPU,
    BOUND_COORDINATION
};

enum cause {
    CAUSE_UNKNOWN,
    CAUSE_STORAGE_READ, /* these four are in the order of their park reasons */
    CAUSE_STORAGE_WRITE,
    CAUSE_STORAGE_SYNC,
    CAUSE_STORAGE_METADATA,
    CAUSE_STUCK,
    CAUSE_CPU, /* the causes of each bound stand together */
    CAUSE_SCHEDULER,
    CAUSE_STARVED,
    CAUSE_LOCK_WAIT,
    CAUSE_SEND,
    CAUSE_NETWORK,
    CAUSE_HELD,
    CAUSE_COUNT
};

/* Why more workers would not help. */
enum ceiling {
    CEILING_UNKNOWN, /* it cannot be told, or the bound already says why */
    CEILING_NONE,    /* they would */
    CEILING_STORAGE,
    CEILING_CLIENT,
    CEILING_SETTING
};

/* Whose limit a ceiling is. A local disk counts as the server. */
enum owner {
    OWNER_UNKNOWN,
    OWNER_SERVER,
    OWNER_CLIENT
};

struct verdict {
    enum bound bound;
    enum cause cause;
    enum ceiling ceiling;
    enum owner owner;
    struct job_setting advice; /* which may be the setting in force; zeroes for none */
    unsigned stuck_calls;
    /* Sentences, the most important first. It is UTF-8 with no control characters. */
    char text[VERDICT_SIZE];

    /* For a view that has no room for all of it. A saved report has neither. */
    unsigned sentence_count;
    unsigned sentence_ends[MAX_SENTENCES]; /* offsets in the text */
    bool leads_with_load_limit;            /* its first sentences say what holds the workers back */
};

/* The first is for an estimate of entries a second. */
extern const struct field_table rate_table, trial_table, verdict_table;

enum bound bound_of(enum cause cause);

/* As in JSON. */
const char *bound_name(enum bound bound);
const char *cause_name(enum cause cause);

/* What stands before the text, such as "STORAGE-BOUND" or "STUCK". */
const char *verdict_label(const struct verdict *verdict);

#endif
