#include <limits.h>

#include "views/parts.h"

enum {
    KEY_WIDTH = sizeof "Shift-Tab",
    TERM_WIDTH = sizeof "x waiting for a CPU ",
    TWO_PART_WIDTH = 150,
    KEYS_WIDTH = 80
};

static void draw_binding(struct sheet *sheet, const struct binding *binding)
{
    struct pen pen = sheet_line(sheet), key = pen_take(&pen, KEY_WIDTH);
    pen_text(&key, INK_ACCENT | CELL_BOLD, binding->key_name);
    pen_text(&pen, INK_TEXT, binding->help);
}

static void draw_keys(struct sheet *sheet, unsigned knobs)
{
    int count = 0, drawn = 0;
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++)
        count += action_applies(action, knobs);
    sheet_heading(sheet, "Keys",
                  knobs & KNOB_WORKERS ? "choosing a worker count stops auto and the tuner" : NULL);
    struct sheet left, right;
    sheet_split(sheet, min_int(sheet->area.width / 2 - 1, 42), &left, &right);
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++)
        if (action_applies(action, knobs))
            draw_binding(2 * drawn++ < count ? &left : &right, action_binding(action));
    sheet_join(sheet, &left, &right);
}

static void define(struct sheet *sheet, const char *word, const char *meaning)
{
    struct pen pen = sheet_line(sheet);
    pen_left(&pen, TERM_WIDTH, INK_TEXT, word);
    sheet_wrap(sheet, pen, INT_MAX, INK_MUTED, meaning);
}

static void draw_glossary(struct sheet *sheet, const struct view_data *data)
{
    sheet_heading(sheet, "States", "those down to stuck are the parts of work");
    for (enum part part = PART_ON_CPU; part < PART_COUNT; part++) {
        struct pen pen = sheet_line(sheet), key = pen_take(&pen, TERM_WIDTH);
        draw_part_key(&key, part);
        pen_text(&pen, INK_MUTED, part_meaning(part));
    }
    sheet_paragraph(sheet, INK_TEXT,
                    "Add workers until the queued part appears. Beyond that, they only wait.");
    sheet->row++;
    sheet_heading(sheet, "Words", NULL);
    if (has_clients(data)) {
        define(sheet, "client", "a rank of the launcher, with all its workers in one row");
        define(sheet, "3×8", "3 clients of 8 workers each; the keys act on every client");
        define(sheet, "lags", "its workers do under 60% of the mean rate");
    }
    define(sheet, "entry", "a file, a directory or any other name in the tree");
    define(sheet, "chunk", "how many directories a worker claims at once");
    define(sheet, "best", "the fewest workers that are about as fast as any");
    define(sheet, "auto", "walktop chooses the worker count as it goes");
    define(sheet, "gentle", "the walk aims to slow the storage by under a quarter");
    define(sheet, "a wait", "one sleep on storage; a request may take more than one");
    define(sheet, "timed request", "a cheap request, repeated to see how busy the storage is");
    define(sheet, "merger", "the thread that adds up the results, and writes --list");
    define(sheet, "step, operator", "the work on one chunk; and a named stage of that work");
}

int draw_help(struct sheet *sheet, const struct view_data *data)
{
    struct sheet left = *sheet, right = *sheet;
    bool beside = sheet->area.width >= TWO_PART_WIDTH;
    if (beside)
        sheet_split(sheet, KEYS_WIDTH, &left, &right);
    draw_keys(&left, usable_knobs(data->screen));
    right.row = beside ? right.row : left.row + 1;
    draw_glossary(&right, data);
    sheet_join(sheet, &left, &right);
    return sheet_overflow(sheet);
}
