#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Enough for code that keeps no large buffers on the stack, and small enough for 1,024 threads. */
#define THREAD_SMALL_STACK ((size_t)256 * 1024)

/* Starts a thread that blocks every signal but those of faults. So it runs no handler of the
 * program's, and a broken pipe gives it an error. It is detached if `thread` is NULL. A
 * `stack_size` of 0 takes the system's default; any other is free for the thread's own use.
 * Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *argument);

/* The kernel's id of the calling thread. */
pid_t thread_id(void);

/* A condition variable whose deadlines are on the monotonic clock. The wait returns false once the
 * deadline has passed. */
void condition_init(pthread_cond_t *condition);
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline_ns);

#endif
