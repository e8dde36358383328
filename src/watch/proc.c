#include "watch/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/kernel_files.h"

enum {
    /* Fields of stat, numbered as in proc(5). */
    STAT_PARENT = 4,
    STAT_FIRST_TIME = 14,
    STAT_LAST_TIME = 17,
    STAT_THREADS = 20
};

int proc_open(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", (int)pid);
    int process = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return process < 0 ? -errno : process;
}

int proc_open_file(int process, pid_t tid, const char *name)
{
    char path[64];
    if (tid)
        snprintf(path, sizeof path, "task/%d/%s", (int)tid, name);
    int file = openat(process, tid ? path : name, O_RDONLY | O_CLOEXEC);
    return file < 0 ? -errno : file;
}

ssize_t proc_read_again(int file, char *text, size_t size)
{
    ssize_t length = pread(file, text, size - 1, 0);
    text[length < 0 ? 0 : length] = '\0';
    return length < 0 ? -errno : length;
}

ssize_t proc_read(int process, pid_t tid, const char *name, char *text, size_t size)
{
    *text = '\0';
    int file = proc_open_file(process, tid, name);
    if (file < 0)
        return file;
    ssize_t length = proc_read_again(file, text, size);
    close(file);
    return length;
}

ssize_t proc_read_whole(int process, pid_t tid, const char *name, struct buffer *buffer)
{
    int file = proc_open_file(process, tid, name);
    return file < 0 ? file : kernel_file_take(file, buffer);
}

bool proc_read_link(int process, pid_t tid, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "task/%d/%s", (int)tid, name);
    ssize_t length = readlinkat(process, path, text, size - 1);
    text[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

uint64_t proc_labelled(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static uint64_t tick_ns(void)
{
    return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

uint64_t proc_cpu_rounding_ns(void)
{
    return (STAT_LAST_TIME - STAT_FIRST_TIME + 1) * tick_ns();
}

bool proc_read_stat(int process, pid_t tid, struct proc_stat *stat)
{
    /* "PID (NAME) STATE ...", where the name may hold anything, and only numbers follow. */
    char text[512];
    proc_read(process, tid, "stat", text, sizeof text);
    char *name = strchr(text, '('), *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) < sizeof ") S")
        return false;
    *stat = (struct proc_stat){.state = rest[2]};
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(rest - name - 1), name + 1);
    rest += strlen(") S");
    for (int field = STAT_PARENT; field <= STAT_THREADS; field++) {
        long long value = strtoll(rest, &rest, 10);
        if (field == STAT_PARENT)
            stat->parent = (pid_t)value;
        else if (field >= STAT_FIRST_TIME && field <= STAT_LAST_TIME)
            stat->cpu_ns += (uint64_t)value * tick_ns();
        else if (field == STAT_THREADS)
            stat->threads = (unsigned)value;
    }
    return true;
}

bool proc_is_runnable(pid_t pid)
{
    struct proc_stat stat;
    int process = proc_open(pid);
    if (process < 0)
        return false;
    bool runnable = proc_read_stat(process, 0, &stat) && stat.state == 'R';
    close(process);
    return runnable;
}

int proc_each_thread(int process, proc_visitor *visit, void *context)
{
    int file = proc_open_file(process, 0, "task");
    if (file < 0)
        return file;
    DIR *listing = fdopendir(file);
    if (!listing) {
        close(file);
        return -ENOMEM;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (*entry->d_name != '.')
            visit(context, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(listing);
    return 0;
}

int proc_each_child(int process, pid_t tid, proc_visitor *visit, void *context)
{
    int file = proc_open_file(process, tid, "children");
    if (file < 0)
        return file;
    char text[512];
    pid_t child = 0; /* each is followed by a space, perhaps in the next read */
    for (ssize_t length; (length = read(file, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < length; i++) {
            if (text[i] == ' ')
                visit(context, child);
            child = text[i] == ' ' ? 0 : 10 * child + text[i] - '0';
        }
    }
    close(file);
    return 0;
}

pid_t *pid_list_find(const struct pid_list *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (pid_list_items(list)[i] == pid)
            return &pid_list_items(list)[i];
    return NULL;
}

void pid_list_add(void *context, pid_t pid)
{
    struct pid_list *list = context;
    if (!pid_list_find(list, pid) && buffer_reserve(&list->memory, (list->count + 1) * sizeof pid))
        pid_list_items(list)[list->count++] = pid;
}
