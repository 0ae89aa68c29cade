// One work-group for each row. The group copies the row to local memory with coalesced loads,
// and then its work-items share out the offsets. Each letter leaves global memory once.
#include "search.h"

kernel void search_tiles(global const ushort *text, constant ushort *words, constant int *lengths,
                         global int *matches, global int *offsets, int row_length, local ushort *tile)
{
    size_t row = get_group_id(0);
    int me = get_local_id(0), team = get_local_size(0);

    for (int offset = me; offset < row_length; offset += team)
        tile[offset] = text[row * row_length + offset];
    barrier(CLK_LOCAL_MEM_FENCE);   // a word runs on into letters that others have copied

    for (int offset = me; offset < row_length; offset += team)
        for (int w = 0; w < WORDS; w++)
            if (stands_in_tile(tile + offset, row_length - offset, words + w * LONGEST, lengths[w]))
                report(matches, offsets, row, w, offset);
}
