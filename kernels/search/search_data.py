"""A dictionary, and random text with matches planted where a search is most likely to go wrong."""

import numpy as np

LONGEST = 30
FIRST_LETTER = 0x0430  # Cyrillic, so that both bytes of a letter count
# The first word overlaps itself, the second is as long as a word may be, and the last turns up by
# chance.
WORDS = ("abababab", "pneumonoultramicroscopicsilico", "coalescing", "gpu")


def _letters(word):
    return np.array([FIRST_LETTER + ord(letter) - ord("a") for letter in word], np.uint16)


def words():
    return np.stack([np.pad(_letters(word), (0, LONGEST - len(word))) for word in WORDS])


def lengths():
    return np.array([len(word) for word in WORDS], np.int32)


def text(items, row_length, rng):
    """Of every eight rows, five get something planted, with each word in turn."""
    rows = rng.integers(FIRST_LETTER, FIRST_LETTER + 26, (items, row_length), np.uint16)

    def plant(chosen, offsets, letters):
        rows[chosen[:, None], np.reshape(offsets, (-1, 1)) + np.arange(len(letters))] = letters

    for number, word in enumerate(map(_letters, WORDS)):
        ends, inside, near_miss, split, after_split = (
            np.arange(8 * number + k, items, 32) for k in range(5)
        )
        last = row_length - len(word)
        plant(ends, 0, word)
        plant(ends, last, word)
        # Two more letters make the first word match twice, overlapping.
        longer = np.append(word, word[:2])
        plant(inside, rng.integers(0, last - 1, len(inside)), longer)
        # These must not match: the last letter differs in its high byte alone, or lies in the next
        # row.
        plant(
            near_miss,
            rng.integers(0, last + 1, len(near_miss)),
            np.append(word[:-1], word[-1] ^ 0x100),
        )
        plant(split, last + 1, word[:-1])
        plant(after_split, 0, word[-1:])
    rows[-1, -len(WORDS[-1]) :] = _letters(WORDS[-1])  # the very end of the buffer
    return rows
