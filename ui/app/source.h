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
    /* The figures are final. Again after each restart. */
    void (*ended)(struct audience *audience);
    /* Something went wrong that need not end the run. It is printed at the close as well. */
    void (*warn)(struct audience *audience, const char *text);
};

struct source {
    const struct source_methods *methods;
    struct audience *audience;
    const struct run *run; /* until the event loop next calls the source */
    bool replay;
    bool ended;
    bool failed; /* the run is not worth showing or reporting, and the close will say why */
    bool pinned; /* another thread is reading the run, so it must not be replaced */
};

struct source_methods {
    /* `typed` is the answer to an ACTION_ASK_*. Returns what to tell the user, or NULL. */
    const char *(*act)(struct source *source, enum action action, unsigned typed);
    /* Adds what the screen shows that is not in the run. */
    void (*describe)(const struct source *source, struct screen *screen);
    /* Before and after the process stops itself. */
    void (*hold)(struct source *source, bool held);
    /* Takes a pending SIGCONT into account. */
    void (*continued)(struct source *source);
    /* Ends the run early. `ended` follows, at once or within a second. */
    void (*end)(struct source *source, enum ending ending);
    /* Prints what went wrong, frees the source and returns an exit status. */
    enum exit_status (*close)(struct source *source);
};

#endif
