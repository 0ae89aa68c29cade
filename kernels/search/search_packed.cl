// One work-item for each eight letters, which it fetches in one 16-byte load. Two vector comparisons
// then try all eight places against a word's first two letters, and most packs need nothing more.
#include "search.h"

// The full test, for the few places that pass the quick one. Packs ignore rows, so find the row here.
void try_place(global const ushort *text, size_t place, constant ushort *words, constant int *lengths, int w,
               global int *matches, global int *offsets, int row_length)
{
    size_t row = place / row_length;
    int offset = place - row * row_length;
    if (stands_at(text + place, row_length - offset, words + w * LONGEST, lengths[w]))
        report(matches, offsets, row, w, offset);
}

kernel void search_packed(global const ushort *text, constant ushort *words, constant int *lengths,
                          global int *matches, global int *offsets, int row_length, int rows)
{
    size_t pack = get_global_id(0), start = 8 * pack, letters = (size_t)rows * row_length;
    uint places = 0;   // bit 8 * w + k: word w may start at letter k of this pack

    if (start + 8 < letters) {
        ushort8 first = ((global const ushort8 *)text)[pack];
        ushort8 second = (ushort8)(first.s1234, first.s567, text[start + 8]);
        for (int w = 0; w < WORDS; w++) {
            short8 hits = (first == words[w * LONGEST]) & (second == words[w * LONGEST + 1]);
            short8 bits = hits & (short8)(1, 2, 4, 8, 16, 32, 64, 128);
            uint4 pairs = as_uint4(bits);
            uint both = pairs.x | pairs.y | pairs.z | pairs.w;
            places |= ((both | both >> 16) & 0xff) << 8 * w;
        }
    } else if (start < letters) {   // the last pack may be short, and has no letter after it
        places = ((1u << (letters - start)) - 1) * 0x01010101u;
    }

    while (places) {
        int bit = 31 - clz(places);
        places ^= 1u << bit;
        try_place(text, start + bit % 8, words, lengths, bit / 8, matches, offsets, row_length);
    }
}
