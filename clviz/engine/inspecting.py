"""Asks the child to run rewritten kernels, and fixes the layout of all that they write.

The OpenCL C in `resources/inspection/` gets each name here as a define that starts with CLVIZ_.
"""

from collections.abc import Callable, Mapping
from enum import IntEnum, IntFlag
from typing import Literal

from clviz.engine.client import Engine, plan_request
from clviz.engine.wire import Frame
from clviz.model.base import Array, Frozen
from clviz.model.errors import StoppedError
from clviz.model.inspection import Agreement, Hardware
from clviz.model.plan import Build, Plan
from clviz.model.program import Program

SITE_SHIFT = 48
OBJECT_SHIFT = 40
FAULT_FLAG = 1 << 15  # in a followed work-item's log, added to the site of a fault
MOST_SITES = FAULT_FLAG
ANY_OBJECT = 255
OPERANDS = 9  # kept of one fault, with the result
RECORDS = 8  # kept of one site
MOST_LANES = 64
MOST_COUNTED = 1_000_000  # faults of one site. Counting on would only make work-items queue
WRITER = 3  # in the book's first entry, after the work-group's three sides
MOST_GROUPS = 128
LOG_BUDGET_BYTES = 256 << 20


class MemorySpace(IntEnum):
    """Where an object lives."""

    IMAGE = 0
    GLOBAL = 1
    LOCAL = 2
    CONSTANT = 3


class Mode(IntFlag):
    """What an access does."""

    LOADS = 1
    STORES = 2
    ATOMIC = 4
    REPEATED = 8  # a load of what a compiler would still hold: checked, but not counted


class SetupHead(IntEnum):
    """The first words of the set-up table."""

    LOGGING = 0
    FOLLOWED = 1
    LOCAL_BYTES = 2


class ObjectField(IntEnum):
    """The words of each object in the set-up table."""

    SIZE = 0
    SPACE = 1
    READ_ONLY = 2
    SHADOW = 3  # where it starts in its group's shadow of local memory
    SOUGHT = 4  # the offset whose writer is wanted, plus one


class BookField(IntEnum):
    """The words of each site in the book of faults."""

    COUNT = 0
    TICK = 1
    FIRST_ITEM = 2
    LAST_ITEM = 3
    RECORDED = 4


class SiteField(IntEnum):
    """What the replay is told of each site. The size is 0 for all but accesses."""

    SITE_SPACE = 0
    SITE_HOW = 1
    SITE_SIZE = 2
    SITE_PIECE = 3
    SITE_EXAMPLE = 4


class Counted(IntEnum):
    """What the replay counts for each site."""

    WARPS = 0
    ACTIVE = 1
    PRESENT = 2  # lanes that have a work-item, active or not
    REQUESTS = 3
    SECTORS = 4
    LEAST_SECTORS = 5
    USED_BYTES = 6
    MISSES = 7
    PASSES = 8
    LEAST_PASSES = 9
    COLLISIONS = 10


def layout_defines() -> str:
    tables = (MemorySpace, Mode, SetupHead, ObjectField, BookField, SiteField, Counted)
    numbers = {name: int(value) for table in tables for name, value in table.__members__.items()}
    numbers |= {
        "SITE_SHIFT": SITE_SHIFT,
        "OBJECT_SHIFT": OBJECT_SHIFT,
        "FAULT_FLAG": FAULT_FLAG,
        "ANY_OBJECT": ANY_OBJECT,
        "OPERANDS": OPERANDS,
        "RECORDS": RECORDS,
        "MOST_LANES": MOST_LANES,
        "MOST_COUNTED": MOST_COUNTED,
        "WRITER": WRITER,
        "HEAD": len(SetupHead),
        "FIELDS": len(ObjectField),
        "ENTRY": len(BookField),
        "SITE_FIELDS": len(SiteField),
        "COUNTERS": len(Counted),
    }
    return "".join(f"#define CLVIZ_{name} {number}\n" for name, number in numbers.items())


class WatchedObject(Frozen):
    """A buffer, an image or an array of one launch."""

    space: MemorySpace
    size_bytes: int
    buffer: str | None = None  # its name in the plan
    written: bool = False  # the kernel may change it
    read_only: bool = False  # the kernel should not


class WatchedLaunch(Frozen):
    """The rewritten kernel that stands in for one launch of a plan."""

    build: Build
    objects: tuple[WatchedObject, ...]
    site_count: int
    spare_bytes: int
    writes: tuple[int, ...]  # sites that change global memory
    guards: tuple[int, ...]  # sites at whose faults the original would leave its memory


class Errand(Frozen):
    """One pass through a plan with its rewritten kernels, which always watch for faults.

    `count` replays and compares the launches of one round, and of before and after the loop.
    `follow` logs one work-item of those, and ends with that round.
    """

    task: Literal["count", "follow"]
    launches: tuple[WatchedLaunch | None, ...]  # None: the original runs
    round: int
    hardware: Hardware | None = None  # with none, nothing is replayed
    budget_bytes: int = LOG_BUDGET_BYTES
    item: int = 0
    sought: tuple[str, int] | None = None  # a buffer and a byte of it, whose writer is wanted


class LaunchFacts(Frozen):
    """What the child learnt of one launch, beside its arrays."""

    local_size: tuple[int, ...] = ()
    groups: int = 0
    logged_share: float = 1.0  # of the sampled work-items' events
    agreement: Agreement = "not-compared"
    differing: tuple[str, ...] = ()  # buffers
    contested: int | None = None  # a site at which two work-items write to the same place
    kernel_ns: int | None = None  # of the original
    writer: int | None = None


def run_errand(
    engine: Engine,
    program: Program,
    plan: Plan,
    errand: Errand,
    tables: Mapping[str, Array],
    on_round: Callable[[int], None],
) -> Frame:
    """`tables` has "sites:N" for launch N. The answer's arrays are named in the same way."""

    def progress(frame: Frame) -> bool:
        on_round(frame.head["round"])
        return True

    head, arrays = plan_request("inspect", program, plan)
    answer = engine.request(
        plan.device.key,
        head | {"errand": errand.model_dump(mode="json")},
        arrays | dict(tables),
        on_progress=progress,
        timeout_s=plan.spec.timeout_s,
        what="The inspected kernel",
    )
    if answer.head["facts"] is None:
        raise StoppedError("Stopped.")
    return answer
