"""All the points that a sweep could take, which may be far too many to list."""

import math
import random
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from clviz.model.errors import InputError, nearest
from clviz.model.expression import Number, conjuncts, evaluate, names_in
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec
from clviz.sweeps.axes import (
    MAX_POINTS,
    axis_label,
    axis_value,
    check_axis,
    in_sweeping_order,
    with_settings,
)

Position: TypeAlias = tuple[int, ...]  # for each axis, the index of its value
MAX_SPACE = 10**9
MOST_TESTS = 400_000  # of conditions, in one walk through the space
_AS_IN_C = {"&&": " and ", r"\|\|": " or ", "!(?!=)": " not "}
_SIDES = ("local_x", "local_y", "local_z")


class Condition:
    """One expression that a point must satisfy. It remembers its answers."""

    def __init__(self, text: str, axes: list[int]) -> None:
        self.text = text
        self.axes = axes  # those that it reads
        self.answers: dict[Position, bool] = {}


class Space:
    """Its axes are the lists with several values. `where` may name those, and `constants`."""

    def __init__(
        self,
        base: Spec,
        axes: Mapping[str, Sequence[Any]],
        where: Sequence[str] = (),
        constants: Mapping[str, Number] = {},
    ) -> None:
        for axis, values in axes.items():
            check_axis(axis)
            if not len(values):
                raise InputError(f"There is no value for {axis_label(axis)}. Give at least one.")
        lists = {axis: _each_once(axes[axis]) for axis in in_sweeping_order(axes)}
        fixed = {axis: values[0] for axis, values in lists.items() if len(values) == 1}
        self.base = with_settings(base, fixed)
        self.where = tuple(where)
        self.axes = {axis: values for axis, values in lists.items() if axis not in fixed}
        self.lengths = [len(values) for values in self.axes.values()]
        self.size = math.prod(self.lengths)
        if self.size > MAX_SPACE:
            raise InputError(
                f"These lists make {self.size:,} points, above the limit of {MAX_SPACE:,}. "
                "Use fewer values."
            )
        self._constants = dict(constants)
        self._numbers: dict[tuple[int, int], dict[str, Number] | None] = {}
        self._tests = 0
        self._conditions = [
            self._condition(part) for text in where for part in conjuncts(_in_python(text))
        ]

    @property
    def first(self) -> Spec:
        return self.spec_at((0,) * len(self.lengths))

    def spec_at(self, position: Position) -> Spec:
        pairs = zip(self.axes.items(), position, strict=True)
        return with_settings(self.base, {axis: values[at] for (axis, values), at in pairs})

    def different_specs(self, positions: Sequence[Position]) -> dict[Position, Spec]:
        """Two ways of writing one value, such as 64 and 64x1, may make one point."""
        found: dict[str, tuple[Position, Spec]] = {}
        for position in positions:
            spec = self.spec_at(position)
            found.setdefault(repr(spec), (position, spec))
        return dict(found.values())

    def allows(self, position: Position) -> bool:
        return all(self._holds(condition, position) for condition in self._conditions)

    def listed(self, may_be_none: bool = False) -> list[Position]:
        """Every point that is allowed, in the order in which a sweep takes them."""
        found = []
        if self.size <= MAX_POINTS or self._conditions:
            for position in self._walk(range):
                found.append(position)
                if len(found) > MAX_POINTS:
                    break
            if not (found or may_be_none):
                raise self.emptiness()
            if len(found) <= MAX_POINTS:
                return sorted(found)
        points = "more points than" if self._conditions else f"{self.size:,} points, above"
        raise InputError(
            f"This sweep has {points} the limit of {MAX_POINTS:,}. Use fewer values, or search "
            "them with ",
            Remedy(option="trials", value=200),
            ".",
        )

    def random_position(self, rng: random.Random, taken: Container[Position]) -> Position | None:
        """One that is allowed and not taken. None if there is none."""

        def from_anywhere(length: int) -> list[int]:
            start = rng.randrange(length)
            return [*range(start, length), *range(start)]

        for _ in range(100):  # as long as this works, every point is as likely as another
            position = tuple(map(rng.randrange, self.lengths))
            if position not in taken and self.allows(position):
                return position
        return next((one for one in self._walk(from_anywhere) if one not in taken), None)

    def emptiness(self) -> InputError:
        return InputError(f"No point satisfies {' and '.join(self.where)}.")

    def _walk(self, order: Callable[[int], Sequence[int]]) -> Iterator[Position]:
        """Axes that conditions read come first, so that a failure cuts off all that is below it."""
        by_reach = sorted(self._conditions, key=lambda condition: len(condition.axes))
        read = [axis for condition in by_reach for axis in condition.axes]
        turns = list(dict.fromkeys([*read, *range(len(self.lengths))]))
        due: dict[int, list[Condition]] = {depth: [] for depth in range(-1, len(turns))}
        for condition in self._conditions:
            due[max(map(turns.index, condition.axes), default=-1)].append(condition)
        position = [0] * len(turns)
        self._tests = 0

        def below(depth: int) -> Iterator[Position]:
            if not all(self._holds(condition, position) for condition in due[depth - 1]):
                self._count_a_failure()
            elif depth == len(turns):
                yield tuple(position)
            else:
                for index in order(self.lengths[turns[depth]]):
                    position[turns[depth]] = index
                    yield from below(depth + 1)

        return below(0)

    def _count_a_failure(self) -> None:
        self._tests += 1
        if self._tests > MOST_TESTS:
            raise InputError(
                f"Too few points satisfy {' and '.join(self.where)}: over {MOST_TESTS:,} failed. "
                "Shorten the lists, or use conditions that each name fewer settings."
            )

    def _condition(self, text: str) -> Condition:
        owners = {name: at for at, axis in enumerate(self.axes) for name in _names_of(axis)}
        for name in sorted(names_in(text) - set(owners) - set(self._constants)):
            known = [*self._constants, *(axis_label(axis) for axis in self.axes if "." in axis)]
            raise InputError(
                f"The condition '{text}' uses {name}, which is not set in this sweep. "
                f"{nearest(name, dict.fromkeys(known))}"
            )
        return Condition(text, sorted({owners[name] for name in names_in(text) & set(owners)}))

    def _holds(self, condition: Condition, position: Sequence[int]) -> bool:
        key = tuple(position[axis] for axis in condition.axes)
        if key not in condition.answers:
            own = [self._numbers_at(axis, position[axis]) for axis in condition.axes]
            names = {name: value for numbers in own for name, value in (numbers or {}).items()}
            # Where the driver chooses the work-group, nothing can be asked of its size.
            holds = None in own or evaluate(condition.text, self._constants | names, "A condition")
            condition.answers[key] = bool(holds)
        return condition.answers[key]

    def _numbers_at(self, number: int, index: int) -> dict[str, Number] | None:
        if (number, index) not in self._numbers:
            axis = list(self.axes)[number]
            spec = with_settings(self.base, {axis: self.axes[axis][index]})
            self._numbers[number, index] = numbers_of(spec, axis)
        return self._numbers[number, index]


def _each_once(values: Sequence[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _in_python(text: str) -> str:
    for in_c, word in _AS_IN_C.items():
        text = re.sub(in_c, word, text)
    return text.strip()


def _names_of(axis: str) -> tuple[str, ...]:
    if axis == "work_group":
        return (axis, *_SIDES)
    return (axis.partition(".")[2] or axis,)


def numbers_of(spec: Spec, axis: str) -> dict[str, Number] | None:
    if axis == "work_group":
        if not isinstance(spec.work_group, tuple):
            return None
        sides = dict(zip(_SIDES, (*spec.work_group, 1, 1), strict=False))
        return {axis: math.prod(spec.work_group), **sides}
    value = axis_value(spec, axis)
    (name,) = _names_of(axis)
    if isinstance(value, str) and re.fullmatch(r"[-+.0-9eE]+[fFuUlL]", value):  # as in 0.5f
        return {name: evaluate(value[:-1], {}, name)}
    if isinstance(value, str):
        raise InputError(f"A condition compares numbers, and {name} can be '{value}'.")
    return {name: value}
