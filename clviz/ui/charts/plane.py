"""One slice of one frame of a picture, turned into coloured pixels at any zoom."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from clviz.analysis.outputs.envelope import robust_range, shrink
from clviz.analysis.outputs.pictures import Picture
from clviz.model.base import Array
from clviz.model.finding import Damage
from clviz.model.types import is_poison
from clviz.ui.charts.marks import KINDS, bit
from clviz.ui.charts.painting import Range, padded

SliceAxis: TypeAlias = Literal["z", "y", "x"]

LEFT_OUT = 0x80  # beside the bits of damage: a pixel that a partial output rightly never wrote
SAMPLED_PIXELS = 1 << 16
CORE_PERCENT = 99.9  # thin edges on a flat ground are no outliers
SAMPLED_FRAMES = 6
LEVELS_KEPT = 4
GREY = ("#000000", "#ffffff")
# For each axis that is sliced: its place in [z, y, x], and what runs across and down the slice.
AXES = {"z": (0, "x", "y"), "y": (1, "x", "z"), "x": (2, "y", "z")}


@dataclass(frozen=True)
class Cut:
    """Which plane of a picture, and which of its numbers: one, or red, green and blue."""

    frame: int
    axis: SliceAxis
    index: int
    parts: tuple[int, ...]

    def of(self, volume: Array) -> Array:
        return np.moveaxis(volume, AXES[self.axis][0], 0)[self.index]  # type: ignore[no-any-return]

    def place(self, column: int, row: int) -> tuple[int, int, int]:
        """x, y and z."""
        _, across, down = AXES[self.axis]
        places = {self.axis: self.index, across: column, down: row}
        return places["x"], places["y"], places["z"]


@dataclass(frozen=True)
class Level:
    """A plane in square bins: the mean of each, and every mark inside it."""

    values: list[Array]
    marks: Array | None


class Plane:
    """Bins are made once for each size, so a pan costs only what is on the screen."""

    def __init__(self, picture: Picture, cut: Cut, damage: Sequence[Array] = ()) -> None:
        """`damage` has the codes of this frame, as [z, y, x], for any parts that have them."""
        self.picture = picture
        self.cut = cut
        self.all_parts = [cut.of(part) for part in picture.parts(cut.frame)]
        self.values = [self.all_parts[at] for at in cut.parts]
        self.height, self.width = self.values[0].shape
        self.marks = self._marks([cut.of(codes) for codes in damage])
        self._levels = {1: Level(self.values, self.marks)}

    def _marks(self, damage: list[Array]) -> Array | None:
        masks: list[Array] = [(np.uint8(1) << codes) >> 1 for codes in damage if codes.any()]
        plan = self.picture.plan
        unwritten = LEFT_OUT if plan and plan.declared.partial else bit(Damage.UNWRITTEN)
        for part in self.all_parts:
            if part.dtype.kind == "f" and not (finite := np.isfinite(part)).all():
                mask = ~finite * np.uint8(bit(Damage.NON_FINITE))
                mask[is_poison(part)] = unwritten
                masks.append(mask)
        return functools.reduce(np.bitwise_or, masks) if masks else None

    @functools.cached_property
    def counts(self) -> dict[Damage, int]:
        """Of the kinds present, the most common first."""
        if self.marks is None:
            return {}
        totals = {kind: int(np.count_nonzero(self.marks & bit(kind))) for kind in KINDS}
        return {
            kind: totals[kind]
            for kind in sorted(KINDS, key=lambda kind: -totals[kind])
            if totals[kind]
        }

    def level(self, side: int) -> Level:
        if side not in self._levels:
            for old in list(self._levels)[1:-LEVELS_KEPT]:
                del self._levels[old]
            marks = None if self.marks is None else shrink(np.bitwise_or, self.marks, (side, side))
            self._levels[side] = Level([_means(part, side) for part in self.values], marks)
        return self._levels[side]

    def first_marked(self, side: int, row: int, column: int, mask: int) -> tuple[int, int]:
        """The column and row of a marked pixel in one bin."""
        assert self.marks is not None
        inside = self.marks[row * side : (row + 1) * side, column * side : (column + 1) * side]
        down, across = np.argwhere(inside & mask)[0].tolist()
        return column * side + across, row * side + down

    def histogram(self, limits: Range, bins: int) -> Array:
        with np.errstate(all="ignore"):
            sample = np.concatenate([_sample(part) for part in self.values])
            places = (sample[np.isfinite(sample)] - limits[0]) * (bins / (limits[1] - limits[0]))
        return np.bincount(places.clip(0, bins - 1).astype(np.intp), minlength=bins)


def _floats(values: Array) -> type[np.floating]:
    return np.float32 if values.itemsize <= 2 or values.dtype == np.float32 else np.float64


def _means(values: Array, side: int) -> Array:
    """Rows are summed first, as that reads memory in order."""
    height, width = values.shape
    sums = np.zeros((-(-height // side), width), _floats(values))
    lengths = [np.diff(np.arange(0, length, side), append=length) for length in (height, width)]
    with np.errstate(all="ignore"):
        for offset in range(min(side, height)):
            rows = values[offset::side]
            sums[: len(rows)] += rows
        means: Array = shrink(np.add, sums, (1, side))
        means /= lengths[0][:, None].astype(sums.dtype)
        means /= lengths[1].astype(sums.dtype)
    return means


def _sample(values: Array) -> Array:
    stride = max(1, round((values.size / SAMPLED_PIXELS) ** (1 / values.ndim)))
    with np.errstate(all="ignore"):
        return values[(slice(None, None, stride),) * values.ndim].astype(np.float64).ravel()


def natural_limits(picture: Picture, parts: Sequence[int]) -> Range:
    """The same for every slice and frame, so that a change of colour is a change of value."""
    frames = np.unique(np.linspace(0, len(picture.frames) - 1, SAMPLED_FRAMES).round().astype(int))
    volumes = [picture.parts(frame)[at] for frame in frames for at in parts]
    if len(parts) == 3 and volumes[0].dtype == np.uint8:
        return 0.0, 255.0
    with np.errstate(all="ignore"):
        ends = [op.reduce(volume, axis=None) for volume in volumes for op in (np.fmin, np.fmax)]
        samples = [_sample(volume.squeeze() if volume.size > 1 else volume) for volume in volumes]
        values = np.concatenate([*samples, np.array(ends, np.float64)])
    limits = robust_range(values, core_percent=CORE_PERCENT)
    if len(parts) == 3 and limits and limits[0] >= 0:
        is_unit = volumes[0].dtype.kind == "f" and limits[1] <= 1
        limits = (0.0, 1.0 if is_unit else limits[1])
    return padded(limits, 0)


def coloured(values: Sequence[Array], limits: Range, table: Array) -> Array:
    """ARGB: one part through the table, or three as red, green and blue."""
    shades = [_shades(part, limits) for part in values]
    if len(shades) == 1:
        pixels: Array = table.take(shades[0])
        return pixels
    pixels = np.full(shades[0].shape, 0xFF000000, np.uint32)
    for shade, shift in zip(shades, (16, 8, 0), strict=True):
        pixels |= shade.astype(np.uint32) << shift
    return pixels


def _shades(values: Array, limits: Range) -> Array:
    low, high = limits
    with np.errstate(all="ignore"):
        scaled: Array = np.subtract(values, low, dtype=_floats(values))
        scaled *= 255 / (high - low)
        scaled += 0.5
        return scaled.clip(0, 255, out=scaled).astype(np.uint8)
