/* walktop acts as a small init for the program: it passes signals on, adopts and reaps orphans, and
 * outlasts them all to write its report. */
#include "source/watch_child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/complain.h"
#include "cli/signals.h"
#include "output/file.h"
#include "probe/profiler.h"
#include "watch/offspring.h"

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    HEARTBEAT_MS = 100,
    START_PATIENCE_MS = 1000 /* the program may be on slow storage itself */
};

static unsigned status_for(int start_error)
{
    return start_error == ENOENT || start_error == ENOTDIR ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/* ---- Between fork and exec ---- */

/* Without a controlling terminal it cannot open /dev/tty, to write over the screen or to read our
 * keys. The terminal's signals go by the process group, and still reach it. */
static void leave_the_terminal(int output)
{
    ioctl(STDIN_FILENO, TIOCNOTTY);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    if (isatty(STDERR_FILENO))
        dup2(output, STDERR_FILENO);
}

static bool is_on_path(const char *name)
{
    char path[PATH_MAX];
    for (const char *folder = getenv("PATH"), *end; folder; folder = *end ? end + 1 : NULL) {
        end = strchrnul(folder, ':');
        snprintf(path, sizeof path, "%.*s%s%s", (int)(end - folder), folder,
                 end > folder ? "/" : "", name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static _Noreturn void become_program(const struct options *options, int output, bool stdout_is_ours,
                                     int report)
{
    if (output >= 0)
        leave_the_terminal(output);
    else if (stdout_is_ours)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    inheritance_restore(&options->inheritance);
    execvp(options->run[0], options->run);
    int error = errno;
    /* execvp also says so of a folder that cannot be searched, as one of root's after su. */
    if (error == EACCES && !strchr(options->run[0], '/') && !is_on_path(options->run[0]))
        error = ENOENT;
    while (write(report, &error, sizeof error) < 0 && errno == EINTR)
        continue;
    _exit((int)status_for(error));
}

/* ---- While it lives ---- */

static void read_start_report(struct child *child)
{
    int error;
    if (recv(child->start_report, &error, sizeof error, MSG_DONTWAIT) == sizeof error)
        child->start_error = error;
}

static bool has_changed(pid_t pid, int how)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, how | WNOHANG) == 0 && info.si_pid;
}

static bool has_exited(struct child *child)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT | WNOHANG) != 0 || !info.si_pid)
        return false;
    bool killed = info.si_code != CLD_EXITED;
    child->status = (unsigned)info.si_status + (killed ? STATUS_SIGNAL_BASE : 0);
    if (killed && sigismember(&child->heard, info.si_status) == 1)
        child->signal = info.si_status;
    return child->exited = true;
}

/* Whether a signal says something of walktop alone: its write has failed, or its CPU time is up. */
static bool is_about_us(const struct signalfd_siginfo *signal)
{
    return (pid_t)signal->ssi_pid == getpid() ||
           (signal->ssi_signo == SIGXCPU && signal->ssi_code == SI_KERNEL);
}

static void take_signal(struct child *child, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    if (number == SIGCHLD) { /* the program's exit may have wiped what waitid would say */
        child->was_stopped |=
            signal->ssi_code == CLD_STOPPED && (pid_t)signal->ssi_pid == child->pid;
    } else if (!is_about_us(signal)) {
        sigaddset(&child->heard, number);
        if (number == SIGINT || number == SIGQUIT || number == SIGTERM ||
            (number == SIGHUP && !child->under_nohup))
            child->signal = number;
        signal_relay_hold(&child->relay, signal);
    }
}

bool child_poll(struct child *child)
{
    for (struct signalfd_siginfo taken; read(child->signals, &taken, sizeof taken) > 0;)
        take_signal(child, &taken);
    if (read(child->timer, &(uint64_t){0}, sizeof(uint64_t)) > 0)
        signal_relay_flush(&child->relay);
    child->was_stopped |=
        has_changed(child->pid, WSTOPPED | WNOWAIT) || has_changed(child->pid, WCONTINUED);
    offspring_reap(child->pid);
    return child->exited || has_exited(child);
}

void child_pass_on(struct child *child, int number)
{
    signal_relay_hold(&child->relay, &(struct signalfd_siginfo){.ssi_signo = (uint32_t)number});
    if (number != SIGTSTP)
        return;
    /* walktop is about to stop, and a SIGCHLD left pending would hide the one of the program's
     * stop. */
    signal_relay_flush(&child->relay);
    child->was_stopped = false;
    child->suspending = true;
    child_poll(child);
}

bool child_shared_our_stop(struct child *child)
{
    bool group_stopped = getpgid(child->pid) == getpgrp() &&
                         has_changed(child->relay.witness, WSTOPPED | WCONTINUED | WNOWAIT);
    child->was_stopped &= child->suspending;
    child->suspending = false;
    child_poll(child);
    kill(getpid(), SIGCHLD); /* so that the loop still hears of an exit that was noticed here */
    return child->was_stopped || group_stopped;
}

bool child_wake_for(const struct child *child, int descriptor, bool once)
{
    struct epoll_event event = {.events = EPOLLIN | (once ? EPOLLONESHOT : 0)};
    return epoll_ctl(child->events, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

static bool take_signals(struct child *child)
{
    sigset_t taken = ending_signals();
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGURG);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the kernel would throw the status away */
    pthread_sigmask(SIG_BLOCK, &taken, &child->blocked_before);
    child->signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    child->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    child->events = epoll_create1(EPOLL_CLOEXEC);
    return child->events >= 0 && child_wake_for(child, child->signals, false) &&
           child_wake_for(child, child->timer, false);
}

static void release(struct child *child)
{
    close(child->events);
    close(child->timer);
    close(child->signals);
    close(child->start_report);
    pthread_sigmask(SIG_SETMASK, &child->blocked_before, NULL);
}

static bool stdout_is_ours(const struct options *options)
{
    bool ours = options->json || options->stream || output_file_is_stdout(options->record);
    for (unsigned i = 0; i < options->reports.count; i++)
        ours |= output_file_is_stdout(options->reports.items[i]);
    return ours;
}

bool child_start(struct child *child, const struct options *options, int output,
                 char *const *variables, struct walktop_profiler *clock)
{
    *child = (struct child){.under_nohup = sigismember(&options->inheritance.ignored, SIGHUP)};
    sigemptyset(&child->heard);
    offspring_adopt_orphans();
    profiler_heartbeat(clock, HEARTBEAT_MS * NS_PER_MS); /* the job may be stopped at once */
    int report[2] = {-1, -1};
    bool ours = stdout_is_ours(options);
    child->pid =
        take_signals(child) && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) == 0
            ? fork()
            : -1;
    if (child->pid == 0) {
        close(report[0]);
        recv(report[1], (char[1]){0}, 1, 0); /* until no signal can reach it unwitnessed */
        for (; variables && *variables; variables++)
            putenv(*variables);
        become_program(options, output, ours, report[1]);
    }
    child->start_error = child->pid < 0 ? errno : 0;
    child->start_report = report[0];
    close(report[1]);
    if (child->pid < 0) {
        child->status = STATUS_CANNOT_RUN;
        release(child);
        return false;
    }

    signal_relay_start(&child->relay, child->pid, child->timer);
    shutdown(child->start_report, SHUT_WR);
    struct pollfd start = {.fd = child->start_report, .events = POLLIN};
    for (int ms = 0; ms < START_PATIENCE_MS && poll(&start, 1, HEARTBEAT_MS) == 0;
         ms += HEARTBEAT_MS)
        profiler_now_ns(clock); /* which takes a long silence for a stop */
    read_start_report(child);
    if (child->start_error) {
        child->status = status_for(child->start_error);
        child_reap(child);
        return false;
    }
    return true;
}

void child_reap(struct child *child)
{
    read_start_report(child);
    signal_relay_stop(&child->relay);
    waitpid(child->pid, NULL, 0);
    signal(SIGCHLD, SIG_IGN); /* the kernel reaps the orphans from here on */
    offspring_reap(0);
    release(child);
}

/* ---- Ending it ---- */

struct descent {
    struct pid_list found;
    int process;
};

static void find_children(void *context, pid_t tid)
{
    struct descent *descent = context;
    proc_each_child(descent->process, tid, pid_list_add, &descent->found);
}

/* Each process is stopped before its children are listed, so that it makes no more. Parents are
 * ended first, or a shell would go on to its next command. */
void child_terminate(const struct child *child)
{
    struct descent descent = {0};
    struct pid_list *found = &descent.found;
    uint64_t deadline_ns = monotonic_ns() + NS_PER_S;
    pid_list_add(found, child->pid);
    for (size_t i = 0; i < found->count; i++) {
        kill(pid_list_items(found)[i], SIGSTOP);
        /* A fork that is under way still ends first. */
        while (proc_is_runnable(pid_list_items(found)[i]) && monotonic_ns() < deadline_ns)
            nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_US}, NULL);
        descent.process = proc_open(pid_list_items(found)[i]);
        proc_each_thread(descent.process, find_children, &descent);
        close(descent.process);
        if (i + 1 == found->count)
            offspring_each_orphan(pid_list_add, found);
    }
    for (size_t i = 0; i < found->count; i++)
        kill(pid_list_items(found)[i], SIGTERM);
    /* Children go on first, or a shell with job control would take them for suspended. */
    for (size_t i = found->count; i-- > 0;)
        kill(pid_list_items(found)[i], SIGCONT);
    buffer_free(&found->memory);
}
