/* The child stays in our process group, as under time(1), so the terminal's Ctrl-C and Ctrl-Z reach
 * it by themselves. We outlast such a signal and report once the child has ended. */
#include "source/watch_child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/complain.h"
#include "output/file.h"
#include "watch/proc.h"

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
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
    if (read(child->start_report, &error, sizeof error) == sizeof error)
        child->start_error = error;
}

static bool has_exited(struct child *child)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT | WNOHANG) != 0 || !info.si_pid)
        return false;
    child->status =
        (unsigned)info.si_status + (info.si_code == CLD_EXITED ? 0 : STATUS_SIGNAL_BASE);
    return child->exited = true;
}

bool child_poll(struct child *child)
{
    for (struct signalfd_siginfo taken; read(child->signals, &taken, sizeof taken) > 0;) {
        if (taken.ssi_signo == SIGCHLD)
            continue;
        child->signal = (int)taken.ssi_signo;
        /* A key's signal has gone to the whole group, as has the program's own `kill 0`. A hang-up
         * goes to the session's leader. */
        if (taken.ssi_code == SI_KERNEL ? child->signal == SIGHUP && getsid(0) == getpid()
                                        : (pid_t)taken.ssi_pid != child->pid)
            kill(child->pid, child->signal);
    }
    return child->exited || has_exited(child);
}

static int take_signals(struct child *child, const struct inheritance *given)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&taken, numbers[i]);
    if (sigismember(&given->ignored, SIGHUP)) /* by nohup, so it asks nothing of the program */
        sigdelset(&taken, SIGHUP);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the kernel would throw the status away */
    pthread_sigmask(SIG_BLOCK, &taken, &child->blocked_before);
    return signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void release(struct child *child)
{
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

bool child_start(struct child *child, const struct options *options, int output)
{
    *child = (struct child){0};
    child->signals = take_signals(child, &options->inheritance);
    int report[2] = {-1, -1};
    bool ours = stdout_is_ours(options);
    child->born_ns = monotonic_ns();
    child->pid = child->signals < 0 || pipe2(report, O_CLOEXEC | O_NONBLOCK) != 0 ? -1 : fork();
    if (child->pid == 0)
        become_program(options, output, ours, report[1]);
    child->start_error = child->pid < 0 ? errno : 0;
    child->start_report = report[0];
    close(report[1]);
    if (child->pid < 0) {
        child->status = STATUS_CANNOT_RUN;
        release(child);
        return false;
    }

    poll(&(struct pollfd){.fd = child->start_report, .events = POLLIN}, 1, START_PATIENCE_MS);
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
    waitpid(child->pid, NULL, 0);
    release(child);
}

/* ---- Ending it ---- */

struct pid_list {
    struct buffer memory;
    size_t count;
};

static void add_pid(void *context, pid_t pid)
{
    struct pid_list *list = context;
    if (buffer_reserve(&list->memory, (list->count + 1) * sizeof pid))
        ((pid_t *)list->memory.bytes)[list->count++] = pid;
}

static void terminate(pid_t pid)
{
    kill(pid, SIGTERM);
    kill(pid, SIGCONT); /* one that is stopped would not notice */
}

/* Parents first, or a shell would go on to its next command. */
void child_terminate(const struct child *child)
{
    struct pid_list list = {0};
    proc_each_descendant(child->pid, add_pid, &list);
    terminate(child->pid);
    for (size_t i = 0; i < list.count; i++)
        terminate(((pid_t *)list.memory.bytes)[i]);
    buffer_free(&list.memory);
}
