import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clviz.checks.differences import any_bit, beyond_rounding
from clviz.checks.faults import FIXES, UPSETS, Observation, consolidate
from clviz.checks.simulator.log import parse_log
from clviz.model.manifest import Output

LOG = """
Read-write data race at local memory address 0x1000000000004
\tKernel: k
\t
\tFirst entity:  Global(1,0,0) Local(1,0,0) Group(0,0,0)
\t  %5 = load float, float addrspace(3)* %p, align 4, !dbg !37
\tAt line 3 (column 15) of input.cl:
\t  y[i] = s[0]; // Global(9,9,9) Local(9,9,9) Group(9,9,9)
\t
\tSecond entity: Global(0,0,0) Local(0,0,0) Group(0,0,0)
\t  store float %2, float addrspace(3)* %arrayidx2, align 4, !dbg !32
\tAt line 2 of input.cl:
\t  s[l] = x[i];

Invalid write of size 4 at global memory address 0x1fffffffffffc
\tKernel: k
\tEntity: Global(0,0,0) Local(0,0,0) Group(0,0,0)
\t  store float 1.000000e+00, float addrspace(1)* %arrayidx, align 4
\tDebugging information not available.
"""


def test_the_log_gives_both_sides_of_a_race_and_negative_offsets():
    race, stray = parse_log(LOG)
    assert [(side.item, side.line, side.reads) for side in race.sides] == [
        ((1, 0, 0), 3, True),
        ((0, 0, 0), 2, False),
    ]
    assert (stray.kind, stray.buffer, stray.offset, stray.sides[0].line) == (
        "out-of-bounds",
        2,
        -4,
        None,
    )


@given(st.integers(0, len(LOG)), st.text())
def test_a_log_cut_anywhere_keeps_what_came_before(cut, noise):
    entries = parse_log(LOG[:cut] + noise)
    if cut > LOG.index("Invalid") + 1:
        assert entries[0] == parse_log(LOG)[0]


observations = st.builds(
    Observation,
    kind=st.sampled_from(sorted(FIXES)),
    severity=st.sampled_from(["note", "unsafe", "corrupt"]),
    message=st.just("Something."),
    traced=st.booleans(),
    subjects=st.frozensets(st.sampled_from("abc")),
    follows=st.sampled_from([(), UPSETS, ("uninitialised",)]),
    probe=st.just("repeat"),
)


@given(st.lists(observations, max_size=8))
def test_folding_keeps_the_worst_and_repeats_add_nothing(seen):
    faults = consolidate(seen)
    assert (
        len(consolidate([*seen, *(Observation(**vars(one)) for one in seen)]))
        == len(faults)
        <= len(seen)
    )
    for severity in ("corrupt", "unsafe"):
        if any(one.severity == severity for one in seen):
            assert faults[0].finding.severity == severity
            break


@given(st.lists(st.floats(-1e30, 1e30).map(np.float32) | st.just(np.float32("nan")), min_size=1))
def test_a_last_bit_is_rounding(values):
    a = np.array([values], np.float32)
    b = np.nextafter(a, np.float32("inf"))
    assert not beyond_rounding(a, b, Output()).any()
    assert (any_bit(a, b, Output()) == ~np.isnan(a)).all()
