#include "evidence/work.h"

#include <math.h>

#include "base/common.h"
#include "base/format.h"

#define LISTING_CALLS 3.0 /* an open, a listing, and the one that finds its end */
/* Waits for each entry. Between these, the listings wait and most entries do not. */
#define FEW_WAITS 0.01
#define MOST_WAITS 0.8
#define MOST_LISTING_WAITS 12.0 /* with more, the waits are for something other than listings */

#define WINDOW_NS (10 * NS_PER_S)
#define ENOUGH_NS (3 * NS_PER_S)
#define ENOUGH_CLAIMS 2.0 /* by each worker */

double work_in(const struct breakdown *sum, enum cost_unit unit)
{
    double entries = (double)sum->entries, calls = (double)sum->calls;
    switch (unit) {
    case UNIT_ENTRIES:
        return (calls + entries) / 2;
    case UNIT_CALLS:
        return calls / LISTING_CALLS;
    case UNIT_LISTINGS:
        return (calls - entries) / LISTING_CALLS;
    default:
        return (double)sum->waits;
    }
}

double work_rate(const struct period *period, enum cost_unit unit)
{
    return fmax(work_in(&period->sum, unit), 0) / (double)period->duration_ns;
}

double work_unit_ns(const struct period *period, enum cost_unit unit)
{
    return (double)period->sum.attribution.work_ns / fmax(work_in(&period->sum, unit), 1);
}

enum cost_unit likeliest_unit(const struct breakdown *sum)
{
    double waits = (double)sum->waits, entries = work_in(sum, UNIT_ENTRIES);
    if (entries == 0 && waits > 0)
        return UNIT_WAITS;
    if (sum->calls > 0 && sum->calls < sum->entries)
        return UNIT_CALLS;
    bool listings_wait = waits > FEW_WAITS * entries && waits < MOST_WAITS * entries &&
                         waits <= MOST_LISTING_WAITS * work_in(sum, UNIT_LISTINGS);
    return listings_wait ? UNIT_LISTINGS : UNIT_ENTRIES;
}

void unit_choice_feed(struct unit_choice *choice, const struct period *step, unsigned chunk)
{
    breakdown_add(&choice->latest, &step->sum);
    choice->latest_ns += step->duration_ns;
    struct breakdown both = choice->earlier;
    breakdown_add(&both, &choice->latest);
    /* A worker reports its waits at the end of a claim, so the first claims show too few. */
    double listings = work_in(&both, both.calls < both.entries ? UNIT_CALLS : UNIT_LISTINGS);
    double workers = ratio(choice->latest.attribution.wall_ns, choice->latest_ns);
    if (listings >= ENOUGH_CLAIMS * chunk * fmax(workers, 1) || choice->latest_ns >= ENOUGH_NS)
        choice->unit = likeliest_unit(&both);
    if (choice->latest_ns >= WINDOW_NS)
        *choice = (struct unit_choice){choice->unit, .earlier = choice->latest};
}
