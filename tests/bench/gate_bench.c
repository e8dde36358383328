/* Prints what an uncontended enter and leave cost together, in nanoseconds: the median of 21
 * rounds, and beside it that of a reading of the clock, which the gate takes twice. */
#include <stdio.h>
#include <stdlib.h>

#include <walktop/gate.h>

#include "base/clock.h"
#include "base/statistics.h"

enum {
    ROUNDS = 21,
    PAIRS = 200000
};

int main(void)
{
    struct walktop_gate *gate = walktop_gate_create(NULL, 128);
    if (!gate)
        return 1;
    double pair_ns[ROUNDS], reading_ns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start_ns = monotonic_ns();
        for (int i = 0; i < PAIRS; i++) {
            walktop_gate_enter(gate);
            walktop_gate_leave(gate, 1);
        }
        uint64_t middle_ns = monotonic_ns();
        for (int i = 0; i < PAIRS; i++)
            monotonic_ns();
        pair_ns[round] = (double)(middle_ns - start_ns) / PAIRS;
        reading_ns[round] = (double)(monotonic_ns() - middle_ns) / PAIRS;
    }
    walktop_gate_destroy(gate);
    printf("%.0f %.0f\n", median_of(pair_ns, ROUNDS), median_of(reading_ns, ROUNDS));
    return 0;
}
