#include "control/pilot_state.h"

#include <math.h>
#include <string.h>

struct decision *pilot_decide(struct autopilot *pilot, unsigned workers, enum decision_reason code)
{
    struct steering_status *status = pilot->status;
    if (status->decision_count == MAX_DECISIONS)
        memmove(status->decisions, status->decisions + 1,
                --status->decision_count * sizeof *status->decisions);
    struct decision *decision = &status->decisions[status->decision_count++];
    *decision = (struct decision){pilot_now_ns(pilot), pilot->workers, workers, "", code, NAN};
    status->decisions_made++;
    pilot->workers = workers;
    return decision;
}

void pilot_stay(struct autopilot *pilot, enum decision_reason code)
{
    const struct steering_status *status = pilot->status;
    if (status->decision_count == 0 || status->decisions[status->decision_count - 1].code != code)
        pilot_decide(pilot, pilot->workers, code);
}
