#include "analysis/steering.h"

#include <stdlib.h>

struct steering {
    struct steering_limits limits;
    struct steering_status *status;
};

struct steering *steering_create(struct steering_limits limits, struct steering_status *status)
{
    struct steering *steering = calloc(1, sizeof *steering);
    if (steering)
        *steering = (struct steering){limits, status};
    return steering;
}

void steering_destroy(struct steering *steering)
{
    free(steering);
}

void steering_set_pilot(struct steering *steering, enum pilot pilot, struct setting setting)
{
    (void)setting;
    steering->status->pilot = pilot;
}

struct setting steering_step(struct steering *steering, const struct frame *frame)
{
    (void)steering;
    return frame->setting;
}

uint64_t steering_wait_ns(const struct steering *steering)
{
    (void)steering;
    return UINT64_MAX;
}

void steering_finish(struct steering *steering)
{
    (void)steering;
}
