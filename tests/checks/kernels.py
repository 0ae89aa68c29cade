"""The kernels with known faults: each name, with the kind of its fault and the lines at fault."""

from pathlib import Path

DATA = Path(__file__).parent.parent / "data"
SAMPLES = {
    "missing_barrier": ("data-race", (7, 10)),
    "nonatomic_count": ("data-race", (17,)),
    "no_bounds_guard": ("out-of-bounds", (6,)),
    "uninit_output": ("uninitialised", (11,)),
    "float3_stride": ("out-of-bounds", (11,)),
}
PAIRS = {
    "async_no_wait": ("async-copy", (7,)),
    "barrier_in_branch": ("barrier-divergence", (10,)),
    "before_start": ("out-of-bounds", (6,)),
    "early_return": ("barrier-divergence", (8,)),
    "edge_guard_2d": ("out-of-bounds", (7,)),
    "in_place_stencil": ("data-race", (6,)),
    "lockstep_sum": ("data-race", (9,)),
    "off_by_one": ("out-of-bounds", (7,)),
    "plain_counter": ("data-race", (5,)),
    "private_overrun": ("out-of-bounds", (9,)),
    "tile_reuse": ("data-race", (7, 10)),
    "two_barriers": ("barrier-divergence", (12, 15)),
    "unaligned_vector": ("misaligned", (8,)),
    "unset_local": ("uninitialised", (10,)),
    "unset_variable": ("uninitialised", (9,)),
    "wrong_fence": ("data-race", (6, 9)),
    "wrong_pitch": ("data-race", (6,)),
}
LEGITIMATE = sorted((DATA / "fault_pairs" / "legitimate").glob("*.cl"))


def path_of(name, side):
    return DATA / ("fault_pairs" if name in PAIRS else "faults") / f"{name}.{side}.cl"


def accusations(report):
    return [
        (finding.kind, finding.lines) for finding in report.findings if finding.severity != "note"
    ]
