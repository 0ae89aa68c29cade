"""Sizes that need no device: the item count that fits the data, and a legal work-group."""

import bisect
import contextlib
from collections.abc import Mapping

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.expression import Expression, Number, evaluate
from clviz.model.manifest import Arg, Computed, Manifest
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec


def size_value(expression: Expression, manifest: Manifest, spec: Spec, items: int) -> Number | None:
    """None if it depends on the device or is wrong, which is the planner's to say."""
    names: dict[str, Number] = {"items": items, "steps": spec.steps or manifest.defaults.steps}
    params = {name: spec.params.get(name, param.default) for name, param in manifest.params.items()}
    for name, given in (manifest.defines | spec.defines | params).items():
        with contextlib.suppress(InputError):
            if given is not None and not isinstance(given, Computed):
                names.setdefault(name, evaluate(given, names, name))
    try:
        return evaluate(expression, names, "A size")
    except InputError:
        return None


def _length(arg: Arg) -> Expression:
    if arg.image:
        return "({}) * ({})".format(*arg.image)
    return "items" if arg.length is None else arg.length


def items_for_data(manifest: Manifest, spec: Spec, data: Mapping[str, Array]) -> int | None:
    """The most items that every buffer has data for.

    None if no buffer with data follows the item count.
    """
    fits: dict[str, int] = {}
    alike: dict[Expression, str] = {}
    for name, values in data.items():
        length = _length(manifest.args[name])
        if (items := _most_items(length, len(values), manifest, spec)) is None:
            continue
        fits[name] = items
        other = alike.setdefault(length, name)
        if len(data[other]) != len(values):
            raise InputError(
                f"The data for {other} has {len(data[other]):,} elements and that for {name} has "
                f"{len(values):,}, but both have the length {length}. Give ",
                Remedy(option="items"),
                ", or ",
                Remedy(option="params", name=f"{name}.length", value=len(values)),
                ".",
            )
        is_grid = len(manifest.launches[0].global_size) > 1
        if is_grid and size_value(length, manifest, spec, items) != len(values):
            raise InputError(
                f"The {len(values):,} elements for {name} do not fill a grid of {length}. "
                "Give a 2-D array, or the sides with ",
                Remedy(option="params"),
                ".",
            )
    return min(fits.values(), default=None)


def _most_items(length: Expression, elements: int, manifest: Manifest, spec: Spec) -> int | None:
    def needs(items: int) -> int:
        return int(size_value(length, manifest, spec, items) or 0)

    if needs(1) == needs(1 << 24):
        return None
    if needs(elements) == elements:
        return elements
    return max(1, bisect.bisect_right(range(1, 64 * elements), elements, key=needs))


def with_legal_work_group(manifest: Manifest, spec: Spec) -> Manifest:
    """A guessed work-group gives way to `auto` if it would not divide an unpadded range."""
    launch = manifest.launches[0]
    size = manifest.defaults.work_group
    if launch.pad or not isinstance(size, int):
        return manifest
    side = round(size ** (1 / len(launch.global_size)))
    extents = [
        size_value(extent, manifest, spec, spec.items or manifest.defaults.items)
        for extent in launch.global_size
    ]
    if side ** len(extents) == size and all(extent and extent % side == 0 for extent in extents):
        return manifest
    defaults = manifest.defaults.model_copy(update={"work_group": "auto"})
    return manifest.model_copy(update={"defaults": defaults})
