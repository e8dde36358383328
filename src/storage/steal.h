/* How much CPU time a hypervisor takes from this machine. A thread that also blocks cannot tell
 * that time from a wait for storage, so the verdict must know of it. */
#ifndef STORAGE_STEAL_H
#define STORAGE_STEAL_H

#include <stdint.h>

/* Starts as zeroes. */
struct steal {
    double ratio;         /* of stolen time to the time that the CPUs ran, lately */
    uint64_t ran, stolen; /* ticks at the last reading that counted */
};

/* Takes the text of /proc/stat, or NULL if it could not be read. */
void steal_update(struct steal *steal, const char *text);

#endif
