#include "views/header.h"
#include "views/lists.h"

static struct pen start_notice(struct sheet *sheet, enum ink ink, const char *word)
{
    struct pen pen = sheet_line(sheet);
    pen_text(&pen, ink | CELL_BOLD, word);
    pen_skip(&pen, 1);
    return pen;
}

static void notify(struct sheet *sheet, enum ink ink, const char *word, const char *text)
{
    int room = sheet_room(sheet);
    if (room > 0)
        sheet_wrap(sheet, start_notice(sheet, ink, word), min_int(room, 2), INK_TEXT, text);
}

static void notify_stuck(struct sheet *sheet, const struct snapshot *now)
{
    unsigned count = 0, longest = 0;
    for (unsigned id = 0; id < now->worker_count; id++) {
        count += is_stuck(&now->workers[id]);
        if (now->workers[id].stalled_ns > now->workers[longest].stalled_ns)
            longest = id;
    }
    if (count == 0)
        return;
    const struct thread_sample *worker = &now->workers[longest];
    struct figure word =
        figure_of("Worker %u stuck %s", longest, format_duration((double)worker->stalled_ns).text);
    struct pen pen = start_notice(sheet, INK_ALARM, word.text);
    if (count > 1)
        pen_printf(&pen, INK_ALARM, "(and %u more) ", count - 1);
    pen_text(&pen, INK_TEXT, now->frame.setting.chunk ? "in a file system call: " : "in a call: ");
    pen_path(&pen, CELL_BOLD, worker->location);
}

static void notify_steering(struct sheet *sheet, const struct steering_status *steering)
{
    const struct tuning *tuning = &steering->tuning;
    if (steering->pilot == PILOT_TUNER) {
        struct pen pen = start_notice(sheet, INK_ACCENT, "Tuning");
        draw_slider(&pen, 10, tuning->progress);
        pen_printf(&pen, CELL_BOLD, " %.0f%% ", 100 * tuning->progress);
        pen_name(&pen, INK_TEXT, tuning->text);
    } else if (steering->pilot == PILOT_AUTO && steering->decision_count > 0) {
        const struct decision *last = &steering->decisions[steering->decision_count - 1];
        struct pen pen = start_notice(sheet, INK_ACCENT, "Auto");
        pen_printf(&pen, CELL_BOLD, "%s ", format_decision(last).text);
        pen_printf(&pen, INK_MUTED, "at %s. ", format_clock(last->at_ns).text);
        pen_name(&pen, INK_TEXT, last->reason);
    } else if (steering->pilot == PILOT_MANUAL && tuning->stage == TUNING_DONE) {
        notify(sheet, INK_ACCENT, "Tuner", tuning->text);
    }
}

void draw_notices(struct sheet *sheet, const struct scene *scene)
{
    const struct run *run = scene->run;
    notify_stuck(sheet, &run->now);
    for (unsigned caveat = 1; caveat_text(caveat); caveat <<= 1)
        if (run->now.caveats & caveat)
            notify(sheet, INK_ALARM, "Note", caveat_text(caveat));
    if (run->trace.truncated && !scene->screen->playback.growing)
        notify(sheet, INK_ALARM, "Note", "The trace is truncated, so the figures are partial.");
    if (run->conditions.serial)
        notify(sheet, INK_ACCENT, "Serial",
               "One thread and no shared queue, so the knobs are off.");
    /* The Tuning view says all this at length. */
    if (sheet_room(sheet) > 0 && scene->screen->view != VIEW_TUNING)
        notify_steering(sheet, &run->steering);
}
