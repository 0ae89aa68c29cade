"""The search in NumPy: find each word's first letter, then thin those out letter by letter."""

import numpy as np

BLOCK_LETTERS = 1 << 19  # small enough to stay in the cache for all four words


def _places(letters, word, row_length):
    places = np.flatnonzero((letters[:-1] == word[0]) & (letters[1:] == word[1]))
    places = places[places % row_length + len(word) <= row_length]
    for k in range(2, len(word)):
        places = places[letters[places + k] == word[k]]
    return places


def search(text, words, lengths, items, row_length):
    text = text.reshape(items, row_length)
    words = words.reshape(len(lengths), -1)
    matches, offsets = np.zeros((2, items, len(lengths)), np.int32)
    block = max(1, BLOCK_LETTERS // row_length)
    for first in range(0, items, block):
        for number, length in enumerate(lengths):
            places = _places(
                text[first : first + block].ravel(), words[number, :length], row_length
            )
            rows, within = np.divmod(places, row_length)
            np.add.at(matches[:, number], first + rows, 1)
            np.add.at(offsets[:, number], first + rows, within)
    return {"matches": matches, "offsets": offsets}
