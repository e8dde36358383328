/* Among hundreds of runnable workers, a fair share of a CPU is less than the screen needs. Lowering
 * the workers would work for anybody, but would change the waits that are being measured. */
#include "app/priority.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/common.h"

#define SHORTEST_SLICE_NS (100 * NS_PER_US)

enum {
    HIGHEST_NICE = -20
};

void priority_raise(void)
{
    struct sched_attr attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) ||
        attributes.sched_policy != SCHED_NORMAL || attributes.sched_nice != 0)
        return;
    attributes.sched_flags = SCHED_FLAG_RESET_ON_FORK;
    attributes.sched_nice = HIGHEST_NICE;
    /* This is refused along with the rest, as it should be: alone, it makes a frame slower. */
    attributes.sched_runtime = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
