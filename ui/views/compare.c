#include <limits.h>
#include <math.h>

#include "report/comparison.h"
#include "views/parts.h"

enum {
    COMPARE_WIDTH = 120,
    NAME_WIDTH = 24,
    INTERVAL_WIDTH = 19
};

static const struct table_column columns[] = {
    {"before", 7}, {"after", 7}, {"change", 9}, {"95% interval", 15}};

static void draw_summary(struct sheet *sheet, const struct comparison *comparison)
{
    struct pen pen = sheet_line(sheet);
    pen_text(&pen, INK_ACCENT | CELL_BOLD, "walktop");
    pen_skip(&pen, 2);
    sheet_wrap(sheet, pen, INT_MAX, CELL_BOLD,
               comparison->title[0] ? comparison->title : "Before and after");
    sheet->row++;
    for (unsigned i = 0; i < comparison->warnings.count; i++) {
        pen = sheet_line(sheet);
        pen_text(&pen, INK_ALARM | CELL_BOLD, "Not alike  ");
        sheet_wrap(sheet, pen, INT_MAX, INK_TEXT, comparison->warnings.texts[i]);
    }
    sheet->row += comparison->warnings.count > 0;
    sheet_paragraph(sheet, CELL_BOLD, comparison->headline);
    sheet_paragraph(sheet, INK_TEXT, comparison->explanation);
}

static struct pen start_case(struct sheet *sheet, const struct compared_case *subject)
{
    struct pen pen = sheet_line(sheet), name = pen_take(&pen, NAME_WIDTH);
    pen_name(&name, INK_TEXT, subject->name);
    pen_skip(&pen, 1);
    return pen;
}

static void draw_speeds(struct sheet *sheet, const struct comparison *comparison)
{
    const struct compared_case *first = comparison->cases, *end = first + comparison->case_count;
    double fastest = 0;
    for (const struct compared_case *each = first; each < end; each++)
        fastest = fmax(fastest, each->speed.side[AFTER]);
    sheet_heading(sheet, comparison->by_run ? "Time, and speed" : "Entries a second",
                  "against the first, with its 95% interval");
    for (const struct compared_case *each = first; each < end; each++) {
        struct pen pen = start_case(sheet, each), facts = pen_take_last(&pen, 58);
        pen_right(&pen, 8, CELL_BOLD, format_speed(comparison, each->speed.side[AFTER]).text);
        pen_skip(&pen, 1);
        draw_meter(&pen, pen_room(&pen), INK_RATE, each->speed.side[AFTER] / fastest);
        pen_right(&facts, 8, each->speed.real ? CELL_BOLD : INK_MUTED,
                  each > first ? format_change(each->speed).text : "");
        pen_skip(&facts, 2);
        pen_left(&facts, INTERVAL_WIDTH, INK_MUTED,
                 each > first ? format_change_interval(each->speed).text : "");
        pen_left(&facts, 8, INK_MUTED,
                 figure_of("%u run%s", each->run_count, each->run_count == 1 ? "" : "s").text);
        const struct verdict *verdict = &each->runs[0]->verdict;
        pen_printf(&facts, verdict_ink(verdict) | CELL_REVERSE | CELL_BOLD | CELL_SLIM, " %s ",
                   verdict_label(verdict));
    }
}

static const struct table_column wide_columns[] = {{"before", 10},
                                                   {"after", 10},
                                                   {"change", 10},
                                                   {"95% interval", INTERVAL_WIDTH + 2},
                                                   {"effect on speed", 18}};

/* Only a table of factors has the last column. */
static void start_changes(struct sheet *sheet, const char *title, bool of_factors)
{
    sheet_heading(sheet, title, "from the first to the last");
    struct pen pen = sheet_line(sheet);
    pen_skip(&pen, NAME_WIDTH);
    draw_titles(&pen, wide_columns, COUNT_OF(wide_columns) - !of_factors);
}

/* `effect` is NAN for what is no factor. */
static void draw_change(struct sheet *sheet, const char *name, struct change change,
                        struct figure (*format)(double), double effect)
{
    const struct figure figures[] = {format(change.side[BEFORE]), format(change.side[AFTER]),
                                     format_change(change), format_change_interval(change),
                                     format_ratio(effect)};
    unsigned look = !change.real ? INK_MUTED : fabs(effect - 1) < 0.05 ? INK_TEXT : CELL_BOLD;
    struct pen pen = sheet_line(sheet);
    pen_left(&pen, NAME_WIDTH, INK_TEXT, name);
    draw_figures(&pen, wide_columns, COUNT_OF(wide_columns) - (isnan(effect) ? 1 : 0), look,
                 figures);
}

static void draw_factors(struct sheet *sheet, const struct factor *factors)
{
    if (isnan(factors[FACTOR_BUSY].effect))
        return;
    start_changes(sheet, "What multiplies into the change", true);
    for (const struct factor *each = factors; each < factors + FACTOR_COUNT; each++)
        if (!isnan(each->effect))
            draw_change(sheet, each->name, each->change, each->format, each->effect);
    sheet->row++;
}

static void draw_storage_load(struct sheet *sheet, const struct comparison *comparison)
{
    if (!change_is_measured(comparison->response_ns) &&
        !change_is_measured(comparison->requests_per_s))
        return;
    start_changes(sheet, "Load on the storage", false);
    draw_change(sheet, "response time", comparison->response_ns, format_duration, NAN);
    draw_change(sheet, "requests a second", comparison->requests_per_s, format_count, NAN);
    sheet->row++;
}

static void draw_bars(struct sheet *sheet, const struct comparison *comparison)
{
    sheet_heading(sheet, "Workers by state", "share of their time");
    bool seen[PART_COUNT] = {0};
    for (unsigned i = 0; i < comparison->case_count; i++) {
        struct parts parts = parts_of(&comparison->cases[i].sum, 0);
        struct pen pen = start_case(sheet, &comparison->cases[i]);
        draw_labelled_parts(&pen, pen_room(&pen), &parts);
        for (enum part part = 0; part < PART_COUNT; part++)
            seen[part] |= part_share(&parts, part) >= 0.005;
    }
    struct pen legend = sheet_line(sheet);
    pen_skip(&legend, NAME_WIDTH + 1);
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (seen[part]) {
            draw_part_key(&legend, part);
            pen_skip(&legend, GUTTER);
        }
    }
}

static void start_shares(struct sheet *sheet, const char *title)
{
    sheet_heading(sheet, title, NULL);
    struct pen pen = sheet_line(sheet);
    pen_skip(&pen, USE_LABEL_WIDTH - 1);
    draw_titles(&pen, columns, COUNT_OF(columns));
}

/* A share that is nothing on both sides gives way. */
static void draw_share(struct sheet *sheet, const char *name, struct change share)
{
    if (!(fmax(share.side[BEFORE], share.side[AFTER]) >= 0.0005))
        return;
    const struct figure figures[] = {format_share(share.side[BEFORE]),
                                     format_share(share.side[AFTER]), format_change(share),
                                     format_change_interval(share)};
    struct pen pen = sheet_line(sheet);
    pen_left(&pen, USE_LABEL_WIDTH - 1, INK_TEXT, name);
    draw_figures(&pen, columns, COUNT_OF(columns), share.real ? CELL_BOLD : INK_MUTED, figures);
}

static void draw_shares(struct sheet *sheet, const struct comparison *comparison)
{
    struct sheet left, right;
    sheet_split(sheet, (sheet->area.width - GUTTER) / 2, &left, &right);
    start_shares(&left, "What the workers did");
    for (int i = 1; i <= ACTIVITY_COUNT; i++) /* "other" comes last */
        draw_share(&left, activity_name(i % ACTIVITY_COUNT),
                   comparison->activity_share[i % ACTIVITY_COUNT]);
    start_shares(&right, "Where the time went");
    for (int place = 0; place < USE_COUNT; place++)
        draw_share(
            &right,
            use_label(use_at(place), &comparison_side(comparison, AFTER)->runs[0]->conditions),
            comparison->use_share[use_at(place)->index]);
    sheet_join(sheet, &left, &right);
}

static void draw_sources(struct sheet *sheet, const struct comparison *comparison)
{
    for (unsigned side = 0; side < SIDE_COUNT; side++) {
        const struct saved_report *report = comparison_side(comparison, side)->runs[0];
        struct shown file;
        sheet->row += side > 0;
        sheet_heading(sheet, side_name(side), show(&file, sheet->grid, report->file));
        draw_conditions(sheet, &report->conditions, report->end.passes, report->repeat);
    }
}

/* Returns the rows that it takes. */
static int draw_comparison(struct grid *grid, const struct comparison *comparison)
{
    struct sheet sheet = {.grid = grid, .area = {1, 0, grid->width - 2, grid->height}};
    draw_summary(&sheet, comparison);
    sheet.row++;
    draw_speeds(&sheet, comparison);
    sheet.row++;
    draw_factors(&sheet, comparison->factors);
    draw_storage_load(&sheet, comparison);
    draw_bars(&sheet, comparison);
    sheet.row++;
    draw_shares(&sheet, comparison);
    sheet.row++;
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
