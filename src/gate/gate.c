/* There is no count of who is inside or who waits, since a killed thread would leave it wrong. A
 * place is taken by one compare-and-swap on its ticket. The bell works as the word of a futex mutex
 * does: a thread sets it before it sleeps, one that leaves clears it and wakes a sleeper, and that
 * sleeper sets it again for the others. Operations on both are sequentially consistent, so either
 * the sleeper sees the free place or the leaver sees the bell.
 *
 * The pace books each permit one interval after the last. */
#include "gate/gate.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"

#define TIME_SLICE_NS (100 * NS_PER_MS)
/* A shorter stretch is taken for CPU time, because asking the kernel would add too much to it. */
#define BRIEF_NS (20 * NS_PER_US)
/* Threads wake late, so permits that were missed this recently may still be taken. */
#define CATCH_UP_NS (30 * NS_PER_MS)
/* As many places go without a deposit as there are permits in this time, and always one. */
#define CREDIT_NS (50 * NS_PER_MS)
/* A place that is unused for this long needs a new deposit. */
#define RESTED_NS NS_PER_S

/* Returns a count, or a negative errno. */
static long futex(atomic_uint *word, int operation, unsigned value, uintptr_t more)
{
    int error = errno;
    long result = syscall(SYS_futex, word, operation, value, more, word);
    result = result < 0 ? -errno : result;
    errno = error;
    return result;
}

/* Returns whether it slept. */
static bool sleep_on(atomic_uint *word, unsigned value, uint64_t longest_ns)
{
    struct timespec timeout = timespec_of(min_u64(longest_ns, GATE_NAP_NS));
    return futex(word, FUTEX_WAIT, value, (uintptr_t)&timeout) != -EAGAIN;
}

/* Returns whether it woke a thread. */
static bool ring(struct gate *gate)
{
    return gate->bell && atomic_exchange(&gate->bell, 0) &&
           futex(&gate->bell, FUTEX_WAKE, 1, 0) > 0;
}

/* A beat in the future comes from another time namespace, where no time of this gate holds. */
static bool is_abandoned(const struct gate *gate, uint64_t now_ns)
{
    uint64_t beat_ns = peek(&gate->beat_ns);
    return beat_ns && max_u64(now_ns, beat_ns) - min_u64(now_ns, beat_ns) > GATE_ABANDONED_NS;
}

static bool swap_ticket(struct gate_place *place, uint64_t from, uint64_t to)
{
    return atomic_compare_exchange_strong(&place->ticket, &from, to);
}

/* Gives a place that is on offer to a sleeper, or to anybody if there is none. */
static void pass_on(struct gate *gate, struct gate_place *place)
{
    if (!ring(gate) && swap_ticket(place, PLACE_OFFERED, PLACE_FREE))
        ring(gate);
}

static void settle(struct gate_visitor *visitor, uint64_t now_ns)
{
    int error = errno;
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    visitor->switches = (uint64_t)usage.ru_nvcsw;
    visitor->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID); /* getrusage's is up to a tick old */
    visitor->settled_ns = now_ns;
    errno = error;
}

/* Whatever the thread slept in since it was last seen must not be charged to this work. */
static void begin_work(struct gate_visitor *visitor, struct gate_pass *pass, uint64_t now_ns)
{
    if (now_ns - visitor->seen_ns >= BRIEF_NS)
        settle(visitor, now_ns);
    visitor->seen_ns = pass->since_ns = now_ns;
    publish(&pass->place->working_since_ns, now_ns);
}

/* ---- Entering ---- */

static unsigned open_places(const struct gate *gate)
{
    return gate->paused ? 0 : (unsigned)min_u64(gate->size, MAX_WORKERS);
}

static bool take(struct gate_place *place, uint64_t ticket, bool has_waited)
{
    uint64_t found = place->ticket;
    return found <= (has_waited ? PLACE_OFFERED : PLACE_FREE) && swap_ticket(place, found, ticket);
}

static struct gate_place *take_any(struct gate *gate, struct gate_visitor *visitor, uint64_t ticket,
                                   bool has_waited)
{
    unsigned size = open_places(gate);
    if (visitor->place < (size < gate->used ? size : gate->used) &&
        take(&gate->places[visitor->place], ticket, has_waited))
        return &gate->places[visitor->place];
    for (unsigned index = 0; index < size; index++) {
        if (!take(&gate->places[index], ticket, has_waited))
            continue;
        for (unsigned used = gate->used; used <= index;)
            if (atomic_compare_exchange_weak(&gate->used, &used, index + 1))
                break;
        visitor->place = index;
        return &gate->places[index];
    }
    return NULL;
}

/* Several places may have come free while the bell was clear. */
static void ring_if_room(struct gate *gate)
{
    for (unsigned index = 0, size = open_places(gate); index < size; index++)
        if (gate->places[index].ticket <= PLACE_OFFERED) {
            pass_on(gate, &gate->places[index]);
            return;
        }
}

static uint64_t ticket_at(uint64_t now_ns)
{
    return (now_ns + 2) & ~UINT64_C(1);
}

static struct gate_place *await_place(struct gate *gate, struct gate_visitor *visitor,
                                      uint64_t *now_ns)
{
    for (bool has_waited = false; !is_abandoned(gate, *now_ns);) {
        gate->bell = 1;
        struct gate_place *place = take_any(gate, visitor, ticket_at(*now_ns), has_waited);
        if (place) {
            publish(&place->kept_since_ns, *now_ns);
            ring_if_room(gate);
            return place;
        }
        bool paused = gate->paused;
        has_waited |= sleep_on(&gate->bell, 1, GATE_NAP_NS);
        uint64_t before_ns = *now_ns;
        *now_ns = monotonic_ns();
        if (!paused) /* a nap that is much longer was a stop */
            gate->waited_ns += min_u64(*now_ns - before_ns, 2 * GATE_NAP_NS);
    }
    return NULL;
}

void gate_enter(struct gate *gate, struct gate_visitor *visitor, struct gate_pass *pass,
                enum call_kind call)
{
    uint64_t now_ns = monotonic_ns();
    struct gate_place *place = take_any(gate, visitor, ticket_at(now_ns), false);
    if (!place)
        place = await_place(gate, visitor, &now_ns);
    *pass = (struct gate_pass){place, ticket_at(now_ns), .since_ns = now_ns};
    if (!place)
        return;
    atomic_store_explicit(&place->thread, visitor->thread, memory_order_relaxed);
    atomic_store_explicit(&place->call, call, memory_order_relaxed);
    begin_work(visitor, pass, now_ns);
}

/* ---- The pace ---- */

/* When something that was due at `due_ns` is due under a new interval. */
static uint64_t rescaled(uint64_t due_ns, uint64_t now_ns, uint64_t old_ns, uint64_t new_ns)
{
    double left = old_ns ? (double)minus(due_ns, now_ns) / (double)old_ns : 0;
    return now_ns + (uint64_t)(left * (double)new_ns);
}

static uint64_t book_permit(struct gate *gate, uint64_t now_ns, uint64_t interval_ns)
{
    uint64_t last_ns = gate->permit_ns, due_ns;
    do
        due_ns = max_u64(last_ns + interval_ns, minus(now_ns, CATCH_UP_NS));
    while (!atomic_compare_exchange_weak(&gate->permit_ns, &last_ns, due_ns));
    return due_ns;
}

/* It is written seldom, since neighbours share its cache line. Returns how long ago it last was. */
static uint64_t note_use(struct gate *gate, const struct gate_place *place, uint64_t now_ns)
{
    published *used_ns = &gate->used_ns[place - gate->places];
    uint64_t age_ns = minus(now_ns, peek(used_ns));
    if (age_ns > RESTED_NS / 8)
        publish(used_ns, now_ns);
    return age_ns;
}

void gate_pace(struct gate *gate, struct gate_visitor *visitor, struct gate_pass *pass)
{
    uint64_t interval_ns = peek(&gate->interval_ns);
    struct gate_place *place = pass->place;
    if (!interval_ns || !place || peek(&place->ticket) != pass->ticket)
        return;
    uint64_t now_ns = monotonic_ns();
    /* The keeper may come back, and would find all the calls since then owing. */
    if (is_abandoned(gate, now_ns))
        return;
    uint64_t due_ns = book_permit(gate, now_ns, interval_ns);
    note_use(gate, place, now_ns);
    if (due_ns <= now_ns)
        return;
    publish(&place->working_since_ns, 0);
    for (;;) {
        unsigned turns = gate->turns;
        uint64_t before_ns = now_ns, next_interval_ns = peek(&gate->interval_ns);
        due_ns = rescaled(due_ns, now_ns, interval_ns, next_interval_ns);
        interval_ns = next_interval_ns;
        bool paused = gate->paused;
        if ((due_ns <= now_ns && !paused) || is_abandoned(gate, now_ns))
            break;
        publish(&place->held_since_ns, now_ns);
        sleep_on(&gate->turns, turns, paused ? GATE_NAP_NS : due_ns - now_ns);
        now_ns = monotonic_ns();
        if (peek(&place->ticket) != pass->ticket)
            return;
        publish(&place->held_since_ns, 0);
        if (paused)
            due_ns += now_ns - before_ns;
        else
            publish_add(&place->held_ns, now_ns - before_ns);
    }
    note_use(gate, place, now_ns);
    if (pass->ticket % 2 == 0)
        begin_work(visitor, pass, now_ns);
}

void gate_take_deposit(struct gate *gate, struct gate_visitor *visitor, struct gate_pass *pass)
{
    if (pass->place && note_use(gate, pass->place, pass->since_ns) > RESTED_NS &&
        (uint64_t)(pass->place - gate->places) * peek(&gate->interval_ns) > CREDIT_NS)
        gate_pace(gate, visitor, pass);
}

/* ---- Leaving ---- */

/* Divides work that was not brief. Returns whether the thread slept in it. */
static bool book_sleep(const struct gate *gate, struct gate_visitor *visitor,
                       struct gate_pass *pass, uint64_t now_ns)
{
    struct gate_place *place = pass->place;
    uint64_t off_ns = now_ns - pass->since_ns, waits = 1;
    if (visitor) {
        struct gate_visitor before = *visitor;
        settle(visitor, now_ns);
        /* Between that settlement and this work there were only brief stretches. */
        uint64_t cpu_before_ns = before.cpu_ns + minus(pass->since_ns, before.settled_ns);
        off_ns = minus(off_ns, minus(visitor->cpu_ns, cpu_before_ns));
        /* One call may send several requests, and a time for each varies far less. A child of vfork
         * has this visitor, but counts its switches from zero. */
        waits = minus(visitor->switches, before.switches);
        if (waits == 0) {
            publish_add(&place->scheduler_ns, off_ns);
            return false;
        }
    }
    pass->waits = waits;
    publish_add(&place->slow_calls, 1);
    if (off_ns < peek(&gate->local_ns))
        publish_add(&place->local_ns, off_ns);
    else
        publish_add(&place->waits, waits);
    publish_add(&place->blocked_ns, off_ns);
    if (place->call == CALL_READ)
        publish_add(&place->reading_ns, off_ns);
    return true;
}

enum gate_outcome gate_finish(struct gate *gate, struct gate_visitor *visitor,
                              struct gate_pass *pass, uint64_t done)
{
    struct gate_place *place = pass->place;
    if (!place)
        return GATE_LOST;
    uint64_t now_ns = monotonic_ns(), work_ns = minus(now_ns, pass->since_ns);
    if (!swap_ticket(place, pass->ticket, pass->ticket | 1)) {
        gate->late_calls++;
        gate->late_ns += work_ns;
        pass->place = NULL;
        return GATE_LOST;
    }
    pass->ticket |= 1;
    publish(&place->working_since_ns, 0);
    bool blocked = work_ns >= BRIEF_NS && book_sleep(gate, visitor, pass, now_ns);
    publish_add(&place->work_ns, work_ns);
    publish_add(&place->calls, 1);
    publish_add(&place->entries, done);
    pass->since_ns = now_ns;
    if (visitor)
        visitor->seen_ns = now_ns;
    return blocked ? GATE_BLOCKED : GATE_QUICK;
}

void gate_leave(struct gate *gate, struct gate_pass *pass)
{
    struct gate_place *place = pass->place;
    if (!place)
        return;
    pass->place = NULL;
    bool offers = gate->bell && pass->since_ns > peek(&place->kept_since_ns) + TIME_SLICE_NS &&
                  place < gate->places + open_places(gate);
    if (!swap_ticket(place, pass->ticket, offers ? PLACE_OFFERED : PLACE_FREE))
        return;
    if (offers)
        pass_on(gate, place);
    else
        ring(gate);
}

/* ---- For the keeper ---- */

void gate_take_back(struct gate *gate, struct gate_place *place, uint64_t ticket)
{
    uint64_t now_ns = monotonic_ns();
    struct gate_pass pass = {place, ticket_at(now_ns) | 1, .since_ns = now_ns};
    if (!swap_ticket(place, ticket, pass.ticket))
        return;
    uint64_t since_ns = atomic_exchange(&place->working_since_ns, 0);
    uint64_t work_ns = since_ns ? minus(now_ns, since_ns) : 0;
    publish(&place->held_since_ns, 0);
    publish_add(work_ns < GATE_ASLEEP_NS ? &place->work_ns : &place->lost_ns, work_ns);
    gate_leave(gate, &pass);
}

void gate_turn(struct gate *gate, unsigned size, uint64_t interval_ns, bool paused)
{
    unsigned places = open_places(gate);
    uint64_t old_interval_ns = peek(&gate->interval_ns);
    bool pace_changes = interval_ns != old_interval_ns || paused != gate->paused;
    if (interval_ns != old_interval_ns) {
        uint64_t now_ns = monotonic_ns(), last_ns = gate->permit_ns;
        /* A permit in the past stays there, or frequent turns would put off the next for ever. */
        while (last_ns > now_ns && !atomic_compare_exchange_weak(
                                       &gate->permit_ns, &last_ns,
                                       rescaled(last_ns, now_ns, old_interval_ns, interval_ns)))
            continue;
    }
    gate->size = size;
    gate->paused = paused;
    publish(&gate->interval_ns, interval_ns);
    if (pace_changes) {
        gate->turns++;
        futex(&gate->turns, FUTEX_WAKE, INT_MAX, 0);
    }
    if (open_places(gate) > places) {
        gate->bell = 0;
        futex(&gate->bell, FUTEX_WAKE, INT_MAX, 0);
    }
}

unsigned gate_sleepers(struct gate *gate)
{
    /* This wakes none, and moves all to the futex that they are on. The kernel counts them. */
    long count = futex(&gate->bell, FUTEX_REQUEUE, 0, INT_MAX);
    return count > 0 ? (unsigned)count : 0;
}
