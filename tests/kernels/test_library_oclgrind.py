"""The studies' kernels have no race, overrun or uninitialised read that Oclgrind can see."""

import pytest

from clviz.engine.client import Engine
from clviz.engine.measure import Measurement, measure
from clviz.engine.method import Method
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs.preparing import prepare

SMALL = {
    "hh-tuned": {"items": 37, "steps": 5},
    "spring-scalar": {"items": 70, "params": {"ticks": 3}},
    "spring-packed": {"items": 70, "params": {"ticks": 3}},
    "pointer-chase": {"params": {"hops": 9, "nodes": 16}},
    "square": {"items": 71, "defines": {"EACH": 4}},
    "square-heavy": {"items": 70, "params": {"terms": 3}},
    "precision-strict": {"items": 70},
    "precision-native": {"items": 70},
    "gather": {"items": 303},
    **{
        f"search-{name}": {"items": 11, "work_group": 16, "params": {"row_length": 67}}
        for name in ("rows", "offsets", "tiles", "packed")
    },
}
CPU_VARIANT = {"items": 37, "steps": 5, "defines": {"NATIVE": 0, "LANES": 16, "PACKS": 2}}


@pytest.fixture(scope="module")
def simulator():
    with Engine({"OCLGRIND_DATA_RACES": "1", "OCLGRIND_UNINITIALIZED": "1"}) as engine:
        yield engine


def complaints(engine, kernel, **choices):
    program, spec = load_program(
        Spec.of(kernel=kernel, device="oclgrind", host_memory="pageable", **choices)
    )
    plan = prepare(engine, program, spec.but(build_options=("-cl-opt-disable",))).plan
    # A guard zone would hide a small overrun, and a fill an unset value.
    exact = {
        name: buffer.model_copy(update={"guard_after_bytes": 0})
        for name, buffer in plan.buffers.items()
    }
    engine.take_log()
    measure(
        engine,
        program,
        Measurement(plan.model_copy(update={"buffers": exact, "fill": "nothing"})),
        Method(),
    )
    return engine.take_log()


@pytest.mark.parametrize(("kernel", "choices"), [*SMALL.items(), ("hh-tuned", CPU_VARIANT)])
def test_oclgrind_has_no_complaint(simulator, kernel, choices):
    assert complaints(simulator, kernel, **choices) == ""


def test_the_image_gather():
    """Oclgrind does not follow which pixels are set, and calls written ones uninitialised."""
    with Engine({"OCLGRIND_DATA_RACES": "1"}) as engine:
        assert complaints(engine, "gather-image", items=303, defines={"WIDTH": 16}) == ""


def test_the_checks_are_on(simulator):
    assert "Invalid read" in complaints(simulator, "gather", items=303, params={"table.length": 8})
