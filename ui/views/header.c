#include "views/header.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "views/shares.h"

enum {
    LEAST_ROOT_WIDTH = 12,
    ONE_ROW_VERDICT_WIDTH = 150
};

static struct item status(const struct scene *scene)
{
    const struct snapshot *now = &scene->run->now;
    const struct playback *playback = &scene->screen->playback;
    struct item item = {.look = CELL_BOLD};
    if (playback->active || scene->run->trace.present)
        item.before = "replay";
    if (playback->active ? playback->paused && now->ending == ENDING_NONE : now->paused) {
        item.value = figure_of(" paused ");
        item.look |= CELL_REVERSE;
    } else if (scene_is_over(scene)) {
        bool finished = now->ending == ENDING_FINISHED && run_is_complete(scene->run);
        item.value = figure_of("%s", finished ? "finished" : "stopped");
    } else if (playback->following) {
        item.value = figure_of("following");
    } else if (playback->active) {
        item.value = figure_of("%g×", playback->speed);
    } else {
        item.value = figure_of("%s", now->looping ? "looping" : "running");
    }
    return item;
}

static void add_knobs(struct items *items, const struct scene *scene)
{
    static const char *const pilots[] = {NULL, "(auto)", "(tuner)"};
    const struct run *run = scene->run;
    struct setting asked = scene->screen->asked, actual = run->now.frame.setting;
    unsigned look = INK_ACCENT | CELL_BOLD;
    if (run->conditions.serial) {
        items_add(items, (struct item){.value = {"serial"}, .look = look});
        return;
    }
    unsigned workers = asked.workers ? asked.workers : actual.workers;
    unsigned chunk = asked.chunk ? asked.chunk : actual.chunk;
    items_add(items,
              (struct item){0, "workers", workers ? figure_of("%u", workers) : format_count(NAN),
                            pilots[run->steering.pilot], look});
    if (scene_has(scene, MEASURED_TREE))
        items_add(items,
                  (struct item){0, "chunk", chunk ? figure_of("%u", chunk) : format_count(NAN),
                                NULL, look});
}

static struct figure pass_name(const struct frame *frame, bool ended, bool brief)
{
    if (!frame->repeat)
        return figure_of("first pass");
    if (frame->passes <= ended || brief)
        return figure_of("%s", brief ? "repeat pass" : "repeat, probably cached");
    return figure_of("repeat %" PRIu64 ", probably cached", frame->passes - ended);
}

static void draw_roots(struct pen *pen, const struct conditions *conditions)
{
    if (conditions->root_count == 0) {
        const char *name = conditions->title[0] ? conditions->title : conditions->command;
        pen_name(pen, CELL_BOLD, name[0] ? name : "a trace");
        return;
    }
    const struct root *root = &conditions->roots[0];
    struct figure more = {""};
    if (conditions->root_count > 1)
        more = figure_of(" +%u", conditions->root_count - 1);
    struct shown type;
    int type_width = root->fs_type[0] ? text_width(show(&type, pen->grid, root->fs_type)) + 3 : 0;
    if (pen_room(pen) - type_width < min_int((int)strlen(root->path), LEAST_ROOT_WIDTH))
        type_width = 0;

    struct pen path = *pen;
    pen_take_last(&path, type_width + text_width(more.text));
    pen_path(&path, CELL_BOLD, root->path);
    pen->x = path.x;
    if (type_width)
        pen_printf(pen, INK_MUTED, " (%s)", type.text);
    pen_text(pen, INK_MUTED, more.text);
}

static void draw_title(struct pen pen, const struct scene *scene)
{
    const struct snapshot *now = &scene->run->now;
    bool brief = pen_room(&pen) < 110;
    int gap = brief ? 2 : 3;
    struct items right = {0}, middle = {0};
    add_knobs(&right, scene);
    items_add(&right, status(scene));
    if (scene_has(scene, MEASURED_TREE))
        items_add(&middle, (struct item){.rank = 1,
                                         .value = pass_name(
                                             &now->frame, now->ending == ENDING_FINISHED, brief)});
    uint64_t elapsed_ns = now->frame.elapsed_ns;
    bool short_run = scene_is_over(scene) && elapsed_ns < 60 * NS_PER_S;
    items_add(&middle, (struct item){.value = short_run ? format_duration((double)elapsed_ns)
                                                        : format_clock(elapsed_ns)});

    struct pen corner = pen_take_last(&pen, items_width(&right, gap));
    draw_items(&corner, &right, gap);
    pen_take_last(&pen, gap);
    pen_text(&pen, INK_ACCENT | CELL_BOLD, "walktop");
    pen_skip(&pen, 2);
    struct pen roots = pen;
    pen_take_last(&roots,
                  min_int(items_width(&middle, gap) + gap, pen_room(&pen) - LEAST_ROOT_WIDTH));
    draw_roots(&roots, &scene->run->conditions);
    pen.x = roots.x;
    pen_skip(&pen, gap);
    draw_items(&pen, &middle, gap);
}

static void add_tree_totals(struct items *items, const struct scene *scene)
{
    const struct snapshot *now = &scene->run->now;
    const struct walktop_totals *totals = &now->totals;
    items_add(items, (struct item){2, NULL, format_count((double)totals->entries), "entries", 0});
    items_add(items, (struct item){7, NULL, format_count((double)totals->dirs), "dirs", 0});
    if (scene_has(scene, MEASURED_SIZES))
        items_add(items, (struct item){4, NULL, format_bytes(totals->bytes), NULL, 0});
    if (scene_is_over(scene) && run_is_partial(scene->run))
        items_add(items, (struct item){.rank = 2, .value = {"(partial)"}, .look = INK_MUTED});
}

static void draw_totals(struct pen pen, const struct scene *scene)
{
    const struct run *run = scene->run;
    const struct walktop_totals *totals = &run->now.totals;
    struct items items = {0};
    double rate = scene_has(scene, MEASURED_ENTRIES) ? period_rate(&scene->period) : NAN;
    items_add(&items, (struct item){0, NULL, format_count(rate), "entries/s", CELL_BOLD});
    if (scene_has(scene, MEASURED_TREE))
        add_tree_totals(&items, scene);
    else if (scene_has(scene, MEASURED_ENTRIES))
        items_add(&items, (struct item){2, NULL, format_count((double)run->now.frame.sum.entries),
                                        "entries", 0});

    double busy = scene_has(scene, MEASURED_PARKS) ? period_cpus(&scene->period) : NAN;
    struct figure of = figure_of("of %.4g", run->conditions.cpus);
    items_add(&items, (struct item){3, "CPU", format_cpus(busy),
                                    run->conditions.cpus > 0 ? of.text : NULL, 0});
    if (totals->errors)
        items_add(&items,
                  (struct item){1, NULL, format_exact(totals->errors),
                                totals->errors == 1 ? "error" : "errors", INK_ALARM | CELL_BOLD});
    if (totals->vanished)
        items_add(&items, (struct item){8, NULL, format_exact(totals->vanished), "vanished", 0});
    /* Last and padded, since its width changes with every frame. */
    if (scene_has(scene, MEASURED_TREE) && !scene_is_over(scene))
        items_add(&items,
                  (struct item){5, "queue",
                                figure_of("%-6s", format_count((double)run->now.frame.queued).text),
                                NULL, 0});
    if (run->trace.present && !scene_has(scene, MEASURED_TREE))
        items_add(&items, (struct item){4, NULL, format_exact(run->trace.spans), "spans", 0});
    draw_items(&pen, &items, pen_room(&pen) < 100 ? 2 : 3);
}

/* It keeps its rows when the sentence is short, so that what is below stays still. */
static void draw_verdict(struct sheet *sheet, const struct scene *scene)
{
    const struct run *run = scene->run;
    int rows = sheet->area.width >= ONE_ROW_VERDICT_WIDTH ? 1 : 2, end = sheet->row + rows;
    struct pen pen = sheet_line(sheet);
    draw_bound(&pen, run->verdict.bound);
    /* Its figures may then differ from those of the whole run below it. */
    const char *scope = scene_is_over(scene) ? "last setting" : "last 2 s";
    bool narrower =
        scene->screen->window == WINDOW_WHOLE && (run->stretch_count > 1 || !scene_is_over(scene));
    if (narrower && text_width(run->verdict.text) + GUTTER + text_width(scope) <= pen_room(&pen)) {
        struct pen corner = pen_take_last(&pen, text_width(scope));
        pen_text(&corner, INK_MUTED, scope);
    }
    sheet_wrap(sheet, pen, rows, INK_TEXT, run->verdict.text);
    sheet->row = end;
}

static void draw_total_bar(struct sheet *sheet, const struct scene *scene)
{
    const struct walktop_attribution *time = &scene->period.sum.attribution;
    struct pen bar = sheet_line(sheet), legend = sheet_line(sheet);
    draw_labelled_state_bar(&bar, pen_room(&bar), time);
    draw_state_legend(&legend, time, &scene->run->conditions);
    struct figure window = figure_of("all workers, %s", window_name(scene));
    if (text_width(window.text) <= pen_room(&legend))
        pen_right(&legend, pen_room(&legend), INK_MUTED, window.text);
}

void draw_header(struct sheet *sheet, const struct scene *scene)
{
    bool roomy = sheet->area.height >= ROOMY_HEIGHT;
    draw_title(sheet_line(sheet), scene);
    draw_totals(sheet_line(sheet), scene);
    sheet->row += roomy;
    draw_verdict(sheet, scene);

    struct sheet notices = *sheet;
    notices.area.height = sheet->row + (roomy ? 5 : sheet->area.height >= 22 ? 3 : 1);
    draw_notices(&notices, scene);
    bool one_row_verdict = sheet->area.width >= ONE_ROW_VERDICT_WIDTH;
    if (notices.row > sheet->row)
        sheet->row = notices.row + roomy;
    else
        sheet->row += !roomy || one_row_verdict;

    draw_total_bar(sheet, scene);
    sheet->row += roomy;
}
