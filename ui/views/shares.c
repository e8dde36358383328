#include "views/shares.h"

#include <math.h>
#include <string.h>

#define LEAST_SHARE 0.005 /* that reads as more than 0% */
#define SLICE_WEIGHT 0.05 /* in the legend, an empty slice outlasts a part smaller than this */

enum {
    LEAST_LABEL_MARGIN = 4, /* cells of a part that its label leaves, so that its glyph shows */
    DECIMALS_WIDTH = 110
};

const struct part_spec part_table[PART_COUNT] = {
    [PART_WORK] = {"work", U'█', INK_WORK, "running, or waiting in a call"},
    [PART_ON_CPU] = {"CPU", U'█', INK_CPU, "running on a CPU"},
    [PART_CPU_WAIT] = {"waiting for a CPU", U'▐', INK_CPU, "ready to run, but no CPU is free"},
    [PART_BLOCKED] = {"waiting for storage", U'▚', INK_STORAGE,
                      "served or queued, where it is not known which"},
    [PART_SERVED] = {"served", U'■', INK_STORAGE, "the storage is at work on it"},
    [PART_QUEUED] = {"queued", U'║', INK_QUEUED, "in line for storage"},
    [PART_OTHER_WAIT] = {"other waits", U'╌', INK_SEND, "on the network, or for no known reason"},
    [PART_STUCK] = {"stuck", U'×', INK_ALARM | CELL_REVERSE, "in a call that has not returned"},
    [PART_STARVED] = {"starved", U'▒', INK_STARVED, "nothing to do"},
    [PART_LOCK_WAIT] = {"lock-wait", U'▓', INK_LOCK_WAIT, "waiting for a lock"},
    [PART_SEND] = {"send", U'░', INK_SEND, "handing results over"},
    [PART_OTHER] = {"other", U'·', INK_MUTED, "in none of the other states"},
    [PART_HELD] = {"held", U'═', INK_HELD, "held back by a limit or a gate"},
};

const char *part_short_name(enum part part)
{
    return part == PART_BLOCKED ? "storage" : part_table[part].name;
}

static double take(double *from, double most)
{
    double taken = fmin(*from, most);
    *from -= taken;
    return taken;
}

/* The slices and the park reasons divide the same time in two ways, and no counter says how they
 * cross. But idle reasons lie outside work, and listing and reading inside it. The rest of the time
 * outside work is put down to writing first, as that is how a send blocks, and then to the CPU. */
static void divide_work(struct parts *parts, const struct breakdown *time, double wall_ns)
{
    double park[WALKTOP_REASON_COUNT], work_ns = (double)time->attribution.work_ns;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        park[reason] = (double)time->park_ns[reason];
    double runnable = (double)time->cpu_ns + park[WALKTOP_REASON_SCHEDULER], running = runnable;
    double idle = park[WALKTOP_REASON_PEERS] + park[WALKTOP_REASON_MERGE_BACKPRESSURE] +
                  park[WALKTOP_REASON_OPERATOR_PENDING];
    double reading = park[WALKTOP_REASON_STORAGE_METADATA] + park[WALKTOP_REASON_STORAGE_READ];
    double writing = park[WALKTOP_REASON_STORAGE_WRITE] + park[WALKTOP_REASON_STORAGE_SYNC];
    double other = park[WALKTOP_REASON_NETWORK] + park[WALKTOP_REASON_UNATTRIBUTED];

    double outside =
        fmax((runnable + idle + reading + writing + other) * (1 - work_ns / wall_ns) - idle, 0);
    outside -= take(&writing, outside);
    outside -= take(&other, outside);
    take(&running, outside);
    double inside = running + reading + writing + other;
    if (!(inside > 0)) {
        parts->ns[PART_WORK] = work_ns;
        return;
    }
    double on_cpu = running > 0 ? running * (double)time->cpu_ns / runnable : 0;
    parts->ns[PART_ON_CPU] = work_ns * on_cpu / inside;
    parts->ns[PART_CPU_WAIT] = work_ns * fmax(running - on_cpu, 0) / inside;
    parts->ns[PART_BLOCKED] = work_ns * (reading + writing) / inside;
    parts->ns[PART_OTHER_WAIT] = work_ns * other / inside;
}

struct parts parts_of(const struct breakdown *time, uint64_t stuck_ns)
{
    const struct walktop_attribution *slices = &time->attribution;
    struct parts parts = {{[PART_STARVED] = (double)slices->starved_ns,
                           [PART_LOCK_WAIT] = (double)slices->lock_wait_ns,
                           [PART_SEND] = (double)slices->send_ns,
                           [PART_OTHER] = (double)activity_ns(slices, WALKTOP_ACTIVITY_OTHER)}};
    if (slices->work_ns > 0)
        divide_work(&parts, time, parts_total_ns(&parts) + (double)slices->work_ns);
    parts.ns[PART_STUCK] = take(&parts.ns[PART_BLOCKED], (double)stuck_ns);
    parts.ns[PART_HELD] = (double)time->held_ns;
    return parts;
}

void parts_divide(struct parts *parts, double queued_share)
{
    if (isnan(queued_share))
        return;
    parts->ns[PART_QUEUED] = take(&parts->ns[PART_BLOCKED], queued_share * parts->ns[PART_BLOCKED]);
    parts->ns[PART_SERVED] = take(&parts->ns[PART_BLOCKED], INFINITY);
}

void parts_add(struct parts *sum, const struct parts *parts)
{
    for (int part = 0; part < PART_COUNT; part++)
        sum->ns[part] += parts->ns[part];
}

static double sum_before(const struct parts *parts, int end)
{
    double sum = 0;
    for (int part = 0; part < end; part++)
        sum += parts->ns[part];
    return sum;
}

double parts_total_ns(const struct parts *parts)
{
    return sum_before(parts, PART_COUNT);
}

double part_share(const struct parts *parts, enum part part)
{
    return parts->ns[part] / parts_total_ns(parts);
}

double work_share(const struct parts *parts)
{
    return sum_before(parts, PART_STARVED) / parts_total_ns(parts);
}

enum part largest_part(const struct parts *parts)
{
    enum part largest = 0;
    for (enum part part = 1; part < PART_COUNT; part++)
        if (parts->ns[part] > parts->ns[largest])
            largest = part;
    return largest;
}

bool is_part_measured(const struct conditions *conditions, enum part part)
{
    switch (part) {
    case PART_WORK:
    case PART_OTHER:
        return true;
    case PART_STARVED:
    case PART_SEND:
        return measured(conditions, MEASURED_WAITS);
    case PART_LOCK_WAIT:
        return measured(conditions, MEASURED_LOCKS);
    case PART_HELD:
        return measured(conditions, MEASURED_CALLS);
    default:
        return measured(conditions, MEASURED_PARKS);
    }
}

/* ---- Bars ---- */

static void label_part(struct pen pen, const struct part_spec *spec, double share)
{
    struct figure percent = format_percent(share);
    int room = pen_room(&pen) - LEAST_LABEL_MARGIN;
    int width = text_width(spec->name) + text_width(percent.text) + 3;
    if (width > room)
        return;
    int explained = width + text_width(spec->meaning) + 2;
    /* A name of several words explains itself. */
    bool explains = 3 * explained <= 2 * pen_room(&pen) && !strchr(spec->name, ' ');
    unsigned look = spec->look | CELL_REVERSE | CELL_SLIM;
    pen_skip(&pen, (pen_room(&pen) - (explains ? explained : width)) / 2);
    pen_printf(&pen, look | CELL_BOLD, " %s %s ", spec->name, percent.text);
    if (explains)
        pen_printf(&pen, look, " %s ", spec->meaning);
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
            label_part(place, &part_table[part], part_share(parts, part));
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

const char *use_label(const struct use *use, const struct conditions *conditions)
{
    return use->label_outside && !measured(conditions, MEASURED_TREE) ? use->label_outside
                                                                      : use->label;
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
