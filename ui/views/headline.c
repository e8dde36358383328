/* The words above every view: the verdict, and notices of what else the reader must know. */
#include "advice/words.h"
#include "views/parts.h"

enum {
    LEAST_VERDICT_ROWS = 2
};

static int rows_for(const char *bytes, const struct grid *grid, int width)
{
    struct grid nothing = {.style = grid->style};
    struct sheet trial = {.grid = &nothing, .area.width = width};
    sheet_paragraph(&trial, INK_TEXT, bytes);
    return trial.row;
}

/* Leaves off the last sentences, for as long as the text is too long and has more than one. */
static void shorten(struct verdict *verdict, const struct grid *grid, int width, int rows)
{
    for (unsigned count = verdict->sentence_count;
         count > 1 && rows_for(verdict->text, grid, width) > rows; count--)
        verdict->text[verdict->sentence_ends[count - 2]] = '\0';
}

/* How the count stands to what the storage can serve; NULL unless the verdict says. */
static const char *count_in_words(const struct run *run, enum ink *ink)
{
    const struct verdict *verdict = &run->verdict;
    if (verdict->bound != BOUND_STORAGE || run->steering.pilot != PILOT_MANUAL)
        return NULL;
    if (verdict->ceiling == CEILING_NONE)
        return verdict->advice.workers > 0 ? "too few workers" : NULL;
    double served = run->now.frame.served_share;
    bool enough = has_enough_workers(run);
    if (verdict->ceiling != CEILING_STORAGE ||
        !(verdict->advice.workers > 0 || (served > 0 && served < 0.5)))
        return NULL;
    *ink = enough ? INK_CPU : INK_QUEUED;
    return enough ? "enough workers" : "too many workers";
}

/* A second line for the label: the ceiling, or which kind of coordination. May be NULL. */
static const char *qualifier_of(const struct run *run, enum ink *ink)
{
    static const char *const ceilings[] = {[CEILING_NONE] = "room for more",
                                           [CEILING_STORAGE] = "at its limit",
                                           [CEILING_CLIENT] = "client's limit",
                                           [CEILING_SETTING] = "by a setting"};
    static const char *const causes[CAUSE_COUNT] = {[CAUSE_SEND] = "by the output",
                                                    [CAUSE_STARVED] = "too little to do",
                                                    [CAUSE_LOCK_WAIT] = "by a lock"};
    const struct verdict *verdict = &run->verdict;
    if (causes[verdict->cause] || verdict->cause == CAUSE_STUCK)
        return causes[verdict->cause];
    if (verdict->ceiling == CEILING_CLIENT && run->cgroup_used_up)
        return "cgroup's limit";
    const char *count = count_in_words(run, ink);
    return count ? count : ceilings[verdict->ceiling];
}

static bool is_at_keys(const struct view_data *data)
{
    return usable_knobs(data->screen) & KNOB_WORKERS && !is_over(data) &&
           action_is_in_view(ACTION_TAKE_ADVICE, data->screen->view);
}

static void draw_verdict(struct sheet *sheet, const struct view_data *data, int rows)
{
    struct verdict verdict = is_at_keys(data) ? data->run->verdict_at_keys : data->run->verdict;
    enum ink ink = verdict_ink(&data->run->verdict);
    const char *label = verdict_label(&data->run->verdict),
               *qualifier = qualifier_of(data->run, &ink);
    int width = max_int(text_width(label), qualifier ? text_width(qualifier) : 0);
    unsigned look = ink | CELL_REVERSE;
    struct sheet below = *sheet;
    below.row++;
    struct pen pen = sheet_line(sheet);
    pen_printf(&pen, look | CELL_BOLD, " %-*s ", width, label);
    pen_skip(&pen, 1);
    if (qualifier) {
        struct pen second = sheet_line(&below);
        pen_printf(&second, look, " %-*s ", width, qualifier);
    }
    shorten(&verdict, sheet->grid, pen_room(&pen), rows);
    sheet_wrap(sheet, pen, rows, INK_TEXT, verdict.text);
    sheet->row = max_int(sheet->row, below.row);
}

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

static void notify_stuck(struct sheet *sheet, const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    struct stuck_calls stuck = stuck_calls_of(data->run);
    if (stuck.count == 0 || (stuck.count == 1 && data->run->verdict.cause == CAUSE_STUCK))
        return;
    const struct thread_sample *worker = stuck.oldest;
    struct pen pen = sheet_line(sheet);
    pen_name(&pen, INK_ALARM | CELL_BOLD,
             worker->name[0] ? worker->name : figure_of("Worker %td", worker - now->workers).text);
    pen_printf(&pen, INK_ALARM | CELL_BOLD, " stuck %s ",
               format_duration((double)worker->stalled_ns).text);
    if (stuck.count > 1)
        pen_printf(&pen, INK_ALARM, "(and %u more) ", stuck.count - 1);
    pen_text(&pen, INK_TEXT, now->frame.setting.chunk ? "in a file system call: " : "in a call: ");
    pen_path(&pen, CELL_BOLD, worker->location);
}

static void notify_lost(struct sheet *sheet, const struct snapshot *now)
{
    unsigned count = 0, first = 0;
    for (unsigned rank = now->worker_count; rank-- > 0;) {
        count += now->workers[rank].lost;
        first = now->workers[rank].lost ? rank : first;
    }
    if (count == 0)
        return;
    struct pen pen = start_notice(sheet, INK_ALARM, "Lost");
    pen_printf(&pen, INK_TEXT, "No answer from client %u on ", first);
    pen_name(&pen, CELL_BOLD, now->workers[first].name);
    pen_text(&pen, INK_TEXT, count > 1 ? figure_of(", or from %u more.", count - 1).text : ".");
}

static void notify_held(struct sheet *sheet, const struct view_data *data)
{
    const struct frame *frame = &data->run->now.frame;
    char text[SENTENCE_SIZE];
    if (is_over(data) || !limits_explain(&frame->limits, text, sizeof text) ||
        data->run->verdict.leads_with_load_limit)
        return;
    text_append(text, sizeof text, " %s", limits_remedy(&frame->limits, is_at_keys(data)));
    notify(sheet, INK_HELD, "Limit", text);
}

static void notify_steering(struct sheet *sheet, const struct run *run, bool roomy)
{
    const struct steering_status *steering = &run->steering;
    const struct tuning *tuning = &steering->tuning;
    if (steering->pilot == PILOT_TUNER) {
        struct pen pen = start_notice(sheet, INK_ACCENT, "Tuning");
        draw_slider(&pen, 10, tuning->progress);
        pen_printf(&pen, CELL_BOLD, " %.0f%% ", 100 * tuning->progress);
        pen_name(&pen, INK_TEXT, tuning->text);
    } else if (steering->pilot == PILOT_MANUAL && tuning->stage == TUNING_DONE &&
               (roomy || !tuning->conclusive)) {
        notify(sheet, INK_ACCENT, "Tuner", tuning->text);
    } else if (steering->pilot == PILOT_AUTO && steering->decision_count > 0 && roomy) {
        const struct decision *last = &steering->decisions[steering->decision_count - 1];
        struct pen pen = start_notice(sheet, INK_ACCENT, "Auto");
        /* The header has the count in force, which may be one that it is only trying. */
        if (run->now.frame.setting.workers != last->to_workers &&
            last->at_ns < run->now.frame.setting_since_ns)
            pen_printf(&pen, CELL_BOLD, "tries %u; ", run->now.frame.setting.workers);
        pen_printf(&pen, CELL_BOLD, "%s ", format_decision(last).text);
        pen_printf(&pen, INK_MUTED, "at %s. ", format_clock(last->at_ns).text);
        pen_name(&pen, INK_TEXT, last->reason);
    }
}

static void draw_notices(struct sheet *sheet, const struct view_data *data)
{
    const struct run *run = data->run;
    notify_lost(sheet, &run->now);
    notify_stuck(sheet, data);
    notify_held(sheet, data);
    /* That figures are sampled is no warning, and is said beside them. */
    for (unsigned caveat = 1; caveat_text(caveat); caveat <<= 1)
        if (run->now.caveats & caveat & ~(unsigned)CAVEAT_SAMPLED)
            notify(sheet, INK_ALARM, "Note", caveat_phrase(&run->now, caveat).text);
    if (run->trace.truncated && !data->screen->playback.growing)
        notify(sheet, INK_ALARM, "Note", "The trace is truncated, so the figures are partial.");
    if (run->conditions.serial)
        notify(sheet, INK_ACCENT, "Serial",
               "One thread and no shared queue, so the knobs are off.");
    /* The Tuning view says all this at length. */
    if (sheet_room(sheet) > 0 && data->screen->view != VIEW_TUNING)
        notify_steering(sheet, run, sheet_room(sheet) > 3);
}

void draw_headline(struct sheet *sheet, const struct view_data *data)
{
    struct grid nothing = {.style = sheet->grid->style};
    struct sheet notices = *sheet;
    notices.grid = &nothing;
    notices.row += LEAST_VERDICT_ROWS;
    draw_notices(&notices, data);
    int spare = sheet_room(&notices), most = sheet_room(sheet) > 5 || is_over(data) ? 4 : 3;
    draw_verdict(sheet, data, min_int(LEAST_VERDICT_ROWS + spare, most));
    draw_notices(sheet, data);
}
