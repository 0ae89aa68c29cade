"""The probe for wrong values: at full size, and fair to a kernel whose launch is guessed."""

import pytest

from clviz.checks.battery import check_kernel
from clviz.checks.report import PROBES
from clviz.model.spec import Spec
from tests.checks.kernels import DATA, accusations

ONLY = ["values"]


def test_it_names_the_line_the_item_and_the_operand(check):
    report = check(DATA / "wrong_values" / "nan_from_pow.bad.cl", only=ONLY)
    assert accusations(report) == [("non-finite", (7,))]
    assert report.findings[0].item == 1 and report.findings[0].figures["sharp"] < 0
    assert check(DATA / "wrong_values" / "nan_from_pow.good.cl", only=ONLY).verdict == "ok"


def test_it_looks_at_the_whole_run_where_the_other_probes_get_a_part(engine, source):
    small = Spec.of(kernel=str(source("if (i < n) y[i] = x[i] + 1 / (i - 70000);")), device="cpu")
    skip = [name for name in PROBES if name not in ONLY]
    assert not check_kernel(engine, small, skip=skip).findings
    (finding,) = check_kernel(engine, small, skip=skip, whole=small.but(items=80_000)).findings
    assert (finding.kind, finding.item) == ("undefined", 70_000)


@pytest.mark.parametrize(
    ("body", "stated", "condition"),
    [
        ("y[i] = acosh(x[i]);", {"params": {"x.init": 0.5}}, "with the made-up data of x"),
        ("y[i] = x[i] + i * i;", {"items": 65_536}, "with as many as 65,536 items"),
    ],
)
def test_a_fault_of_the_guess_is_a_note_until_it_is_stated(check, source, body, stated, condition):
    path = source(f"if (i < n) {body}")
    guessed = check(path, only=ONLY)
    assert guessed.verdict == "ok" and condition in guessed.headline
    assert accusations(check(path, only=ONLY, **stated))
