#include "walk/names.h"

#include <string.h>

#include "base/memory.h"

struct stock *stock_create(struct dir *dir, struct names names, unsigned slice_names)
{
    unsigned first = names.offsets[0], last = names.count - 1;
    size_t size = names.offsets[last] + names_at(names, last)->d_reclen - first;
    struct stock *stock = memory_allocate(sizeof *stock + size + names.count * sizeof(uint16_t));
    if (!stock)
        return NULL;
    uint16_t *offsets = (void *)(stock->memory + size);
    *stock = (struct stock){.dir = dir,
                            .references = 1,
                            .slice_names = slice_names,
                            .unclaimed = {stock->memory, offsets, names.count}};
    memcpy(stock->memory, names.listing + first, size);
    for (unsigned i = 0; i < names.count; i++)
        offsets[i] = (uint16_t)(names.offsets[i] - first);
    return stock;
}
