/* `syscall` is read before `schedstat`. The kernel books run-queue time only when a thread next
 * runs, so the figures are whole only for a thread that is asleep. If it wakes between the two
 * reads they cover a little more than the time up to `at_ns`, and never less: no sleep is invented.
 */
#include "watch/sighting.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/statx.h"
#include "base/text.h"
#include "model/snapshot.h"

enum {
    CALL_ARGUMENTS = 6,
    SMALLEST_PAGE = 4096
};

struct task_files task_files_open(int process, pid_t tid, bool keep_open)
{
    return (struct task_files){process, tid,
                               keep_open ? proc_open_file(process, tid, "schedstat") : -1,
                               keep_open ? proc_open_file(process, tid, "syscall") : -1};
}

void task_files_close(struct task_files *files)
{
    if (files->schedstat >= 0)
        close(files->schedstat);
    if (files->syscall >= 0)
        close(files->syscall);
    files->schedstat = files->syscall = -1;
}

static ssize_t read_file(const struct task_files *files, int kept, const char *name, char *text,
                         size_t size)
{
    return kept >= 0 ? proc_read_again(kept, text, size)
                     : proc_read(files->process, files->tid, name, text, size);
}

/* ---- Descriptors ---- */

static bool read_link(const struct task_files *files, int descriptor, char *path, size_t size)
{
    char name[32] = "cwd";
    if (descriptor != AT_FDCWD)
        snprintf(name, sizeof name, "fd/%d", descriptor);
    return proc_read_link(files->process, files->tid, name, path, size);
}

static enum sleep sleep_on_descriptor(const struct task_files *files, int descriptor,
                                      enum sleep on_file)
{
    bool reading = on_file == SLEEP_FILE_READ;
    char start[16];
    if (!read_link(files, descriptor, start, sizeof start) || text_after(start, "/proc/") ||
        text_after(start, "/sys/"))
        return SLEEP_UNKNOWN;
    bool controlling = on_file == SLEEP_METADATA; /* an ioctl, which tells nothing of a device */
    if (text_after(start, "socket:") && !controlling)
        return reading ? SLEEP_SOCKET_READ : SLEEP_SOCKET_WRITE;
    if (*start == '/') {
        /* A FIFO or a terminal has a path too. The type is cached, so no server is asked. */
        struct statx status;
        char name[64];
        snprintf(name, sizeof name, "task/%d/fd/%d", (int)files->tid, descriptor);
        if (kernel_statx(files->process, name, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 ||
            !(S_ISFIFO(status.stx_mode) || S_ISCHR(status.stx_mode)))
            return on_file;
    }
    return controlling ? SLEEP_UNKNOWN : reading ? SLEEP_INPUT : SLEEP_PIPE_WRITE;
}

/* ---- A look ---- */

static enum sleep read_kernel_function(const struct task_files *files, bool *hidden)
{
    char name[128];
    *hidden =
        proc_read(files->process, files->tid, "wchan", name, sizeof name) <= 0 || *name == '0';
    /* Terminals and sockets wait there too, but only Lustre in a state that signals do not end. */
    struct proc_stat stat;
    if (strcmp(name, "wait_woken") == 0 && proc_read_stat(files->process, files->tid, &stat) &&
        (stat.state == 'I' || stat.state == 'D'))
        return SLEEP_METADATA;
    return sleep_by_kernel_function(name);
}

static bool read_state(const struct task_files *files, struct sighting *sighting,
                       struct proc_stat *stat)
{
    if (!proc_read_stat(files->process, files->tid, stat))
        sighting->state = SIGHTED_GONE;
    else if (stat->state == 'Z' || stat->state == 'X')
        sighting->state = SIGHTED_ZOMBIE;
    else
        sighting->state = stat->state == 'R' ? SIGHTED_RUNNABLE : SIGHTED_ASLEEP;
    return sighting->state == SIGHTED_ASLEEP;
}

/* For a thread whose system call cannot be read: the kernel refuses, the program is 32-bit, or the
 * thread is in a page fault. */
static void look_without_call(const struct task_files *files, struct sighting *sighting,
                              bool refused)
{
    struct proc_stat stat;
    if (!read_state(files, sighting, &stat))
        return;
    if (text_after(stat.name, "iou-")) {
        sighting->caveats |= CAVEAT_IO_URING;
        return;
    }
    bool hidden;
    sighting->sleep = read_kernel_function(files, &hidden);
    if (!refused)
        return;
    /* wchan is empty both when it is forbidden and when the thread has just woken. The same
     * permission guards the working directory's link, so reading that tells the two apart. */
    char path[8];
    if (!hidden)
        sighting->caveats |= CAVEAT_CALLS_HIDDEN;
    else if (!read_link(files, AT_FDCWD, path, sizeof path) && errno != ENOENT)
        sighting->caveats |= CAVEAT_SLEEP_HIDDEN;
    else
        sighting->state = SIGHTED_RUNNABLE;
}

static void interpret_call(const struct task_files *files, struct sighting *sighting,
                           struct call call)
{
    bool hidden;
    sighting->state = SIGHTED_ASLEEP;
    sighting->sleep = call.sleep;
    sighting->operand = call.operand;
    if (call.doubt == DOUBT_DESCRIPTOR)
        sighting->sleep = sleep_on_descriptor(files, (int)sighting->arguments[0], call.sleep);
    else if (call.doubt == DOUBT_FIFO && read_kernel_function(files, &hidden) == SLEEP_INPUT)
        sighting->sleep = SLEEP_INPUT;
    else if (call.doubt == DOUBT_ALL)
        sighting->sleep = read_kernel_function(files, &hidden);
    else if (call.doubt == DOUBT_IO_URING)
        sighting->caveats |= CAVEAT_IO_URING;
}

static void look_at_call(const struct task_files *files, struct sighting *sighting)
{
    /* "running"; or the number, six arguments, the stack pointer and the program counter. */
    char text[192], *rest;
    ssize_t length = read_file(files, files->syscall, "syscall", text, sizeof text);
    if (*text == 'r') {
        sighting->state = SIGHTED_RUNNABLE;
        return;
    }
    long number = strtol(text, &rest, 10);
    if (length <= 0 || number < 0) {
        look_without_call(files, sighting, length <= 0);
        return;
    }
    uint64_t words[CALL_ARGUMENTS + 2];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strtoull(rest, &rest, 16);
    memcpy(sighting->arguments, words, sizeof sighting->arguments);
    /* A 32-bit program numbers its calls differently, and has neither stack nor code above 4 GiB.
     * The kernel's own threads for io_uring have none at all. */
    if ((words[CALL_ARGUMENTS] | words[CALL_ARGUMENTS + 1]) <= UINT32_MAX ||
        words[CALL_ARGUMENTS + 1] == 0)
        look_without_call(files, sighting, true);
    else
        interpret_call(files, sighting, call_by_number(number));
}

static bool read_schedstat(const struct task_files *files, struct sighting *sighting)
{
    char text[72], *rest;
    if (read_file(files, files->schedstat, "schedstat", text, sizeof text) <= 0)
        return false;
    sighting->cpu_ns = strtoull(text, &rest, 10);
    sighting->run_queue_ns = strtoull(rest, &rest, 10);
    sighting->timeslices = strtoull(rest, NULL, 10);
    return true;
}

struct sighting sighting_take(const struct task_files *files, uint64_t now_ns)
{
    struct sighting sighting = {.at_ns = now_ns};
    look_at_call(files, &sighting);
    if (!read_schedstat(files, &sighting))
        sighting.state = SIGHTED_GONE;
    return sighting;
}

/* ---- Where it waits ---- */

/* In two parts, since the text may end just before a page that is not there. */
static bool read_string(pid_t tid, uint64_t address, char *text, size_t size)
{
    size_t first = min_u64(size, SMALLEST_PAGE - address % SMALLEST_PAGE);
    /* NOLINTBEGIN(performance-no-int-to-ptr): addresses in the other process */
    struct iovec remote[] = {{(void *)(uintptr_t)address, first},
                             {(void *)(uintptr_t)(address + first), size - first}};
    /* NOLINTEND(performance-no-int-to-ptr) */
    struct iovec local = {text, size};
    ssize_t length = process_vm_readv(tid, &local, 1, remote, COUNT_OF(remote), 0);
    return length > 0 && memchr(text, '\0', (size_t)length);
}

static int mount_of_descriptor(const struct task_files *files, int descriptor)
{
    char name[32], text[256];
    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    proc_read(files->process, files->tid, name, text, sizeof text);
    return strstr(text, "mnt_id:") ? (int)proc_labelled(text, "mnt_id:") : -1;
}

/* If the thread has run since, its memory may have held anything, and must not be shown. */
static bool is_still_in_call(const struct task_files *files, const struct sighting *sighting)
{
    struct sighting now = sighting_take(files, sighting->at_ns);
    return now.state == SIGHTED_ASLEEP && now.timeslices == sighting->timeslices &&
           memcmp(now.arguments, sighting->arguments, sizeof now.arguments) == 0;
}

bool sighting_locate(const struct task_files *files, const struct sighting *sighting,
                     struct whereabouts *whereabouts)
{
    enum operand operand = sighting->operand;
    if (operand == OPERAND_NONE)
        return false;
    int descriptor = operand == OPERAND_PATH ? AT_FDCWD : (int)sighting->arguments[0];
    uint64_t address = sighting->arguments[operand == OPERAND_PATH_AT];
    char name[PATH_MAX];
    if (operand == OPERAND_DESCRIPTOR || !read_string(files->tid, address, name, sizeof name) ||
        !is_still_in_call(files, sighting))
        *name = '\0';
    whereabouts->from_descriptor = *name != '/';
    if (*name == '/')
        strcpy(whereabouts->path, "/");
    else if ((!*name && descriptor == AT_FDCWD) ||
             !read_link(files, descriptor, whereabouts->path, PATH_MAX))
        return false;
    /* Even a single name may be a mount point, so a name proves no mount. */
    whereabouts->mount_id = *name ? -1 : mount_of_descriptor(files, descriptor);
    if (*name)
        text_append(whereabouts->path, sizeof whereabouts->path, "/%s", name);
    return *whereabouts->path == '/';
}

bool task_read_status(const struct task_files *files, char name[COMM_SIZE],
                      struct switches *switches, unsigned *inner_id)
{
    struct buffer buffer = {0}; /* the list of groups comes before the switches */
    bool is_there = proc_read_whole(files->process, files->tid, "status", &buffer) > 0;
    if (is_there) {
        const char *text = buffer.bytes, *first = text + strlen("Name:\t");
        snprintf(name, COMM_SIZE, "%.*s", (int)strcspn(first, "\n"), first);
        *switches = (struct switches){proc_labelled(text, "\nvoluntary_ctxt_switches:"),
                                      proc_labelled(text, "\nnonvoluntary_ctxt_switches:")};
        char *ids = strstr(buffer.bytes, "\nNSpid:"); /* one for each pid namespace */
        for (ids = ids ? ids + strlen("\nNSpid:") : NULL; ids && *ids == '\t';)
            *inner_id = (unsigned)strtoul(ids + 1, &ids, 10);
    }
    buffer_free(&buffer);
    return is_there;
}
