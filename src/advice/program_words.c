/* The verdict on a watched program, in words. */
#include <math.h>
#include <string.h>

#include "advice/peer_flags.h"
#include "advice/program.h"
#include "advice/sentences.h"

struct program_subject {
    char text[sizeof(struct figure) + TEXT_ESCAPED_SIZE(sizeof((struct watched *)NULL)->program)];
};

static struct program_subject subject_of(const struct diagnosis *diagnosis)
{
    const char *name = diagnosis->run->now.watched.program;
    struct program_subject subject;
    char *end = stpcpy(subject.text, part_of_run(diagnosis->focus.share_of_run).text);
    text_escape(end, (size_t)(subject.text + sizeof subject.text - end),
                *name ? name : "the program", TEXT_SHOWN);
    return subject;
}

/* `waits` is "on" or "for"; NULL for threads that run. */
static void say_threads(struct verdict *verdict, const struct diagnosis *diagnosis, double threads,
                        const char *waits, const char *object)
{
    const struct snapshot *now = &diagnosis->run->now;
    if (now->watched.threads == 1 || (threads < 1.1 && program_has_one_worker(now)))
        say(verdict, "%s has one thread%s, which %s %s %s %.0f%% of the time.",
            subject_of(diagnosis).text, now->watched.threads == 1 ? "" : " at work",
            waits ? "waits" : "is", waits ? waits : "on", object, as_percent(threads));
    else
        say(verdict, "%s has %.*f threads %s%s %s, on average.", subject_of(diagnosis).text,
            threads < 10, threads, waits ? "waiting " : "", waits ? waits : "on", object);
}

static void say_how_to_tune(struct verdict *verdict, const struct run *run)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+,:@%=";
    const char *root = run->conditions.root_count ? run->conditions.roots[0].path : "";
    const char *option = peer_option(run->now.watched.program);
    /* A path is given only if it can be pasted as it stands. */
    if (!*root || strcmp(quote_path(root).text, root) != 0 || strchr(root, '\'') ||
        run->now.caveats & CAVEAT_OWN_PATHS)
        root = "DIR";
    const char *quote = root[strspn(root, plain)] ? "'" : "";
    if (option && *option)
        say(verdict, "Set its threads with %sN; to find N: walktop --tune %s%s%s", option, quote,
            root, quote);
    else
        say(verdict, "%s: walktop --tune %s%s%s",
            option
                ? "It has no flag for more, so run several on parts of the tree; to find how many"
                : "To see how many at once the storage takes",
            quote, root, quote);
}

static void say_program_storage(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct period *period = &diagnosis->focus.main.period;
    enum walktop_reason chief = chief_storage_reason(period);
    double threads = period_threads_in(period, chief), all = period_waiting_threads(period);
    /* Without the call, a request to a file server does not show what it is for. */
    bool mixed = threads < all * 2 / 3 || diagnosis->run->now.caveats & CAVEAT_CALLS_HIDDEN;
    say_threads(verdict, diagnosis, mixed ? all : threads, "on",
                mixed ? "storage" : storage_object(chief));
    if (diagnosis->basis == BASIS_CLIENT_LIMIT) {
        say_client_limit(verdict, diagnosis);
        return;
    }
    if (diagnosis->basis == BASIS_LONG_QUEUE)
        say(verdict, "That overloads the storage: about %.0f would get as much done.",
            diagnosis->enough);
    if (chief == WALKTOP_REASON_STORAGE_METADATA)
        say_how_to_tune(verdict, diagnosis->run);
    else
        say(verdict, "The Storage view shows how long each request takes.");
}

void say_program(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct period *period = &diagnosis->focus.main.period;
    unsigned caveats = diagnosis->run->now.caveats;
    double network = period_threads_in(period, WALKTOP_REASON_NETWORK);
    switch (diagnosis->focus.main.bottleneck) {
    case BOTTLENECK_STORAGE:
        say_program_storage(verdict, diagnosis);
        break;
    case BOTTLENECK_SCHEDULER:
        say_threads(verdict, diagnosis, period_threads_in(period, WALKTOP_REASON_SCHEDULER), "for",
                    "a CPU");
        say(verdict, "It gets %.1f CPUs, as other processes or a limit take the rest.",
            period_cpus(period));
        break;
    case BOTTLENECK_CPU:
    case BOTTLENECK_COMPUTING:
        say_threads(verdict, diagnosis, period_cpus(period), NULL, "a CPU");
        say(verdict, diagnosis->focus.main.bottleneck == BOTTLENECK_CPU
                         ? "The CPUs are full, so more threads cannot help."
                         : "Faster storage would not help much.");
        break;
    case BOTTLENECK_LOCK_WAIT:
        say_threads(verdict, diagnosis, period_threads_in(period, WALKTOP_REASON_PEERS), "for",
                    "a lock");
        say(verdict, "Faster storage or more threads would not help.");
        break;
    case BOTTLENECK_STARVED:
        say(verdict, "%s is idle %.0f%% of the time.", subject_of(diagnosis).text,
            as_percent(fmax(1 - period_working_threads(period), 0)));
        say(verdict, "It waits for input, a timer or a socket that it polls, and not for storage "
                     "or a CPU.");
        break;
    case BOTTLENECK_NETWORK:
        say_threads(verdict, diagnosis, network, "on", "a socket");
        say(verdict, "The limit is the network, or what is at its other end.");
        return;
    case BOTTLENECK_SEND:
        say_threads(verdict, diagnosis,
                    period_threads_in(period, WALKTOP_REASON_MERGE_BACKPRESSURE), "on",
                    "a full pipe or terminal");
        say(verdict, "Whatever reads its output is the limit.");
        break;
    default:
        say(verdict, "%s %s.", subject_of(diagnosis).text,
            period_threads_in(period, WALKTOP_REASON_UNATTRIBUTED) < 0.25
                ? "was seen too little to say"
            : caveats & CAVEAT_SLEEP_HIDDEN
                ? "mostly sleeps, and only its own user or root may see why"
            : caveats & CAVEAT_IO_URING
                ? "mostly sleeps, and what it asks of io_uring cannot be seen"
                : "is mostly stopped, or in calls that do not say why");
    }
    if (network > period_cpus(period) + period_waiting_threads(period) && network >= 1)
        say(verdict, "Another %.1f threads wait on sockets.", network);
}
