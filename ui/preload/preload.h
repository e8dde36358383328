/* The library that --steer preloads into a program. It stands in for the C library's functions,
 * calls the real ones, and changes neither their results nor errno.
 *
 *     passage.c   finds the gate, and takes one call through it
 *     calls.c     the file-system functions
 *     exec.c      the functions that start a program, which hand the library on
 *
 * All those functions take and return integers and pointers, which 64-bit Linux passes in the same
 * registers whatever their types. So a stand-in needs no prototype of its own: it takes six words
 * and passes them on. */
#ifndef PRELOAD_PRELOAD_H
#define PRELOAD_PRELOAD_H

#include <string.h>

#include "gate/shared.h"

typedef long real_function(long first, ...);

/* The next function of that name, of `version` where the C library has several. If there is none,
 * it returns one that fails with ENOSYS. */
real_function *find_real(const char *name, const char *version);

/* Begins the stand-in for `name`, whose arguments are a to f; REAL(name) is what it stands in for.
 * That is looked up as the library is loaded, since dlsym is not safe in a signal handler or after
 * a fork, or else at a call from an earlier library's constructor. */
#define STAND_IN_VERSION(name, version, ...)                                                 \
    __attribute__((noinline)) static real_function *find_##name(void)                        \
    {                                                                                        \
        return find_real(#name, version);                                                    \
    }                                                                                        \
    static real_function *real_##name;                                                       \
    __attribute__((constructor)) static void prepare_##name(void)                            \
    {                                                                                        \
        real_##name = find_##name();                                                         \
    }                                                                                        \
    __attribute__((visibility("default"))) long stand_in_##name(__VA_ARGS__) __asm__(#name); \
    long stand_in_##name(__VA_ARGS__)
#define WORDS long a, long b, long c, long d, long e, long f
#define STAND_IN(name) STAND_IN_VERSION(name, NULL, WORDS)
#define REAL(name) (real_##name ? real_##name : find_##name())

/* NOLINTNEXTLINE(performance-no-int-to-ptr): the word was a pointer to begin with */
#define POINTER(word) ((void *)(word))

/* NULL if this process has no gate, or no longer uses it. */
extern struct shared_gate *_Atomic preload_memory;
/* What this process was started with, to hand on: GATE_VARIABLE with its name, and this library. */
extern char preload_variable[GATE_VARIABLE_SIZE], preload_library[PATH_MAX];

/* Around one call, which `counts` unless it proved not to be of storage. Neither changes errno. */
void passage_begin(struct gate_pass *pass, enum call_kind call);
void passage_end(struct gate_pass *pass, bool counts);

static inline bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

#endif
