"""Gives a picture's width, height and channels to the parameters that stand for them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from clviz.model.errors import InputError
from clviz.model.expression import Expression, names_in
from clviz.model.manifest import Manifest
from clviz.model.picture import SIDE_NAMES
from clviz.model.reading import Reading
from clviz.model.spec import Spec
from clviz.reader.data import Data
from clviz.reader.data.contents import ALL_COLUMNS, asking_about, which_column
from clviz.reader.sizes import size_value

CHANNELS_NAME = re.compile(r"(?i)(n|num)?_?(ch|chans?|channels)|nc|cn|bpp")
_NOUNS = ("wide", "high", "deep")


def with_picture_sizes(
    manifest: Manifest, spec: Spec, data: Mapping[str, Data], guessed: bool
) -> tuple[Manifest, dict[str, str]]:
    """Also the buffer that gave each parameter its value. Refuses a picture that cannot fit."""
    givers: dict[str, str] = {}
    for name, given in data.items():
        sides = _sides(manifest, spec, name, given)
        tied = _tied_to(manifest, name, len(sides)) if sides else ()
        if not tied:
            continue
        pixels = math.prod(sides)
        values = dict(zip(tied, sides, strict=False))
        if channels := _named(manifest.params, [CHANNELS_NAME]):
            values[channels[0]] = max(1, given.reading.channels)
        free = {
            str(param): value
            for param, value in values.items()
            if param in manifest.params and param not in spec.params and param not in givers
        }
        if guessed and _has_guessed_them(manifest, spec, tied, sides):
            free = {param: value for param, value in free.items() if param in channels}
            sides = ()  # the guess knows from the kernel's indices which side is which
        manifest = _with_defaults(manifest, free, pixels)
        _check_sides(manifest, spec, name, given.reading, zip(tied, sides, strict=False))
        givers |= dict.fromkeys(free, name)
        _check_length(manifest, spec, name, given, bool(channels))
    return manifest, givers


def _has_guessed_them(
    manifest: Manifest, spec: Spec, tied: Sequence[Expression], sides: Sequence[int]
) -> bool:
    params = [manifest.params.get(str(side)) for side in tied]
    are_numbers = all(param and isinstance(param.default, int) for param in params)
    return are_numbers and _product(manifest, spec, tied) == math.prod(sides)


def _sides(manifest: Manifest, spec: Spec, name: str, given: Data) -> tuple[int, ...]:
    """An array counts only where the manifest calls it a picture, and it is of another size."""
    if given.reading.channels:
        return given.reading.sides
    own = _own_sides(manifest, name)
    shape = given.shape[: len(own)]
    is_grid = len(shape) == len(own) > 0 and math.prod(shape) == len(given.values)
    is_free = all(side in manifest.params and side not in spec.params for side in own)
    if is_grid and is_free and _product(manifest, spec, own) != len(given.values):
        return shape[::-1]
    return ()


def _own_sides(manifest: Manifest, name: str) -> tuple[Expression, ...]:
    outputs = [each for key, each in manifest.outputs.items() if (each.arg or key) == name]
    declared = [manifest.args[name].image, *(each.image or each.volume for each in outputs)]
    return next(filter(None, declared), ())


def _tied_to(manifest: Manifest, name: str, count: int) -> Sequence[Expression]:
    """What stands for the buffer's width, height and depth, as far as that can be told."""
    if own := _own_sides(manifest, name):
        return own
    length = manifest.args[name].length
    in_length = set(names_in(length)) if isinstance(length, str) else set()
    if named := _named(sorted(in_length), SIDE_NAMES[:count]):
        return named
    launch = next((each for each in manifest.launches if name in manifest.args_of(each)), None)
    extents = launch.global_size if launch else ()
    are_params = len(extents) > 1 and all(extent in manifest.params for extent in extents)
    follows_items = length in (None, "items")
    if are_params and (follows_items or in_length >= set(extents)):
        return extents[:count]
    return _named(manifest.params, SIDE_NAMES[:count]) if follows_items else ()


def _named(names: Iterable[str], patterns: Sequence[re.Pattern[str]]) -> list[str]:
    """One name for each pattern, or none at all if any is in doubt."""
    known = list(names)
    found = [[name for name in known if pattern.fullmatch(name)] for pattern in patterns]
    return [each[0] for each in found] if all(len(each) == 1 for each in found) else []


def _value(manifest: Manifest, spec: Spec, expression: Expression) -> float | None:
    return size_value(expression, manifest, spec, spec.items or manifest.defaults.items)


def _product(manifest: Manifest, spec: Spec, sides: Sequence[Expression]) -> float:
    return math.prod(_value(manifest, spec, side) or 0 for side in sides)


def _with_defaults(manifest: Manifest, values: Mapping[str, int], items: int) -> Manifest:
    if not values:
        return manifest
    params = dict(manifest.params)
    for name, value in values.items():
        params[name] = params[name].model_copy(update={"default": value})
    defaults = manifest.defaults.model_copy(update={"items": items})
    return manifest.model_copy(update={"params": params, "defaults": defaults})


def _check_sides(
    manifest: Manifest,
    spec: Spec,
    name: str,
    reading: Reading,
    sides: Iterable[tuple[Expression, int]],
) -> None:
    for (expression, side), noun in zip(sides, _NOUNS, strict=False):
        wanted = _value(manifest, spec, expression)
        if wanted is not None and wanted != side:
            why = "" if expression == wanted else f", as {expression} says"
            raise InputError(
                f"{reading.file} is {side:,} {noun}, but {name} is {wanted:,} {noun}{why}. "
                "Make the two agree."
            )


def _check_length(
    manifest: Manifest, spec: Spec, name: str, given: Data, knows_channels: bool
) -> None:
    """Or the channels of one pixel would be taken for several pixels, in silence."""
    reading = given.reading
    arg = manifest.args[name]
    pixels = math.prod(reading.sides)
    if not reading.channels or (arg.init and arg.init.column == ALL_COLUMNS):
        return
    needed: float | None = len(given.values) if knows_channels else pixels
    if arg.length not in (None, "items"):
        needed = _value(manifest, spec, arg.length)
    if needed is None or needed == len(given.values) or needed % pixels:
        return
    if needed == pixels and reading.columns:
        with asking_about(name, arg.init, Path(reading.file)):
            raise which_column(Path(reading.file), reading.columns, "channel", "all, interleaved")
    raise InputError(
        f"{reading.file} gives {len(given.values) / pixels:g} elements for each pixel, but "
        f"{name} needs {needed // pixels:g}. Save the picture with as many channels."
    )
