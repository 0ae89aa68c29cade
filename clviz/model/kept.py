"""A launch that a capture kept: all that it takes to make the same launch again."""

from typing import Literal, TypeAlias

from pydantic import Field

from clviz.model.base import Frozen

ArgKind: TypeAlias = Literal["value", "local", "null", "buffer", "image", "sampler"]


class KeptArg(Frozen):
    """One argument. `before` and `after` name a buffer's bytes, which are kept apart."""

    name: str
    kind: ArgKind
    type: str = "uchar"  # of a value, or of an element
    size_bytes: int = Field(0, ge=0)
    value: str = Field("", pattern="^([0-9a-f]{2})*$")  # a value's bytes, in hexadecimal
    before: str = ""
    after: str = ""  # empty where the launch never ended
    same_as: str = ""  # an earlier argument that is the same memory
    read_only: bool = False
    image: tuple[int, int] | None = None  # width, height
    channels: str = ""  # their order, where it is not R, RG or RGBA
    normalized: bool = False  # an image's values, or a sampler's coordinates
    addressing: str = ""  # these two are a sampler's
    filtering: str = ""


class KeptLaunch(Frozen):
    """With an `obstacle` it cannot be made again, and only its name and number count."""

    kernel: str
    number: int = Field(ge=1)  # among the launches of kernels with this name
    obstacle: str = ""  # a clause: "it was built from a binary"
    at_ns: int | None = None  # when its call began, in the capture's log
    device_key: str = ""
    source: int | None = Field(None, ge=0)  # among the capture's sources
    options: tuple[str, ...] = ()
    defines: dict[str, str] = {}
    global_size: tuple[int, ...] = ()
    local_size: tuple[int, ...] = ()  # empty where the driver chose
    global_offset: tuple[int, ...] = ()
    structs: dict[str, dict[str, str]] = {}
    args: tuple[KeptArg, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.kernel}:{self.number}"


def launch_named(text: str) -> tuple[str, int | None]:
    """The parts of KERNEL[:N]. Raises ValueError for anything else."""
    kernel, colon, number = text.strip().partition(":")
    is_number = number.isascii() and number.isdecimal() and len(number) < 19 and int(number) > 0
    if not kernel.isidentifier() or (colon and not is_number):
        raise ValueError(f"'{text:.80}' is not of the form KERNEL or KERNEL:N, with N from 1")
    return kernel, int(number) if colon else None
