#include "views/shares.h"

#include <math.h>
#include <string.h>

#include "model/traits.h"

#define LEAST_SHARE 0.005 /* that reads as more than 0% */
#define SLICE_WEIGHT 0.05 /* in the legend, an empty slice outlasts a part smaller than this */

enum {
    LEAST_LABEL_MARGIN = 2, /* cells of a part that its label leaves, so that its glyph shows */
    DECIMALS_WIDTH = 110
};

const struct part_spec part_table[PART_COUNT] = {
    [PART_WORK] = {U'█', INK_WORK},       [PART_ON_CPU] = {U'█', INK_CPU},
    [PART_CPU_WAIT] = {U'▐', INK_CPU},    [PART_BLOCKED] = {U'▚', INK_STORAGE},
    [PART_SERVED] = {U'■', INK_STORAGE},  [PART_QUEUED] = {U'║', INK_QUEUED},
    [PART_OTHER_WAIT] = {U'╌', INK_SEND}, [PART_STUCK] = {U'×', INK_ALARM | CELL_REVERSE},
    [PART_STARVED] = {U'▒', INK_STARVED}, [PART_LOCK_WAIT] = {U'▓', INK_LOCK_WAIT},
    [PART_SEND] = {U'░', INK_SEND},       [PART_OTHER] = {U'·', INK_MUTED},
    [PART_HELD] = {U'═', INK_HELD},
};

/* ---- Bars ---- */

static void label_part(struct pen pen, enum part part, double share)
{
    struct figure percent = format_percent(share);
    int room = pen_room(&pen) - LEAST_LABEL_MARGIN;
    int width = text_width(part_name(part)) + text_width(percent.text) + 3;
    if (width > room)
        return;
    int explained = width + text_width(part_meaning(part)) + 2;
    /* A name of several words explains itself. */
    bool explains = 3 * explained <= 2 * pen_room(&pen) && !strchr(part_name(part), ' ');
    unsigned look = part_table[part].look | CELL_REVERSE | CELL_SLIM;
    pen_skip(&pen, (pen_room(&pen) - (explains ? explained : width)) / 2);
    pen_printf(&pen, look | CELL_BOLD, " %s %s ", part_name(part), percent.text);
    if (explains)
        pen_printf(&pen, look, " %s ", part_meaning(part));
}

/* By largest remainder. Rounding the running total would at times give a short bar's odd cell to a
 * small part and none to a larger one. What is under half a cell gets none. */
static void apportion(int cells[PART_COUNT], int width, const struct parts *parts)
{
    double owed[PART_COUNT], total_ns = parts_total_ns(parts);
    enum part largest = largest_part(parts);
    int spare = width;
    for (int part = 0; part < PART_COUNT; part++) {
        double exact = parts->ns[part] / total_ns * width;
        cells[part] = (int)exact;
        owed[part] = exact >= 0.5 || part == (int)largest ? exact - cells[part] : -INFINITY;
        spare -= cells[part];
    }
    for (; spare > 0; spare--) {
        int next = 0;
        for (int part = 1; part < PART_COUNT; part++)
            if (owed[part] > owed[next])
                next = part;
        cells[next]++;
        owed[next]--;
    }
}

static void draw_bar(struct pen bar, const struct parts *parts, bool labelled)
{
    if (!(parts_total_ns(parts) > 0)) {
        pen_text(&bar, INK_MUTED, "N/A");
        return;
    }
    int cells[PART_COUNT];
    apportion(cells, pen_room(&bar), parts);
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (cells[part] == 0)
            continue;
        struct pen place = bar;
        pen_repeat(&bar, cells[part], part_table[part].look | CELL_SLIM, part_table[part].glyph);
        place.end = bar.x;
        if (labelled)
            label_part(place, part, part_share(parts, part));
    }
}

void draw_parts(struct pen *pen, int width, const struct parts *parts)
{
    draw_bar(pen_take(pen, width), parts, false);
}

void draw_labelled_parts(struct pen *pen, int width, const struct parts *parts)
{
    draw_bar(pen_take(pen, width), parts, true);
}

void draw_wait_meter(struct pen *pen, enum ink ink, double share, double queued_share)
{
    struct parts parts = {.ns[PART_BLOCKED] = 1};
    parts_divide(&parts, queued_share);
    if (ink == INK_STORAGE && share * pen_room(pen) >= 1)
        draw_parts(pen, (int)lround(fmin(share, 1) * pen_room(pen)), &parts);
    else
        draw_meter(pen, pen_room(pen), ink, share);
}

void draw_part_key(struct pen *pen, enum part part)
{
    pen_repeat(pen, 1, part_table[part].look | CELL_SLIM, part_table[part].glyph);
    pen_skip(pen, 1);
    pen_text(pen, INK_TEXT, part_short_name(part));
}

/* ---- The legend ---- */

struct legend {
    const struct parts *parts;
    bool shown[PART_COUNT];
    int gap;
    struct figure (*format)(double share);
};

static void write_share(struct pen *pen, const struct legend *legend, double share)
{
    pen_skip(pen, 1);
    pen_text(pen, share >= LEAST_SHARE ? CELL_BOLD : INK_MUTED, legend->format(share).text);
}

static void write_legend(struct pen *pen, const struct legend *legend)
{
    if (legend->shown[PART_WORK])
        draw_part_key(pen, PART_WORK);
    else
        pen_text(pen, INK_TEXT, "work");
    write_share(pen, legend, work_share(legend->parts));
    bool in_brackets = false;
    for (enum part part = PART_ON_CPU; part < PART_COUNT; part++) {
        if (part == PART_STARVED && in_brackets)
            pen_text(pen, INK_MUTED, ")");
        if (!legend->shown[part])
            continue;
        if (part < PART_STARVED && !in_brackets)
            pen_text(pen, INK_MUTED, " (");
        else
            pen_skip(pen, part < PART_STARVED ? 2 : legend->gap);
        in_brackets |= part < PART_STARVED;
        draw_part_key(pen, part);
        write_share(pen, legend, part_share(legend->parts, part));
    }
}

static int legend_width(const struct legend *legend)
{
    struct grid nothing = {0};
    struct pen pen = {&nothing, 0, 0, 1000};
    write_legend(&pen, legend);
    return pen.x;
}

static bool is_slice(enum part part)
{
    return part >= PART_STARVED && part <= PART_SEND;
}

/* Of equals the last, so that noise in shares too small to read does not reorder the row. */
static enum part least_shown(const struct legend *legend)
{
    enum part least = PART_WORK;
    double lowest = INFINITY;
    for (enum part part = PART_ON_CPU; part < PART_COUNT; part++) {
        double least_weight = part == PART_QUEUED ? 1 : is_slice(part) ? SLICE_WEIGHT : 0;
        double share = fmax(part_share(legend->parts, part), least_weight);
        if (legend->shown[part] && share <= lowest) {
            least = part;
            lowest = share;
        }
    }
    return least;
}

void draw_legend(struct pen *pen, const struct parts *parts, const struct conditions *conditions)
{
    bool wide = pen_room(pen) >= DECIMALS_WIDTH;
    struct legend legend = {parts, {0}, wide ? 3 : 2, wide ? format_share : format_percent};
    for (enum part part = 0; part < PART_COUNT; part++) {
        legend.shown[part] = is_part_measured(conditions, part) &&
                             (is_slice(part) || part_share(parts, part) >= LEAST_SHARE);
    }
    /* That nothing is queued is worth knowing. */
    legend.shown[PART_QUEUED] |= part_share(parts, PART_SERVED) >= SLICE_WEIGHT;
    while (legend_width(&legend) > pen_room(pen) && least_shown(&legend) != PART_WORK)
        legend.shown[least_shown(&legend)] = false;
    write_legend(pen, &legend);
}

/* ---- Park reasons ---- */

const struct use *use_at(int position)
{
    static const struct use uses[USE_COUNT] = {
        {USE_ON_CPU, INK_CPU, "CPU", NULL},
        {WALKTOP_REASON_STORAGE_METADATA, INK_STORAGE, "Storage: list and stat", NULL},
        {WALKTOP_REASON_SCHEDULER, INK_CPU, "Waiting for a CPU", NULL},
        {WALKTOP_REASON_PEERS, INK_STARVED, "Other workers", "Threads or children"},
        {WALKTOP_REASON_MERGE_BACKPRESSURE, INK_SEND, "The output is full", NULL},
        {WALKTOP_REASON_STORAGE_READ, INK_STORAGE, "Storage: reading", NULL},
        {WALKTOP_REASON_STORAGE_WRITE, INK_STORAGE, "Storage: writing", NULL},
        {WALKTOP_REASON_STORAGE_SYNC, INK_STORAGE, "Storage: syncing", NULL},
        {WALKTOP_REASON_NETWORK, INK_SEND, "The network", NULL},
        {WALKTOP_REASON_OPERATOR_PENDING, INK_STARVED, "The next batch", "Input or a timer"},
        {WALKTOP_REASON_UNATTRIBUTED, INK_MUTED, "No known reason", NULL},
    };
    return &uses[position];
}

const char *use_label(const struct use *use, const struct run *run)
{
    if (use->index == WALKTOP_REASON_STORAGE_METADATA && traits_of(run)->mixes_waits)
        return "Storage or network";
    if (use->index == WALKTOP_REASON_PEERS && traits_of(run)->gated)
        return "No thread at the gate";
    bool walks = measured(&run->conditions, MEASURED_TREE);
    return use->label_outside && !walks ? use->label_outside : use->label;
}

double use_share(const struct breakdown *time, unsigned index, const struct conditions *conditions)
{
    return measured(conditions, MEASURED_PARKS)
               ? ratio(use_ns(time, index), breakdown_settled_ns(time))
               : NAN;
}

const struct use *main_park(const struct breakdown *time)
{
    const struct use *main = NULL;
    uint64_t most_ns = 0;
    for (int position = 0; position < USE_COUNT; position++) {
        const struct use *use = use_at(position);
        if (use->index != USE_ON_CPU && use_ns(time, use->index) > most_ns) {
            main = use;
            most_ns = use_ns(time, use->index);
        }
    }
    return main;
}

enum ink verdict_ink(const struct verdict *verdict)
{
    static const enum ink inks[] = {[BOUND_UNKNOWN] = INK_MUTED,
                                    [BOUND_STORAGE] = INK_STORAGE,
                                    [BOUND_CPU] = INK_CPU,
                                    [BOUND_COORDINATION] = INK_STARVED};
    static const enum ink by_cause[CAUSE_COUNT] = {[CAUSE_STUCK] = INK_ALARM,
                                                   [CAUSE_HELD] = INK_HELD,
                                                   [CAUSE_SEND] = INK_SEND,
                                                   [CAUSE_LOCK_WAIT] = INK_LOCK_WAIT};
    return by_cause[verdict->cause] ? by_cause[verdict->cause] : inks[verdict->bound];
}
