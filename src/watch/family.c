/* New threads are found in /proc/PID/task, and new processes in each thread's `children`. That is
 * skipped while the system has handed out no new pid.
 *
 * Threads and processes that end between two looks leave their CPU time with the process, or with
 * the parent that reaps them, and it is taken from there. Parents are read before their children,
 * and all before the threads, so that a race can only put time off and never count it twice. */
#include "watch/family.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/cpus.h"
#include "watch/offspring.h"

#define LONGEST_SEARCH_GAP_NS NS_PER_S /* a container's /proc/loadavg may be made up */
#define TOTALS_GAP_NS (100 * NS_PER_MS)
#define TOTALS_GAP_PER_THREAD_NS (250 * NS_PER_US)

enum {
    MOST_THREADS = 32768,
    MOST_OPEN_THREADS = 4096,
    MOST_PROGRAMS = 32,
    SPARED_DESCRIPTORS = 32 /* for the reports, and for ending the program */
};

struct process {
    struct process *next; /* in the order found */
    struct family *family;
    pid_t pid;
    int directory;
    struct proc_stat stat;
    bool gone;
    struct buffer thread_memory;
    size_t thread_count;
    size_t cursor; /* a listing has the threads in the order that they were found in */
};

struct program_work {
    char name[COMM_SIZE];
    uint64_t work_ns;
};

struct family {
    struct process *first, **end;
    pid_t root;
    bool is_our_child, ended;
    uint64_t processes, live_processes, stopped_processes;
    unsigned listed_threads, open_threads, most_open_threads;
    int first_spared; /* the kernel hands out the lowest descriptor that is free */

    int loadavg;
    long last_pid;
    uint64_t search_at_ns, totals_at_ns;
    uint64_t earlier_cpu_ns;  /* used before the watching began */
    uint64_t departed_cpu_ns; /* of processes that were reaped outside the family */

    struct program_work programs[MOST_PROGRAMS], bypassers[MOST_PROGRAMS];
    struct census census;
};

static struct followed_thread *threads_of(const struct process *process)
{
    return (struct followed_thread *)process->thread_memory.bytes;
}

static struct process *find_process(const struct family *family, pid_t pid)
{
    struct process *process = family->first;
    while (process && (process->pid != pid || process->gone))
        process = process->next;
    return process;
}

/* An error earns the caveat, unless it only says that the thread or process has ended. */
static void note_failure(struct family *family, int error)
{
    if (error < 0 && error != -ENOENT && error != -ESRCH)
        family->census.caveats |= CAVEAT_NOT_ALL_FOLLOWED;
}

/* ---- Who is new ---- */

/* Files that are kept open only save time, so they make way for processes. */
static void close_thread_files(struct family *family)
{
    for (struct process *process = family->first; process; process = process->next)
        for (size_t i = 0; i < process->thread_count; i++)
            task_files_close(&threads_of(process)[i].files);
    family->open_threads = family->most_open_threads = 0;
}

static void meet_thread(void *context, pid_t tid)
{
    struct process *process = context;
    struct family *family = process->family;
    for (size_t tried = 0; tried < process->thread_count; tried++)
        if (threads_of(process)[process->cursor++ % process->thread_count].files.tid == tid)
            return;
    size_t size = (process->thread_count + 1) * sizeof(struct followed_thread);
    if (family->listed_threads == MOST_THREADS || !buffer_reserve(&process->thread_memory, size)) {
        note_failure(family, -ENOMEM);
        return;
    }
    struct task_files files =
        task_files_open(process->directory, tid, family->open_threads < family->most_open_threads);
    family->listed_threads++;
    family->open_threads += files.schedstat >= 0;
    threads_of(process)[process->thread_count++] = (struct followed_thread){.files = files};
    if (files.syscall >= family->first_spared)
        close_thread_files(family);
}

/* Takes over the descriptor. `parent` is 0 for any. */
static void add_process(struct family *family, pid_t pid, int directory, pid_t parent)
{
    struct process *process = calloc(1, sizeof *process);
    note_failure(family, process ? 0 : -ENOMEM);
    /* The pid may have passed to a stranger since it was listed. */
    if (!process || (!proc_read_stat(directory, 0, &process->stat) && parent) ||
        (parent && process->stat.parent != parent)) {
        free(process);
        close(directory);
        return;
    }
    process->family = family;
    process->pid = pid;
    process->directory = directory;
    *family->end = process;
    family->end = &process->next;
    family->processes++;
}

static void meet_process(struct family *family, pid_t pid, pid_t parent)
{
    if (find_process(family, pid) || pid == getpid())
        return;
    int directory = proc_open(pid);
    if (directory >= family->first_spared) {
        close(directory);
        directory = -EMFILE;
        if (family->open_threads > 0) {
            close_thread_files(family);
            directory = proc_open(pid);
        }
    }
    /* With hidepid, another user's process is listed as a child but is not there to be opened. */
    note_failure(family, directory == -ENOENT && getpgid(pid) >= 0 ? -EACCES : directory);
    if (directory >= 0)
        add_process(family, pid, directory, parent);
}

static void meet_child(void *context, pid_t pid)
{
    const struct process *parent = context;
    meet_process(parent->family, pid, parent->pid);
}

static void meet_orphan(void *context, pid_t pid)
{
    meet_process(context, pid, getpid());
}

static bool search_is_due(struct family *family, uint64_t now_ns)
{
    char text[128];
    proc_read_again(family->loadavg, text, sizeof text);
    const char *last_word = strrchr(text, ' ');
    long last_pid = last_word ? strtol(last_word, NULL, 10) : 0;
    /* A pid is handed out just before its owner is listed, so a change calls for two searches. */
    bool changed = last_pid == 0 || last_pid != family->last_pid;
    bool due = changed || now_ns >= family->search_at_ns;
    if (due)
        family->search_at_ns = changed ? now_ns : now_ns + LONGEST_SEARCH_GAP_NS;
    family->last_pid = last_pid;
    return due;
}

static void search(struct family *family)
{
    if (family->is_our_child)
        offspring_each_orphan(meet_orphan, family);
    for (struct process *process = family->first; process; process = process->next) {
        process->cursor = 0;
        note_failure(family, proc_each_thread(process->directory, meet_thread, process));
        for (size_t i = 0; i < process->thread_count; i++)
            note_failure(family,
                         proc_each_child(process->directory, threads_of(process)[i].files.tid,
                                         meet_child, process));
    }
}

/* ---- Who has gone ---- */

static void drop_thread(struct family *family, struct followed_thread *thread)
{
    family->listed_threads--;
    family->open_threads -= thread->files.schedstat >= 0;
    task_files_close(&thread->files);
}

static void destroy_process(struct process *process)
{
    for (size_t i = 0; i < process->thread_count; i++)
        drop_thread(process->family, &threads_of(process)[i]);
    buffer_free(&process->thread_memory);
    close(process->directory);
    free(process);
}

static void drop_gone_processes(struct family *family)
{
    struct process **link = &family->first;
    while (*link) {
        struct process *process = *link;
        if (!process->gone || process->thread_count > 0) {
            link = &process->next;
            continue;
        }
        *link = process->next;
        destroy_process(process);
    }
    family->end = link;
}

/* ---- A sweep ---- */

static void read_process(struct process *process)
{
    process->gone = !proc_read_stat(process->directory, 0, &process->stat) &&
                    faccessat(process->directory, "stat", F_OK, 0) != 0;
}

static uint64_t read_total_cpu_ns(struct family *family)
{
    uint64_t cpu_ns = family->departed_cpu_ns;
    for (struct process *process = family->first; process; process = process->next) {
        process->stat.state = 0;
        if (proc_read_stat(process->directory, 0, &process->stat))
            cpu_ns += process->stat.cpu_ns;
    }
    return cpu_ns;
}

/* Adds work to a program's name. In a full table, a new name replaces the one with least work. */
static void credit_program(struct program_work *table, const char *name, uint64_t work_ns)
{
    struct program_work *program = table, *least = program;
    if (work_ns == 0)
        return;
    for (; program < table + MOST_PROGRAMS && strcmp(program->name, name) != 0; program++)
        if (program->work_ns < least->work_ns)
            least = program;
    if (program == table + MOST_PROGRAMS)
        strcpy((program = least)->name, name);
    program->work_ns += work_ns;
}

/* Returns how many of its threads are alive. */
static size_t look_at_threads(struct process *process, const struct sweep *sweep)
{
    struct family *family = process->family;
    struct followed_thread *threads = threads_of(process);
    size_t kept = 0, live = 0;
    uint64_t work_ns = 0, bypassed_ns = family->census.bypassed_ns;
    bool stopped = process->stat.state == 'T' || process->stat.state == 't';
    for (size_t i = 0; i < process->thread_count; i++) {
        struct followed_thread *thread = &threads[i];
        work_ns += census_look(&family->census, thread, sweep, stopped);
        live += thread->stage == STAGE_LIVE;
        if (thread->files.tid == process->pid && *thread->name)
            strcpy(process->stat.name, thread->name);
        if (thread->stage == STAGE_GONE)
            drop_thread(family, thread);
        else if (kept++ != i)
            threads[kept - 1] = *thread;
    }
    process->thread_count = kept;
    family->stopped_processes += live > 0 && process->stat.state == 'T';
    credit_program(family->programs, process->stat.name, work_ns);
    credit_program(family->bypassers, process->stat.name, family->census.bypassed_ns - bypassed_ns);
    return live;
}

/* For a process with no live thread that we know of: it has ended, or has threads to be found. */
static void check_on(struct process *process)
{
    struct family *family = process->family;
    if (process->gone)
        return;
    read_process(process);
    if (!process->gone && (process->stat.state != 'Z' || process->stat.threads > 1))
        family->search_at_ns = 0;
    else if (process->pid == family->root)
        family->ended = true;
    if (process->gone && !find_process(family, process->stat.parent))
        family->departed_cpu_ns += process->stat.cpu_ns;
}

void family_sample(struct family *family, const struct sweep *sweep, bool is_last)
{
    if (search_is_due(family, sweep->now_ns))
        search(family);
    uint64_t total_cpu_ns = 0;
    if (sweep->now_ns >= family->totals_at_ns || is_last || family_is_stopped(family)) {
        total_cpu_ns = read_total_cpu_ns(family);
        family->totals_at_ns =
            sweep->now_ns + TOTALS_GAP_NS + family->listed_threads * TOTALS_GAP_PER_THREAD_NS;
    }

    census_begin_sweep(&family->census);
    family->live_processes = family->stopped_processes = 0;
    for (struct process *process = family->first; process; process = process->next) {
        if (look_at_threads(process, sweep) > 0)
            family->live_processes++;
        else
            check_on(process);
    }
    drop_gone_processes(family);
    if (sweep->is_baseline)
        family->earlier_cpu_ns =
            read_total_cpu_ns(family) + family->processes * proc_cpu_rounding_ns();
    census_reconcile(&family->census, minus(total_cpu_ns, family->earlier_cpu_ns));
}

/* ---- The family ---- */

struct family *family_create(pid_t pid, int process, bool is_our_child)
{
    struct family *family = calloc(1, sizeof *family);
    if (!family) {
        close(process);
        return NULL;
    }
    family->root = pid;
    family->is_our_child = is_our_child;
    family->end = &family->first;
    family->loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    /* Two descriptors a thread, out of half the limit. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    family->most_open_threads = (unsigned)min_u64(limit.rlim_cur / 4, MOST_OPEN_THREADS);
    family->first_spared =
        (int)min_u64(limit.rlim_cur - min_u64(limit.rlim_cur / 4, SPARED_DESCRIPTORS), INT_MAX);
    if (access("/proc/thread-self/children", F_OK) != 0)
        family->census.caveats |= CAVEAT_NOT_ALL_FOLLOWED;
    add_process(family, pid, process, 0);
    if (family->first)
        return family;
    family_destroy(family);
    return NULL;
}

void family_destroy(struct family *family)
{
    for (struct process *process = family->first, *next; process; process = next) {
        next = process->next;
        destroy_process(process);
    }
    if (family->loadavg >= 0)
        close(family->loadavg);
    viewpoint_free(&family->census.viewpoint);
    free(family);
}

bool family_has_ended(const struct family *family)
{
    return family->ended;
}

bool family_is_stopped(const struct family *family)
{
    return family->stopped_processes > 0 && family->stopped_processes == family->live_processes;
}

const struct census *family_census(const struct family *family)
{
    return &family->census;
}

size_t family_read_arguments(const struct family *family, struct buffer *buffer)
{
    const struct process *root = find_process(family, family->root);
    ssize_t length = root ? proc_read_whole(root->directory, 0, "cmdline", buffer) : 0;
    return length > 0 ? (size_t)length : 0;
}

static const struct program_work *most_in(const struct program_work *table)
{
    const struct program_work *most = table;
    for (unsigned i = 1; i < MOST_PROGRAMS; i++)
        if (table[i].work_ns > most->work_ns)
            most = &table[i];
    return most;
}

/* That of the processes which have done the most work; NULL if there are none. */
static const char *chief_name(const struct family *family)
{
    const struct program_work *chief = most_in(family->programs);
    return chief->work_ns > 0 ? chief->name : family->first ? family->first->stat.name : NULL;
}

void family_find_chief(const struct family *family, pid_t *pid, double *cpus)
{
    const char *name = chief_name(family);
    const struct process *chief = family->first;
    while (chief && (chief->gone || strcmp(chief->stat.name, name) != 0))
        chief = chief->next;
    if (!chief) /* it may have become another program */
        chief = find_process(family, *pid);
    struct cpu_mask mask = {0};
    for (const struct process *process = chief; process; process = process->next)
        for (size_t i = 0; i < process->thread_count; i++)
            if (threads_of(process)[i].stage == STAGE_LIVE &&
                strcmp(process->stat.name, chief->stat.name) == 0)
                cpu_mask_add_thread(&mask, threads_of(process)[i].files.tid);
    double usable = chief ? cpu_mask_usable(&mask, chief->pid) : 0;
    if (usable > 0) {
        *pid = chief->pid;
        *cpus = usable;
    }
}

void family_describe(const struct family *family, struct watched *watched)
{
    if (chief_name(family))
        strcpy(watched->program, chief_name(family));
    strcpy(watched->bypasser, most_in(family->bypassers)->name);
    watched->pid = (unsigned)family->root;
    watched->processes = family->processes;
    watched->live_processes = family->live_processes;
    watched->threads = family->census.threads;
    watched->live_threads = family->census.live_threads;
}
