#include "output/last_words.h"

#include <string.h>

#include "base/text.h"
#include "base/write.h"
#include "views/parts.h"

#define LEAST_SHARE 0.01

struct page {
    FILE *stream;
    int width;
    enum text_rule rule;
};

/* A word that is too long for a line, as a path may be, is left whole so that it can be copied. */
static void write_paragraph(const struct page *page, const char *label, const char *bytes)
{
    char text[TEXT_ESCAPED_SIZE(VERDICT_SIZE)];
    text_escape(text, sizeof text, bytes, page->rule);
    int column = fprintf(page->stream, "%s ", label);
    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        int width = 1 + text_width(word);
        if (word != text && column + width >= page->width)
            column = fprintf(page->stream, "\n ") - 1;
        fprintf(page->stream, " %s", word);
        column += width;
    }
    fputc('\n', page->stream);
}

static void write_totals(FILE *stream, const struct run *run, const struct period *whole)
{
    const struct conditions *conditions = &run->conditions;
    const struct snapshot *now = &run->now;
    fprintf(stream, "walktop  %s", format_duration((double)now->frame.elapsed_ns).text);
    if (measured(conditions, MEASURED_TREE))
        fprintf(stream, "  %s entries", format_exact(now->totals.entries).text);
    if (measured(conditions, MEASURED_SIZES))
        fprintf(stream, "  %s", format_bytes(now->totals.bytes).text);
    if (measured(conditions, MEASURED_TREE) && run_is_partial(run))
        fputs(" (partial)", stream);
    if (measured(conditions, MEASURED_ENTRIES))
        fprintf(stream, "  %s %s", format_count(period_rate(whole)).text,
                work_unit_of(run)->per_second);
    fputc('\n', stream);
}

static void write_shares(FILE *stream, const struct run *run, const struct period *whole)
{
    const struct snapshot *now = &run->now;
    const struct source_traits *traits = traits_of(run);
    struct period working = period_without_idle_helpers(*whole);
    struct parts parts = parts_of(&working.sum, 0);
    parts_divide(&parts, queued_share(whole));
    if (!(parts_total_ns(&parts) > 0))
        return;
    unsigned workers = now->frame.setting.workers ? now->frame.setting.workers : now->worker_count;
    fprintf(stream, "%s  %s", traits->thread.title,
            (traits->sets_workers ? figure_of("%u", workers) : format_exact(now->watched.threads))
                .text);
    if (traits->has_clients)
        fprintf(stream, " on each of %u clients", now->frame.clients);
    for (enum part part = 0; part < PART_COUNT; part++)
        if (part_share(&parts, part) >= LEAST_SHARE)
            fprintf(stream, "  %s %s", part_name(part),
                    format_percent(part_share(&parts, part)).text);
    fputc('\n', stream);
}

static void write_storage(FILE *stream, const struct response *response, const struct period *whole)
{
    bool counted = whole->storage.requests > 0;
    if (!is_blocked(whole) || whole->sum.waits == 0)
        return;
    fprintf(
        stream, "Storage  %s %s/s",
        format_count(counted ? storage_request_rate(&whole->storage) : wait_rate_of(whole)).text,
        counted ? "requests" : "waits");
    double each_ns = storage_request_ns(&whole->storage);
    if (isfinite(each_ns))
        fprintf(stream, "  %s each", format_duration(each_ns).text);
    double slowdown = response_slowdown(response, (double)response->median_ns);
    if (isfinite(slowdown))
        fprintf(stream, "  it answered %.1f times as slowly as when idle", slowdown);
    fputc('\n', stream);
}

int last_words_write(const struct run *run, FILE *stream, int width, bool ascii)
{
    struct page page = {stream, width, ascii ? TEXT_ASCII : TEXT_SHOWN};
    struct period whole = run_period(run, WINDOW_WHOLE);
    write_totals(stream, run, &whole);
    write_shares(stream, run, &whole);
    write_storage(stream, &run->now.frame.response, &whole);
    write_paragraph(&page, verdict_label(&run->verdict), run->verdict.text);
    if (*run->steering.tuning.text)
        write_paragraph(&page, "Tuner", run->steering.tuning.text);
    return finish_writing(stream);
}
