"""What the Picture view shows of one run, worked out from the user's look. It has no widgets."""

from collections.abc import Mapping

import numpy as np

from clviz.analysis.outputs.pictures import Picture, main_picture, pictures_of
from clviz.model.base import Array
from clviz.model.run import BaseRun, Run
from clviz.model.types import components
from clviz.ui.charts.legend import number
from clviz.ui.charts.marks import kind_of
from clviz.ui.charts.painting import Range
from clviz.ui.charts.plane import AXES, LEFT_OUT, Cut, Plane, SliceAxis, natural_limits
from clviz.ui.output.look import ColourMap, Look
from clviz.ui.output.picture.plot import Pixel
from clviz.ui.output.sheet import Sample, sample_at

MOST_PANES = 9
IN_COLOUR = "colour"


class PictureScene:
    """One for each snapshot of a run. It keeps what is slow to work out while the look changes."""

    def __init__(self, run: BaseRun, sides: Mapping[str, tuple[int, ...]]) -> None:
        self.run = run
        self.sides = dict(sides)
        self.pictures = pictures_of(run, sides)
        self._planes: dict[str, Plane] = {}
        self._natural: dict[tuple[str, tuple[int, ...]], Range] = {}

    def main(self, wanted: str | None) -> Picture | None:
        return main_picture(self.run, self.pictures, wanted)

    def is_input(self, picture: Picture) -> bool:
        if picture.plan is None:
            return True
        run = self.run
        return isinstance(run, Run) and run.plan.buffers[picture.plan.arg].role == "input"

    def input_of(self, main: Picture) -> Picture | None:
        """One of the same size, if there is one. Frames are left the whole of the room."""
        inputs = [each for each in self.pictures.values() if self.is_input(each)]
        if self.is_input(main) or main.is_timed:
            return None
        return min(inputs, key=lambda each: each.shape.text != main.shape.text, default=None)

    def shown(self, main: Picture, look: Look) -> list[Picture]:
        if look.company == "stages":
            stages = list(self.pictures.values())
            first = max(0, stages.index(main) + 1 - MOST_PANES)
            return stages[first : first + MOST_PANES]
        source = self.input_of(main) if look.company == "input" else None
        return [source, main] if source else [main]

    def plane(self, picture: Picture, look: Look, rows: int | None = None) -> Plane:
        """`rows` is how many frames a replay has reached."""
        axis: SliceAxis = look.axis if picture.shape.depth > 1 else "z"
        length = picture.shape.axes[AXES[axis][0]]
        frame = len(picture.frames) - 1
        if rows is not None:
            frame = min(max(rows - 1, 0), frame)
        elif picture.plan and look.step is not None:
            frame = min(picture.plan.row_of(look.step), frame)
        index = length // 2 if look.slice is None else min(look.slice, length - 1)
        cut = Cut(frame, axis, index, _parts(picture, look))
        if picture.name not in self._planes or self._planes[picture.name].cut != cut:
            self._planes[picture.name] = Plane(picture, cut, self._damage(picture, frame))
        return self._planes[picture.name]

    def _damage(self, picture: Picture, frame: int) -> list[Array]:
        names = [name for name, _ in components(picture.frames[:0], picture.name)]
        codes = [self.run.damage.get(name, np.empty(0)) for name in names]
        return picture.folded([each[frame] for each in codes if frame < len(each)])

    def natural(self, plane: Plane) -> Range:
        key = plane.picture.name, plane.cut.parts
        if key not in self._natural:
            self._natural[key] = natural_limits(plane.picture, plane.cut.parts)
        return self._natural[key]

    def limits(self, plane: Plane, look: Look) -> Range:
        chosen = look.limits.get(plane.picture.name)
        if chosen and chosen[0] < chosen[1]:
            return chosen
        low, high = self.natural(plane)
        if look.colours == "diverging" and len(plane.values) == 1:
            return -max(-low, high), max(-low, high)
        return low, high

    def colours(self, look: Look) -> ColourMap:
        """Photographs are expected in grey, and fields of numbers show more in colour."""
        if look.colours != "auto":
            return look.colours
        readings = self.run.program.readings.values() if isinstance(self.run, Run) else ()
        has_bytes = any(
            part.itemsize <= 2 and part.dtype.kind == "u"
            for each in self.pictures.values()
            for _, part in components(each.frames[:0])
        )
        return "grey" if has_bytes or any(each.channels for each in readings) else "spectrum"

    def step_text(self, picture: Picture, frame: int) -> str:
        step = picture.plan.step_of(frame) if picture.plan else 0
        if not self.run.dt:
            return f"step {step:,}"
        time = f"{number((step + 1) * self.run.dt, 6)} {self.run.time_unit}".rstrip()
        return f"step {step:,} ({time})"

    def sample(self, plane: Plane, pixel: Pixel) -> Sample | None:
        """Of an output. A bad number of the pixel comes before a good one."""
        picture = plane.picture
        first = picture.item_at(*plane.cut.place(*pixel))
        samples = [
            sample_at(self.run, channel, plane.cut.frame, first + offset)
            for channel in self.run.channels.values()
            if picture.plan and channel.output == picture.name
            for offset in range(picture.shape.channels)
        ]
        return max(filter(None, samples), key=lambda sample: bool(sample.damage), default=None)


def _parts(picture: Picture, look: Look) -> tuple[int, ...]:
    names = picture.part_names
    if look.part in names:
        return (names.index(str(look.part)),)
    return picture.colour_parts or (0,)


def value_text(plane: Plane, pixel: Pixel) -> str:
    column, row = pixel
    values = ", ".join(number(part[row, column].item(), 6) for part in plane.all_parts[:4])
    text = f"{plane.picture.name} = " + (f"({values})" if len(plane.all_parts) > 1 else values)
    mark = int(plane.marks[row, column]) if plane.marks is not None else 0
    if mark >= LEFT_OUT:
        return f"{plane.picture.name} was not written"
    return f"{text}, {kind_of(mark).kind}" if mark else text
