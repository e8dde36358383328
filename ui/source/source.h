/* Where the run on show comes from. The loop and the views know a source only by its knobs and by
 * what its run's conditions say that it measures. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "cli/complain.h"
#include "cli/options.h"
#include "source/loop.h"
#include "views/screen.h"

/* What a source tells whoever shows it. Called from the event loop. */
struct source_listener {
    void (*changed)(struct source_listener *listener);
    /* Whether the output is behind, and would skip a change. A replay waits until it is not. */
    bool (*is_behind)(const struct source_listener *listener);
    /* The figures are final. Again after each restart. */
    void (*ended)(struct source_listener *listener);
    /* Something went wrong that need not end the run. It is printed at the finish as well. */
    void (*warn)(struct source_listener *listener, const char *text);
    /* A notice that is no error. A screen shows it for a while; an empty text takes it away. */
    void (*inform)(struct source_listener *listener, const char *text);
    /* The source has taken a SIGCONT, which the loop will therefore not see. */
    void (*continued)(struct source_listener *listener);
    /* The screen must close, as if the user had left it. */
    void (*needs_terminal)(struct source_listener *listener);
};

/* A source is opened, started, ended by itself or by `end`, finished and closed. */
struct source {
    const struct source_methods *methods;
    struct source_listener *listener;
    const struct run *run;        /* until the event loop next calls the source */
    unsigned knobs, locked_knobs; /* as in struct screen */
    const char *why_locked;
    const char *greeting;      /* shown for a while when a screen opens; may be NULL */
    const char *quit_question; /* to be answered with y first, which `act` gets as ACTION_QUIT */
    bool owns_status;          /* what `finish` returns is the exit status, even after a signal */
    int signal; /* one that the source took instead of the loop; the screen then ends with it */
    bool ended;
    bool failed; /* the run is not worth showing or reporting, and `finish` will say why */
    bool pinned; /* another thread is reading the run, so it must not change */
};

struct source_methods {
    void (*start)(struct source *source);
    /* Turns one of its knobs; `typed` answers a prompt. Returns what to tell the user, or NULL. */
    const char *(*act)(struct source *source, enum action action, unsigned typed);
    /* These three may be NULL. The first adds what the screen shows that is not in the run. */
    void (*describe)(const struct source *source, struct screen *screen);
    /* The process is about to stop itself. */
    void (*suspend)(struct source *source);
    /* The process goes on after a stop of any kind. */
    void (*resume)(struct source *source);
    /* Ends the run early. `ended` follows within a second, unless a program must be waited for. */
    void (*end)(struct source *source, enum ending ending);
    /* Prints what went wrong. May block, and is safe on any one thread. */
    enum exit_status (*finish)(struct source *source);
    void (*close)(struct source *source);
    /* May be NULL. Comes before `finish`, on the same thread: completes its files and prints
     * nothing, so that a terminal that has stalled cannot cost them. */
    void (*save)(struct source *source);
    /* May be NULL. The loop has had a signal that ends nothing, but may be meant for a program. */
    void (*hear)(struct source *source, int signal);
};

/* Returns NULL after complaining. */
typedef struct source *source_opener(struct ev_loop *loop, struct source_listener *listener,
                                     const struct options *options);

/* A walk, from here or from many clients; or the program of --run or --pid. */
source_opener live_open;
/* With a screen it plays a trace from the start, or with --follow shows the growing end. Without
 * one it goes straight to the end. */
source_opener player_open;
/* The run of another process. Without a screen it applies the options and ends, unless it streams.
 */
source_opener attached_open;

#endif
