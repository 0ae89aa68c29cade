"""Names what is wrong with each sample of one channel."""

from dataclasses import dataclass

import numpy as np

from clviz.analysis.outputs import staleness
from clviz.analysis.outputs.tolerance import Tolerance
from clviz.model.base import Array
from clviz.model.finding import Damage
from clviz.model.types import bits, is_poison

BLOCK_SAMPLES = 1 << 16  # small enough to stay in the cache
TORN_SEARCHES = 200  # rows that get a search of their own; the rest try their neighbours' sources
LEAST_SHARE = 0.5  # of a row's wrong samples that an earlier step must explain
LEAST_SAMPLES = 4  # fewer match some far-off step by chance, so only short lags count for them
SHORT_LAG = 3
MOST_AGES = 1024  # in one torn row
MOST_COMPARED = 1 << 20  # samples, for one such row
# Compared with a member of the enum itself, NumPy would first widen every code to 64 bits.
STALE = np.uint8(Damage.STALE)
TORN = np.uint8(Damage.TORN)
MISMATCH = np.uint8(Damage.MISMATCH)


@dataclass(frozen=True)
class Classified:
    """What is wrong with each sample of some rows."""

    codes: Array  # `Damage` for each sample
    lags: Array  # for each row, how many steps old its stale samples are; 0 where none are


def blocks(rows: int, width: int) -> list[slice]:
    size = max(1, BLOCK_SAMPLES // max(width, 1))
    return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]


def _span(rows: Array) -> Array | slice:
    """Rising rows as a slice if they have no gap, which saves a copy."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return slice(rows[0], rows[-1] + 1)
    return rows


def wrong_samples(values: Array, expected: Array, tolerance: Tolerance, first: int = 0) -> Array:
    """For the rows from `first` on.

    A sample that was never written is wrong whatever was expected.
    """
    wrong = np.empty((len(values) - first, values.shape[1]), bool)
    for block in blocks(*wrong.shape):
        rows = slice(block.start + first, block.stop + first)
        np.logical_not(tolerance.agrees(values[rows], expected, rows), out=wrong[block])
    return wrong


def classify(
    values: Array, expected: Array, wrong: Array, tolerance: Tolerance, first: int = 0
) -> Classified:
    """Name each wrong sample. `wrong`, and the answer, cover the rows from `first` on."""
    codes = wrong.view(np.uint8) * MISMATCH
    for block in blocks(*wrong.shape):
        seen = values[first:][block]
        if wrong[block].any() and (seen.dtype.kind != "f" or not np.isfinite(seen).all()):
            codes[block][wrong[block] & ~np.isfinite(seen)] = Damage.NON_FINITE
            codes[block][wrong[block] & is_poison(seen)] = Damage.UNWRITTEN
    result = Classified(codes, np.zeros(len(codes), np.int64))
    rows = np.flatnonzero((codes == MISMATCH).any(axis=1)) + first
    rows = rows[rows > 0]  # the first step has none before it
    if len(rows):
        _StaleSearch(values, expected, tolerance, result, first).run(rows)
    return result


class _StaleSearch:
    """Renames mismatches in `result` as stale or torn, where an earlier step explains them."""

    def __init__(
        self, values: Array, expected: Array, tolerance: Tolerance, result: Classified, first: int
    ) -> None:
        self._values = values
        self._expected = expected
        self._tolerance = tolerance
        self._result = result
        self._first = first
        self._columns = staleness.probe_columns(values.shape[1])
        self._history = expected[:, self._columns]

    def run(self, rows: Array) -> None:
        """First whole rows, block by block, then the rows that hold a mixture."""
        last_source = 0
        left = []
        for start in range(0, len(rows), staleness.BLOCK):
            block = rows[start : start + staleness.BLOCK]
            rest = block
            for first, last in (
                (last_source, last_source + staleness.NEAR),
                (max(0, int(block[0]) - staleness.NEAR), int(block[-1])),
                (max(0, int(block[0]) - staleness.FAR), int(block[-1])),
            ):
                if len(rest) and first < rest[0]:
                    sources, whole = self._whole_rows(rest, first, last)
                    if whole.any():
                        last_source = int(sources[whole][-1])
                    rest = rest[~whole]
            left.extend(rest.tolist())
        self._mixed_rows(np.array(left, np.int64))

    def _whole_rows(self, rows: Array, first: int, last: int) -> tuple[Array, Array]:
        """Each row's likeliest source in [first, last), and whether they match in every item.

        Marks those that do.
        """
        seen = self._values[_span(rows)]
        # While no read completes, the host sees the very same bytes again: search for those once.
        fresh = np.append(True, (bits(seen[1:]) != bits(seen[:-1])).any(axis=1))
        seen = seen if fresh.all() else seen[fresh]
        spread = np.cumsum(fresh) - 1
        sources = staleness.nearest_earlier(
            seen[:, self._columns], self._history, rows[fresh], first, last
        )
        agrees = self._tolerance.agrees(seen, self._expected, sources)
        whole = np.asarray(agrees.all(axis=1))[spread]
        sources = sources[spread]
        if seen.shape[1] < LEAST_SAMPLES:
            whole &= (rows - sources <= SHORT_LAG) | self._in_a_stretch(rows, sources)
        at = _span(rows[whole] - self._first)
        self._result.codes[at] = (self._result.codes[at] != 0).view(np.uint8) * STALE
        self._result.lags[at] = (rows - sources)[whole]
        return sources, whole

    def _in_a_stretch(self, rows: Array, sources: Array) -> Array:
        follows = (np.diff(rows) == 1) & (np.abs(np.diff(sources)) <= SHORT_LAG)
        return np.asarray(np.append(follows, False) | np.append(False, follows))

    def _mixed_rows(self, rows: Array) -> None:
        """Rows where part of the read is old, or parts are of different ages."""
        codes = self._result.codes
        lags = self._result.lags
        for block in blocks(len(rows), codes.shape[1]):
            some = rows[block]
            at = some - self._first
            before = np.maximum(at - 1, 0)
            after = np.minimum(at + 1, len(codes) - 1)
            guesses = [np.full(len(some), lag) for lag in range(1, SHORT_LAG + 1)]
            guesses += [np.where(lags[before] > 0, lags[before] + 1, 0), lags[after] - 1]
            self._explain(some, guesses)
        unexplained = rows[(codes[rows - self._first] == MISMATCH).any(axis=1)]
        for row in unexplained[:TORN_SEARCHES].tolist():
            for _ in range(2):
                columns = np.flatnonzero(codes[row - self._first] == MISMATCH)
                if len(columns) >= LEAST_SAMPLES:
                    source = staleness.source_of_samples(self._values, self._expected, row, columns)
                    self._explain(np.array([row]), [np.array([row - source])], share=0.25)
            self._between_neighbours(row)

    def _between_neighbours(self, row: int) -> None:
        """A host that is held up in mid-look sees many ages, all between its neighbours' own."""
        at = row - self._first
        codes = self._result.codes
        lags = self._result.lags
        if not (0 < at < len(codes) - 1 and lags[at - 1] and lags[at + 1]):
            return
        first = max(0, row - 1 - lags[at - 1] - 1)
        last = min(row - 1, row + 1 - lags[at + 1] + 1)
        if not 0 <= last - first <= min(MOST_AGES, MOST_COMPARED // codes.shape[1]):
            return
        sources = np.arange(first, last + 1)
        seen = np.broadcast_to(self._values[row], (len(sources), codes.shape[1]))
        is_old = np.asarray(self._tolerance.agrees(seen, self._expected, sources).any(axis=0))
        is_wrong = codes[at] == MISMATCH
        if is_wrong.any() and is_old[is_wrong].all():
            codes[at][is_wrong | (codes[at] == STALE)] = TORN
            lags[at] = lags[at] or lags[at - 1] + 1

    def _explain(self, rows: Array, guesses: list[Array], share: float = LEAST_SHARE) -> None:
        at = rows - self._first
        codes = self._result.codes[at]
        seen = self._values[rows]
        open_ = codes == MISMATCH
        explained = np.zeros_like(open_)
        lags = self._result.lags[at]
        for lag in guesses:
            usable = (lag > 0) & (lag <= rows)
            if usable.any():
                sources = np.where(usable, rows - lag, rows)
                match = self._tolerance.agrees(seen, self._expected, sources) & open_
                match &= usable[:, None]
                lags = np.where(match.sum(axis=1) > explained.sum(axis=1), lag, lags)
                explained |= match
        needed = share * open_.sum(axis=1)
        if share < LEAST_SHARE:
            needed = np.maximum(needed, LEAST_SAMPLES)
        old = explained.any(axis=1) & (explained.sum(axis=1) >= needed)
        # Old values beside damage of another kind are stale. Beside newer values, the read was
        # torn.
        of_that_age = self._tolerance.agrees(seen, self._expected, np.where(old, rows - lags, rows))
        torn = (~of_that_age & ((codes == 0) | explained | (codes == STALE))).any(axis=1)
        torn |= (codes == TORN).any(axis=1)
        kinds = np.where(torn, TORN, STALE)[:, None]
        is_old = (explained | (codes == STALE)) & old[:, None]
        self._result.codes[at] = np.where(is_old, kinds, codes)
        self._result.lags[at[old]] = lags[old]
