#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "views/parts.h"

enum {
    TWO_COLUMN_WIDTH = 150,
    TITLE_ROWS = 2
};

/* The part of a list that is in view. */
struct range {
    int first, end;
};

static struct range visible(unsigned count, int room, int scroll)
{
    int shown = clamp_int(room, 0, (int)count), first = min_int(scroll, (int)count - shown);
    return (struct range){first, first + shown};
}

static struct figure range_remark(struct range range, uint64_t count, const char *if_whole)
{
    if ((uint64_t)(range.end - range.first) == count)
        return figure_of("%s", if_whole);
    return figure_of("%d to %d of %" PRIu64, range.first + 1, range.end, count);
}

static void draw_costs(struct sheet *sheet, const struct view_data *data, const char *title,
                       bool subtrees, int rows, int scroll)
{
    static const struct table_column columns[] = {
        {"time", 9}, {"entries", 9}, {"size", 10}, {"time/entry", 12}};
    const struct paths *paths = &data->run->now.paths;
    const struct path_cost *costs = subtrees ? paths->subtrees : paths->slowest;
    unsigned count = subtrees ? paths->subtree_count : paths->slowest_count;
    struct range range = visible(count, rows - TITLE_ROWS, scroll);
    int width = sheet->area.width;
    size_t column_count = width >= 100 ? 4 : width >= 70 ? 3 : width >= 50 ? 2 : 1;
    int meter_width = width / 6;
    struct figure remark = range_remark(range, count, "by worker time");
    if (range.first == 0 && range.end < (int)count)
        remark = figure_of("top %d by worker time", range.end);
    sheet_heading(sheet, title, remark.text);
    if (count == 0) {
        sheet_paragraph(sheet, INK_MUTED, "None yet.");
        return;
    }
    struct pen pen = sheet_line(sheet);
    pen_skip(&pen, meter_width);
    draw_titles(&pen, columns, column_count);
    pen_text(&pen, INK_MUTED, "  path");
    for (int i = range.first; i < range.end; i++) {
        const struct path_cost *cost = &costs[i];
        const struct figure figures[] = {
            format_duration((double)cost->work_ns), format_count((double)cost->entries),
            has_measured(data, MEASURED_SIZES) ? format_bytes(cost->bytes) : format_count(NAN),
            format_duration(cost->entries ? ratio(cost->work_ns, cost->entries) : NAN)};
        pen = sheet_line(sheet);
        draw_meter(&pen, meter_width, INK_RATE, ratio(cost->work_ns, costs[0].work_ns));
        draw_figures(&pen, columns, column_count, INK_TEXT, figures);
        pen_skip(&pen, 2);
        if (stuck_workers_in(data->run, cost->path, subtrees) > 0)
            pen_text(&pen, INK_ALARM | CELL_BOLD, "stuck ");
        pen_path(&pen, INK_TEXT, cost->path);
    }
}

void draw_subtrees(struct sheet *sheet, const struct view_data *data, int rows, int scroll)
{
    draw_costs(sheet, data, "Subtrees", true, rows, scroll);
}

void draw_slowest_dirs(struct sheet *sheet, const struct view_data *data, int rows, int scroll)
{
    draw_costs(sheet, data, "Slowest directories", false, rows, scroll);
}

static void draw_errors(struct sheet *sheet, const struct snapshot *now, int rows, int scroll)
{
    const struct paths *paths = &now->paths;
    struct range range = visible(paths->error_count, rows - 1, scroll);
    uint64_t count = max_u64(now->totals.errors, paths->error_count);
    sheet_heading(sheet, "Errors",
                  range.end > range.first
                      ? range_remark(range, count, "these paths are not in the totals").text
                      : figure_of("%" PRIu64 ", not listed", count).text);
    int width = 0;
    for (int i = range.first; i < range.end; i++)
        width = max_int(width, (int)strlen(strerror(paths->errors[i].error)));
    for (int i = range.first; i < range.end; i++) {
        struct pen pen = sheet_line(sheet);
        pen_left(&pen, width + 2, INK_ALARM, strerror(paths->errors[i].error));
        pen_path(&pen, INK_TEXT, paths->errors[i].path);
    }
}

/* A recording from before there were directories has only their top level. */
static void draw_tree(struct sheet *sheet, const struct view_data *data, int rows, int scroll)
{
    if (data->run->now.directories.count > 0)
        draw_browser(sheet, data, rows);
    else
        draw_subtrees(sheet, data, rows, scroll);
}

/* The lists share the room, so that none hides another. They scroll together, once the cursor has
 * come to the end of the directories. */
int draw_paths(struct sheet *sheet, const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    int scroll = sheet->scroll;
    sheet->scroll = 0;
    if (!has_measured(data, MEASURED_TREE)) {
        sheet_heading(sheet, "Paths", NULL);
        sheet_paragraph(sheet, INK_MUTED,
                        "This run is not a directory walk. Press 2 for the paths that are known.");
        return 0;
    }
    int browsed = browser_rows(data);
    int tree = browsed ? browsed : max_int((int)now->paths.subtree_count, 1) + TITLE_ROWS;
    int slowest = max_int((int)now->paths.slowest_count, 1) + TITLE_ROWS;
    int errors = now->totals.errors > 0 ? (int)now->paths.error_count + 1 : 0;
    int room = sheet_room(sheet), gap = room >= 20, tree_rows = room;
    int error_rows = errors ? min_int(errors, max_int(room / 5, 2)) + gap : 0;

    struct sheet left, right = *sheet;
    if (sheet->area.width >= TWO_COLUMN_WIDTH) {
        sheet_split(sheet, (sheet->area.width - GUTTER) * 4 / 7, &left, &right);
        draw_tree(&left, data, tree_rows, scroll);
    } else {
        room -= error_rows + gap;
        tree_rows = min_int(tree, room - min_int(slowest, max_int(room / 3, TITLE_ROWS + 1)));
        draw_tree(&right, data, tree_rows, scroll);
        right.row += gap;
    }
    int slowest_rows = sheet_room(&right) - error_rows;
    draw_slowest_dirs(&right, data, slowest_rows, scroll);
    right.row += gap;
    error_rows = sheet_room(&right);
    if (errors)
        draw_errors(&right, now, error_rows, scroll);
    return max_int(max_int(browsed ? 0 : tree - tree_rows, slowest - slowest_rows),
                   max_int(errors - error_rows, 0));
}
