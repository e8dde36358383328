#include "app/signals.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <unistd.h>

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    struct signals *signals = watcher->data;
    signals->handle(signals->context, watcher->signum);
}

static void on_continued(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    struct signals *signals = watcher->data;
    signals->handle(signals->context, SIGCONT);
    struct signalfd_siginfo taken;
    while (read(watcher->fd, &taken, sizeof taken) > 0)
        continue;
}

/* nohup and shells without job control ignore these, and mean it. */
static bool stays_ignored(int number)
{
    struct sigaction action;
    return (number == SIGHUP || number == SIGTSTP) && sigaction(number, NULL, &action) == 0 &&
           action.sa_handler == SIG_IGN;
}

void signals_start(struct signals *signals, struct ev_loop *loop)
{
    static const int numbers[WATCHED_SIGNALS] = {SIGINT,  SIGTERM, SIGHUP,
                                                 SIGQUIT, SIGTSTP, SIGWINCH};
    for (int i = 0; i < WATCHED_SIGNALS; i++) {
        ev_signal_init(&signals->watchers[i], on_signal, numbers[i]);
        signals->watchers[i].data = signals;
        if (!stays_ignored(numbers[i]))
            ev_signal_start(loop, &signals->watchers[i]);
    }
    sigset_t continuing;
    sigemptyset(&continuing);
    sigaddset(&continuing, SIGCONT);
    pthread_sigmask(SIG_BLOCK, &continuing, NULL);
    ev_io_init(&signals->continued, on_continued,
               signalfd(-1, &continuing, SFD_NONBLOCK | SFD_CLOEXEC), EV_READ);
    signals->continued.data = signals;
    ev_set_priority(&signals->continued, EV_MAXPRI);
    if (signals->continued.fd >= 0)
        ev_io_start(loop, &signals->continued);
}

void signals_stop(struct signals *signals, struct ev_loop *loop)
{
    for (int i = 0; i < WATCHED_SIGNALS; i++)
        ev_signal_stop(loop, &signals->watchers[i]);
    if (signals->continued.fd >= 0) {
        ev_io_stop(loop, &signals->continued);
        close(signals->continued.fd);
    }
}

void signals_suspend(void)
{
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}
