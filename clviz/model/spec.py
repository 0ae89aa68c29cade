"""The spec: what the user chose for one run. Its fields are the one table of options.

The flags, the Python keywords, the window's form, the axes of a sweep and the manual's reference
are all made from it. To add an option, add a field with a default, and use it.
"""

import dataclasses
import math
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BeforeValidator, Field, ValidationError
from pydantic.fields import FieldInfo

from clviz.model.base import Frozen
from clviz.model.errors import InputError, nearest, reason_of
from clviz.model.options import Choice, Option

Locking: TypeAlias = Literal["all", "vout", "none", "events"]
Finish: TypeAlias = Literal["never", "end", "step"]
HostMemory: TypeAlias = Literal["pageable", "pinned", "mapped"]
StreamMode: TypeAlias = Literal["off", "serial", "double"]
Table: TypeAlias = dict[str, int | float | str]
LOCKING_MODES: tuple[Locking, ...] = get_args(Locking)
HOST_MEMORIES: tuple[HostMemory, ...] = get_args(HostMemory)


def _work_group(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return "auto"
    parts = value if isinstance(value, list | tuple) else re.split("[x×]", str(value).lower())
    are_sizes = all(re.fullmatch(r"\s*0*[1-9][0-9]{0,17}\s*", str(part)) for part in parts)
    if not 1 <= len(parts) <= 3 or not are_sizes:
        raise ValueError("it must be auto, a size of 1 or more such as 64, or a shape such as 16x8")
    sizes = tuple(int(part) for part in parts)
    return sizes[0] if len(sizes) == 1 else sizes


WorkGroup: TypeAlias = Annotated[
    int | tuple[int, ...] | Literal["auto"], BeforeValidator(_work_group)
]


def work_group_text(work_group: WorkGroup | None) -> str:
    if isinstance(work_group, tuple):
        return "x".join(map(str, work_group))
    return str(work_group or "auto")


def work_group_total(work_group: WorkGroup | None) -> int | None:
    if isinstance(work_group, tuple):
        return math.prod(work_group)
    return work_group if isinstance(work_group, int) else None


def by_nearness(sizes: Iterable[int], wanted: float) -> list[int]:
    """The nearest first. Half the wanted size is as far from it as double."""
    return sorted(sizes, key=lambda size: abs(math.log(size / wanted)))


class Spec(Frozen):
    """None means the manifest's default. The spec inside a plan has every None filled in."""

    kernel: Annotated[
        str,
        Option(
            label="Kernel",
            help="A built-in name, a .toml manifest, a .cl file or a capture.",
            tip="A built-in kernel, or one of yours: drop a .cl file on the window.",
            metavar="KERNEL",
            section="main",
            in_check=True,
            affects_reading=True,
        ),
    ]
    kernel_name: Annotated[
        str | None,
        Option(
            label="Kernel name",
            help="Which kernel, in a file that has several.",
            metavar="NAME",
            section="build",
            in_check=True,
            affects_reading=True,
            belongs_to_kernel=True,
        ),
    ] = None
    launch: Annotated[
        str | None,
        Option(
            label="Launch",
            help="Which kept launch, in a capture's file.",
            metavar="KERNEL[:N]",
            default="the first that was kept",
            section=None,  # the window opens one from the capture itself
            in_check=True,
            affects_reading=True,
            belongs_to_kernel=True,
        ),
    ] = None
    device: Annotated[
        str | None,
        Option(
            label="Device",
            help="cpu, gpu, an index, or part of a name.",
            tip="Where the kernel runs. Run > Device details shows its limits.",
            metavar="DEVICE",
            default="a GPU if there is one; never Oclgrind",
            section="main",
            in_check=True,
        ),
    ] = None
    items: Annotated[
        int | None,
        Field(ge=1),
        Option(
            label="Items",
            help="How many items.",
            tip="How many things to compute: neurons, array elements, rows. "
            "Any count works, such as 302 or 1e6.",
            kind="count",
            metavar="N",
            default="the manifest's",
            section="main",
            in_check=True,
            check_help="How many items (default: 4,096 at most).",
            belongs_to_kernel=True,
        ),
    ] = None
    steps: Annotated[
        int | None,
        Field(ge=1),
        Option(
            label="Steps",
            help="How many time steps.",
            kind="count",
            metavar="N",
            default="the manifest's",
            in_check=True,
            check_help="How many time steps (default: 32 at most).",
            belongs_to_kernel=True,
        ),
    ] = None
    work_group: Annotated[
        WorkGroup | None,
        Option(
            label="Work-group",
            help="A size, a shape such as 16x8, or auto.",
            tip="How many work-items run together and can share local memory. The list comes from "
            "this device's and this kernel's limits.\n"
            "auto leaves it to the driver. For a 2-D range, type a shape such as 16x8.",
            kind="count",
            metavar="SIZE",
            default="the manifest's, lowered if it is too large for the device",
            section="main",
            in_check=True,
            belongs_to_kernel=True,
            noun="work-group",
            subject="Work-group size",
        ),
    ] = None
    locking: Annotated[
        Locking | None,
        Option(
            label="Locking",
            help="Which reads block: all, vout, none or events.",
            tip="Locking means a blocking read: the call returns only when the data has arrived.\n"
            "Without it the call returns at once, and the array holds old values until the device "
            "catches up.",
            kind="choice",
            metavar="MODE",
            default="all",
            choices=(
                Choice(
                    "all",
                    "all: every read blocks",
                    "Every output is read with a blocking call. Safe, and the slowest.",
                ),
                Choice(
                    "vout",
                    "vout: only Vout blocks",
                    "The other outputs are read without blocking, then the primary one with a "
                    "blocking call. Safe, because the queue runs in order.",
                ),
                Choice(
                    "none",
                    "none: no read blocks",
                    "No read blocks, and the host looks at its array straight away. "
                    "A real race: the data may not be there yet.",
                ),
                Choice(
                    "events",
                    "events: wait, then look",
                    "No read blocks. The host waits on each event, in a ring of arrays, before it "
                    "looks. Safe and fast.",
                ),
            ),
            section="main",
            in_check=True,
        ),
    ] = None
    finish: Annotated[
        Finish | None,
        Option(
            label="Finish",
            help="When to call finish(): never, end or step.",
            tip="When the host calls finish(), which waits until the queue is empty.",
            kind="choice",
            metavar="WHEN",
            default="never",
            choices=(
                Choice(
                    "never",
                    "never",
                    "The host loop never calls finish(). "
                    "If no read blocks, its clock stops before the work does.",
                ),
                Choice("end", "at the end", "One finish() before the clock stops."),
                Choice(
                    "step",
                    "each step",
                    "A finish() before the host looks at each step. Safe in every locking mode.",
                ),
            ),
            in_check=True,
        ),
    ] = None
    host_memory: Annotated[
        HostMemory | None,
        Option(
            label="Host memory",
            help="pageable, pinned or mapped.",
            tip="The kind of memory that transfers use on the host's side.",
            kind="choice",
            metavar="KIND",
            default="pageable",
            choices=(
                Choice(
                    "pageable",
                    "pageable",
                    "Ordinary arrays. A GPU's driver copies them through a staging area.",
                ),
                Choice("pinned", "pinned", "Page-locked arrays, which a GPU can reach directly."),
                Choice("mapped", "mapped", "The host maps the buffer and looks at it in place."),
            ),
            in_check=True,
        ),
    ] = None
    repeats: Annotated[
        int | None,
        Field(ge=1, le=10_000),
        Option(
            label="Repeats",
            help="How many timed runs.",
            tip="How many timed runs. The median is shown, with quartiles.",
            kind="count",
            metavar="N",
            default="the manifest's",
            in_check=True,
            check_help="Runs in the Repeat probe (default 8).",
            belongs_to_kernel=True,
        ),
    ] = None
    warmup: Annotated[
        int,
        Field(ge=0, le=1000),
        Option(
            label="Warm-up",
            help="How many untimed runs come first.",
            kind="count",
            metavar="N",
            default="1",
            section=None,
            noun="warm-up",
        ),
    ] = 1
    unprofiled: Annotated[
        Literal["auto", "off"],
        Option(
            label="Unprofiled pass",
            help="Time the commands again with no profiling: auto or off.",
            tip="Profiling slows short commands, so each repeat is timed again without it.",
            kind="choice",
            metavar="WHEN",
            default="auto",
            choices=(
                Choice("auto", "auto", "Unless the commands are too long for profiling to matter."),
                Choice("off", "off", "Only the profiled pass, whose time includes the measuring."),
            ),
            noun="unprofiled pass",
        ),
    ] = "auto"
    params: Annotated[
        Table,
        Option(
            label="Parameters",
            help="Set a parameter, an argument, or a guess.",
            kind="table",
            metavar="NAME=VALUE",
            section="parameters",
            in_check=True,
            affects_reading=True,
            belongs_to_kernel=True,
            flag="--set",
        ),
    ] = {}
    defines: Annotated[
        Table,
        Option(
            label="Options",
            help="Define a macro.",
            kind="table",
            metavar="NAME[=VALUE]",
            section=None,  # typed with the build options
            in_check=True,
            affects_reading=True,
            belongs_to_kernel=True,
            flag="-D",
        ),
    ] = {}
    include_dirs: Annotated[
        tuple[str, ...],
        Option(
            label="Options",
            help="Look for includes here too.",
            kind="paths",
            metavar="FOLDER",
            section=None,  # typed with the build options
            in_check=True,
            affects_reading=True,
            belongs_to_kernel=True,
            flag="-I",
        ),
    ] = ()
    prepend: Annotated[
        tuple[str, ...],
        Option(
            label="Files first",
            help="Put this file before the source, as its host does.",
            tip="Files that the host joins in front of this source, in order, with spaces between.",
            kind="paths",
            metavar="FILE",
            section="build",
            in_check=True,
            affects_reading=True,
            belongs_to_kernel=True,
            subject="The files to put first",
        ),
    ] = ()
    build_options: Annotated[
        tuple[str, ...],
        Option(
            label="Options",
            help="More options for the compiler.",
            tip="Options for the compiler, such as -D TILE=16 -I include -cl-fast-relaxed-math.",
            placeholder="-D NAME=VALUE",
            kind="words",
            metavar="TEXT",
            section="build",
            in_check=True,
            affects_reading=True,
            belongs_to_kernel=True,
        ),
    ] = ()
    reference: Annotated[
        str,
        Option(
            label="Check against",
            help="Check against: auto, off, or a device.",
            tip="What the output is checked against: the manifest's own reference, or the same "
            "kernel with safe locking on a device.",
            metavar="WHAT",
            default="auto",
            affects_reading=True,
        ),
    ] = "auto"
    force_race: Annotated[
        bool,
        Option(
            label="Force the race",
            help="With locking none, hold each read until the host looks.",
            tip="With locking none, hold every read back until the host has looked. "
            "This shows the race on any device, and the run is labelled as forced.",
            kind="switch",
            default="off",
        ),
    ] = False
    stream: Annotated[
        StreamMode,
        Option(
            label="Streaming",
            help="Send the data in chunks: off, serial or double.",
            tip="Send the data through the device in chunks, for data larger than its memory.",
            kind="choice",
            metavar="MODE",
            default="off",
            choices=(
                Choice("off", "off", "All the data is on the device at once."),
                Choice(
                    "serial", "serial", "Write a chunk, run it, read it, then start on the next."
                ),
                Choice(
                    "double",
                    "double-buffered",
                    "Two queues, so that one chunk travels while another is computed.",
                ),
            ),
            belongs_to_kernel=True,
        ),
    ] = "off"
    stream_mib: Annotated[
        int | None,
        Field(ge=1),
        Option(
            label="Cap (MiB)",
            help="The most device memory that a streamed run may use.",
            placeholder="the device's memory",
            kind="count",
            metavar="MIB",
            default="the device's memory",
            belongs_to_kernel=True,
            noun="stream MiB",
            subject="The streaming cap",
        ),
    ] = None
    record_mib: Annotated[
        int,
        Field(ge=1),
        Option(
            label="Record (MiB)",
            help="The recording budget.",
            tip="The most output to keep. Beyond it, an even spread of items is recorded.",
            kind="count",
            metavar="MIB",
            default="128",
            noun="record MiB",
        ),
    ] = 128
    timeout_s: Annotated[
        float | None,
        Field(gt=0),
        Option(
            label="Time limit (s)",
            help="End a repeat that takes longer.",
            tip="End a repeat that takes longer than this. "
            "Left empty, a run ends after 60 s without progress.",
            placeholder="none",
            kind="number",
            metavar="SECONDS",
            default="60 s without progress",
            in_check=True,
            check_help="A longer run counts as a hang (default about 10).",
            keyword="timeout",
        ),
    ] = None

    @classmethod
    def of(cls, **choices: Any) -> Self:
        """Build a spec from a user's choices, with a readable error for a bad one."""
        try:
            return cls(**choices)
        except ValidationError as error:
            first = error.errors()[0]
        name = str(first["loc"][0])
        value = first["input"]
        if name not in OPTIONS:
            raise InputError(f"Unknown option '{name}'. {nearest(name, OPTIONS)}")
        option = OPTIONS[name]
        if option.choices:
            known = ", ".join(choice.value for choice in option.choices)
            raise InputError(f"{option.subject} cannot be '{value}'. Choose from: {known}.")
        raise InputError(f"{option.subject} cannot be {value!r}: {reason_of(first)}.")

    def but(self, **changes: Any) -> Self:
        return self.of(**(dict(self) | changes))


def _named(name: str, field: FieldInfo) -> Option:
    option = next(each for each in field.metadata if isinstance(each, Option))
    keyword = option.keyword or name
    words = keyword.replace("_", " ")
    return dataclasses.replace(
        option,
        name=name,
        keyword=keyword,
        flag=option.flag or "--" + keyword.replace("_", "-"),
        noun=option.noun or words,
        subject=option.subject or words.capitalize(),
    )


OPTIONS = {name: _named(name, field) for name, field in Spec.model_fields.items()}
