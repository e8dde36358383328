#include "walk/pace.h"

#include "base/common.h"

#define CATCH_UP_NS (30 * NS_PER_MS)
#define SILENCE_NS (200 * NS_PER_MS)

uint64_t pace_advance(struct pace *pace, struct pace_waiter *waiter, bool join, uint64_t now_ns)
{
    pthread_mutex_lock(&pace->lock);
    uint64_t interval_ns = peek(&pace->interval_ns);
    if (join) {
        waiter->next = NULL;
        waiter->waiting = true;
        *(pace->first ? &pace->last->next : &pace->first) = waiter;
        pace->last = waiter;
    }
    /* When the cap is raised, the time before does not count as permits missed at the new rate. */
    if (interval_ns < pace->known_interval_ns)
        pace->permit_ns = max_u64(pace->permit_ns, minus(now_ns, interval_ns));
    const struct pace_waiter *timekeeper =
        interval_ns == pace->known_interval_ns ? pace->first : NULL;
    pace->known_interval_ns = interval_ns;
    uint64_t owed = peek(&pace->owed), gap_ns = (owed + 1) * interval_ns;
    bool after_silence = now_ns > pace->given_ns + gap_ns + SILENCE_NS || !pace->given_ns;
    uint64_t due_ns =
        after_silence ? now_ns : max_u64(pace->permit_ns + gap_ns, minus(now_ns, CATCH_UP_NS));
    if (pace->first && (due_ns <= now_ns || !interval_ns))
        atomic_fetch_sub(&pace->owed, owed);
    for (struct pace_waiter *next; (next = pace->first) && (due_ns <= now_ns || !interval_ns);) {
        pace->first = next->next;
        pace->permit_ns = due_ns;
        pace->given_ns = now_ns;
        due_ns += interval_ns;
        next->waiting = false;
        if (next != waiter)
            bell_ring(next->bell);
    }
    if (pace->first && pace->first != timekeeper && pace->first != waiter)
        bell_ring(pace->first->bell);
    uint64_t deadline_ns = pace->first == waiter ? due_ns : NO_DEADLINE;
    pthread_mutex_unlock(&pace->lock);
    return deadline_ns;
}

void pace_wake(struct pace *pace)
{
    pthread_mutex_lock(&pace->lock);
    if (pace->first && peek(&pace->interval_ns) != pace->known_interval_ns)
        bell_ring(pace->first->bell);
    pthread_mutex_unlock(&pace->lock);
}

void pace_leave(struct pace *pace, struct pace_waiter *waiter)
{
    pthread_mutex_lock(&pace->lock);
    if (waiter->waiting) {
        struct pace_waiter *before = NULL, **link = &pace->first;
        for (; *link != waiter; link = &before->next)
            before = *link;
        *link = waiter->next;
        if (pace->last == waiter)
            pace->last = before;
        if (!before && pace->first)
            bell_ring(pace->first->bell);
        waiter->waiting = false;
    }
    pthread_mutex_unlock(&pace->lock);
}
