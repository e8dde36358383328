#include "views/screen.h"

#include <limits.h>

#include "views/parts.h"

enum {
    LEAST_WIDTH = 76,
    LEAST_HEIGHT = 20,
    REPORT_WIDTH = 120,
    REPORT_HEIGHT = 40,
    ROOMY_TUNING_ROWS = 100, /* so that the charts have their full height */
    FAR_ROWS = INT_MAX / 4   /* the views bring a scroll back within what they have */
};

static struct view_data gather_data(const struct run *run, const struct screen *screen,
                                    struct targets *targets)
{
    struct view_data data = {run, screen, targets,
                             .period =
                                 period_without_idle_helpers(run_period(run, screen->window))};
    uint64_t stuck = 0;
    for (unsigned id = 0; id < run->now.worker_count; id++)
        stuck += stuck_ns(run, &run->now.workers[id], &data.period);
    data.parts = parts_of(&data.period.sum, stuck);
    data.queued_share = queued_share(&data.period);
    parts_divide(&data.parts, data.queued_share);
    return data;
}

/* Rows of the grid, with a margin of one cell on each side. */
static struct sheet make_sheet(struct grid *grid, int y, int height)
{
    return (struct sheet){.grid = grid, .area = {1, y, grid->width - 2, height}};
}

static void draw_too_small(struct grid *grid)
{
    struct sheet sheet = {.grid = grid, .area = {0, 0, grid->width, grid->height}};
    sheet_paragraph(&sheet, CELL_BOLD, "Terminal too small");
    sheet_paragraph(
        &sheet, INK_TEXT,
        figure_of("%dx%d, needs %dx%d", grid->width, grid->height, LEAST_WIDTH, LEAST_HEIGHT).text);
    sheet_paragraph(&sheet, INK_MUTED, "The keys still work; q quits.");
}

/* Draws the header and the view in the top `height` rows. Returns how far the view can scroll. */
static int draw_view(struct grid *grid, int height, const struct run *run, struct screen *screen,
                     struct targets *targets)
{
    static view_drawer *const drawers[VIEW_COUNT] = {
        [VIEW_OVERVIEW] = draw_overview, [VIEW_WORKERS] = draw_workers,
        [VIEW_PROFILE] = draw_profile,   [VIEW_PATHS] = draw_paths,
        [VIEW_TUNING] = draw_tuning,     [VIEW_STORAGE] = draw_storage};
    const struct view_spec *view = &view_table[screen->view];
    struct view_data data = gather_data(run, screen, targets);
    screen->targets.count = 0;
    struct sheet header = make_sheet(grid, 0, height);
    if (!screen->help)
        draw_header(&header, &data);
    struct sheet body =
        make_sheet(grid, header.row, height - header.row - (height >= ROOMY_HEIGHT));
    body.scroll = screen->scroll = clamp_int(screen->scroll, 0, INT_MAX / 2);
    screen->page_rows = max_int(body.area.height / view->pages - 1, 1);
    return (screen->help ? draw_help : drawers[screen->view])(&body, &data);
}

/* A view learns its length by being drawn, so one that was scrolled too far is drawn again. */
static int draw_scrolled_view(struct grid *grid, int height, const struct run *run,
                              struct screen *screen, struct targets *targets)
{
    int most_scroll = draw_view(grid, height, run, screen, targets);
    if (screen->scroll > most_scroll) {
        screen->scroll = most_scroll;
        grid_clear(grid);
        draw_view(grid, height, run, screen, targets);
    }
    return most_scroll;
}

void screen_draw(struct grid *grid, const struct run *run, struct screen *screen)
{
    grid_clear(grid);
    if (grid->width < LEAST_WIDTH || grid->height < LEAST_HEIGHT) {
        screen->page_rows = 1;
        screen->targets.count = 0;
        draw_too_small(grid);
        return;
    }
    int height = grid->height - CONTROL_ROWS;
    screen->most_scroll = draw_scrolled_view(grid, height, run, screen, &screen->targets);
    struct view_data data = {.run = run, .screen = screen, .targets = &screen->targets};
    struct sheet controls = make_sheet(grid, height, CONTROL_ROWS);
    draw_controls(&controls, &data, screen->most_scroll);
}

static void draw_footer(struct sheet *sheet, const struct run *run)
{
    struct pen pen = sheet_line(sheet);
    pen_repeat(&pen, pen_room(&pen), INK_RULE, U'─');
    draw_conditions(sheet, &run->conditions, run->now.frame.passes, run->now.frame.repeat);
}

/* The view in `height` rows, over a footer as tall as it needs. */
static struct grid *draw_still(int width, int height, struct grid_style style,
                               const struct run *run, struct screen screen)
{
    struct grid nothing = {.width = width, .style = style};
    struct sheet footer = make_sheet(&nothing, 0, 0);
    draw_footer(&footer, run);

    struct grid *grid = grid_create(width, height + footer.row, style);
    if (!grid)
        return NULL;
    draw_scrolled_view(grid, height, run, &screen, NULL);
    footer = make_sheet(grid, height, footer.row);
    draw_footer(&footer, run);
    return grid;
}

struct grid *screen_shot(const struct grid *shown, const struct run *run,
                         const struct screen *screen)
{
    bool too_small = shown->width < LEAST_WIDTH || shown->height < LEAST_HEIGHT;
    return draw_still(too_small ? REPORT_WIDTH : shown->width,
                      too_small ? REPORT_HEIGHT : shown->height - CONTROL_ROWS, shown->style, run,
                      *screen);
}

struct grid *screen_report(const struct run *run, struct grid_style style)
{
    struct screen screen = {.window = WINDOW_WHOLE};
    if (run->steering.tuning.point_count == 0)
        return draw_still(REPORT_WIDTH, REPORT_HEIGHT, style, run, screen);

    /* The tuner's turns make the Overview's charts hard to read; its own say more. */
    screen.view = VIEW_TUNING;
    struct view_data data = gather_data(run, &screen, NULL);
    struct grid nothing = {.width = REPORT_WIDTH, .style = style};
    struct sheet header = make_sheet(&nothing, 0, REPORT_HEIGHT);
    struct sheet body = make_sheet(&nothing, 0, ROOMY_TUNING_ROWS);
    draw_header(&header, &data);
    draw_tuning(&body, &data);
    return draw_still(REPORT_WIDTH, header.row + body.row + 1, style, run, screen);
}

/* ---- Keys ---- */

static void choose_view(struct screen *screen, int view)
{
    screen->view = (enum view)((view + VIEW_COUNT) % VIEW_COUNT);
    screen->help = false;
    screen->scroll = screen->most_scroll = 0;
}

static bool is_showing(const struct screen *screen, enum view view)
{
    return screen->view == view && !screen->help;
}

/* In Paths the cursor moves first, and what is left of a move scrolls the lists below. */
static void scroll_by(struct screen *screen, const struct run *run, int rows)
{
    bool browsing = is_showing(screen, VIEW_PATHS);
    if (browsing && rows > 0)
        rows = browser_move(screen, run, rows);
    int row = min_int(screen->scroll, FAR_ROWS) + rows;
    if (browsing && row < 0)
        browser_move(screen, run, row);
    screen->scroll = clamp_int(row, 0, screen->most_scroll > 0 ? screen->most_scroll : FAR_ROWS);
}

static void act_on_list(struct screen *screen, const struct run *run, enum action action)
{
    if (is_showing(screen, VIEW_WORKERS) && action == ACTION_SORT)
        screen->worker_order = (screen->worker_order + 1) % WORKER_ORDER_COUNT;
    else if (!is_showing(screen, VIEW_PATHS))
        return;
    else if (action == ACTION_OPEN)
        browser_open(screen, run);
    else if (action == ACTION_BACK)
        browser_back(screen, run);
    else
        do
            screen->path_order = (screen->path_order + 1) % PATH_ORDER_COUNT;
        while (screen->path_order == PATHS_BY_SIZE && !measured(&run->conditions, MEASURED_SIZES));
    screen->scroll = 0;
}

bool screen_act(struct screen *screen, const struct run *run, enum action action)
{
    if (action >= ACTION_FIRST_VIEW && action <= ACTION_LAST_VIEW) {
        choose_view(screen, (int)action - ACTION_FIRST_VIEW);
        return true;
    }
    switch (action) {
    case ACTION_NEXT_VIEW:
    case ACTION_PREVIOUS_VIEW:
        do
            choose_view(screen, (int)screen->view + (action == ACTION_NEXT_VIEW ? 1 : -1));
        while (!has_view(run, screen->view));
        return true;
    case ACTION_SCROLL_UP:
    case ACTION_SCROLL_DOWN:
        scroll_by(screen, run, action == ACTION_SCROLL_UP ? -1 : 1);
        return true;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        scroll_by(screen, run, action == ACTION_PAGE_UP ? -screen->page_rows : screen->page_rows);
        return true;
    case ACTION_SCROLL_TOP:
    case ACTION_SCROLL_BOTTOM:
        scroll_by(screen, run, action == ACTION_SCROLL_TOP ? -2 * FAR_ROWS : FAR_ROWS);
        return true;
    case ACTION_OPEN:
    case ACTION_BACK:
    case ACTION_SORT:
        act_on_list(screen, run, action);
        return true;
    case ACTION_WINDOW:
        screen->window = screen->window == WINDOW_RECENT ? WINDOW_WHOLE : WINDOW_RECENT;
        return true;
    case ACTION_HELP:
    case ACTION_CLOSE:
        if (screen->help || action == ACTION_HELP)
            screen->scroll = screen->most_scroll = 0;
        screen->help = action == ACTION_HELP && !screen->help;
        return true;
    default:
        return false;
    }
}

enum action screen_click(struct screen *screen, const struct run *run, int x, int y)
{
    for (int i = 0; i < screen->targets.count; i++) {
        const struct target *target = &screen->targets.list[i];
        if (y != target->y || x < target->x || x >= target->x + target->width)
            continue;
        if (target->action == ACTION_NONE && screen->view == VIEW_PATHS)
            browser_click(screen, run, target->row);
        else if (target->action == ACTION_NONE)
            screen->scroll = target->row;
        return target->action;
    }
    return ACTION_NONE;
}
