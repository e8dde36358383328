/* Keeps the response times taken while we left the storage alone, and finds its idle time in them.
 *
 * Others may have been busy, so samples come in batches and each is judged against those kept. One
 * that is slower beyond chance is dropped, one that is faster takes their place, and any other
 * joins them. The lowest single sample would not do: on a noisy server it is far below the rest. */
#ifndef STORAGE_IDLE_TIME_H
#define STORAGE_IDLE_TIME_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_SAMPLES = 128
};

/* Response times in order of arrival. Past the limit, the oldest go. */
struct samples {
    unsigned count;
    uint64_t ns[MAX_SAMPLES];
};

/* All zeroes for no samples. */
struct sample_summary {
    unsigned count;
    double least_ns, median_ns;
    double mean_ns;   /* with the longest few cut down, so that one stall does not sway it */
    double spread_ns; /* between the quartiles */
};

void samples_add(struct samples *samples, uint64_t ns);
/* Of the latest `count`, or all if there are fewer. */
struct sample_summary samples_summary(const struct samples *samples, unsigned count);

struct idle_time {
    struct samples kept, batch;
    uint64_t confirmed_at_ns;
    struct sample_summary summary;
};

void idle_time_add(struct idle_time *idle, uint64_t ns);
void idle_time_end_batch(struct idle_time *idle, uint64_t now_ns);

/* Storage is no faster under load than idle. So if the latest samples are, they take over. */
void idle_time_check(struct idle_time *idle, const struct samples *loaded, uint64_t now_ns);

/* Whether there are enough samples, for how much they differ, to call their median measured. */
bool idle_time_is_known(const struct idle_time *idle);

/* The idle median, erring high as far as it is uncertain. 0 if there are no samples. */
double idle_time_base_ns(const struct idle_time *idle, const struct samples *loaded);

/* How much slower than idle the latest samples are, less what chance could explain. */
double idle_time_excess_ns(const struct idle_time *idle, const struct samples *loaded);

#endif
