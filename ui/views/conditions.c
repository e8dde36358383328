#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "views/footer.h"

enum {
    NAMED_ROOTS = 3,
    COMMAND_ROWS = 4
};

/* Facts follow each other along a row, and one that does not fit starts the next. */
struct facts {
    struct sheet *sheet;
    struct pen pen;
};

PRINTF_LIKE(2, 3) static void add_fact(struct facts *facts, const char *format, ...)
{
    char bytes[LISTED_PATH_SIZE + 2 * NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(bytes, sizeof bytes, format, arguments);
    va_end(arguments);

    struct shown shown;
    int width = text_width(show(&shown, facts->sheet->grid, bytes));
    if (facts->pen.x > facts->sheet->area.x) {
        if (width + 3 > pen_room(&facts->pen))
            facts->pen = sheet_line(facts->sheet);
        else
            pen_text(&facts->pen, INK_MUTED, facts->sheet->grid->style.ascii ? " | " : " · ");
    }
    pen_path(&facts->pen, INK_MUTED, bytes);
}

static void add_walk_facts(struct facts *facts, const struct conditions *conditions,
                           uint64_t passes, bool repeat)
{
    for (unsigned i = 0; i < conditions->root_count && i < NAMED_ROOTS; i++) {
        const struct root *root = &conditions->roots[i];
        add_fact(facts, "%s on %s", root->path,
                 root->fs_type[0] ? root->fs_type : "an unknown file system");
    }
    if (conditions->root_count > NAMED_ROOTS)
        add_fact(facts, "%u more roots", conditions->root_count - NAMED_ROOTS);
    add_fact(facts, "op %s", workload_phrase(conditions).text);
    if (!repeat)
        add_fact(facts, "first pass");
    else if (passes > 1)
        add_fact(facts, "%" PRIu64 " passes, repeats probably cached", passes);
    else
        add_fact(facts, "repeat pass, probably cached");
}

void draw_conditions(struct sheet *sheet, const struct conditions *conditions, uint64_t passes,
                     bool repeat)
{
    if (conditions->title[0])
        sheet_paragraph(sheet, CELL_BOLD, conditions->title);

    struct facts facts = {sheet, sheet_line(sheet)};
    if (conditions->started_at)
        add_fact(&facts, "%s", format_date(conditions->started_at).text);
    if (conditions->host[0])
        add_fact(&facts, "host %s", conditions->host);
    if (conditions->cpus > 0)
        add_fact(&facts, "%.4g CPU%s", conditions->cpus, conditions->cpus == 1 ? "" : "s");
    if (conditions->measured & MEASURED_TREE)
        add_walk_facts(&facts, conditions, passes, repeat);
    add_fact(&facts, "walktop %s", measuring_version(conditions));

    if (conditions->command[0]) {
        struct pen pen = sheet_line(sheet);
        pen_text(&pen, INK_MUTED, "$ ");
        sheet_wrap(sheet, pen, COMMAND_ROWS, INK_MUTED, conditions->command);
    }
}
