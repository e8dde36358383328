/* The probes that say what a thread is doing. */
#include "probe/probe.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

enum walktop_activity walktop_set_activity(enum walktop_activity activity)
{
    struct probe *probe = current_probe;
    if (!probe)
        return WALKTOP_ACTIVITY_OTHER;
    if ((unsigned)activity >= ACTIVITY_COUNT)
        activity = WALKTOP_ACTIVITY_OTHER;
    return peek(&probe->books[BOOK_ACTIVITY]) == activity ? activity
                                                          : ledger_switch(probe, activity);
}

int walktop_lock(pthread_mutex_t *mutex)
{
    struct probe *probe = current_probe;
    if (!probe)
        return -pthread_mutex_lock(mutex);
    /* Counted first and read last, so that a poll never sees more contended than all. */
    publish_add(&probe->lock_ops, 1);
    int error = pthread_mutex_trylock(mutex);
    if (error != EBUSY)
        return -error;

    publish_add(&probe->lock_contended, 1);
    unsigned latched = probe_latch(probe, WALKTOP_REASON_PEERS);
    enum walktop_activity activity = ledger_switch(probe, WALKTOP_ACTIVITY_LOCK_WAIT);
    error = pthread_mutex_lock(mutex);
    ledger_switch(probe, activity);
    probe_latch(probe, latched);
    return -error;
}

void walktop_count_claim(void)
{
    if (current_probe)
        publish_add(&current_probe->claims, 1);
}

void walktop_count_entries(uint64_t count)
{
    if (current_probe)
        publish_add(&current_probe->entries, count);
}

void walktop_set_location(const char *text)
{
    struct probe *probe = current_probe;
    if (!probe)
        return;
    text_keep_tail(probe->location_text, sizeof probe->location_text, text ? text : "");
    size_t length = strlen(probe->location_text);

    sequence_step(&probe->location_sequence);
    publish(&probe->location_length, length);
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, probe->location_text + at, sizeof word);
        publish(&probe->location[at / sizeof word], word);
    }
    sequence_step(&probe->location_sequence);
}
