"""The spec: what the user chose for one run."""

import math
import re
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BeforeValidator, Field, ValidationError

from clviz.model.base import Frozen
from clviz.model.errors import InputError, nearest

Locking: TypeAlias = Literal["all", "vout", "none", "events"]
Finish: TypeAlias = Literal["never", "end", "step"]
HostMemory: TypeAlias = Literal["pageable", "pinned", "mapped"]
StreamMode: TypeAlias = Literal["off", "serial", "double"]
LOCKING_MODES: tuple[Locking, ...] = get_args(Locking)
FINISH_MODES: tuple[Finish, ...] = get_args(Finish)
HOST_MEMORIES: tuple[HostMemory, ...] = get_args(HostMemory)
STREAM_MODES: tuple[StreamMode, ...] = get_args(StreamMode)
_CHOICES = {"locking": LOCKING_MODES, "finish": FINISH_MODES, "host_memory": HOST_MEMORIES, "stream": STREAM_MODES}


def _work_group(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return "auto"
    parts = value if isinstance(value, list | tuple) else re.split("[x×]", str(value).lower())
    if not 1 <= len(parts) <= 3 or not all(re.fullmatch(r"\s*0*[1-9][0-9]{0,17}\s*", str(part)) for part in parts):
        raise ValueError("it must be auto, a size of 1 or more such as 64, or a shape such as 16x8")
    sizes = tuple(int(part) for part in parts)
    return sizes[0] if len(sizes) == 1 else sizes


WorkGroup: TypeAlias = Annotated[int | tuple[int, ...] | Literal["auto"], BeforeValidator(_work_group)]


def work_group_text(work_group: WorkGroup | None) -> str:
    return "x".join(map(str, work_group)) if isinstance(work_group, tuple) else str(work_group or "auto")


def work_group_total(work_group: WorkGroup | None) -> int | None:
    if isinstance(work_group, tuple):
        return math.prod(work_group)
    return work_group if isinstance(work_group, int) else None


class Spec(Frozen):
    """None means the manifest's default. The spec inside a plan has every None filled in."""

    kernel: str
    kernel_name: str | None = None
    device: str | None = None
    items: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=1)
    work_group: WorkGroup | None = None
    locking: Locking | None = None
    finish: Finish | None = None
    host_memory: HostMemory | None = None
    repeats: int | None = Field(None, ge=1, le=10_000)
    warmup: int = Field(1, ge=0, le=1000)
    params: dict[str, int | float | str] = {}
    defines: dict[str, int | float | str] = {}
    include_dirs: tuple[str, ...] = ()
    build_options: tuple[str, ...] = ()
    reference: str = "auto"  # auto, off, or a device
    force_race: bool = False
    record_mib: int = Field(128, ge=1)
    stream: StreamMode = "off"
    stream_mib: int | None = Field(None, ge=1)  # the device memory that a streamed run may use
    timeout_s: float | None = Field(None, gt=0)

    @classmethod
    def of(cls, **choices: Any) -> Self:
        """Build a spec from a user's choices, with a readable error for a bad one."""
        try:
            return cls(**choices)
        except ValidationError as error:
            first = error.errors()[0]
        key, value = str(first["loc"][0]), first["input"]
        label = key.removesuffix("_s").replace("work_group", "work-group size").replace("_", " ").capitalize()
        label = label.replace("Stream mib", "The streaming cap")
        if first["type"] == "extra_forbidden":
            raise InputError(f"Unknown option '{key}'. {nearest(key, cls.model_fields)}")
        if key in _CHOICES:
            raise InputError(f"{label} cannot be '{value}'. Choose from: {', '.join(_CHOICES[key])}.")
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it must").partition(", unable")[0]
        raise InputError(f"{label} cannot be {value!r}: {reason}.")

    def but(self, **changes: Any) -> Self:
        return self.of(**(dict(self) | changes))
