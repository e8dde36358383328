#include "advice/sentences.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "advice/words.h"

void say(struct verdict *verdict, const char *format, ...)
{
    if (verdict->sentence_count == MAX_SENTENCES)
        return;
    char sentence[VERDICT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (strlen(verdict->text) + 1 + strlen(sentence) >= sizeof verdict->text)
        return; /* half a sentence would be worse than none */
    text_append(verdict->text, sizeof verdict->text, "%s%s", *verdict->text ? " " : "", sentence);
    verdict->sentence_ends[verdict->sentence_count++] = (unsigned)strlen(verdict->text);
}

double as_percent(double share)
{
    return 100 * fmin(share, 1);
}

struct quoted_path quote_path(const char *path)
{
    char tail[QUOTED_PATH_SIZE];
    struct quoted_path quoted;
    text_keep_tail(tail, sizeof tail, *path ? path : "storage");
    text_escape(quoted.text, sizeof quoted.text, tail, TEXT_SHOWN);
    return quoted;
}

const char *storage_object(const struct diagnosis *diagnosis, enum walktop_reason reason)
{
    static const char *const objects[] = {"storage to read files", "storage to write files",
                                          "storage to finish an fsync", "storage"};
    return waits_for_storage(diagnosis) ? objects[reason - WALKTOP_REASON_STORAGE_READ]
                                        : "storage or the network";
}

static void say_cgroup_limit(struct verdict *verdict, const struct mount_storage *mount)
{
    uint64_t reads = mount->reads_per_s_limit, bytes = mount->bytes_per_s_limit;
    say(verdict, "The cgroup's limit of %s%s%s%s a second is used up.",
        reads ? format_exact(reads).text : "", reads ? " reads" : "", reads && bytes ? " or " : "",
        bytes ? format_bytes(bytes).text : "");
    say(verdict, "Only a higher limit in the cgroup can help.");
}

void say_client_limit(struct verdict *verdict, const struct diagnosis *diagnosis)
{
    const struct client_limit *limit = &diagnosis->client_limit;
    const struct frame *frame = diagnosis->focus.frame;
    if (limit->cgroup) {
        say_cgroup_limit(verdict, limit->mount);
        return;
    }
    if (limit->queue == CLIENT_QUEUE_SERVER_GRANT)
        say(verdict,
            "The NFS server takes about %.0f requests at once from this client, and all are in "
            "use.",
            fmin(limit->in_flight, 1e6));
    else if (limit->queue == CLIENT_QUEUE_CONNECTION)
        say(verdict, "NFS requests spend %.0f%% of their time queued on this client.",
            as_percent(limit->queue_share));
    else
        say(verdict, "This client allows itself %u NFS requests at once, and all are in use.",
            limit->mount->slot_limit);
    const char *remedy =
        fs_kind_of(limit->mount->fs_type, limit->mount->source)->client_queues[limit->queue].remedy;
    if (remedy)
        say(verdict, "%s", remedy);
    if (!traits_of(diagnosis->run)->sets_workers)
        return;
    if (diagnosis->firm && !diagnosis->choice.by_tuner)
        say(verdict, "Until then, use %s.", setting_in_words(diagnosis->advice).text);
    if (traits_of(diagnosis->run)->gated)
        return;
    if (frame->ranks == 0)
        say(verdict, "With --launcher, several machines can share the walk.");
    else if (frame->clients < frame->ranks)
        say(verdict, "Let more of the %u clients take part.", frame->ranks);
    else
        say(verdict, "Try launching more than %u clients.", frame->ranks);
}
