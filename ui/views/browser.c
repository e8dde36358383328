/* Goes down into the heavy directories, as ncdu does. Rows change their places and even vanish
 * while the walk goes on, so the cursor is kept as a trail of names, which is followed afresh each
 * time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "views/parts.h"

enum {
    TITLE_ROWS = 2,
    REST = NO_DIRECTORY /* the row for what a directory holds beyond its children's rows */
};

struct listed {
    uint64_t key;
    struct cost cost;
    unsigned row;
    bool stuck;
};

struct listing {
    const struct directories *tree;
    unsigned opened; /* NO_DIRECTORY for the list of roots */
    unsigned depth;  /* how much of the trail led there */
    struct cost whole;
    int count, cursor;
    struct listed rows[MAX_DIRECTORIES + 1];
};

/* What a trail holds of a row: a hash of its name, which is never 0. */
static uint64_t mark_of(const struct directories *tree, unsigned row)
{
    if (row == REST)
        return 1;
    uint64_t hash = UINT64_C(14695981039346656037) + tree->rows[row].root;
    for (const char *at = tree->rows[row].name; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(1099511628211);
    return hash | 2;
}

static unsigned find_child(const struct directories *tree, unsigned parent, uint64_t mark)
{
    for (unsigned row = 0; row < tree->count; row++)
        if (directories_parent(tree, row) == parent && (!mark || mark_of(tree, row) == mark))
            return row;
    return NO_DIRECTORY;
}

static uint64_t key_of(struct cost cost, enum path_order order)
{
    return order == PATHS_BY_TIME   ? cost.work_ns
           : order == PATHS_BY_SIZE ? cost.bytes
                                    : cost.entries;
}

static int largest_first(const void *a, const void *b)
{
    const struct listed *left = a, *right = b;
    if (left->key != right->key)
        return left->key > right->key ? -1 : 1;
    return left->row < right->row ? -1 : 1;
}

static void follow_trail(struct listing *listing, const struct trail *trail, const struct run *run)
{
    const struct directories *tree = listing->tree = &run->now.directories;
    listing->opened =
        run->conditions.root_count > 1 ? NO_DIRECTORY : find_child(tree, NO_DIRECTORY, 0);
    for (listing->depth = 0; listing->depth < trail->depth; listing->depth++) {
        unsigned child = find_child(tree, listing->opened, trail->marks[listing->depth]);
        if (child == NO_DIRECTORY)
            break;
        listing->opened = child;
    }
}

static const char *path_of(char path[LISTED_PATH_SIZE], const struct run *run, unsigned row)
{
    const struct directories *tree = &run->now.directories;
    unsigned root = tree->rows[row].root;
    directories_path(tree, row,
                     root < run->conditions.root_count ? run->conditions.roots[root].path : "?",
                     path, LISTED_PATH_SIZE);
    return path;
}

static unsigned stuck_under(const struct run *run, unsigned row)
{
    char path[LISTED_PATH_SIZE];
    return run->now.directories.rows[row].finished
               ? 0
               : stuck_workers_in(run, path_of(path, run, row), true);
}

static void add_row(struct listing *listing, enum path_order order, unsigned row, struct cost cost,
                    bool stuck)
{
    listing->whole = cost_sum(listing->whole, cost);
    listing->rows[listing->count++] = (struct listed){key_of(cost, order), cost, row, stuck};
}

static void list(struct listing *listing, const struct screen *screen, const struct run *run)
{
    follow_trail(listing, &screen->trail, run);
    const struct directories *tree = listing->tree;
    listing->count = listing->cursor = 0;
    listing->whole = (struct cost){0};
    unsigned stuck_in_rows = 0;
    for (unsigned row = 0; row < tree->count; row++) {
        if (directories_parent(tree, row) != listing->opened)
            continue;
        unsigned stuck = stuck_under(run, row);
        stuck_in_rows += stuck;
        add_row(listing, screen->path_order, row, tree->rows[row].cost, stuck > 0);
    }
    qsort(listing->rows, (size_t)listing->count, sizeof *listing->rows, largest_first);
    if (listing->opened != NO_DIRECTORY)
        add_row(listing, screen->path_order, REST, directories_rest(tree, listing->opened),
                stuck_under(run, listing->opened) > stuck_in_rows);
    for (int i = 0; i < listing->count; i++)
        if (mark_of(tree, listing->rows[i].row) == screen->trail.marks[listing->depth])
            listing->cursor = i;
}

/* ---- Moving ---- */

static void choose(struct screen *screen, const struct listing *listing, int index)
{
    screen->trail.depth = listing->depth;
    screen->trail.marks[listing->depth] = mark_of(listing->tree, listing->rows[index].row);
}

int browser_move(struct screen *screen, const struct run *run, int rows)
{
    struct listing listing;
    list(&listing, screen, run);
    if (listing.count == 0)
        return rows;
    int wanted = listing.cursor + rows, reached = clamp_int(wanted, 0, listing.count - 1);
    choose(screen, &listing, reached);
    return wanted - reached;
}

void browser_open(struct screen *screen, const struct run *run)
{
    struct listing listing;
    struct trail *trail = &screen->trail;
    list(&listing, screen, run);
    if (listing.count == 0 || listing.rows[listing.cursor].row == REST ||
        listing.depth + 1 == COUNT_OF(trail->marks))
        return;
    choose(screen, &listing, listing.cursor);
    trail->marks[++trail->depth] = 0;
}

void browser_back(struct screen *screen, const struct run *run)
{
    struct listing listing;
    follow_trail(&listing, &screen->trail, run);
    screen->trail.depth = (unsigned)minus(listing.depth, 1);
}

void browser_click(struct screen *screen, const struct run *run, int row)
{
    struct listing listing;
    list(&listing, screen, run);
    if (row == listing.cursor)
        browser_open(screen, run);
    else if (row < listing.count)
        choose(screen, &listing, row);
}

/* ---- Drawing ---- */

static const struct table_column columns[] = {
    {"time", 9}, {"entries", 9}, {"size", 10}, {"time/entry", 11}};

static void draw_path_of(struct pen *pen, unsigned look, const struct run *run, unsigned row)
{
    char path[LISTED_PATH_SIZE];
    pen_path(pen, look, path_of(path, run, row));
}

static void draw_place(struct sheet *sheet, const struct view_data *data,
                       const struct listing *listing, int first, int end)
{
    static const char *const orders[PATH_ORDER_COUNT] = {"time", "entries", "size"};
    const char *order = orders[data->screen->path_order];
    struct figure remark = figure_of("  by %s ", order);
    if (end - first < listing->count)
        remark = figure_of("  by %s, %d to %d of %d ", order, first + 1, end, listing->count);
    struct pen pen = sheet_line(sheet), path = pen;
    add_target(data, pen, ACTION_BACK, 0);
    pen_take_last(&path, text_width(remark.text));
    if (listing->opened == NO_DIRECTORY)
        pen_text(&path, CELL_BOLD, "All roots");
    else
        draw_path_of(&path, CELL_BOLD, data->run, listing->opened);
    pen.x = path.x;
    pen_text(&pen, INK_MUTED, remark.text);
    pen_repeat(&pen, pen_room(&pen), INK_RULE, U'─');
}

static void draw_row(struct pen pen, const struct view_data *data, const struct listing *listing,
                     int index)
{
    unsigned row = listing->rows[index].row;
    const struct directory *directory = row == REST ? NULL : &listing->tree->rows[row];
    struct cost cost = listing->rows[index].cost;
    const struct figure figures[] = {
        format_duration((double)cost.work_ns), format_count((double)cost.entries),
        has_measured(data, MEASURED_SIZES) ? format_bytes(cost.bytes) : format_count(NAN),
        format_duration(ratio(cost.work_ns, cost.entries))};
    double share =
        ratio(listing->rows[index].key, key_of(listing->whole, data->screen->path_order));
    bool chosen = data->targets && index == listing->cursor;
    unsigned look = chosen ? CELL_BOLD : INK_TEXT;
    int meter_width = pen_room(&pen) / 7;

    pen_left(&pen, 1, INK_ACCENT, chosen ? "▸" : "");
    pen_right(&pen, 4, look, format_percent(share).text);
    pen_skip(&pen, 1);
    draw_meter(&pen, meter_width, chosen ? INK_ACCENT : INK_RATE, share);
    draw_figures(&pen, columns, COUNT_OF(columns), look, figures);
    pen_skip(&pen, 2);
    look = chosen ? INK_ACCENT | CELL_REVERSE | CELL_BOLD : directory ? INK_TEXT : INK_MUTED;
    if (!directory) {
        pen_text(&pen, look, "(files and smaller)");
    } else if (listing->opened == NO_DIRECTORY) {
        draw_path_of(&pen, look, data->run, row);
    } else {
        pen_name(&pen, look, directory->name);
        pen_text(&pen, look, "/");
    }
    if (listing->rows[index].stuck && pen_room(&pen) >= 7)
        pen_text(&pen, INK_ALARM | CELL_BOLD, "  stuck");
    else if (directory && !directory->finished && pen_room(&pen) >= 8)
        pen_text(&pen, INK_MUTED, "  so far");
}

int browser_rows(const struct view_data *data)
{
    struct listing listing;
    list(&listing, data->screen, data->run);
    return listing.count > 0 ? listing.count + TITLE_ROWS : 0;
}

void draw_browser(struct sheet *sheet, const struct view_data *data, int rows)
{
    struct listing listing;
    list(&listing, data->screen, data->run);
    int fit = max_int(rows - TITLE_ROWS, 1), first = page_start(listing.cursor, listing.count, fit);
    int end = min_int(first + fit, listing.count);
    draw_place(sheet, data, &listing, first, end);

    struct pen pen = sheet_line(sheet);
    add_target(data, pen, ACTION_SORT, 0);
    pen_skip(&pen, 6 + pen_room(&pen) / 7);
    draw_titles(&pen, columns, COUNT_OF(columns));
    for (int i = first; i < end; i++) {
        pen = sheet_line(sheet);
        add_target(data, pen, ACTION_NONE, i);
        draw_row(pen, data, &listing, i);
    }
    sheet->row += min_int(fit, listing.count) - (end - first);
}
