// What the four searches share. The text is rows of two-byte letters, and no match crosses a row's end.
// For each row and word, the answer is the number of matches and the sum of their offsets.
// Sums do not depend on the order in which matches are found, so every search must give the same ones.
#define WORDS 4
#define LONGEST 30   // words[w * LONGEST + k] is letter k of word w

// Whether a word stands at `text`, which has `room` letters left in its row.
// OpenCL 1.2 has no pointer that covers both global and local memory, so each gets its own copy.
#define DEFINE_STANDS_AT(name, space)                                             \
    bool name(space const ushort *text, int room, constant ushort *word, int length) \
    {                                                                             \
        if (length > room)                                                        \
            return false;                                                         \
        for (int k = 0; k < length; k++)                                          \
            if (text[k] != word[k])                                               \
                return false;                                                     \
        return true;                                                              \
    }
DEFINE_STANDS_AT(stands_at, global)
DEFINE_STANDS_AT(stands_in_tile, local)

// For searches in which many work-items share a row. Matches are rare, so the atomics cost little.
void report(global int *matches, global int *offsets, size_t row, int w, int offset)
{
    atomic_inc(&matches[row * WORDS + w]);
    atomic_add(&offsets[row * WORDS + w], offset);
}
