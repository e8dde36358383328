/* Signals, as events of the loop. */
#ifndef APP_SIGNALS_H
#define APP_SIGNALS_H

#include <ev.h>

enum {
    WATCHED_SIGNALS = 6
};

struct signals {
    /* Gets SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH and SIGCONT. The last stays pending
     * during the call, for the profiler's clock to see. */
    void (*handle)(void *context, int signal);
    void *context;
    ev_signal watchers[WATCHED_SIGNALS];
    ev_io continued;
};

/* Call it before any thread starts, and before curses does. */
void signals_start(struct signals *signals, struct ev_loop *loop);
/* Signals have their default effect again. */
void signals_stop(struct signals *signals, struct ev_loop *loop);

/* Stops the process as Ctrl-Z would have, and returns when it goes on. */
void signals_suspend(void);

#endif
