#include "views/parts.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    KEY_GAP = 2,
    LAST_KEYS_RANK = 2, /* help and quit */
    LEAST_KEYS_WIDTH = 24,
    NAMED_ROOTS = 3,
    COMMAND_ROWS = 4
};

static void draw_position(struct pen pen, const struct view_data *data)
{
    uint64_t at_ns = data->run->now.frame.elapsed_ns;
    uint64_t length_ns = max_u64(data->screen->playback.length_ns, at_ns);
    struct figure clocks =
        figure_of(" %s/%s", format_clock(at_ns).text, format_clock(length_ns).text);
    pen_skip(&pen, pen_room(&pen) - 60);
    draw_slider(&pen, pen_room(&pen) - text_width(clocks.text), ratio(at_ns, length_ns));
    pen_text(&pen, INK_TEXT, clocks.text);
}

static void draw_tabs(struct pen pen, const struct view_data *data, int most_scroll)
{
    const struct screen *screen = data->screen;
    bool tight = screen->knobs & KNOB_PLAYBACK && pen_room(&pen) < 100; /* for a replay's place */
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        const struct binding *binding = &view_table[view].binding;
        bool shown = view == screen->view && !screen->help;
        if (!shown && !has_view(data->run, view))
            continue;
        struct pen tab = pen;
        pen_printf(&pen, shown ? INK_ACCENT | CELL_REVERSE | CELL_BOLD : INK_MUTED, " %s %s%s",
                   binding->key_name,
                   view == VIEW_WORKERS ? traits_of(data->run)->row.title : binding->help,
                   tight ? "" : " ");
        tab.end = pen.x;
        add_target(data, tab, ACTION_FIRST_VIEW + view, 0);
    }
    pen_skip(&pen, 1);
    if (most_scroll > 0 && (screen->help || !view_table[screen->view].has_cursor)) {
        struct figure more = figure_of(" %s%s more", screen->scroll > 0 ? "↑" : "",
                                       screen->scroll < most_scroll ? "↓" : "");
        struct pen corner = pen_take_last(&pen, text_width(more.text));
        pen_text(&corner, INK_ACCENT | CELL_BOLD, more.text);
    }
    if (screen->knobs & KNOB_PLAYBACK)
        draw_position(pen, data);
    else
        pen_repeat(&pen, pen_room(&pen), INK_RULE, U'─');
}

struct key_bar {
    struct items items;
    enum action actions[ACTION_COUNT];
};

static void add_keys(struct key_bar *bar, const struct view_data *data, int most_rank)
{
    const struct screen *screen = data->screen;
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        const struct binding *binding = action_binding(action);
        if (binding->bar.rank == 0 || binding->bar.rank > most_rank ||
            !action_applies(action, usable_knobs(screen)) ||
            !action_is_in_view(action, screen->view) ||
            (action == ACTION_TAKE_ADVICE && (screen->help || !has_new_advice(data->run))))
            continue;
        bar->actions[bar->items.count] = action;
        items_add(&bar->items, (struct item){.rank = binding->bar.rank,
                                             .value = figure_of("%s", binding->bar.keys),
                                             .after = binding->bar.label,
                                             .look = INK_ACCENT | CELL_BOLD});
    }
}

/* An item such as "+ - workers" speaks for two actions, and a click on its second key is for the
 * neighbour in the table. */
static void draw_keys(struct pen pen, const struct view_data *data, const struct key_bar *bar)
{
    unsigned chosen = items_that_fit(&bar->items, pen_room(&pen), KEY_GAP);
    for (int i = 0; i < bar->items.count; i++) {
        if (!(chosen >> i & 1))
            continue;
        struct pen place = pen;
        draw_item(&pen, &bar->items.items[i]);
        place.end = pen.x;
        if (action_binding(bar->actions[i])->bar.pair) {
            add_target(data, pen_take(&place, 2), bar->actions[i], 0);
            add_target(data, pen_take(&place, 1), bar->actions[i] + 1, 0);
        }
        add_target(data, place, bar->actions[i], 0);
        pen_skip(&pen, KEY_GAP);
    }
}

static void draw_prompt(struct pen pen, const struct screen *screen)
{
    pen_name(&pen, CELL_BOLD, screen->prompt);
    pen_text(&pen, CELL_BOLD, ": ");
    pen_name(&pen, INK_ACCENT | CELL_BOLD, screen->typed);
    pen_repeat(&pen, 1, INK_ACCENT, '_');
    pen_skip(&pen, KEY_GAP);
    if (screen->message[0])
        pen_name(&pen, screen->message_is_error ? INK_ALARM : INK_TEXT, screen->message);
    else
        pen_right(&pen, pen_room(&pen), INK_MUTED, "Enter sets it, Esc cancels");
}

void draw_controls(struct sheet *sheet, const struct view_data *data, int most_scroll)
{
    const struct screen *screen = data->screen;
    struct shown message;
    int message_width = text_width(show(&message, sheet->grid, screen->message));
    unsigned look = (screen->message_is_error ? INK_ALARM : INK_TEXT) | CELL_BOLD;
    /* A path that was saved to must be read whole, so it may push the tabs out too. */
    if (message_width > sheet->area.width && !screen->prompt) {
        sheet_wrap(sheet, sheet_line(sheet), CONTROL_ROWS, look, screen->message);
        return;
    }
    draw_tabs(sheet_line(sheet), data, most_scroll);
    struct pen pen = sheet_line(sheet);
    if (screen->prompt) {
        draw_prompt(pen, screen);
        return;
    }
    struct key_bar bar = {0};
    add_keys(&bar, data, message_width ? LAST_KEYS_RANK : ACTION_COUNT);
    if (message_width) {
        pen_text(&pen, look, message.text);
        pen_skip(&pen, max_int(pen_room(&pen) - items_width(&bar.items, KEY_GAP), KEY_GAP));
    } else if (screen->why_locked && screen->knobs && !usable_knobs(screen) &&
               text_width(screen->why_locked) <= pen_room(&pen) - LEAST_KEYS_WIDTH) {
        pen_text(&pen, INK_MUTED, screen->why_locked);
        pen_skip(&pen, KEY_GAP);
    }
    draw_keys(pen, data, &bar);
}

/* ---- Conditions ---- */

/* Facts follow each other along a row, and one that does not fit starts the next. */
struct facts {
    struct sheet *sheet;
    struct pen pen;
};

PRINTF_LIKE(2, 3) static void add_fact(struct facts *facts, const char *format, ...)
{
    char bytes[LISTED_PATH_SIZE + 2 * NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(bytes, sizeof bytes, format, arguments);
    va_end(arguments);

    struct shown shown;
    int width = text_width(show(&shown, facts->sheet->grid, bytes));
    if (facts->pen.x > facts->sheet->area.x) {
        if (width + 3 > pen_room(&facts->pen))
            facts->pen = sheet_line(facts->sheet);
        else
            pen_text(&facts->pen, INK_MUTED, facts->sheet->grid->style.ascii ? " | " : " · ");
    }
    pen_path(&facts->pen, INK_MUTED, bytes);
}

static void add_walk_facts(struct facts *facts, const struct conditions *conditions,
                           uint64_t passes, bool repeat)
{
    for (unsigned i = 0; i < conditions->root_count && i < NAMED_ROOTS; i++) {
        const struct root *root = &conditions->roots[i];
        add_fact(facts, "%s on %s", root->path,
                 root->fs_type[0] ? root->fs_type : "an unknown file system");
    }
    if (conditions->root_count > NAMED_ROOTS)
        add_fact(facts, "%u more roots", conditions->root_count - NAMED_ROOTS);
    if (directory_of_roots(conditions))
        add_fact(facts, "in %s", conditions->directory);
    add_fact(facts, "op %s", workload_phrase(conditions).text);
    if (!repeat)
        add_fact(facts, "first pass");
    else if (passes > 1)
        add_fact(facts, "%" PRIu64 " passes, repeats probably cached", passes);
    else
        add_fact(facts, "repeat pass, probably cached");
}

void draw_conditions(struct sheet *sheet, const struct conditions *conditions, uint64_t passes,
                     bool repeat)
{
    if (conditions->title[0])
        sheet_paragraph(sheet, CELL_BOLD, conditions->title);

    struct facts facts = {sheet, sheet_line(sheet)};
    if (conditions->started_at)
        add_fact(&facts, "%s", format_date(conditions->started_at).text);
    if (conditions->host[0])
        add_fact(&facts, "host %s", conditions->host);
    if (conditions->cpus > 0)
        add_fact(&facts, "%.4g CPU%s", conditions->cpus, conditions->cpus == 1 ? "" : "s");
    if (conditions->measured & MEASURED_TREE)
        add_walk_facts(&facts, conditions, passes, repeat);
    add_fact(&facts, "walktop %s", measuring_version(conditions));

    if (conditions->command[0]) {
        struct pen pen = sheet_line(sheet);
        pen_text(&pen, INK_MUTED, "$ ");
        sheet_wrap(sheet, pen, COMMAND_ROWS, INK_MUTED, conditions->command);
    }
}
