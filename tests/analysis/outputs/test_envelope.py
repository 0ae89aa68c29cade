import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.outputs.envelope import EXTREMES, Pyramid, outline, robust_range, shrink

SHAPES = st.sampled_from([(1, 1), (7, 3), (1301, 302), (300_001, 1), (3, 100_003), (701, 703)])
SEEDS = st.integers(0, 2**32 - 1)


def built(table, ops=EXTREMES):
    pyramid = Pyramid(ops, table.shape)
    pyramid.follow(table)
    while pyramid.pending:
        pyramid.advance()
    return pyramid


def span_around(rng, index, length):
    return int(rng.integers(0, index + 1)), int(rng.integers(index + 1, length + 1))


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 50), st.integers(1, 50), SEEDS)
def test_shrink_equals_a_plain_loop(rows, columns, down, across, seed):
    table = np.random.default_rng(seed).normal(size=(rows, columns))
    wanted = [
        [table[i : i + down, j : j + across].max() for j in range(0, columns, across)]
        for i in range(0, rows, down)
    ]
    assert shrink(np.fmax, table, (down, across)).tolist() == wanted


@given(SHAPES, SEEDS, st.integers(1, 1200), st.integers(1, 300))
def test_each_bin_holds_the_extremes_of_its_cells(shape, seed, down, across):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=shape).astype(np.float32)
    table[rng.random(shape) < 0.2] = np.nan
    rows, columns = (span_around(rng, rng.integers(length), length) for length in shape)
    window = built(table).window(rows, columns, (down, across))
    low, high = window.grids
    assert window.rows[0] <= rows[0] and window.rows[1] >= rows[1]
    assert window.columns[0] <= columns[0] and window.columns[1] >= columns[1]
    assert low.shape[0] <= down + 1 and low.shape[1] <= across + 1
    for i, j in [(0, 0), np.subtract(low.shape, 1), *rng.integers(0, low.shape, (10, 2))]:
        cells = table[window.cells(i, j)]
        with warnings.catch_warnings(action="ignore"):
            np.testing.assert_array_equal(
                (low[i, j], high[i, j]), (np.nanmin(cells), np.nanmax(cells))
            )


@given(SHAPES, SEEDS, st.integers(1, 1200), st.booleans())
def test_one_mark_survives_every_zoom(shape, seed, bins, last):
    rng = np.random.default_rng(seed)
    place = np.subtract(shape, 1) if last else rng.integers(0, shape)
    marks = np.zeros(shape, np.uint8)
    marks[tuple(place)] = 8
    rows, columns = (
        span_around(rng, index, length) for index, length in zip(place, shape, strict=True)
    )
    window = built(marks, (np.bitwise_or,)).window(rows, columns, (bins, 200))
    ((i, j),) = np.argwhere(window.grids[0])
    assert marks[window.cells(i, j)].max() == 8


@given(SHAPES, SEEDS)
def test_growing_in_pieces_equals_building_at_once(shape, seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=shape).astype(np.float32)
    pyramid = Pyramid(EXTREMES, shape)
    for rows in sorted(rng.integers(1, shape[0] + 1, 4)):
        pyramid.follow(table[:rows], pyramid.done)
        while pyramid.pending:
            pyramid.advance()
        assert pyramid.overview().grids[1].max() == table[:rows].max()
    pyramid.follow(table, pyramid.done)
    while pyramid.pending:
        pyramid.advance()
    np.testing.assert_array_equal(pyramid.overview().grids, built(table).overview().grids)


@pytest.mark.parametrize("place", [0, 50_000, 100_002])
def test_the_outline_keeps_a_spike_between_nans(place):
    table = np.zeros((100_003, 1), np.float32)
    table[max(place - 1, 0) : place + 2] = np.nan
    table[place] = 7
    rows, values = outline(built(table).window((0, len(table)), (0, 1), (1000, 1)))
    assert np.nanmax(values) == 7
    assert abs(rows[np.nanargmax(values)] - place) <= 200


@pytest.mark.parametrize("wild", [1e30, -1e30, 1e6, np.inf, np.nan])
def test_one_wild_value_does_not_set_the_range(wild):
    assert robust_range(np.append(np.linspace(-10, 100, 500), wild)) == (-10, 100)


def test_the_range_keeps_honest_extremes():
    assert robust_range(np.append(np.zeros(500), 90.0)) == (0, 90)
    assert robust_range(np.linspace(1e30, 2e30, 50)) == (1e30, 2e30)
    assert robust_range(np.array([np.nan])) is None


def test_a_reference_sets_the_range_when_most_values_are_wild():
    assert robust_range(np.append(np.full(500, 1e9), 120.0), np.linspace(0, 100, 50)) == (0, 120)


def test_output_that_is_wrong_by_a_factor_stays_in_view():
    assert robust_range(np.array([4.0, 6, 4, 4]), np.array([2.0, 3, 2, 2])) == (2, 6)
    assert robust_range(np.array([1000.0, 1010]), np.array([100.0, 101])) == (100, 1010)
    assert robust_range(np.array([100.0, 101, 1010]), np.array([100.0, 101])) == (100, 101)
