/* Passes on to the program of --run each signal that reached walktop and did not reach it. */
#ifndef SOURCE_SIGNAL_RELAY_H
#define SOURCE_SIGNAL_RELAY_H

#include <signal.h>
#include <stdint.h>
#include <sys/signalfd.h>

enum {
    MOST_HELD_SIGNALS = 64
};

struct signal_relay {
    int timer;     /* a descriptor, readable when signal_relay_flush is due */
    pid_t witness; /* a child of ours in our process group, which is replaced at each flush */

    /* The rest is private. A set has the bit of each signal, as in /proc/PID/status. */
    pid_t program;
    int witness_input;
    uint64_t witnessed; /* by an earlier witness, before they were held */
    unsigned held_count;
    struct signalfd_siginfo held[MOST_HELD_SIGNALS];
};

/* `timer` is a timerfd, which stays the caller's. */
void signal_relay_start(struct signal_relay *relay, pid_t program, int timer);
void signal_relay_stop(struct signal_relay *relay);

/* Holds a signal for a moment, in case its sender goes on to signal the program too. */
void signal_relay_hold(struct signal_relay *relay, const struct signalfd_siginfo *signal);
void signal_relay_flush(struct signal_relay *relay);

#endif
