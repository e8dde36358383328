#include "recording/save_points.h"

#include <stdlib.h>
#include <zstd.h>

enum {
    PACKING_LEVEL = 1
};

void save_points_clear(struct save_points *saved)
{
    while (saved->count > 0)
        free(saved->points[--saved->count].bytes);
    saved->halvings = 0;
}

static void halve(struct save_points *saved)
{
    for (size_t i = 0; i < MAX_SAVE_POINTS / 2; i++) {
        free(saved->points[2 * i + 1].bytes);
        saved->points[i] = saved->points[2 * i];
    }
    saved->count = MAX_SAVE_POINTS / 2;
    saved->halvings++;
}

void save_points_offer(struct save_points *saved, const struct run *run, uint64_t serial)
{
    uint64_t gap = (uint64_t)TICKS_PER_SAVE_POINT << saved->halvings;
    if (saved->count > 0 && serial < saved->points[saved->count - 1].serial + gap)
        return;
    size_t room = ZSTD_compressBound(run_size());
    void *bytes = malloc(room);
    size_t size = bytes ? ZSTD_compress(bytes, room, run, run_size(), PACKING_LEVEL) : 0;
    void *fitted = bytes && !ZSTD_isError(size) ? realloc(bytes, size) : NULL;
    if (!fitted) {
        free(bytes);
        return;
    }
    if (saved->count == MAX_SAVE_POINTS)
        halve(saved);
    saved->points[saved->count++] = (struct save_point){serial, size, fitted};
}

const struct save_point *save_points_find(const struct save_points *saved, uint64_t serial)
{
    unsigned count = saved->count;
    while (count > 0 && saved->points[count - 1].serial > serial)
        count--;
    return count ? &saved->points[count - 1] : NULL;
}

bool save_point_restore(const struct save_point *point, struct run *run)
{
    return !ZSTD_isError(ZSTD_decompress(run, run_size(), point->bytes, point->size));
}
