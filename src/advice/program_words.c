/* The verdict on a watched or steered program, in words. */
#include <math.h>
#include <string.h>

#include "advice/peer_flags.h"
#include "advice/program.h"
#include "advice/sentences.h"

struct program_subject {
    char text[sizeof(struct figure) + TEXT_ESCAPED_SIZE(sizeof((struct watched *)NULL)->program)];
};

static struct program_subject name_of(const struct diagnosis *diagnosis, const char *before)
{
    const char *name = diagnosis->run->now.watched.program;
    struct program_subject subject;
    char *end = stpcpy(subject.text, before);
    text_escape(end, (size_t)(subject.text + sizeof subject.text - end),
                *name     ? name
                : *before ? "the program"
                          : "The program",
                TEXT_SHOWN);
    return subject;
}

static struct program_subject subject_of(const struct diagnosis *diagnosis)
{
    struct figure part =
        figure_of("For %.0f%% of the run, ", as_percent(diagnosis->focus.share_of_run));
    return name_of(diagnosis, is_of_a_part(diagnosis) ? part.text : "");
}

/* `doing` is such as "waiting for". */
static void say_threads(struct verdict *verdict, const struct diagnosis *diagnosis, double threads,
                        const char *doing, const char *object)
{
    const struct snapshot *now = &diagnosis->run->now;
    if (now->watched.threads == 1 || (threads < 1.1 && program_has_one_worker(now)))
        say(verdict, "%s %s one thread%s, %s %s %.0f%% of the time.", subject_of(diagnosis).text,
            tense(diagnosis, "has", "had"), now->watched.threads == 1 ? "" : " at work", doing,
            object, as_percent(threads));
    else
        say(verdict, "%s %s %.*f threads %s %s, on average.", subject_of(diagnosis).text,
            tense(diagnosis, "has", "had"), threads < 10, threads, doing, object);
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
        say(verdict, "Run walktop --tune %s%s%s to find the best count, and give it that with %sN.",
            quote, root, quote, option);
    else
        say(verdict, "Run walktop --tune %s%s%s to see how many calls the storage takes at once.",
            quote, root, quote);
    if (option && !*option)
        say(verdict, "It has no flag for more threads, so run one copy for each such call, each on "
                     "its own part of the tree.");
}

static void say_program_storage(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct period *period = &diagnosis->focus.main.period;
    enum walktop_reason chief = chief_storage_reason(period);
    double threads = period_threads_in(period, chief), all = period_waiting_threads(period);
    /* Without the call, a request to a file server does not show what it is for. */
    bool mixed = threads < all * 2 / 3 || diagnosis->run->now.caveats & CAVEAT_CALLS_HIDDEN;
    say_threads(verdict, diagnosis, mixed ? all : threads, "waiting for",
                mixed ? "storage" : storage_object(diagnosis, chief));
    if (diagnosis->basis == BASIS_CLIENT_LIMIT) {
        say_client_limit(verdict, diagnosis);
        return;
    }
    if (diagnosis->basis == BASIS_LONG_QUEUE)
        say(verdict, "Most of them only wait in a queue, and about %.0f would get as much done.",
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
        say_threads(verdict, diagnosis, period_threads_in(period, WALKTOP_REASON_SCHEDULER),
                    "waiting for", "a CPU");
        say(verdict, "It gets only %.1f CPUs, since other programs or a limit take the rest.",
            period_cpus(period));
        break;
    case BOTTLENECK_CPU:
    case BOTTLENECK_COMPUTING:
        say_threads(verdict, diagnosis, period_cpus(period), "running on", "a CPU");
        say(verdict, diagnosis->focus.main.bottleneck == BOTTLENECK_CPU
                         ? "The CPUs are full, so more threads cannot help."
                         : "Faster storage would not help much.");
        break;
    case BOTTLENECK_LOCK_WAIT:
        say_threads(verdict, diagnosis, period_threads_in(period, WALKTOP_REASON_PEERS),
                    "waiting for", "a lock");
        say(verdict, "Faster storage or more threads would not help.");
        break;
    case BOTTLENECK_STARVED:
        say(verdict, "%s %s idle %.0f%% of the time.", subject_of(diagnosis).text,
            tense(diagnosis, "is", "was"), as_percent(fmax(1 - period_working_threads(period), 0)));
        say(verdict, "It waits for input, a timer or a socket that it polls, and not for storage "
                     "or a CPU.");
        break;
    case BOTTLENECK_NETWORK:
        say_threads(verdict, diagnosis, network, "waiting for", "the network");
        say(verdict, "The limit is the network, or what is at its other end.");
        return;
    case BOTTLENECK_SEND:
        say_threads(verdict, diagnosis,
                    period_threads_in(period, WALKTOP_REASON_MERGE_BACKPRESSURE), "waiting for",
                    "a full pipe or terminal");
        say(verdict, "Whatever reads its output is the limit.");
        break;
    default:
        say(verdict, "%s %s.", subject_of(diagnosis).text,
            period_threads_in(period, WALKTOP_REASON_UNATTRIBUTED) < 0.25
                ? "was not seen for long enough to say what limits it"
            : caveats & CAVEAT_SLEEP_HIDDEN
                ? "mostly sleeps, and only its own user or root may see why"
            : caveats & CAVEAT_IO_URING
                ? "mostly sleeps, and what it asks of io_uring cannot be seen"
                : "is mostly stopped, or sleeps in calls that do not show what it waits for");
    }
    if (network > period_cpus(period) + period_waiting_threads(period) && network >= 1)
        say(verdict, "Another %.1f threads wait for the network.", network);
}

/* ---- Behind a gate ---- */

void say_few_threads(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const char *option = peer_option(diagnosis->run->now.watched.program);
    if (!(diagnosis->enough >= 1))
        say(verdict, "The program makes hardly any calls, so there is nothing to steer.");
    else
        say(verdict,
            "The program makes only %s%.0f call%s at once, so raising walktop's count cannot help.",
            diagnosis->enough > 1 ? "about " : "", diagnosis->enough, plural(diagnosis->enough));
    if (diagnosis->ceiling != CEILING_CLIENT)
        return;
    if (option && !*option)
        say(verdict, "The storage has room for more, so run several copies on parts of the tree.");
    else
        say(verdict, "There is room for more, so start it with more threads%s.",
            option ? figure_of(", through %sN", option).text : "");
}

void say_steered_program(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const char *program = diagnosis->run->now.watched.program;
    struct peer_flag flag = peer_flag(program, diagnosis->advice.workers);
    if (diagnosis->firm && *flag.flag)
        say(verdict, "To get that without walktop, run %s with %s.", name_of(diagnosis, "").text,
            flag.flag);
}
