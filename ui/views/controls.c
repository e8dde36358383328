#include "views/actions.h"
#include "views/footer.h"

enum {
    KEY_GAP = 2,
    LAST_KEYS_RANK = 2 /* help and quit */
};

static void draw_position(struct pen pen, const struct scene *scene)
{
    uint64_t at_ns = scene->run->now.frame.elapsed_ns;
    uint64_t length_ns = max_u64(scene->screen->playback.length_ns, at_ns);
    struct figure clocks =
        figure_of(" %s/%s", format_clock(at_ns).text, format_clock(length_ns).text);
    pen_skip(&pen, pen_room(&pen) - 60);
    draw_slider(&pen, pen_room(&pen) - text_width(clocks.text), ratio(at_ns, length_ns));
    pen_text(&pen, INK_TEXT, clocks.text);
}

static void draw_tabs(struct pen pen, const struct scene *scene, int most_scroll)
{
    const struct screen *screen = scene->screen;
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        const struct binding *binding = action_binding(ACTION_VIEW_OVERVIEW + view);
        bool shown = view == screen->view && !screen->help;
        pen_printf(&pen, shown ? INK_ACCENT | CELL_REVERSE | CELL_BOLD : INK_MUTED, " %s %s ",
                   binding->key_name, binding->help);
    }
    pen_skip(&pen, 1);
    if (most_scroll > 0) {
        struct figure more = figure_of(" %s%s more", screen->scroll > 0 ? "↑" : "",
                                       screen->scroll < most_scroll ? "↓" : "");
        struct pen corner = pen_take_last(&pen, text_width(more.text));
        pen_text(&corner, INK_ACCENT | CELL_BOLD, more.text);
    }
    if (screen->playback.active)
        draw_position(pen, scene);
    else
        pen_repeat(&pen, pen_room(&pen), INK_RULE, U'─');
}

static void add_keys(struct items *items, const struct scene *scene, int most_rank)
{
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        const struct binding *binding = action_binding(action);
        bool off = binding->scope & SCOPE_KNOB && scene->run->conditions.serial;
        if (binding->bar.rank == 0 || binding->bar.rank > most_rank || off ||
            !action_applies(action, scene->screen->playback.active))
            continue;
        items_add(items, (struct item){.rank = binding->bar.rank,
                                       .value = figure_of("%s", binding->bar.keys),
                                       .after = binding->bar.label,
                                       .look = INK_ACCENT | CELL_BOLD});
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

void draw_controls(struct sheet *sheet, const struct scene *scene, int most_scroll)
{
    const struct screen *screen = scene->screen;
    struct shown message;
    int message_width = text_width(show(&message, sheet->grid, screen->message));
    unsigned look = (screen->message_is_error ? INK_ALARM : INK_TEXT) | CELL_BOLD;
    /* A path that was saved to must be read whole, so it may push the tabs out too. */
    if (message_width > sheet->area.width && !screen->prompt) {
        sheet_wrap(sheet, sheet_line(sheet), CONTROL_ROWS, look, screen->message);
        return;
    }
    draw_tabs(sheet_line(sheet), scene, most_scroll);
    struct pen pen = sheet_line(sheet);
    if (screen->prompt) {
        draw_prompt(pen, screen);
        return;
    }
    struct items keys = {0};
    add_keys(&keys, scene, message_width ? LAST_KEYS_RANK : ACTION_COUNT);
    if (message_width) {
        pen_text(&pen, look, message.text);
        pen_skip(&pen, max_int(pen_room(&pen) - items_width(&keys, KEY_GAP), KEY_GAP));
    }
    draw_items(&pen, &keys, KEY_GAP);
}
