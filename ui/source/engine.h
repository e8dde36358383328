/* What does the work of a live run: a walk in this process, many clients under a launcher, or
 * another program. live.c keeps the time and steers; an engine does what it is told, and says what
 * it can do. Only the event loop calls it, and only `finish` and `destroy` may block for long.
 *
 *     start --> (LAUNCHING) --> RUNNING --> (stop) --> OVER --> wind_down --> the last sample
 */
#ifndef SOURCE_ENGINE_H
#define SOURCE_ENGINE_H

#include "cli/options.h"
#include "model/run.h"
#include "views/actions.h"

/* From `stop`: the work goes on until it ends by itself, however long that takes. */
#define ENGINE_MUST_BE_AWAITED UINT64_MAX

enum engine_state {
    ENGINE_LAUNCHING,
    ENGINE_RUNNING,
    ENGINE_HAS_FIGURES,    /* it is running, and a sample is worth taking at once */
    ENGINE_WANTS_TERMINAL, /* it is running, and the screen must make way for its output */
    ENGINE_WANTS_STOP,     /* the work has ended, and `stop` will make the figures final */
    ENGINE_OVER
};

enum sample_time {
    AT_START, /* for the frame of time 0 */
    IN_MID_RUN,
    AT_END /* it may wait a moment for fresh figures */
};

struct engine_outcome {
    bool finished;   /* the whole tree has been walked */
    bool failed;     /* so that the figures are not worth showing */
    bool rootless;   /* no root of the walk has been read */
    bool troubled;   /* the figures stand, but lack something */
    int signal;      /* as in struct source */
    unsigned status; /* a program's exit status, which is walktop's too unless it is 0 */
};

struct engine {
    const struct engine_methods *methods;
    struct walktop_profiler *profiler; /* the run's clock, which is paused until the work starts */
    struct walktop_walk *walk;         /* whose entries --list can take, or NULL */
    int descriptor; /* readable when `poll` has news; `start` sets it, and `stop` may change it */

    /* Its threads are ours. They count from the moment of `start`, so the recorder and the first
     * frame must come before that. */
    bool in_process;
    bool ignores_stops;                       /* its time counts even while walktop is stopped */
    const char *why_no_loop, *why_no_restart; /* NULL if it can; the second holds until the end */

    /* As in struct source. `start` may set the question. */
    unsigned knobs, locked_knobs;
    const char *why_locked, *quit_question;
    bool owns_status;
};

struct engine_methods {
    /* A start that fails gives ENGINE_OVER. */
    enum engine_state (*start)(struct engine *engine);
    enum engine_state (*poll)(struct engine *engine);
    /* Fills in the run's conditions, and a snapshot whose pause, after_stop and limits are known.
     * Returns false if the figures are still those of the last call. */
    bool (*sample)(struct engine *engine, struct snapshot *snapshot, struct run *run,
                   enum sample_time time);
    /* Returns how long it may take to be over, or ENGINE_MUST_BE_AWAITED. Another program is made
     * to end only `by_force`. */
    uint64_t (*stop)(struct engine *engine, bool by_force);
    /* So far; final once it is over. */
    struct engine_outcome (*outcome)(struct engine *engine);
    /* Prints any output that it has kept back, and returns false if that fails. Says why the run
     * failed or is troubled, unless the entries' errors tell that. */
    bool (*finish)(struct engine *engine);
    void (*destroy)(struct engine *engine);

    /* The rest may be NULL. An engine without `turn` is not steered. It precedes `start` too. */
    void (*turn)(struct engine *engine, const struct knob_values *knobs);
    /* The setting in force, if that can be less than was asked for. */
    struct setting (*setting)(const struct engine *engine);
    /* Waits a moment, so that a bad root shows in `outcome` before the screen is opened. */
    void (*await_first_root)(struct engine *engine);
    /* It is over. Returns how long to put off the last sample. `hurried`: the user is waiting. */
    uint64_t (*wind_down)(struct engine *engine, bool hurried);
    /* What the user is waiting for, in raw bytes. An engine that launches, or that must be awaited,
     * has to have this. */
    void (*describe_wait)(const struct engine *engine, char *text, size_t size);
    /* As in struct source_methods, and of SIGTSTP and SIGCONT too. */
    void (*hear)(struct engine *engine, int signal);
};

/* Each returns 0, or a negative errno and leaves nothing to destroy. -ECANCELED means that it has
 * complained already. */
int local_engine_create(struct engine **result, const struct options *options);
int cluster_engine_create(struct engine **result, const struct options *options);
int program_engine_create(struct engine **result, const struct options *options);

#endif
