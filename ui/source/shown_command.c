#include "source/shown_command.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "advice/peer_flags.h"
#include "base/kernel_files.h"
#include "base/statx.h"
#include "base/text.h"
#include "cli/values.h"
#include "watch/offspring.h"

#define HIDDEN "..."
#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."
#define COMMON_THREAD_FLAGS \
    "-j,--jobs,--threads,--workers,--parallel,--checkers,--transfers,GOMAXPROCS"

enum {
    MOST_LOOKUPS = 64, /* each may be a request that the program would have had to make */
    LOOKUP_PATIENCE_MS = 50,
    MOST_PATIENCES = 20,
    MOST_THREAD_DIGITS = 4
};

/* How much of a word is an option's name: "--name", "--name=" or "-n". */
static size_t name_length(const char *word)
{
    if (!text_after(word, "--"))
        return *word != '-' ? 0 : word[1] && strchr(NAME_CHARACTERS, word[1]) ? 2 : 1;
    size_t length = strspn(word, NAME_CHARACTERS);
    return word[length] == '=' ? length + 1 : word[length] ? strlen("--") : length;
}

/* ---- Which words are paths ---- */

static bool path_exists(pid_t pid, const char *word)
{
    char path[PATH_MAX];
    struct statx status;
    return *word &&
           snprintf(path, sizeof path, "%s%s",
                    pid ? proc_path(pid, *word == '/' ? "root" : "cwd/").text : "",
                    word) < PATH_MAX &&
           kernel_statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
                        0, &status) == 0;
}

/* It takes a process, since a thread that is stuck on a dead mount could keep walktop from exiting.
 */
void shown_command_look_up(struct shown_command *command, pid_t pid)
{
    int ends[2];
    if (command->in_full || pipe2(ends, O_CLOEXEC) != 0)
        return;
    void *shared =
        mmap(NULL, MOST_SHOWN_WORDS, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    command->exists = shared == MAP_FAILED ? NULL : shared;
    if (command->exists && (command->helper = offspring_fork_helper(&ends[1], 1)) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int i = 0, lookups = 0; i < command->count && lookups < MOST_LOOKUPS; i++) {
            const char *value = command->words[i] + name_length(command->words[i]);
            lookups += *value != '\0';
            command->exists[i] = (i > 0 || strchr(value, ' ')) && path_exists(pid, value);
        }
        _exit(0);
    }
    close(ends[1]);
    command->looking = ends[0];
    if (!command->exists)
        close(ends[0]);
}

void shown_command_await(const struct shown_command *command)
{
    /* The patience is for a dead mount, and not for a busy machine. */
    for (unsigned round = 0; command->exists && round < MOST_PATIENCES; round++)
        if (poll(&(struct pollfd){.fd = command->looking}, 1, LOOKUP_PATIENCE_MS) != 0 ||
            !proc_is_runnable(command->helper))
            return;
}

void shown_command_close(struct shown_command *command)
{
    if (!command->exists)
        return;
    munmap(command->exists, MOST_SHOWN_WORDS);
    close(command->looking);
}

/* ---- What is kept of each ---- */

/* `tool_flag` is as peer_option gives it. */
static bool is_thread_flag(const char *flag, size_t length, const char *tool_flag)
{
    length -= length > 0 && flag[length - 1] == '=';
    return length > 0 &&
           (text_lists(COMMON_THREAD_FLAGS, flag, length) ||
            (strcspn(tool_flag, " =") == length && strncmp(flag, tool_flag, length) == 0));
}

static bool is_thread_count(const char *word, const char *previous, const char *tool_flag)
{
    size_t flag_length =
        *word == '-' || !strchr(word, '=') ? name_length(word) : strcspn(word, "=") + 1;
    size_t digits = strspn(word + flag_length, DIGITS);
    if (digits == 0 || digits > MOST_THREAD_DIGITS || word[flag_length + digits])
        return false;
    return flag_length ? is_thread_flag(word, flag_length, tool_flag)
                       : is_thread_flag(previous, strlen(previous), tool_flag);
}

void shown_command_text(const struct shown_command *command, char *text, size_t size)
{
    char *shown[MOST_SHOWN_WORDS], scratch[4 * PATH_MAX], *unused = scratch;
    const char *tool_flag = "";
    int count = 0;
    for (; count < command->count && unused < scratch + sizeof scratch - PATH_MAX; count++) {
        char *word = shown[count] = command->words[count];
        const char *flag = peer_option(basename(word)); /* it may follow nice, env or the like */
        tool_flag = flag ? flag : tool_flag;
        /* A program that rewrites its command line makes one word of it. */
        size_t kept = count ? name_length(word) : strcspn(word, " \t\n");
        if (command->in_full || !word[kept] || (command->exists && command->exists[count]) ||
            (count && is_thread_count(word, command->words[count - 1], tool_flag)))
            continue;
        shown[count] = unused;
        unused += 1 + sprintf(unused, "%.*s" HIDDEN, (int)min_u64(kept, PATH_MAX / 2), word);
    }
    quote_command(text, size, count, shown);
}
