#include "base/common.h"
#include "model/snapshot.h"
#include "support/testing.h"
#include "views/layout.h"

static bool is_empty(struct rect a)
{
    return a.width == 0 || a.height == 0;
}

static bool is_inside(struct rect a, struct rect b)
{
    return a.width >= 0 && a.height >= 0 && a.x >= b.x && a.y >= b.y &&
           a.x + a.width <= b.x + b.width && a.y + a.height <= b.y + b.height;
}

static bool overlap(struct rect a, struct rect b)
{
    return !is_empty(a) && !is_empty(b) && a.x < b.x + b.width && b.x < a.x + a.width &&
           a.y < b.y + b.height && b.y < a.y + a.height;
}

static void check_overview(struct rect body, int rows, int charts)
{
    struct layout layout = layout_overview(body, rows, charts);
    const struct rect parts[] = {layout.workers, layout.charts[0], layout.lists,
                                 layout.axes,    layout.charts[1], layout.charts[2]};
    /* What an 80x24 terminal leaves has room for two charts, even under notices. */
    const int least_rows[] = {2, 4, 13, 1, charts > 1 ? 3 : 0, 0};
    bool promised = body.width >= 78 && body.height >= 13;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        bool good = (is_empty(parts[i]) || is_inside(parts[i], body)) &&
                    (!promised || !least_rows[i] ||
                     (parts[i].width >= 35 && parts[i].height >= least_rows[i]));
        for (size_t j = 0; j < i; j++)
            good &= !overlap(parts[i], parts[j]);
        if (!good)
            fail_msg("part %zu in %dx%d with %d rows", i, body.width, body.height, rows);
    }
}

TEST(no_part_overlaps_another_or_leaves_the_screen)
{
    static const int counts[] = {0, 1, 2, 3, 8, 9, 33, 64, MAX_WORKERS};
    for (int width = 0; width <= 400; width++)
        for (int height = 0; height <= 120; height++)
            for (size_t i = 0; i < COUNT_OF(counts); i++)
                check_overview((struct rect){1, 7, width, height}, counts[i],
                               1 + (width + (int)i) % MOST_CHARTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_part_overlaps_another_or_leaves_the_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
