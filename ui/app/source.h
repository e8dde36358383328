/* Where the run on show comes from: a live walk or a replay. */
#ifndef APP_SOURCE_H
#define APP_SOURCE_H

#include "views/actions.h"
#include "views/screen.h"

enum exit_status {
    STATUS_OK,
    STATUS_UNREAD_ENTRIES,
    STATUS_TROUBLE,
    STATUS_SIGNAL_BASE = 128
};

/* What a source tells whoever shows it. Called from the event loop. */
struct audience {
    void (*changed)(struct audience *audience);
    /* Whether a change would be passed over just now. A source that can wait, does. */
    bool (*is_behind)(const struct audience *audience);
    /* The figures are final. Again after each restart. */
    void (*ended)(struct audience *audience);
    /* Something went wrong that need not end the run. It is printed at the finish as well. */
    void (*warn)(struct audience *audience, const char *text);
    /* The source has taken a SIGCONT, which the loop will therefore not see. */
    void (*continued)(struct audience *audience);
};

/* A source is opened, started, ended by itself or by `end`, finished and closed. */
struct source {
    const struct source_methods *methods;
    struct audience *audience;
    const struct run *run; /* until the event loop next calls the source */
    bool replay;
    bool ended;
    bool failed; /* the run is not worth showing or reporting, and `finish` will say why */
    bool pinned; /* another thread is reading the run, so it must not be replaced */
};

struct source_methods {
    void (*start)(struct source *source);
    /* `typed` is the answer to an ACTION_ASK_*. Returns what to tell the user, or NULL. */
    const char *(*act)(struct source *source, enum action action, unsigned typed);
    /* Adds what the screen shows that is not in the run. */
    void (*describe)(const struct source *source, struct screen *screen);
    /* The process is about to stop itself. */
    void (*suspend)(struct source *source);
    /* The process goes on after a stop of any kind. */
    void (*resume)(struct source *source);
    /* Ends the run early. `ended` follows within a second. */
    void (*end)(struct source *source, enum ending ending);
    /* Completes its files and prints what went wrong. May block, and is safe on any one thread. */
    enum exit_status (*finish)(struct source *source);
    void (*close)(struct source *source);
};

#endif
