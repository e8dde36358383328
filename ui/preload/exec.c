/* Hands the library on to each new program that can load it, whatever environment that is given.
 * Any other program starts as it would without walktop. The exec functions may be called after
 * vfork, so they use only the stack. */
#include "preload/preload.h"

#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define PRELOAD "LD_PRELOAD="
#define SHELL "/bin/sh"

enum {
    /* A longer command might no longer fit one argument once it is quoted. */
    LONGEST_COMMAND = 24 * 1024
};

/* The library may be out of reach after a chroot or a change of user. A signal's own stack, from
 * which a crash handler may start a program, is often too small for the check. */
static bool takes_library(const char *name, bool search)
{
    const struct shared_gate *memory = preload_memory;
    int error = errno;
    stack_t stack;
    bool takes = memory && !memory->ended && name && sigaltstack(NULL, &stack) == 0 &&
                 !(stack.ss_flags & SS_ONSTACK) && loadable_check(name, search) == LOADABLE &&
                 access(preload_library, R_OK) == 0;
    errno = error;
    return takes;
}

/* Calls `real` with `words`, of which number `at` is the environment. */
static long start(real_function *real, const long words[6], int at, const char *name, bool search)
{
    bool takes = takes_library(name, search);
    const char *const *given = POINTER(words[at]);
    size_t count = 0, preload = SIZE_MAX;
    for (; takes && given && given[count]; count++) {
        if (begins(given[count], PRELOAD))
            preload = count;
        else if (begins(given[count], GATE_VARIABLE "="))
            takes = false; /* this process is a walktop, with a gate of its own */
    }
    if (takes) {
        const char **variables = alloca((count + 3) * sizeof *variables);
        const char *own = preload < count ? given[preload] : PRELOAD;
        char *joined = alloca(strlen(own) + strlen(preload_library) + 2);
        stpcpy(stpcpy(stpcpy(joined, own), preload < count ? ":" : ""), preload_library);
        for (size_t i = 0; i < count; i++)
            variables[i] = given[i];
        variables[preload < count ? preload : count++] = joined;
        variables[count++] = preload_variable;
        variables[count] = NULL;
        long ours[6];
        memcpy(ours, words, sizeof ours);
        ours[at] = (long)variables;
        int result = (int)real(ours[0], ours[1], ours[2], ours[3], ours[4], ours[5]);
        if ((result == -1 ? errno : result) != E2BIG)
            return result;
    }
    return real(words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* clang-format off */
#define STARTS(name, version, path, at, search) \
    STAND_IN_VERSION(name, version, WORDS) \
    { \
        return start(REAL(name), (long[]){a, b, c, d, e, f}, at, POINTER(path), search); \
    }
STARTS(execve, NULL, a, 2, false) STARTS(execvpe, NULL, a, 2, true)
STARTS(posix_spawn, "GLIBC_2.15", b, 5, false) STARTS(posix_spawnp, "GLIBC_2.15", b, 5, true)
    /* clang-format on */

    /* ---- The other forms of exec, whose inner call of those cannot be seen ---- */

    static int exec(const char *name, char *const *arguments, char *const *variables, bool search)
{
    long words[] = {(long)name, (long)arguments, (long)variables, 0, 0, 0};
    return (int)start(search ? REAL(execvpe) : REAL(execve), words, 2, name, search);
}

static int exec_list(const char *name, const char *first, va_list rest, bool search,
                     bool has_variables)
{
    va_list again;
    va_copy(again, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(again, const char *))
        count++;
    va_end(again);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(name, arguments, has_variables ? va_arg(rest, char **) : environ, search);
}

/* clang-format off */
#define EXECS_VECTOR(name, search) \
    __attribute__((visibility("default"))) int name(const char *path, char *const arguments[]) \
    { \
        return exec(path, arguments, environ, search); \
    }
#define EXECS_LIST(name, search, has_variables) \
    __attribute__((visibility("default"))) int name(const char *path, const char *first, ...) \
    { \
        va_list rest; \
        va_start(rest, first); \
        int result = exec_list(path, first, rest, search, has_variables); \
        va_end(rest); \
        return result; \
    }
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
EXECS_VECTOR(execv, false) EXECS_VECTOR(execvp, true)
EXECS_LIST(execl, false, false) EXECS_LIST(execlp, true, false) EXECS_LIST(execle, false, true)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
    /* clang-format on */

    /* ---- system and popen ---- */

    static char *append_quoted(char *end, const char *text)
{
    for (*end++ = '\''; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    return stpcpy(end, "'");
}

/* They take no environment, so their shell is told to become one that has the library. */
static long run_in_shell(real_function *real, const char *command, long mode)
{
    static const char before[] = PRELOAD "${LD_PRELOAD+$LD_PRELOAD:}",
                      between[] = " exec " SHELL " -c -- ";
    bool takes = command && strlen(command) <= LONGEST_COMMAND && takes_library(SHELL, false);
    char *line = takes ? malloc(sizeof before + sizeof between + sizeof preload_variable +
                                4 * (strlen(preload_library) + strlen(command) + 2))
                       : NULL;
    if (line) {
        char *end = append_quoted(stpcpy(line, before), preload_library);
        end = stpcpy(stpcpy(stpcpy(end, " "), preload_variable), between);
        stpcpy(append_quoted(end, command), " sh");
    }
    long result = real((long)(line ? line : command), mode);
    int error = errno;
    free(line);
    errno = error;
    return result;
}

STAND_IN_VERSION(system, NULL, const char *command)
{
    return run_in_shell(REAL(system), command, 0);
}

STAND_IN_VERSION(popen, NULL, const char *command, long mode)
{
    return run_in_shell(REAL(popen), command, mode);
}
