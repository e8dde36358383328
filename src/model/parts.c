#include "model/parts.h"

#include <math.h>

static const struct {
    const char *name, *meaning;
} words[PART_COUNT] = {
    [PART_WORK] = {"work", "running, or waiting in a call"},
    [PART_ON_CPU] = {"CPU", "running on a CPU"},
    [PART_CPU_WAIT] = {"waiting for a CPU", "ready to run, but no CPU is free"},
    [PART_BLOCKED] = {"waiting for storage", "served or queued, where it is not known which"},
    [PART_SERVED] = {"served", "being answered by storage"},
    [PART_QUEUED] = {"queued", "in line for storage"},
    [PART_OTHER_WAIT] = {"other waits", "on the network, or for no known reason"},
    [PART_STUCK] = {"stuck", "in a call that has not returned"},
    [PART_STARVED] = {"starved", "nothing to do"},
    [PART_LOCK_WAIT] = {"lock-wait", "waiting for a lock"},
    [PART_SEND] = {"send", "handing results over"},
    [PART_OTHER] = {"other", "in none of the other states"},
    [PART_HELD] = {"held", "held back by a limit or a gate"},
};

const char *part_name(enum part part)
{
    return words[part].name;
}

const char *part_meaning(enum part part)
{
    return words[part].meaning;
}

const char *part_short_name(enum part part)
{
    return part == PART_BLOCKED ? "storage" : part_name(part);
}

static double take(double *from, double most)
{
    double taken = fmin(*from, most);
    *from -= taken;
    return taken;
}

/* The slices and the park reasons divide the same time in two ways, and no counter says how they
 * cross. But idle reasons lie outside work, and listing and reading inside it. The rest of the time
 * outside work is put down to writing first, as that is how a send blocks, and then to the CPU. */
static void divide_work(struct parts *parts, const struct breakdown *time, double wall_ns)
{
    double park[WALKTOP_REASON_COUNT], work_ns = (double)time->attribution.work_ns;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        park[reason] = (double)time->park_ns[reason];
    double runnable = (double)time->cpu_ns + park[WALKTOP_REASON_SCHEDULER], running = runnable;
    double idle = park[WALKTOP_REASON_PEERS] + park[WALKTOP_REASON_MERGE_BACKPRESSURE] +
                  park[WALKTOP_REASON_OPERATOR_PENDING];
    double reading = park[WALKTOP_REASON_STORAGE_METADATA] + park[WALKTOP_REASON_STORAGE_READ];
    double writing = park[WALKTOP_REASON_STORAGE_WRITE] + park[WALKTOP_REASON_STORAGE_SYNC];
    double other = park[WALKTOP_REASON_NETWORK] + park[WALKTOP_REASON_UNATTRIBUTED];

    double outside =
        fmax((runnable + idle + reading + writing + other) * (1 - work_ns / wall_ns) - idle, 0);
    outside -= take(&writing, outside);
    outside -= take(&other, outside);
    take(&running, outside);
    double inside = running + reading + writing + other;
    if (!(inside > 0)) {
        parts->ns[PART_WORK] = work_ns;
        return;
    }
    double on_cpu = running > 0 ? running * (double)time->cpu_ns / runnable : 0;
    parts->ns[PART_ON_CPU] = work_ns * on_cpu / inside;
    parts->ns[PART_CPU_WAIT] = work_ns * fmax(running - on_cpu, 0) / inside;
    parts->ns[PART_BLOCKED] = work_ns * (reading + writing) / inside;
    parts->ns[PART_OTHER_WAIT] = work_ns * other / inside;
}

struct parts parts_of(const struct breakdown *time, uint64_t stuck_ns)
{
    const struct walktop_attribution *slices = &time->attribution;
    struct parts parts = {{[PART_STARVED] = (double)slices->starved_ns,
                           [PART_LOCK_WAIT] = (double)slices->lock_wait_ns,
                           [PART_SEND] = (double)slices->send_ns,
                           [PART_OTHER] = (double)activity_ns(slices, WALKTOP_ACTIVITY_OTHER)}};
    if (slices->work_ns > 0)
        divide_work(&parts, time, parts_total_ns(&parts) + (double)slices->work_ns);
    parts.ns[PART_STUCK] = take(&parts.ns[PART_BLOCKED], (double)stuck_ns);
    parts.ns[PART_HELD] = (double)time->held_ns;
    return parts;
}

void parts_divide(struct parts *parts, double queued_share)
{
    if (isnan(queued_share))
        return;
    parts->ns[PART_QUEUED] = take(&parts->ns[PART_BLOCKED], queued_share * parts->ns[PART_BLOCKED]);
    parts->ns[PART_SERVED] = take(&parts->ns[PART_BLOCKED], INFINITY);
}

void parts_add(struct parts *sum, const struct parts *parts)
{
    for (int part = 0; part < PART_COUNT; part++)
        sum->ns[part] += parts->ns[part];
}

static double sum_before(const struct parts *parts, int end)
{
    double sum = 0;
    for (int part = 0; part < end; part++)
        sum += parts->ns[part];
    return sum;
}

double parts_total_ns(const struct parts *parts)
{
    return sum_before(parts, PART_COUNT);
}

double part_share(const struct parts *parts, enum part part)
{
    return parts->ns[part] / parts_total_ns(parts);
}

double work_share(const struct parts *parts)
{
    return sum_before(parts, PART_STARVED) / parts_total_ns(parts);
}

enum part largest_part(const struct parts *parts)
{
    enum part largest = 0;
    for (enum part part = 1; part < PART_COUNT; part++)
        if (parts->ns[part] > parts->ns[largest])
            largest = part;
    return largest;
}

bool is_part_measured(const struct conditions *conditions, enum part part)
{
    switch (part) {
    case PART_WORK:
    case PART_OTHER:
        return true;
    case PART_STARVED:
    case PART_SEND:
        return measured(conditions, MEASURED_WAITS);
    case PART_LOCK_WAIT:
        return measured(conditions, MEASURED_LOCKS);
    case PART_HELD:
        return measured(conditions, MEASURED_CALLS);
    default:
        return measured(conditions, MEASURED_PARKS);
    }
}
