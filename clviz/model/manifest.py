"""The manifest: everything about a kernel that its source does not say. See docs/manifest.md."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import ConfigDict, Field, model_validator

from clviz.model.base import Frozen
from clviz.model.errors import nearest
from clviz.model.expression import Expression, Number
from clviz.model.spec import Finish, HostMemory, Locking, WorkGroup

FORMAT = 1
Role: TypeAlias = Literal[
    "input", "output", "inout", "scratch", "scalar", "local", "sampler", "null"
]
Addressing: TypeAlias = Literal["none", "edge", "border", "repeat", "mirror"]
Filtering: TypeAlias = Literal["nearest", "linear"]
BUFFER_ROLES = ("input", "output", "inout", "scratch")
InitKind: TypeAlias = Literal[
    "constant", "ramp", "random", "indices", "permutation", "file", "python", "recorded"
]


class Defaults(Frozen):
    """What a run of this kernel uses for the options that the user leaves out."""

    items: int = Field(65536, ge=1)
    steps: int = Field(1, ge=1)
    work_group: WorkGroup = "auto"
    locking: Locking = "all"
    finish: Finish = "never"
    host_memory: HostMemory = "pageable"
    repeats: int = Field(1, ge=1)


class Param(Frozen):
    """A number that the user may set, and that expressions may use by name."""

    default: Expression | None = None  # None: the user must give it
    unit: str = ""
    min: Number | None = None
    max: Number | None = None
    help: str = ""

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, value: Any) -> Any:
        return {"default": value} if isinstance(value, int | float | str) else value


class Computed(Frozen):
    """A define whose value follows the run, such as a tile as large as the work-group."""

    expression: str


def file_table(text: str) -> dict[str, Any] | None:
    """The initial data that `x.npy`, `x.csv:volts` or `make.py:signal` stands for, or None."""
    file = re.fullmatch(r'(.*?\.[A-Za-z]\w*)(?::([^"\\]+))?', text)
    is_number = re.fullmatch(r"[-+]?\d*\.(f|[eE]\d+)", text)  # 1.f is not a file
    if not file or is_number:
        return None
    path, column = file.groups()
    if path.endswith(".py"):
        return {"kind": "python", "function": text}
    table: dict[str, Any] = {"kind": "file", "path": path}
    if column:
        table["column"] = int(column) if re.fullmatch("[0-9]{1,9}", column) else column
    return table


class Init(Frozen):
    """What a buffer holds before the first launch. `kind` decides which other fields count."""

    kind: InitKind
    value: Expression = 0
    start: Expression = 0
    stop: Expression | None = None
    step: Expression = 1
    count: Expression | None = None
    low: Expression | None = None
    high: Expression | None = None
    below: Expression = "items"
    seed: int | None = Field(None, ge=0)
    path: str | None = None
    column: int | str | None = None
    decimal: Literal[".", ","] | None = None
    lines: str | None = Field(None, pattern=r"^[1-9][0-9]{0,11}-([1-9][0-9]{0,11})?$")
    raw: bool = False
    layout: Literal["padded", "packed"] | None = None  # of a raw file's elements
    function: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            return {"kind": "constant", "value": value}
        if isinstance(value, str):
            return file_table(value) or {"kind": value}
        return value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind == "file" and not self.path:
            raise ValueError("initial data of kind 'file' needs a path")
        if self.kind == "python" and not self.function:
            raise ValueError("initial data of kind 'python' needs a function, as \"file.py:name\"")
        return self


class Arg(Frozen):
    """One kernel argument. Launches that name the same one share its buffer."""

    role: Role
    type: str = "float"
    # None: the data's own length, or `items` (`work_group` for local memory).
    length: Expression | None = None
    image: tuple[Expression, Expression] | None = None  # width, height
    channels: str = ""  # their order in an image, where it is not R, RG or RGBA
    normalized: bool = False  # an image's values, or a sampler's coordinates
    addressing: Addressing = "edge"  # these two are a sampler's
    filtering: Filtering = "nearest"
    init: Init | None = None
    value: Expression | tuple[Expression, ...] | None = None


class Launch(Frozen):
    """One kernel's place in the host loop, with its arguments and sizes."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    kernel: str
    args: tuple[str, ...] | None = None  # None: all of them, in the manifest's order
    global_size: tuple[Expression, ...] = Field(
        ("items",), alias="global", min_length=1, max_length=3
    )
    local_size: tuple[Expression, ...] | None = Field(
        None, alias="local", min_length=1, max_length=3
    )
    offset: tuple[Expression, ...] | None = Field(None, min_length=1, max_length=3)
    pad: bool = False
    when: Literal["before", "each", "after"] = "each"


class Loop(Frozen):
    """How the host goes through the steps: not at all, a launch for each, or in chunks."""

    kind: Literal["once", "step", "chunk"] = "once"
    chunk: Expression | None = None
    swap: tuple[tuple[str, str], ...] = ()
    dt: Expression | None = None
    time_unit: str = ""


class Output(Frozen):
    """A buffer that is read back and recorded, and how closely it must match its reference."""

    arg: str | None = None  # None: the argument with the output's name
    unit: str = ""
    count: Expression | None = None
    history: bool = False
    recorded_only: bool = False
    stride: Expression | None = None
    image: tuple[Expression, Expression] | None = None
    volume: tuple[Expression, Expression, Expression] | None = None  # width, height, depth
    channels: Expression = 1  # elements in each pixel of the image or the volume
    read: Literal["each", "end"] = "each"
    partial: bool = False
    atol: float | None = Field(None, ge=0)
    rtol: float | None = Field(None, ge=0)
    shift: float = Field(0.0, ge=0, lt=0.5)
    step_atol: float = Field(0.0, ge=0)
    spike_threshold: float | None = None
    varies_with_work_group: bool = False


def _file_table(entry: Any) -> Any:
    """An entry of `reference.files` is a path, or a table that need not give its kind."""
    if isinstance(entry, str):
        return file_table(entry) or {"kind": "file", "path": entry}
    if isinstance(entry, dict):
        return {"kind": "file"} | entry
    return entry


class Reference(Frozen):
    """Where the expected outputs come from: Python, another kernel, or files."""

    python: str | None = None
    step: str | None = None
    kernel: str | None = None
    files: dict[str, Init] = {}
    label: str = ""
    max_steps: int | None = Field(None, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("files"), dict):
            files = {name: _file_table(entry) for name, entry in value["files"].items()}
            return value | {"files": files}
        return value

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.python, self.kernel, self.files))) != 1:
            raise ValueError("a reference needs exactly one of python, kernel and files")
        return self


class Work(Frozen):
    """What one item costs in one step."""

    bytes: Expression | None = None
    flops: Expression | None = None


class Stream(Frozen):
    """How the data may be cut into pieces.

    Each piece runs as if it were the whole, with fewer items.
    """

    split: tuple[str, ...] = Field(min_length=1)  # the other buffers stay on the device
    align: Expression = 1  # pieces start at multiples of this many items
    offset: str | None = None  # a scalar argument that is given the piece's first item


class Manifest(Frozen):
    """A manifest as written, with its expressions not yet worked out.

    Every argument or output that one of its tables names is declared.
    """

    format: Literal[1] = 1
    title: str = ""
    description: str = ""
    teaching: bool = False
    source: str | Annotated[tuple[str, ...], Field(min_length=1)]  # several are joined in order
    options: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    defaults: Defaults = Field(default_factory=lambda: Defaults())
    defines: dict[str, int | float | str | Computed] = {}
    params: dict[str, Param] = {}
    structs: dict[str, dict[str, str]] = {}
    args: dict[str, Arg] = {}
    launches: tuple[Launch, ...] = Field(min_length=1)
    loop: Loop = Field(default_factory=lambda: Loop())
    outputs: dict[str, Output] = {}
    reference: Reference | None = None
    work: Work = Field(default_factory=lambda: Work())
    stream: Stream | None = None

    def _uses(self) -> Iterator[tuple[str, Sequence[str], list[str]]]:
        """Each place that names things, with those that it names and those that it may."""
        buffers = [name for name, arg in self.args.items() if arg.role in BUFFER_ROLES]
        scalars = [name for name, arg in self.args.items() if arg.role == "scalar"]
        for launch in self.launches:
            yield f"launch '{launch.kernel}'", launch.args or (), list(self.args)
        for pair in self.loop.swap:
            yield "loop.swap", pair, buffers
        for name, output in self.outputs.items():
            yield f"output '{name}'", [output.arg or name], buffers
        if self.reference:
            yield "reference.files", list(self.reference.files), list(self.read_back)
        if self.stream:
            yield "stream.split", self.stream.split, buffers
            if self.stream.offset:
                yield "stream.offset", [self.stream.offset], scalars

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for place, names, known in self._uses():
            for name in names:
                if name not in known:
                    raise ValueError(
                        f"{place} names '{name}', which is not declared. {nearest(name, known)}"
                    )
        return self

    @model_validator(mode="after")
    def _can_stream(self) -> Self:
        if self.stream is None:
            return self
        if self.uses_steps or not self.read_back:
            raise ValueError(
                "only a kernel that has an output and runs once, with no steps, can have a "
                "[stream] table"
            )
        read = {output.arg or name for name, output in self.read_back.items()}
        for name, arg in self.args.items():
            if name in self.stream.split and arg.image:
                raise ValueError(f"stream.split names '{name}', but an image cannot be split")
            changes = name in read or arg.role in ("output", "inout", "scratch")
            if changes and name not in self.stream.split:
                raise ValueError(
                    f"stream.split must name '{name}': only inputs can be shared between pieces"
                )
        offset = self.stream.offset
        if offset and self.args[offset].type not in ("int", "uint", "long", "ulong"):
            raise ValueError("stream.offset must name an argument of type int, uint, long or ulong")
        return self

    @property
    def sources(self) -> tuple[str, ...]:
        """The last is the main file."""
        return (self.source,) if isinstance(self.source, str) else self.source

    @property
    def read_back(self) -> dict[str, Output]:
        """The outputs, primary first.

        With none declared, every buffer that the kernel may change.
        """
        if self.outputs:
            return self.outputs
        changed = [name for name, arg in self.args.items() if arg.role in ("output", "inout")]
        return {name: Output() for name in changed}

    @property
    def uses_steps(self) -> bool:
        return self.loop.kind != "once" or any(output.history for output in self.outputs.values())

    @property
    def uses_items(self) -> bool:
        """False only where it is certain that the item count changes nothing that runs."""
        buffers = [arg for arg in self.args.values() if arg.role in BUFFER_ROLES]
        is_implied = (
            any(arg.length is None and not arg.image for arg in buffers)
            or any(arg.init and arg.init.kind == "indices" for arg in buffers)
            or any(launch.global_size == ("items",) for launch in self.launches)
        )
        if is_implied or self.uses_steps or self.stream or self.python_functions:
            return True
        if self.work != Work():
            return True
        written = self.model_dump_json(exclude_defaults=True, exclude={"defaults"})
        return bool(re.search(r"\b(items|recorded)\b", written))

    @property
    def python_functions(self) -> list[str]:
        inits = [arg.init for arg in self.args.values() if arg.init]
        named = [init.function for init in inits if init.kind == "python"]
        if self.reference:
            named += [self.reference.python, self.reference.step]
        return [name for name in named if name]

    def args_of(self, launch: Launch) -> tuple[str, ...]:
        return tuple(self.args) if launch.args is None else launch.args
