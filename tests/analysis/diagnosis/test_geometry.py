"""The arithmetic of launch shapes, for any device and size."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.diagnosis.geometry import geometry_of, resized
from clviz.model.device import choose_device
from clviz.model.plan import LaunchPlan


@pytest.fixture(scope="module")
def shaped(engine):
    cpu = choose_device(engine.devices(), "cpu")

    def geometry(kind, units, items, size, limits=None):
        device = cpu.model_copy(update={"kind": kind, "compute_units": units})
        whole = -(-items // size) * size
        launch = LaunchPlan(
            kernel="k",
            when="each",
            args=(),
            wanted_size=(items,),
            global_size=(whole,),
            local_size=(size,),
        )
        return geometry_of(launch, 1, 10.0, device, limits), device

    return geometry


@given(
    kind=st.sampled_from(["cpu", "gpu"]),
    units=st.integers(1, 300),
    items=st.integers(1, 1 << 26),
    size=st.integers(1, 1024),
    wanted=st.integers(0, 5000),
    measured=st.booleans(),
)
def test_costs_fit_the_kernel_time_and_sizes_are_legal(
    shaped, limits_for, kind, units, items, size, wanted, measured
):
    geometry, device = shaped(kind, units, items, size, limits_for("cpu") if measured else None)
    assert 0 < geometry.used <= 1
    assert 0 <= geometry.unused_ms + geometry.group_ms <= geometry.ms * (1 + 1e-9)
    other = resized(geometry, wanted, False, device)
    assert other is None or (items % other == 0 and other != size)


@pytest.mark.parametrize(
    ("kind", "units", "groups", "used"),
    [("cpu", 4, 1, 0.25), ("cpu", 4, 5, 0.625), ("gpu", 132, 5, 5 / 132)],
)
def test_the_share_of_units_in_use(shaped, kind, units, groups, used):
    assert shaped(kind, units, groups * 64, 64)[0].used == pytest.approx(used)


def test_only_a_gpu_has_lanes_to_leave_empty(shaped):
    assert shaped("gpu", 8, 33_000, 33)[0].filled == pytest.approx(33 / 64)
    assert shaped("cpu", 8, 33_000, 33)[0].filled == 1
