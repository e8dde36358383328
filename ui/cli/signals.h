#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <signal.h>

#include "base/common.h"

/* The signals that end a process unless it catches them, but for those that report a fault in it.
 */
static inline sigset_t ending_signals(void)
{
    static const int others[] = {SIGKILL, SIGSTOP,  SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT,
                                 SIGCHLD, SIGWINCH, SIGURG,  SIGSEGV, SIGBUS,  SIGILL,
                                 SIGFPE,  SIGABRT,  SIGTRAP, SIGSYS};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        sigdelset(&signals, others[i]);
    return signals;
}

#endif
