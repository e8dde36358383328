/* A comparison as one page: the answer, its bars, what else differs, and then the details. */
#include <limits.h>
#include <math.h>

#include "report/comparison.h"
#include "views/parts.h"

enum {
    COMPARE_WIDTH = 80,
    WIDEST_LABEL = 26,
    FACTOR_WIDTH = 25
};

static void draw_answer(struct sheet *sheet, const struct comparison *comparison)
{
    struct pen pen = sheet_line(sheet);
    pen_text(&pen, INK_ACCENT | CELL_BOLD, "walktop");
    pen_skip(&pen, 2);
    sheet_wrap(sheet, pen, INT_MAX, CELL_BOLD,
               comparison->title[0] ? comparison->title : "Before and after");
    sheet->row++;
    sheet_paragraph(sheet, (*comparison->obstacle.text ? INK_ALARM : INK_TEXT) | CELL_BOLD,
                    comparison->headline);
    if (*comparison->load)
        sheet_paragraph(sheet, INK_TEXT, comparison->load);
}

static void start_section(struct sheet *sheet, const char *title, const char *remark)
{
    sheet->row++;
    sheet_heading(sheet, title, remark);
}

/* Returns what is left of a row after the case's label. If any label is too long to share a row,
 * each gets one of its own. Without a case, the row is only indented. */
static struct pen start_row(struct sheet *sheet, const struct comparison *comparison,
                            const struct compared_case *subject)
{
    struct shown shown;
    int width = 0;
    for (unsigned i = 0; i < comparison->case_count; i++)
        width =
            max_int(width, text_width(show(&shown, sheet->grid, comparison->cases[i].label.text)));
    struct pen pen = sheet_line(sheet), label = width > WIDEST_LABEL ? pen : pen_take(&pen, width);
    if (subject)
        pen_name(&label, INK_TEXT, subject->label.text);
    if (subject && width > WIDEST_LABEL)
        pen = sheet_line(sheet);
    pen_skip(&pen, 2);
    return pen;
}

static void draw_measure(struct sheet *sheet, const struct comparison *comparison, enum measure id)
{
    struct shown_measure shown = comparison_measure(comparison, id);
    if (!shown.shown)
        return;
    start_section(sheet, shown.title, shown.meaning);
    for (unsigned i = 0; i < comparison->case_count; i++) {
        struct change change = shown.changes[i];
        struct pen pen = start_row(sheet, comparison, &comparison->cases[i]);
        struct pen against = pen_take_last(&pen, sizeof "within noise");
        double share = change.side[AFTER] / shown.largest;
        int longest = pen_room(&pen) - (int)sizeof "1,250,000 entries/s";
        struct pen bar = pen;
        draw_meter(&bar, longest, id == MEASURE_SPEED ? INK_RATE : INK_STORAGE, share);
        pen_skip(&pen, share > 0 ? (int)ceil(share * longest) + 1 : 0);
        pen_text(&pen, CELL_BOLD, format_measure(&shown, i).text);
        if (i > 0 && isfinite(change_ratio(change)) && !*comparison->obstacle.text)
            pen_right(&against, pen_room(&against), change.real ? CELL_BOLD : INK_MUTED,
                      change.real ? format_ratio(change_ratio(change)).text : "within noise");
    }
}

static void draw_differences(struct sheet *sheet, const struct comparison *comparison)
{
    if (*comparison->experiment) {
        sheet->row++;
        sheet_paragraph(sheet, INK_TEXT, comparison->experiment);
    }
    if (comparison->warnings.count > 0)
        start_section(sheet, "Other differences", "which may affect the result");
    for (unsigned i = 0; i < comparison->warnings.count; i++) {
        struct pen pen = sheet_line(sheet);
        pen_text(&pen, INK_ALARM | CELL_BOLD, "! ");
        sheet_wrap(sheet, pen, INT_MAX, INK_TEXT, comparison->warnings.texts[i]);
    }
}

static void draw_states(struct sheet *sheet, const struct comparison *comparison)
{
    start_section(
        sheet, comparison->by_run ? "Where the threads' time went" : "Where the workers' time went",
        NULL);
    bool seen[PART_COUNT] = {0};
    for (unsigned i = 0; i < comparison->case_count; i++) {
        const struct parts *parts = &comparison->cases[i].parts;
        struct pen pen = start_row(sheet, comparison, &comparison->cases[i]);
        draw_labelled_parts(&pen, pen_room(&pen), parts);
        for (enum part part = 0; part < PART_COUNT; part++)
            seen[part] |= part_share(parts, part) * COMPARE_WIDTH >= 0.5;
    }
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (!seen[part])
            continue;
        struct pen pen = start_row(sheet, comparison, NULL);
        draw_part_key(&pen, part);
        pen_printf(&pen, INK_MUTED, ": %s",
                   part == PART_BLOCKED ? part_name(part) : part_meaning(part));
    }
}

static void draw_factors(struct sheet *sheet, const struct comparison *comparison)
{
    static const struct table_column columns[] = {
        {"before", 9}, {"after", 9}, {"95% interval", 18}, {"effect on speed", 17}};
    const struct factor *factors = comparison->factors;
    if (!*comparison->explanation)
        return;
    start_section(sheet, "What makes up the speed", NULL);
    sheet_paragraph(sheet, INK_TEXT, comparison->explanation);
    if (isnan(factors[FACTOR_BUSY].effect))
        return;
    sheet->row++;
    struct pen pen = sheet_line(sheet);
    pen_skip(&pen, FACTOR_WIDTH);
    draw_titles(&pen, columns, COUNT_OF(columns));
    struct shown_measure shown = comparison_measure(comparison, MEASURE_SPEED);
    const struct factor whole = {NULL, comparison->by_run ? "time of a run" : "entries a second",
                                 shown.format, shown.changes[comparison->case_count - 1],
                                 change_ratio(comparison->speed)};
    for (int id = 0; id <= FACTOR_COUNT; id++) {
        const struct factor *each = id < FACTOR_COUNT ? &factors[id] : &whole;
        if (isnan(each->effect))
            continue;
        const struct figure figures[] = {
            each->format(each->change.side[BEFORE]), each->format(each->change.side[AFTER]),
            format_change_interval(each->change), format_ratio(each->effect)};
        unsigned look = each == &whole ? CELL_BOLD : each->change.real ? INK_TEXT : INK_MUTED;
        pen = sheet_line(sheet);
        pen_left(&pen, FACTOR_WIDTH, look, each->name);
        draw_figures(&pen, columns, COUNT_OF(columns), look, figures);
    }
}

static void draw_sources(struct sheet *sheet, const struct comparison *comparison)
{
    for (unsigned side = 0; side < SIDE_COUNT; side++) {
        const struct compared_case *subject = comparison_side(comparison, side);
        const struct saved_report *report = subject->runs[0];
        struct shown file;
        start_section(sheet, side == BEFORE ? "Before" : "After",
                      show(&file, sheet->grid,
                           subject->run_count == 1 ? report->file
                                                   : phrase_of("%u runs, the first in %s",
                                                               subject->run_count, report->file)
                                                         .text));
        draw_conditions(sheet, &report->conditions, report->end.passes, report->repeat);
    }
}

/* Returns the rows that it takes. */
static int draw_comparison(struct grid *grid, const struct comparison *comparison)
{
    struct sheet sheet = {.grid = grid, .area = {1, 0, grid->width - 2, grid->height}};
    draw_answer(&sheet, comparison);
    for (enum measure id = 0; id < MEASURE_COUNT; id++)
        draw_measure(&sheet, comparison, id);
    draw_differences(&sheet, comparison);
    draw_states(&sheet, comparison);
    draw_factors(&sheet, comparison);
    draw_sources(&sheet, comparison);
    return sheet.row;
}

struct grid *screen_compare(const struct comparison *comparison, struct grid_style style)
{
    struct grid nothing = {.width = COMPARE_WIDTH, .style = style};
    struct grid *grid = grid_create(COMPARE_WIDTH, draw_comparison(&nothing, comparison), style);
    if (grid)
        draw_comparison(grid, comparison);
    return grid;
}
