"""Finds the buffers of a run that are pictures or volumes, and folds them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clviz.model.base import Array
from clviz.model.picture import SIDE_NAMES, PictureShape
from clviz.model.plan import OutputPlan
from clviz.model.run import BaseRun, Run
from clviz.model.types import components, is_vector

Sides = Sequence[int]  # a width, a height and perhaps a depth

LEAST_SIDE = 8  # of a shape that nobody stated: a table of three columns is no picture
USUAL_PADDING = (64, 16)  # of a range whose work-group the driver chose
PAGE = 4096  # OpenCV rounds its buffers up to this many bytes
CHANNEL_COUNTS = (1, 3, 4)
INPUT_SUFFIX = " (input)"


@dataclass(frozen=True, eq=False)
class Picture:
    """One buffer, as the host saw it at each recorded step. Its arrays are views, not copies."""

    name: str
    frames: Array  # [frame, element]
    shape: PictureShape
    plan: OutputPlan | None = None  # None for an input
    order: str = ""  # of its channels, where that is not RGBA

    @property
    def is_timed(self) -> bool:
        return bool(self.plan and self.plan.timed)

    @property
    def part_names(self) -> list[str]:
        """Of the numbers in one pixel."""
        names = [name.lstrip(".") for name, _ in components(self.frames[:0])]
        if self.shape.channels == 1:
            return names
        return [f"{at}.{name}".rstrip(".") for at in range(self.shape.channels) for name in names]

    @property
    def colour_parts(self) -> tuple[int, ...]:
        """Which parts are red, green and blue. Empty if it has no such reading."""
        is_plain = is_vector(self.frames.dtype) or not self.frames.dtype.names
        if not is_plain or len(self.part_names) not in (3, 4):
            return ()
        order = self.order if len(self.order) == 4 else "RGBA"
        return tuple(order.index(letter) for letter in "RGB")

    def parts(self, frame: int) -> list[Array]:
        """Each as [z, y, x]."""
        return self.folded([values for _, values in components(self.frames[frame])])

    def folded(self, flat: Sequence[Array]) -> list[Array]:
        """For arrays that have a number for each element, one for each of its components."""
        grids = [values[: self.shape.elements].reshape(self.shape.axes) for values in flat]
        return [grid[..., at] for at in range(self.shape.channels) for grid in grids]

    def place_of(self, item: int) -> tuple[int, int, int]:
        """x, y and z."""
        z, y, x, _ = map(int, np.unravel_index(min(item, self.shape.elements - 1), self.shape.axes))
        return x, y, z

    def item_at(self, x: int, y: int, z: int) -> int:
        return int(np.ravel_multi_index((z, y, x, 0), self.shape.axes))


def fitting_shape(
    sides: Sides, elements: int, channel_counts: Sequence[int] = CHANNEL_COUNTS
) -> PictureShape | None:
    """The shape with these sides that has so many elements, if channels can make up the rest."""
    if len(sides) not in (2, 3) or min(sides) < 1:
        return None
    channels, rest = divmod(elements, math.prod(sides))
    is_padding = elements % PAGE == 0 and rest < PAGE
    if (rest and not is_padding) or channels not in channel_counts:
        return None
    named = dict(zip(("width", "height", "depth"), sides, strict=False))
    return PictureShape(**named, channels=channels)


def parse_sides(text: str) -> Sides:
    """`640 x 480`, or with commas. Empty for anything else."""
    is_sides = re.fullmatch(r"\s*[0-9]{1,9}(\s*[x×*, ]\s*[0-9]{1,9}){1,2}\s*", text)
    return [int(side) for side in re.findall("[0-9]+", text)] if is_sides else []


def pictures_of(run: BaseRun, stated: Mapping[str, Sides] = {}) -> dict[str, Picture]:
    """Inputs and outputs, in the order in which the launches use them.

    `stated` has the sides that the user gave, by name, which outrank all others.
    """
    found = {}
    for name, record in run.records.items():
        output = run.outputs[name]
        if output.recorded < output.count or not len(record):
            continue
        shape = _stated(stated, name, output.count) or shape_of(run, name)
        if shape:
            order = run.plan.buffers[output.arg].channels if isinstance(run, Run) else ""
            found[name] = Picture(name, record, shape, output, order)
    if not isinstance(run, Run):
        return found
    pictures = [*_inputs(run, stated, found), *found.values()]
    used = [arg.name for launch in run.plan.launches for arg in launch.args]

    def place(picture: Picture) -> tuple[bool, int]:
        if picture.plan is None:  # what an output held before is the least likely to matter
            return False, len(used) if picture.name.endswith(INPUT_SUFFIX) else 0
        arg = picture.plan.arg
        return run.plan.buffers[arg].role != "input", used.index(arg) if arg in used else len(used)

    return {picture.name: picture for picture in sorted(pictures, key=place)}


def shape_of(run: BaseRun, name: str) -> PictureShape | None:
    """An output's: as declared, or else as its sizes, its launch or its input suggest."""
    output = run.outputs[name]
    if output.recorded < output.count:
        return None
    return output.shape or _suggested(run, name, output.count)


def leads_with_a_picture(run: BaseRun) -> bool:
    return bool(run.outputs and shape_of(run, next(iter(run.outputs))))


def _stated(stated: Mapping[str, Sides], name: str, elements: int) -> PictureShape | None:
    return fitting_shape(stated.get(name, ()), elements, range(1, 5))


def _inputs(
    run: Run, stated: Mapping[str, Sides], outputs: Mapping[str, Picture]
) -> Iterator[Picture]:
    read_back = {picture.plan.arg for picture in outputs.values() if picture.plan}
    for arg, data in run.program.data.items():
        buffer = run.plan.buffers.get(arg)
        if buffer is None or (buffer.role == "input" and arg in read_back):
            continue
        values = data[: buffer.length]
        name = arg + INPUT_SUFFIX if arg in run.outputs else arg
        reading = run.program.readings.get(arg)
        shape = _stated(stated, name, len(values)) or fitting_shape(buffer.image or (), len(values))
        if shape is None and reading and reading.channels:
            shape = fitting_shape(reading.sides, len(values), (1, reading.channels))
        if shape := shape or _suggested(run, arg, len(values)):
            yield Picture(name, values[None], shape, order=buffer.channels)


def _suggested(run: BaseRun, name: str, elements: int) -> PictureShape | None:
    candidates = _planned_sides(run, name) if isinstance(run, Run) else ()
    shapes = (
        fitting_shape(sides, elements)
        for sides in (*candidates, *_launched_sides(run, name, elements))
    )
    likely = [each for each in shapes if each and min(each.width, each.height) >= LEAST_SIDE]
    return min(likely, key=lambda shape: shape.elements != elements, default=None)


def _planned_sides(run: Run, name: str) -> Iterator[Sides]:
    readings = sorted(run.program.readings.items(), key=lambda entry: entry[0] != name)
    for arg, reading in readings:
        # The last axis of an array of vectors holds their components.
        data = run.program.data.get(arg)
        has_lanes = (
            data is not None and not reading.channels and len(data) < math.prod(reading.shape)
        )
        sides = reading.sides[1:] if has_lanes else reading.sides
        is_flat_launch = all(len(launch.wanted_size) == 1 for launch in run.plan.launches)
        if len(sides) == 3 and not reading.channels and sides[0] in (3, 4):
            sides = sides[1:]
        if arg == name or is_flat_launch:
            yield sides
    for launch in run.plan.launches:
        values = {arg.name: arg.values[0] for arg in launch.args if len(arg.values) == 1}
        named = [
            [
                int(value)
                for arg, value in values.items()
                if pattern.fullmatch(arg) and isinstance(value, int)
            ]
            for pattern in SIDE_NAMES
        ]
        yield launch.wanted_size
        for width, height in zip(named[0], named[1], strict=False):
            yield from ((width, height, depth) for depth in (1, *named[2]))


def _launched_sides(run: BaseRun, name: str, elements: int) -> Iterator[Sides]:
    """A program pads its range, so a shape a little smaller counts, if there is only one."""
    kernels = [] if isinstance(run, Run) else run.events.tables.kernels
    own = [each for each in kernels if each.name == name.partition(".")[0]]
    ranges = {(each.global_size, each.local_size) for each in own if len(each.global_size) > 1}
    for sides, group in sorted(ranges)[:8]:
        yield sides
        if len(sides) == 2:
            across, down = group if len(group) == 2 else USUAL_PADDING
            widths = range(max(1, sides[0] - across + 1), sides[0] + 1)
            heights = range(max(1, sides[1] - min(down, PAGE) + 1), sides[1] + 1)
            fits = [
                (width, height)
                for height in heights
                for channels in CHANNEL_COUNTS
                if elements % (height * channels) == 0
                and (width := elements // (height * channels)) in widths
            ]
            yield from fits if len(fits) == 1 else ()


def main_picture(
    run: BaseRun, pictures: Mapping[str, Picture], wanted: str | None
) -> Picture | None:
    """The one wanted, by its name or a component's, or else the first output that is one."""
    name = wanted or ""
    if name in run.channels:
        name = run.channels[name].output
    return next(
        (pictures[each] for each in (name, *run.outputs, *pictures) if each in pictures), None
    )
