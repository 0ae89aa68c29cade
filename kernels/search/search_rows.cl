// One work-item for each row: the obvious port of a CPU's loop, and right for a CPU.
// On a GPU, neighbouring lanes read a whole row apart, so no two loads coalesce.
#include "search.h"

kernel void search_rows(global const ushort *text, constant ushort *words, constant int *lengths,
                        global int *matches, global int *offsets, int row_length, int rows)
{
    size_t row = get_global_id(0);
    if (row >= rows)
        return;

    global const ushort *letters = text + row * row_length;
    for (int offset = 0; offset < row_length; offset++)
        for (int w = 0; w < WORDS; w++)
            if (stands_at(letters + offset, row_length - offset, words + w * LONGEST, lengths[w])) {
                matches[row * WORDS + w] += 1;   // no other work-item has this row
                offsets[row * WORDS + w] += offset;
            }
}
