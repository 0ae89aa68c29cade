"""How a flat buffer folds into a picture or a volume."""

import math
import re

from pydantic import Field

from clviz.model.base import Frozen

# What kernels call a width, a height and a depth.
SIDE_NAMES = (
    re.compile(r"(?i)(\w+_)?(w|\w*width|nx|(n|num)?_?col(umn)?s)"),
    re.compile(r"(?i)(\w+_)?(h|\w*height|ny|(n|num)?_?rows)"),
    re.compile(r"(?i)(\w+_)?(d|\w*depth|nz|(n|num)?_?slices)"),
)


class PictureShape(Frozen):
    """Channels vary fastest, then x, y and z. A vector's components are not counted as channels."""

    width: int = Field(ge=1)
    height: int = Field(ge=1)
    depth: int = Field(1, ge=1)
    channels: int = Field(1, ge=1)

    @property
    def axes(self) -> tuple[int, int, int, int]:
        return self.depth, self.height, self.width, self.channels

    @property
    def elements(self) -> int:
        return math.prod(self.axes)

    @property
    def plain_axes(self) -> tuple[int, ...]:
        """As NumPy's users expect them: with no axis for a depth of 1, or for a single channel."""
        depth = (self.depth,) if self.depth > 1 else ()
        channels = (self.channels,) if self.channels > 1 else ()
        return (*depth, self.height, self.width, *channels)

    @property
    def text(self) -> str:
        sides = (self.width, self.height, self.depth)
        return " x ".join(map(str, sides if self.depth > 1 else sides[:2]))
