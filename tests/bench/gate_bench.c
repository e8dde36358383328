/* Prints three times in nanoseconds, each the median of 21 rounds: an uncontended enter and leave;
 * the same amid work that is long enough for the gate to ask the kernel how it was spent; and a
 * reading of the clock, which the gate takes twice. */
#include <stdbool.h>
#include <stdio.h>

#include <walktop/gate.h>

#include "base/clock.h"
#include "base/statistics.h"

#define WORK_NS (30 * NS_PER_US)

enum {
    ROUNDS = 21,
    PAIRS = 200000,
    PAIRS_AMID_WORK = 500
};

/* Returns how long it took. */
static uint64_t work(void)
{
    uint64_t start_ns = monotonic_ns(), took_ns;
    while ((took_ns = monotonic_ns() - start_ns) < WORK_NS)
        continue;
    return took_ns;
}

static double time_pairs(struct walktop_gate *gate, int count, bool amid_work)
{
    uint64_t start_ns = monotonic_ns(), work_ns = 0;
    for (int i = 0; i < count; i++) {
        work_ns += amid_work ? work() : 0;
        walktop_gate_enter(gate);
        work_ns += amid_work ? work() : 0;
        walktop_gate_leave(gate, 1);
    }
    return (double)(monotonic_ns() - start_ns - work_ns) / count;
}

static double time_readings(void)
{
    uint64_t start_ns = monotonic_ns();
    for (int i = 0; i < PAIRS; i++)
        monotonic_ns();
    return (double)(monotonic_ns() - start_ns) / PAIRS;
}

int main(void)
{
    struct walktop_gate *gate = walktop_gate_create(NULL, 128);
    if (!gate)
        return 1;
    double bare_ns[ROUNDS], amid_work_ns[ROUNDS], reading_ns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        bare_ns[round] = time_pairs(gate, PAIRS, false);
        amid_work_ns[round] = time_pairs(gate, PAIRS_AMID_WORK, true);
        reading_ns[round] = time_readings();
    }
    walktop_gate_destroy(gate);
    printf("%.0f %.0f %.0f\n", median_of(bare_ns, ROUNDS), median_of(amid_work_ns, ROUNDS),
           median_of(reading_ns, ROUNDS));
    return 0;
}
