"""Values for the integer arguments that describe a layout, and likely answers for others."""

import contextlib
import re

from clviz.model.expression import Expression
from clviz.reader.guess.geometry import PITCH, SIDES, GuessedRange
from clviz.reader.guess.polynomial import Poly
from clviz.reader.guess.usage import Access, Usage

_OFFSET = re.compile(r"\w*offs(et)?(\d*|_\w+|[A-Z]\w*)", re.I)
_LIKELY: dict[str, Expression] = {
    r"group_?size|local_?size|block_?size": "work_group",
    r"start|first|begin|base|index$": 0,
    r"^r$|rad|halo|border|margin": 1,
    r"width|height|cols|rows|total|num|max": 64,
}
SMALL_COUNT = 4


def layout_of(
    integers: list[str], usage: Usage, geometry: GuessedRange
) -> dict[str, tuple[Poly, str]]:
    """Each offset, further side and row pitch, with its value and why."""
    unsized = [name for name in integers if name not in geometry.sizes]
    sizes: dict[str, tuple[Poly, str]] = {}
    for name in filter(_OFFSET.fullmatch, unsized):
        sizes[name] = Poly(), "Its name says that it is an offset, so the data starts at 0."
    if len(geometry.sides) < 2:
        return sizes
    for side, pattern in zip(geometry.sides, SIDES, strict=False):
        for name in unsized:
            if re.fullmatch(pattern, name, re.I) and len(name) > 2:
                sizes.setdefault(
                    name, (_side(side), f"Its name says that it is a side, as {side} is.")
                )
    known = geometry.known | {name: value for name, (value, _) in sizes.items()}
    for name in filter(PITCH.fullmatch, unsized):
        accesses = [access for access in usage.accesses if name in access.sources]
        why = "Its name says that it is a row's pitch, so it fits a row."
        sizes.setdefault(name, (_pitch(name, accesses, usage, geometry, known), why))
    return sizes


def _side(text: str) -> Poly:
    return Poly.of(int(text) if text.isdecimal() else text)


def _pitch(
    name: str, accesses: list[Access], usage: Usage, geometry: GuessedRange, known: dict[str, Poly]
) -> Poly:
    """The furthest that any index goes along a row."""
    row = _side(geometry.sides[0])
    factor = max((access.width for access in accesses), default=1)
    for access in accesses:
        if access.index is None:
            continue
        along = Poly(tuple(term for term in access.index.terms if name not in term[0]))
        with contextlib.suppress(LookupError, OverflowError):
            times = usage.end_of(along, known).leading.over(row)
            factor = max(factor, (times and times.number) or 1)
    return row * factor


def likely_value(name: str) -> Expression:
    """For an integer that has to be asked for."""
    fitting = (value for pattern, value in _LIKELY.items() if re.search(pattern, name, re.I))
    return next(fitting, SMALL_COUNT)
