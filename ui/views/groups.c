/* The Overview's panel of workers. Those that are alike take one row. A worker that is stuck or
 * unlike the whole gets a marked row above it, shared with others that are odd in the same way.
 * Clients have a row each while the rows last, and are odd too if they lag or are lost. A program's
 * threads are grouped by their names. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "views/parts.h"

#define ODD_DISTANCE 0.35 /* the share of a bar that differs from the total bar */
#define LEAST_TIME 0.25   /* of the window, for a worker that has just begun to be called odd */
#define BUSY_HELPER 0.1   /* of the workers' time in send */

enum {
    MOST_GROUPS = 64,
    RATE_WIDTH = sizeof " 1.30 k/s each" - 1,
};

/* A row's kind is one of these, or the part that makes it odd. */
enum {
    LAGGING = PART_COUNT,
    LOST,
    ORDINARY,
    ABSENT
};

struct group {
    struct thread_row row; /* of its first thread, with the time of all */
    unsigned count;
    double rate;
    int kind;
    bool numbered; /* their names differ, in the number at the end */
    bool mixed;    /* the rest, who have no name in common */
};

struct groups {
    int count;
    struct group list[MOST_GROUPS];
};

static bool is_odd(const struct group *group)
{
    return group->kind < ORDINARY;
}

static void join(struct group *group, const struct thread_row *row, const struct work_unit *unit)
{
    if (group->count++ == 0)
        group->row = *row;
    else
        parts_add(&group->row.parts, &row->parts);
    group->numbered |= strcmp(group->row.sample->name, row->sample->name) != 0;
    group->rate += unit && !row->helper ? unit->rate(&row->period) : NAN;
}

static struct group *new_group(struct groups *groups, int kind)
{
    groups->list[groups->count] = (struct group){.kind = kind};
    return &groups->list[groups->count++];
}

static int kind_of(const struct thread_row *row, const struct view_data *data)
{
    const struct parts *whole = &data->parts;
    double own_ns = parts_total_ns(&row->parts), whole_ns = parts_total_ns(whole), distance = 0;
    if (row->sample->lost)
        return LOST;
    if (row->stuck)
        return PART_STUCK;
    if (!(own_ns > 0))
        return row->sample->attached ? ORDINARY : ABSENT;
    if (!has_clients(data) && own_ns < LEAST_TIME * (double)data->period.duration_ns)
        return ORDINARY;
    for (int part = 0; part < PART_COUNT; part++)
        distance += fabs(row->parts.ns[part] / own_ns - whole->ns[part] / whole_ns) / 2;
    enum part largest = largest_part(&row->parts);
    if (distance > ODD_DISTANCE && largest != largest_part(whole))
        return (int)largest;
    return row->lags ? LAGGING : ORDINARY;
}

static void merge(struct group *into, const struct group *group)
{
    parts_add(&into->row.parts, &group->row.parts);
    into->count += group->count;
    into->rate += group->rate;
    into->mixed = true;
    into->kind = ORDINARY;
}

static void group_by_looks(struct groups *groups, const struct view_data *data, unsigned workers,
                           int rows)
{
    struct group kinds[ABSENT + 1] = {0}, *rest = &kinds[ORDINARY];
    for (unsigned id = 0; id < workers; id++) {
        struct thread_row row = thread_row_at(data, workers, id);
        int kind = kind_of(&row, data);
        kinds[kind].kind = kind;
        join(&kinds[kind], &row, unit_of(data));
    }
    /* The lost and the stuck come first. A kind for which there is no row counts as ordinary. */
    for (int i = 0; i < ORDINARY; i++) {
        const struct group *odd = &kinds[i == 0 ? LOST : (PART_STUCK + i - 1) % LOST];
        if (odd->count > 0 && groups->count < rows - 1)
            groups->list[groups->count++] = *odd;
        else if (odd->count > 0 && rest->count > 0)
            merge(rest, odd);
        else if (odd->count > 0)
            *rest = *odd;
    }
    rest->mixed = groups->count > 0 && rest->count > 1;
    if (rest->count > 0)
        groups->list[groups->count++] = *rest;
}

static double weight(const struct group *group)
{
    const struct parts *parts = &group->row.parts;
    return is_odd(group) ? INFINITY : parts_total_ns(parts) - 0.999 * parts->ns[PART_STARVED];
}

static int busiest_first(const void *a, const void *b)
{
    const struct group *left = a, *right = b;
    if (weight(left) != weight(right))
        return weight(left) < weight(right) ? 1 : -1;
    return left->row.id < right->row.id ? -1 : 1;
}

/* The length of a name without the number that a pool gives each of its threads. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 1 && name[length - 1] >= '0' && name[length - 1] <= '9')
        length--;
    return length;
}

static bool same_stem(const char *a, const char *b)
{
    return stem_length(a) == stem_length(b) && memcmp(a, b, stem_length(a)) == 0;
}

/* Idle threads stand apart from busy ones of the same name, as a parent does from its children. */
static bool belongs(const struct group *group, const struct thread_row *row)
{
    return is_odd(group) == row->stuck &&
           (work_share(&group->row.parts) < 0.02) == (work_share(&row->parts) < 0.02) &&
           same_stem(group->row.sample->name, row->sample->name);
}

static void group_by_name(struct groups *groups, const struct view_data *data, unsigned workers,
                          int rows)
{
    for (unsigned id = 0; id < workers; id++) {
        struct thread_row row = thread_row_at(data, workers, id);
        if (!(parts_total_ns(&row.parts) > 0))
            continue;
        int i = 0;
        while (i < groups->count && !belongs(&groups->list[i], &row))
            i++;
        if (i == MOST_GROUPS)
            groups->list[--i].mixed = true;
        else if (i == groups->count)
            new_group(groups, row.stuck ? PART_STUCK : ORDINARY);
        join(&groups->list[i], &row, unit_of(data));
    }
    qsort(groups->list, (size_t)groups->count, sizeof *groups->list, busiest_first);
    for (; groups->count > rows; groups->count--)
        merge(&groups->list[groups->count - 2], &groups->list[groups->count - 1]);
}

/* ---- Drawing ---- */

struct label {
    struct figure before, after;
    char name[NAME_SIZE]; /* raw bytes */
    int name_width;
};

static struct label label_of(const struct group *group, const struct view_data *data)
{
    const struct thread_row *row = &group->row;
    const char *mark = is_odd(group) ? "▸" : "";
    struct label label = {.name_width = thread_name_width(row->sample, 1)};
    memcpy(label.name, row->sample->name, NAME_SIZE);
    if (label.name[0] && !group->mixed && (row->helper || !has_clients(data))) {
        if (group->numbered) {
            label.name[stem_length(label.name)] = '\0';
            label.name_width = min_int(label.name_width, text_width(label.name));
        }
        if (group->count > 1)
            label.after = figure_of(" ×%u", group->count);
        return label;
    }
    if (group->count == 1 && !group->mixed) {
        label.before = figure_of("%s%u%s", mark, row->id, label.name[0] ? " " : "");
        return label;
    }
    return (struct label){.before = group->mixed    ? figure_of("%u others", group->count)
                                    : is_odd(group) ? figure_of("▸%u %s", group->count,
                                                                traits_of(data->run)->row.many)
                                                    : figure_of("all %u", group->count)};
}

static int label_width(struct label label)
{
    return text_width(label.before.text) + label.name_width + text_width(label.after.text);
}

static void draw_label(struct pen pen, struct label label, unsigned look)
{
    pen_skip(&pen, pen_room(&pen) - label_width(label));
    struct pen after = pen_take_last(&pen, text_width(label.after.text));
    pen_text(&pen, look, label.before.text);
    pen_name(&pen, look, label.name);
    pen_text(&after, look, label.after.text);
}

static void draw_group(struct pen pen, const struct view_data *data, const struct group *group,
                       int width)
{
    const struct thread_row *row = &group->row;
    bool alarming = group->kind == PART_STUCK || group->kind == LAGGING || group->kind == LOST;
    unsigned look = alarming ? INK_ALARM | CELL_BOLD : is_odd(group) ? CELL_BOLD : INK_MUTED;
    draw_label(pen_take(&pen, width), label_of(group, data), look);
    pen_skip(&pen, 1);
    if (group->kind == LOST || group->kind == ABSENT) {
        pen_text(&pen, look, group->kind == LOST ? "lost" : traits_of(data->run)->row_absent);
        return;
    }

    const char *each = group->count > 1 ? " each" : "";
    struct pen rate = pen_take_last(&pen, RATE_WIDTH);
    struct pen bar = pen;
    bool labelled = (is_odd(group) && group->kind != LAGGING) || row->helper;
    (labelled ? draw_labelled_parts : draw_parts)(&pen, pen_room(&pen), &row->parts);
    if (group->kind == LAGGING)
        pen_text(&bar, look | CELL_REVERSE | CELL_SLIM, " lags ");
    /* A worker may have had only part of the window. */
    double members = has_clients(data) || group->count == 1
                         ? group->count
                         : parts_total_ns(&row->parts) / (double)row->period.duration_ns;
    if (isfinite(group->rate / members))
        pen_printf(&rate, is_odd(group) ? look : INK_TEXT, " %6s/s%s",
                   format_count(group->rate / members).text, each);
}

static void add_single(struct groups *groups, const struct view_data *data, unsigned workers,
                       unsigned index)
{
    struct thread_row row = thread_row_at(data, workers, index);
    join(new_group(groups, row.helper ? ORDINARY : kind_of(&row, data)), &row, unit_of(data));
}

static unsigned busiest_helper(const struct view_data *data, unsigned workers)
{
    unsigned busiest = workers;
    uint64_t least_ns = UINT64_MAX;
    for (unsigned i = workers; i < workers + data->run->now.helper_count; i++) {
        uint64_t idle_ns = thread_row_at(data, workers, i).period.sum.attribution.starved_ns;
        if (idle_ns < least_ns) {
            busiest = i;
            least_ns = idle_ns;
        }
    }
    return busiest;
}

void draw_worker_panel(struct sheet *sheet, const struct view_data *data)
{
    unsigned workers = shown_workers(data);
    int rows = clamp_int(sheet_room(sheet) - 1, 1, MOST_GROUPS);
    /* Workers that wait to send wait for a helper. */
    bool sends = part_share(&data->parts, PART_SEND) >= BUSY_HELPER && rows > 1 &&
                 data->run->now.helper_count > 0;
    rows -= sends;

    struct groups groups;
    groups.count = 0;
    if (has_clients(data) && (int)workers <= rows)
        for (unsigned rank = 0; rank < workers; rank++)
            add_single(&groups, data, workers, rank);
    else if (has_named_workers(data) && !has_clients(data))
        group_by_name(&groups, data, workers, rows);
    else
        group_by_looks(&groups, data, workers, rows);
    if (sends)
        add_single(&groups, data, workers, busiest_helper(data, workers));

    int width = CHART_AXIS_WIDTH - 1;
    for (int i = 0; i < groups.count; i++)
        width = max_int(
            width, min_int(label_width(label_of(&groups.list[i], data)), sheet->area.width / 3));
    sheet_heading(sheet, traits_of(data->run)->row.title, window_name(data));
    for (int i = 0; i < groups.count; i++) {
        struct pen pen = sheet_line(sheet);
        add_target(data, pen, ACTION_FIRST_VIEW + VIEW_WORKERS, 0);
        draw_group(pen, data, &groups.list[i], width);
    }
}
