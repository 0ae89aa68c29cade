// One work-item for each offset. Neighbouring lanes read neighbouring letters, so the loads coalesce,
// but each is only two bytes wide, and a work-item has very little to do.
#include "search.h"

kernel void search_offsets(global const ushort *text, constant ushort *words, constant int *lengths,
                           global int *matches, global int *offsets, int row_length, int rows)
{
    int offset = get_global_id(0);
    size_t row = get_global_id(1);
    if (offset >= row_length || row >= rows)
        return;

    global const ushort *here = text + row * row_length + offset;
    for (int w = 0; w < WORDS; w++)
        if (stands_at(here, row_length - offset, words + w * LONGEST, lengths[w]))
            report(matches, offsets, row, w, offset);
}
