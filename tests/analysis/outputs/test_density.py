import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.outputs.density import density, interpolated, joined_density


def test_density_counts_the_traces_in_each_pixel():
    low = np.array([[0.2, 1.0, np.nan, -9.0, 3.0]])
    high = np.array([[1.9, 2.0, np.nan, -5.0, 99.0]])
    assert density(low, high, 5).tolist() == [[1, 2, 1, 1, 1]]


@given(st.integers(0, 2**32 - 1), st.integers(2, 40), st.sampled_from([7, 3000, 30_000]))
def test_blocks_join_as_if_there_were_one(seed, bins, height):
    random = np.random.default_rng(seed)
    top = random.uniform(-3, 9, (bins, 5))
    top[random.random(top.shape) < 0.1] = np.nan
    bottom = top + random.uniform(0, 2, top.shape)
    joined_top = np.vstack((np.fmin(top[:-1], bottom[1:]), top[-1:]))
    joined_bottom = np.vstack((np.fmax(bottom[:-1], top[1:]), bottom[-1:]))
    blocks = joined_density(lambda part: (top[part], bottom[part]), top.shape, height)
    assert np.array_equal(
        np.vstack([counts for _, counts in blocks]), density(joined_top, joined_bottom, height)
    )


def test_zoomed_in_traces_run_straight_between_samples():
    samples = np.array([[0.0], [4.0], [2.0]])
    top, bottom = interpolated(samples, samples + 1, 5)(slice(1, 9))
    assert (top.ravel().tolist(), bottom.ravel().tolist()) == ([2, 4, 3, 2], [3, 5, 4, 3])
