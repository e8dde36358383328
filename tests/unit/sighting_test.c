/* Real processes, each asleep in one call, as the kernel shows them. */
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/snapshot.h"
#include "support/shell.h"
#include "support/testing.h"
#include "watch/sighting.h"

static const char plenty[1 << 22];
static char fifo[64];

static void keep_writing(int descriptor)
{
    while (write(descriptor, plenty, sizeof plenty) > 0)
        continue;
}

static void keep_reading(int descriptor)
{
    while (read(descriptor, (char[1]){0}, 1) > 0)
        continue;
}

static int pipe_end(int which)
{
    int ends[2];
    return pipe(ends) == 0 ? ends[which] : -1;
}

static int socket_end(void)
{
    int ends[2];
    return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? ends[0] : -1;
}

/* clang-format off */
static void read_pipe(void) { keep_reading(pipe_end(0)); }
static void fill_pipe(void) { keep_writing(pipe_end(1)); }
static void read_socket(void) { keep_reading(socket_end()); }
static void fill_socket(void) { keep_writing(socket_end()); }
static void open_fifo(void) { open(fifo, O_RDONLY); }
static void read_fifo(void) { keep_reading(open(fifo, O_RDWR)); }
static void fill_fifo(void) { keep_writing(open(fifo, O_RDWR)); }
static void read_terminal(void) { keep_reading(posix_openpt(O_RDWR | O_NOCTTY)); }
static void poll_nothing(void) { poll(NULL, 0, -1); }
static void nap(void) { sleep(1000); }
/* clang-format on */

static void wait_on_futex(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    sem_wait(&never);
}

static void wait_for_child(void)
{
    int ends[2];
    if (pipe(ends) != 0 || fork() != 0) {
        wait(NULL);
        return;
    }
    close(ends[1]);
    keep_reading(ends[0]); /* until the parent is killed */
}

static void wait_on_io_uring(void)
{
#ifdef SYS_io_uring_setup
    const unsigned get_events = 1;
    uint64_t parameters[15] = {0};
    long ring = syscall(SYS_io_uring_setup, 4, parameters);
    syscall(SYS_io_uring_enter, ring, 0, 1, get_events, NULL, 0);
#endif
}

/* The first sighting of it fast asleep, or ended. Leaves its kernel function in `function`. */
static struct sighting sight(void (*pose)(void), char function[128])
{
    pid_t pid = fork();
    if (pid == 0) {
        pose();
        _exit(0);
    }
    int process = proc_open(pid);
    struct task_files files = task_files_open(process, pid, true);
    struct sighting before, now = {0};
    do {
        before = now;
        usleep(20000);
        proc_read(process, pid, "wchan", function, 128);
        now = sighting_take(&files, 0);
    } while (now.state != SIGHTED_ZOMBIE &&
             (now.state != SIGHTED_ASLEEP || before.state != now.state ||
              before.timeslices != now.timeslices));
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    assert_int_equal(sighting_take(&files, 0).state, SIGHTED_GONE);
    task_files_close(&files);
    close(process);
    return now;
}

TEST(each_kind_of_sleep_is_told_by_its_call_and_never_mistaken_by_its_function)
{
    static const struct {
        void (*pose)(void);
        enum sleep sleep;
    } cases[] = {{read_pipe, SLEEP_INPUT},         {fill_pipe, SLEEP_PIPE_WRITE},
                 {read_socket, SLEEP_SOCKET_READ}, {fill_socket, SLEEP_SOCKET_WRITE},
                 {open_fifo, SLEEP_INPUT},         {read_fifo, SLEEP_INPUT},
                 {fill_fifo, SLEEP_PIPE_WRITE},    {read_terminal, SLEEP_INPUT},
                 {poll_nothing, SLEEP_INPUT},      {nap, SLEEP_INPUT},
                 {wait_on_futex, SLEEP_PEERS},     {wait_for_child, SLEEP_PEERS}};
    snprintf(fifo, sizeof fifo, "/tmp/walktop-fifo-%d", (int)getpid());
    assert_int_equal(mkfifo(fifo, 0600), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char function[128];
        struct sighting sighting = sight(cases[i].pose, function);
        enum sleep coarse = sleep_by_kernel_function(function);
        if (sighting.sleep != cases[i].sleep || sighting.caveats ||
            (coarse != SLEEP_UNKNOWN && coarse != cases[i].sleep)) {
            unlink(fifo);
            fail_msg("case %zu: %d by its call, %d by %s", i, sighting.sleep, coarse, function);
        }
    }
    unlink(fifo);
}

TEST(io_uring_is_unattributed_and_named)
{
    char function[128];
    struct sighting sighting = sight(wait_on_io_uring, function);
    if (sighting.state == SIGHTED_ZOMBIE)
        skip(); /* there is no io_uring here */
    assert_int_equal(sighting.sleep, SLEEP_UNKNOWN);
    assert_int_equal(sighting.caveats, CAVEAT_IO_URING);
}

/* From files that are laid out as /proc/PID has them, since neither client runs here. */
static enum sleep sleep_in(long call, char state, const char *function)
{
    char folder[] = "/tmp/walktop-proc-XXXXXX";
    assert_non_null(mkdtemp(folder));
    shell_number(
        "cd %s && mkdir -p task/1 && cd task/1 && echo 1 1 1 >schedstat && printf %s >wchan &&"
        "echo '1 (lfs) %c 0' >stat && echo '%ld 0 0 0 0 0 0 0x7ffd00000000 0x7f0000000000' "
        ">syscall",
        folder, function, state, call);
    struct task_files files = task_files_open(open(folder, O_DIRECTORY), 1, false);
    enum sleep sleep = sighting_take(&files, 0).sleep;
    close(files.process);
    shell_number("rm -r %s", folder);
    return sleep;
}

TEST(the_waits_of_lustre_and_beegfs_are_storage)
{
    const long calls[] = {SYS_openat, SYS_execve, SYS_sendfile, -1};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        assert_true(sleep_is_storage(sleep_in(calls[i], 'I', "wait_woken")));
        assert_true(sleep_is_storage(sleep_in(calls[i], 'S', "SocketTk_poll")));
    }
    assert_int_equal(sleep_in(SYS_sendfile, 'S', "wait_woken"), SLEEP_UNKNOWN); /* a socket's */
}

TEST(switches_are_read_behind_a_long_list_of_groups)
{
    gid_t groups[3000];
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        groups[i] = (gid_t)(100000 + i);
    if (setgroups(COUNT_OF(groups), groups) != 0)
        skip(); /* it takes root */
    usleep(1000);
    struct task_files files = task_files_open(proc_open(getpid()), getpid(), false);
    struct switches switches;
    assert_true(task_read_status(&files, (char[COMM_SIZE]){0}, &switches, &(unsigned){0}));
    assert_true(switches.voluntary > 0);
    close(files.process);
}

TEST(an_unknown_call_is_unattributed)
{
    const long numbers[] = {SYS_mmap, 400, 100000, -1};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_int_equal(sleep_reason(call_by_number(numbers[i]).sleep),
                         WALKTOP_REASON_UNATTRIBUTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_sleep_is_told_by_its_call_and_never_mistaken_by_its_function),
        cmocka_unit_test(io_uring_is_unattributed_and_named),
        cmocka_unit_test(the_waits_of_lustre_and_beegfs_are_storage),
        cmocka_unit_test(switches_are_read_behind_a_long_list_of_groups),
        cmocka_unit_test(an_unknown_call_is_unattributed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
