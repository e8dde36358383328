#include "watch/census.h"

#include <string.h>

#include "base/text.h"
#include "model/period.h"

/* A thread's name, switches and path cost more than its state, and are read less often: the more
 * threads, the less often. */
#define STATUS_GAP_NS NS_PER_S
#define LOCATION_GAP_NS (100 * NS_PER_MS)
#define GAP_PER_THREAD_NS (4 * NS_PER_MS)

/* An idle helper has lately worked less than this much of what the busiest thread has. So the
 * threads of a pool that is short of work, which are all alike, still count as starved. */
#define HELPER_SHARE 0.1
#define RECENT_NS (10 * NS_PER_S)

static void note_idling(struct census *census, struct followed_thread *thread,
                        const struct breakdown *change)
{
    const struct walktop_attribution *time = &change->attribution;
    thread->recent_ns += time->wall_ns;
    thread->recent_work_ns += time->work_ns + time->send_ns;
    if (thread->recent_ns > RECENT_NS) {
        thread->recent_ns /= 2;
        thread->recent_work_ns /= 2;
    }
    double share = (double)thread->recent_work_ns / (double)(thread->recent_ns + 1);
    if (share > census->busiest_so_far)
        census->busiest_so_far = share;
    if (share < HELPER_SHARE * census->busiest) {
        census->idle_peers_ns += change->park_ns[WALKTOP_REASON_PEERS];
        census->idle_pending_ns += change->park_ns[WALKTOP_REASON_OPERATOR_PENDING];
    }
}

static void book(struct census *census, struct followed_thread *thread,
                 const struct breakdown *change)
{
    note_idling(census, thread, change);
    breakdown_add(&census->sum, change);
    breakdown_add(&rows_at(&census->rows, &thread->seat)->breakdown, change);
}

static uint64_t storage_ns(const struct breakdown *breakdown)
{
    return period_storage_ns(&(struct period){.sum = *breakdown});
}

static void read_status(struct census *census, struct followed_thread *thread, uint64_t now_ns)
{
    char name[COMM_SIZE];
    struct switches switches;
    thread->status_at_ns = now_ns;
    if (!task_read_status(&thread->files, name, &switches, &thread->inner_id))
        return;
    account_note_switches(&thread->account, switches);
    if (thread->stage == STAGE_LIVE && strcmp(name, thread->name) != 0)
        rows_rename(&census->rows, &thread->seat, name);
    strcpy(thread->name, name);
}

/* A young thread is asked more often, since that is when it takes its name. */
static bool status_is_due(const struct census *census, const struct followed_thread *thread,
                          uint64_t now_ns)
{
    uint64_t longest_ns = max_u64(STATUS_GAP_NS, census->live_threads * GAP_PER_THREAD_NS);
    uint64_t age_ns = thread->status_at_ns - thread->first_seen_ns;
    return thread->account.ran_at_ns > thread->status_at_ns &&
           now_ns - thread->status_at_ns >= min_u64(2 * age_ns, longest_ns);
}

static void begin(struct census *census, struct followed_thread *thread,
                  const struct sighting *sighting, const struct sweep *sweep)
{
    thread->account = sweep->is_baseline ? account_open_running(sighting)
                                         : account_open_new(sighting, sweep->last_ns);
    thread->first_seen_ns = sighting->at_ns;
    read_status(census, thread, sighting->at_ns);
    thread->seat = rows_join(&census->rows, thread->files.tid, *thread->name ? thread->name : "?");
    thread->stage = STAGE_LIVE;
    census->threads++;
    census->live_threads++;
}

static void end(struct census *census, struct followed_thread *thread, uint64_t now_ns,
                const struct sweep *sweep)
{
    struct breakdown change = account_close(&thread->account, now_ns, sweep->period_ns);
    book(census, thread, &change);
    census->guessed_storage_ns += storage_ns(&change);
    rows_leave(&census->rows, &thread->seat);
    census->live_threads--;
}

static bool location_is_due(const struct census *census, const struct followed_thread *thread,
                            uint64_t now_ns)
{
    uint64_t ran_at_ns = thread->account.ran_at_ns;
    uint64_t gap_ns = max_u64(LOCATION_GAP_NS, census->live_threads * GAP_PER_THREAD_NS);
    bool newly_stalled = now_ns - ran_at_ns > LOCATION_GAP_NS;
    return thread->located_at_ns < ran_at_ns &&
           (newly_stalled || now_ns - thread->located_at_ns >= gap_ns);
}

/* A group shows the member that has been stalled longest, or else one that waits on storage. */
static void show_state(struct census *census, struct followed_thread *thread)
{
    const struct sighting *sighting = &thread->account.last;
    struct thread_sample *row = rows_at(&census->rows, &thread->seat);
    bool asleep = sighting->state == SIGHTED_ASLEEP;
    bool on_storage = asleep && sleep_is_storage(sighting->sleep);
    uint64_t stalled_ns = on_storage ? sighting->at_ns - thread->account.ran_at_ns : 0;
    if (stalled_ns < row->stalled_ns)
        return;
    row->stalled_ns = stalled_ns;
    row->activity = asleep ? sleep_activity(sighting->sleep) : WALKTOP_ACTIVITY_WORK;
    row->reason = asleep ? sleep_reason(sighting->sleep) : WALKTOP_REASON_SCHEDULER;
    if (asleep && !on_storage && !thread->seat.grouped)
        *row->location = '\0';
    if (!on_storage || !location_is_due(census, thread, sighting->at_ns))
        return;

    struct whereabouts whereabouts;
    thread->located_at_ns = sighting->at_ns;
    if (sighting_locate(&thread->files, sighting, &whereabouts)) {
        struct mount mount;
        if (viewpoint_resolve(&census->viewpoint, &thread->files, &whereabouts, sighting->at_ns,
                              &mount))
            places_note(&census->places, &mount, &whereabouts);
        if (strlen(census->viewpoint.root) > strlen("/"))
            census->caveats |= CAVEAT_OWN_PATHS;
        text_keep_tail(row->location, sizeof row->location, whereabouts.path);
    } else if (stalled_ns > 0) {
        *row->location = '\0'; /* an earlier call's path must not be blamed */
    }
}

/* Whether its id has passed to another thread, by reuse or by an exec. */
static bool is_replaced(const struct followed_thread *thread, const struct sighting *sighting)
{
    return thread->stage == STAGE_ENDED
               ? sighting->state != SIGHTED_ZOMBIE
               : thread->stage == STAGE_LIVE && sighting->cpu_ns < thread->account.last.cpu_ns;
}

/* The ticket with which it is inside the gate, or PLACE_FREE. */
static uint64_t find_ticket(const struct gate *gate, struct followed_thread *thread)
{
    for (unsigned used = gate ? gate_places_used(gate) : 0, tried = 0; tried < used; tried++) {
        unsigned index = (thread->gate_place + tried) % used;
        uint64_t ticket = gate->places[index].ticket;
        unsigned id = gate->places[index].thread;
        if (ticket > PLACE_OFFERED &&
            (id == (unsigned)thread->files.tid || id == (thread->inner_id | GATE_INNER_ID))) {
            thread->gate_place = index;
            return ticket;
        }
    }
    return PLACE_FREE;
}

/* `ticket` is from just before the sighting, and a call may have begun or ended since. */
static void check_gate(struct census *census, struct followed_thread *thread, struct gate *gate,
                       uint64_t ticket, const struct breakdown *change)
{
    if (!ticket && storage_ns(change) > 0 && !find_ticket(gate, thread))
        census->bypassed_ns += storage_ns(change);
    /* It opens a named pipe, or has jumped out of its call, and others need not wait for that. */
    if (ticket && thread->account.last.sleep == SLEEP_INPUT)
        gate_take_back(gate, &gate->places[thread->gate_place], ticket);
}

uint64_t census_look(struct census *census, struct followed_thread *thread,
                     const struct sweep *sweep, bool process_stopped)
{
    uint64_t ticket = find_ticket(sweep->gate, thread);
    struct sighting sighting = sighting_take(&thread->files, watch_clock_now_ns(sweep->clock));
    if (sighting.state == SIGHTED_GONE || is_replaced(thread, &sighting)) {
        if (thread->stage == STAGE_LIVE)
            end(census, thread, sighting.at_ns, sweep);
        thread->stage = STAGE_GONE;
        return 0;
    }
    if (thread->stage == STAGE_ENDED)
        return 0;
    /* A stopped thread still shows the call that it made last. */
    if (process_stopped)
        sighting.sleep = SLEEP_UNKNOWN;
    census->caveats |= sighting.caveats;
    if (thread->stage == STAGE_UNSEEN)
        begin(census, thread, &sighting, sweep);

    struct breakdown change = account_add(&thread->account, &sighting, sweep->period_ns);
    book(census, thread, &change);
    if (sweep->gate)
        check_gate(census, thread, sweep->gate, ticket, &change);
    show_state(census, thread);
    if (status_is_due(census, thread, sighting.at_ns))
        read_status(census, thread, sighting.at_ns);
    if (sighting.state == SIGHTED_ZOMBIE) {
        end(census, thread, sighting.at_ns, sweep);
        thread->stage = STAGE_ENDED;
    }
    return change.attribution.work_ns;
}

bool census_counts_waits(const struct census *census)
{
    return 10 * census->guessed_storage_ns <= storage_ns(&census->sum);
}

double census_bypassed_share(const struct census *census)
{
    uint64_t seen_ns = minus(storage_ns(&census->sum), census->guessed_storage_ns);
    return seen_ns ? (double)min_u64(census->bypassed_ns, seen_ns) / (double)seen_ns : 0;
}

void census_begin_sweep(struct census *census)
{
    census->busiest = census->busiest_so_far;
    census->busiest_so_far = 0;
    for (unsigned i = 0; i < census->rows.count; i++)
        census->rows.samples[i].stalled_ns = 0;
}

void census_reconcile(struct census *census, uint64_t cpu_ns)
{
    uint64_t unseen_ns = minus(cpu_ns, census->sum.cpu_ns);
    if (unseen_ns < proc_cpu_rounding_ns() / 2)
        return;
    struct breakdown change = {.attribution = {.wall_ns = unseen_ns, .work_ns = unseen_ns},
                               .cpu_ns = unseen_ns};
    breakdown_add(&census->sum, &change);
    breakdown_add(&rows_remainder(&census->rows)->breakdown, &change);
}
