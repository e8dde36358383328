/* The program stays in our process group, as under time(1). So the terminal's keys, a SIGKILL for
 * the group and a service manager all reach it by themselves, and their signals must not be passed
 * on. But the kernel does not say whether a signal was for one process or for many.
 *
 * A witness tells: an idle process in the same group that blocks every signal, so that those which
 * it was sent stay pending. It is replaced once it has been asked. It becomes cat(1), since a
 * signal for everything that is named walktop must not reach it. */
#include "source/signal_relay.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/kernel_files.h"
#include "watch/offspring.h"

/* timeout(1) and systemd signal one process first, and the others at once. */
#define HOLD_NS (50 * NS_PER_MS)

static uint64_t bit_of(unsigned number)
{
    return UINT64_C(1) << (number - 1) % 64;
}

static void start_witness(struct signal_relay *relay)
{
    int ends[2] = {-1, -1};
    relay->witness = pipe2(ends, O_CLOEXEC) == 0 ? offspring_fork_helper(ends, 1) : -1;
    if (relay->witness == 0) { /* it ends with its input, however walktop ends */
        dup2(ends[0], STDIN_FILENO);
        dup2(ends[0], STDOUT_FILENO);
        execl("/bin/cat", "cat", NULL);
        _exit(read(STDIN_FILENO, (char[1]){0}, 1) != 0);
    }
    close(ends[0]);
    relay->witness_input = ends[1];
}

void signal_relay_start(struct signal_relay *relay, pid_t program, int timer)
{
    *relay = (struct signal_relay){.program = program, .timer = timer};
    start_witness(relay);
}

void signal_relay_stop(struct signal_relay *relay)
{
    offspring_end_helper(relay->witness);
    close(relay->witness_input);
}

static uint64_t pending_for(pid_t pid)
{
    struct buffer buffer = {0};
    const char *status = kernel_file_read(&buffer, "%s", proc_path(pid, "status").text);
    const char *line = status ? strstr(status, "\nShdPnd:") : NULL;
    uint64_t pending = line ? strtoull(strchr(line, ':') + 1, NULL, 16) : 0;
    buffer_free(&buffer);
    return pending;
}

/* The next witness comes first, so that no signal falls between the two. */
static uint64_t ask_witness(struct signal_relay *relay)
{
    struct signal_relay before = *relay;
    start_witness(relay);
    uint64_t witnessed = pending_for(before.witness), held = 0;
    signal_relay_stop(&before);
    for (unsigned i = 0; i < relay->held_count; i++)
        held |= bit_of(relay->held[i].ssi_signo);
    relay->witnessed = witnessed & (~held | pending_for(0));
    return witnessed | before.witnessed;
}

static void set_timer(const struct signal_relay *relay, uint64_t delay_ns)
{
    timerfd_settime(relay->timer, 0, &(struct itimerspec){.it_value = timespec_of(delay_ns)}, NULL);
}

void signal_relay_hold(struct signal_relay *relay, const struct signalfd_siginfo *signal)
{
    if (relay->held_count == MOST_HELD_SIGNALS)
        signal_relay_flush(relay);
    bool repeats = false;
    for (unsigned i = 0; i < relay->held_count; i++)
        repeats |= relay->held[i].ssi_signo == signal->ssi_signo;
    if (repeats && signal->ssi_signo == SIGCONT) /* walktop may notice one twice */
        return;
    relay->held[relay->held_count++] = *signal;
    if (!repeats)
        set_timer(relay, HOLD_NS);
}

void signal_relay_flush(struct signal_relay *relay)
{
    set_timer(relay, 0);
    uint64_t for_the_group = ask_witness(relay), passed_on = 0;
    pid_t group = getpgid(relay->program);
    for (unsigned i = 0; i < relay->held_count; i++) {
        const struct signalfd_siginfo *signal = &relay->held[i];
        int number = (int)signal->ssi_signo;
        uint64_t bit = bit_of(signal->ssi_signo);
        if ((pid_t)signal->ssi_pid == relay->program || passed_on & for_the_group & bit)
            continue;
        passed_on |= bit;
        if (for_the_group & bit) {
            if (group > 1 && group != getpgrp()) /* it has left ours, as timeout(1) does */
                kill(-group, number);
        } else if (signal->ssi_code == SI_QUEUE) {
            sigqueue(relay->program, number, (union sigval){.sival_int = signal->ssi_int});
        } else {
            kill(relay->program, number);
        }
    }
    relay->held_count = 0;
}
