#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stddef.h>

/* Enough for code that keeps no large buffers on the stack, and small enough for 1,024 threads. */
#define THREAD_SMALL_STACK ((size_t)256 * 1024)

/* Starts a thread with all but its own faults' signals blocked, so that it runs no other handler
 * and a broken pipe is an error. It is detached if `thread` is NULL. A `stack_size` of 0 takes the
 * system's default. Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *argument);

#endif
