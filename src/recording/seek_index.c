#include "recording/seek_index.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/common.h"

enum {
    FIRST_CAPACITY = 256,
    KEYFRAME_LEVEL = 1,
    FLAT_SIZE = sizeof(struct full_sample)
};

struct keyframe_codec {
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
    char flat[FLAT_SIZE];
    char packed[ZSTD_COMPRESSBOUND(FLAT_SIZE)];
};

static void destroy_codec(struct keyframe_codec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    free(codec);
}

static struct keyframe_codec *create_codec(void)
{
    struct keyframe_codec *codec = calloc(1, sizeof *codec);
    if (!codec)
        return NULL;
    codec->packer = ZSTD_createCCtx();
    codec->unpacker = ZSTD_createDCtx();
    if (codec->packer && codec->unpacker)
        return codec;
    destroy_codec(codec);
    return NULL;
}

void seek_index_clear(struct seek_index *index)
{
    for (size_t i = 0; i < index->keyframe_count; i++)
        free(index->keyframes[i].bytes);
    free(index->keyframes);
    free(index->ticks);
    destroy_codec(index->codec);
    *index = (struct seek_index){0};
}

/* Returns the array with room for one more, or NULL and leaves it as it was. */
static void *with_room(void *array, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return array;
    size_t larger = count ? 2 * count : FIRST_CAPACITY;
    array = reallocarray(array, larger, item_size);
    if (array)
        *capacity = larger;
    return array;
}

/* ---- Ticks ---- */

static bool is_edge(const struct frame *before, const struct frame *after)
{
    return !same_setting(before->setting, after->setting) || before->repeat != after->repeat ||
           after->after_stop;
}

/* Of the oldest three quarters of the ticks, keeps a quarter, evenly spaced in time. Ticks have
 * running totals, so that costs only resolution. Up to as many again are kept on either side of a
 * change of setting, so that the settings stay exact. */
static void thin_ticks(struct seek_index *index)
{
    struct numbered_tick *ticks = index->ticks;
    size_t old = index->tick_count / 4 * 3, edges_left = old / 4, kept = 1;
    uint64_t gap_ns = ticks[old].tick.frame.elapsed_ns / (old / 4) + 1;
    bool after_edge = false;
    for (size_t i = 1; i < old; i++) {
        const struct frame *frame = &ticks[i].tick.frame;
        bool before_edge = is_edge(frame, &ticks[i + 1].tick.frame);
        bool at_edge = (before_edge || after_edge) && edges_left > 0;
        edges_left -= at_edge;
        after_edge = before_edge;
        if (at_edge || frame->elapsed_ns / gap_ns > ticks[kept - 1].tick.frame.elapsed_ns / gap_ns)
            ticks[kept++] = ticks[i];
    }
    memmove(ticks + kept, ticks + old, (index->tick_count - old) * sizeof *ticks);
    index->tick_count -= old - kept;
}

int seek_index_add_tick(struct seek_index *index, const struct tick *tick)
{
    if (index->tick_count == MAX_INDEXED_TICKS)
        thin_ticks(index);
    struct numbered_tick *ticks =
        with_room(index->ticks, index->tick_count, &index->tick_capacity, sizeof *ticks);
    if (!ticks)
        return -ENOMEM;
    index->ticks = ticks;
    ticks[index->tick_count++] = (struct numbered_tick){++index->serials, *tick};
    return 0;
}

/* ---- Keyframes ---- */

void seek_index_unpack(struct seek_index *index, const struct keyframe *keyframe,
                       struct full_sample *sample)
{
    /* These are our own bytes, and a single call allocates nothing: it cannot fail. */
    char *flat = index->codec->flat;
    ZSTD_decompressDCtx(index->codec->unpacker, flat, FLAT_SIZE, keyframe->bytes, keyframe->size);
    fields_unpack(&keyframe_table, sample, flat);
}

/* Drops every other keyframe, and from now on takes half as many. */
static void halve_keyframes(struct seek_index *index)
{
    size_t kept = 0;
    for (size_t i = 0; i < index->keyframe_count; i++) {
        struct keyframe keyframe = index->keyframes[i];
        if (i % 2 == 0) {
            index->keyframes[kept++] = keyframe;
        } else {
            index->keyframe_bytes -= keyframe.size + sizeof keyframe;
            free(keyframe.bytes);
        }
    }
    index->keyframe_count = kept;
    index->halvings += index->halvings < 63;
}

static int add_keyframe(struct seek_index *index, const void *packed, size_t size)
{
    struct keyframe *keyframes = with_room(index->keyframes, index->keyframe_count,
                                           &index->keyframe_capacity, sizeof *keyframes);
    if (!keyframes)
        return -ENOMEM;
    index->keyframes = keyframes;
    void *bytes = malloc(size);
    if (!bytes)
        return -ENOMEM;
    const struct numbered_tick *last = &index->ticks[index->tick_count - 1];
    keyframes[index->keyframe_count++] = (struct keyframe){
        last->serial, last->tick.frame.elapsed_ns, size, memcpy(bytes, packed, size)};
    index->keyframe_bytes += size + sizeof *keyframes;
    if (index->keyframe_bytes > MAX_KEYFRAME_BYTES)
        halve_keyframes(index);
    return 0;
}

int seek_index_offer_sample(struct seek_index *index, const struct full_sample *sample,
                            uint64_t budget)
{
    if (index->samples_offered++ % (UINT64_C(1) << index->halvings) || index->bytes_packed > budget)
        return 0;
    if (!index->codec)
        index->codec = create_codec();
    struct keyframe_codec *codec = index->codec;
    if (!codec)
        return -ENOMEM;
    size_t flat_size = (size_t)(fields_pack(&keyframe_table, codec->flat, sample) - codec->flat);
    index->bytes_packed += flat_size;
    size_t size = ZSTD_compressCCtx(codec->packer, codec->packed, sizeof codec->packed, codec->flat,
                                    flat_size, KEYFRAME_LEVEL);
    return ZSTD_isError(size) ? -ENOMEM : add_keyframe(index, codec->packed, size);
}

/* ---- Searching ---- */

/* How many items have a uint64_t at `offset` that is not above `key`. */
static size_t count_through(const void *items, size_t count, size_t item_size, size_t offset,
                            uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size + offset) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

size_t seek_index_ticks_until(const struct seek_index *index, uint64_t elapsed_ns)
{
    return count_through(index->ticks, index->tick_count, sizeof *index->ticks,
                         offsetof(struct numbered_tick, tick.frame.elapsed_ns), elapsed_ns);
}

size_t seek_index_ticks_through(const struct seek_index *index, uint64_t serial)
{
    return count_through(index->ticks, index->tick_count, sizeof *index->ticks,
                         offsetof(struct numbered_tick, serial), serial);
}

size_t seek_index_keyframes_through(const struct seek_index *index, uint64_t serial)
{
    return count_through(index->keyframes, index->keyframe_count, sizeof *index->keyframes,
                         offsetof(struct keyframe, serial), serial);
}
