"""The axes of a sweep. An axis is a field of `Spec`, `params.NAME` or `defines.NAME`."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

from clviz.model.errors import InputError, nearest
from clviz.model.shell_words import split_words
from clviz.model.spec import OPTIONS, Spec, by_nearness, work_group_text
from clviz.model.units import count

Value: TypeAlias = int | float | str
USUAL_WORK_GROUPS = (8, 16, 32, 64, 128, 256)
MAX_POINTS = 20_000
TABLES = tuple(name for name, option in OPTIONS.items() if option.kind == "table")
FIELDS = tuple(name for name in OPTIONS if name not in TABLES)
_NUMBER = re.compile(r"[+-]?([0-9]{1,18}|[0-9]{0,18}\.[0-9]{1,18})([eE][+-]?[0-9]{1,2})?")


def check_axis(axis: str, error: type[Exception] = InputError) -> None:
    table, _, name = axis.partition(".")
    if axis not in FIELDS and not (table in TABLES and name):
        raise error(
            f"'{axis}' cannot be swept. {nearest(axis, (*FIELDS, 'params.NAME', 'defines.NAME'))}"
        )


def axis_label(axis: str) -> str:
    return axis.partition(".")[2] or OPTIONS[axis].noun


def _setting(spec: Spec, axis: str) -> Any:
    table, _, name = axis.partition(".")
    return getattr(spec, table).get(name) if name else getattr(spec, axis)


def axis_value(spec: Spec, axis: str) -> Value:
    value = _setting(spec, axis)
    if value is None:
        return "default"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return work_group_text(value) if axis == "work_group" else " ".join(value) or "none"
    if isinstance(value, str) and "." in axis and _NUMBER.fullmatch(value):  # a define is text
        return int(value) if value.lstrip("+-").isdecimal() else float(value)
    plain: Value = value
    return str(plain) if isinstance(plain, float) and not math.isfinite(plain) else plain


def value_text(value: Value) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else f"{value:.10g}"


def setting_text(axis: str, value: Value) -> str:
    if axis in ("device", "kernel", "kernel_name"):
        return str(value)
    if axis in ("items", "steps") and isinstance(value, int):
        return count(value, axis[:-1])
    if axis == "host_memory":
        return f"{value} memory"
    return f"{axis_label(axis)}={value}" if "." in axis else f"{axis_label(axis)} {value}"


def varying_axes(specs: Sequence[Spec]) -> tuple[str, ...]:
    """The settings in which some of the specs differ."""
    named = dict.fromkeys(
        f"{table}.{name}" for spec in specs for table in TABLES for name in getattr(spec, table)
    )
    return tuple(
        axis
        for axis in (*FIELDS, *named)
        if any(_setting(spec, axis) != _setting(specs[0], axis) for spec in specs)
    )


def with_settings(base: Spec, settings: Mapping[str, Any]) -> Spec:
    changes: dict[str, Any] = {}
    for axis, value in settings.items():
        table, _, name = axis.partition(".")
        if name:
            changes[table] = changes.get(table, getattr(base, table)) | {name: value}
        else:
            changes[axis] = value
    return base.but(**changes)


def grid_size(axes: Mapping[str, Sequence[Any]]) -> int:
    for axis, values in axes.items():
        check_axis(axis)
        if not len(values):
            raise InputError(f"There is no value for {axis_label(axis)}. Give at least one.")
    if (total := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(
            f"This sweep has {total:,} points, above the limit of {MAX_POINTS:,}. Use fewer values."
        )
    return total


def in_sweeping_order(axes: Iterable[str]) -> list[str]:
    """Sizes change slowest, so that neighbours share buffers and every line grows at once."""
    pace = {"items": 0, "steps": 1, "device": 2, "work_group": 4}
    return sorted(axes, key=lambda axis: pace.get(axis, 3))


def grid(base: Spec, axes: Mapping[str, Sequence[Any]]) -> list[Spec]:
    """Every combination, once."""
    grid_size(axes)
    order = in_sweeping_order(axes)
    combinations = itertools.product(*(axes[axis] for axis in order))
    specs = (with_settings(base, dict(zip(order, values, strict=True))) for values in combinations)
    return list({repr(spec): spec for spec in specs}.values())


_TYPED_NUMBER = r"[+-]?(?:[0-9]{1,18}(?:\.[0-9]{1,18})?|\.[0-9]{1,18})(?:[eE][+-]?[0-9]{1,2})?"
_RANGE = re.compile(
    rf"({_TYPED_NUMBER})\s*\.\.\s*({_TYPED_NUMBER})(?:\s*([x×*+])\s*({_TYPED_NUMBER}))?"
)
_COUNTS = tuple(name for name, option in OPTIONS.items() if option.kind == "count")
_PATHS = ("kernel", "include_dirs", "prepend")


def split_list(text: str) -> list[str]:
    """At commas outside brackets. `\\,` is a comma that does not split."""
    parts = [""]
    depth = 0
    for piece in re.findall(r"\\,|.", text, re.DOTALL):
        depth = max(0, depth + (piece in "([{") - (piece in ")]}"))
        if piece == "," and not depth:
            parts.append("")
        else:
            parts[-1] += piece[-1]
    return [part.strip() for part in parts]


def _expand(text: str, match: re.Match[str], whole: bool) -> list[str]:
    """Doubling, unless a factor or a step is given. The end is always included."""
    start = Decimal(match[1])
    stop = Decimal(match[2])
    adds = match[3] == "+"
    by = Decimal(match[4] or 2)
    if start > stop:
        raise InputError(f"The range {text} runs backwards. Put the smaller number first.")
    grows = by > 0 if adds else by > 1 and start > 0
    if not grows:
        raise InputError(
            f"The range {text} never grows. Write 16..1024x2 to multiply, or 0..100+10 to add."
        )
    values = [start]
    while values[-1] < stop:
        if len(values) > MAX_POINTS:
            raise InputError(
                f"The range {text} has more than {MAX_POINTS:,} values. Take larger steps."
            )
        values.append(min(stop, values[-1] + by if adds else values[-1] * by))
    return [
        str(round(value)) if whole or value == round(value) else f"{float(value):.10g}"
        for value in values
    ]


def _typed(axis: str, text: str) -> Any:
    if axis == "build_options":
        try:
            return tuple(split_words(text))
        except ValueError as error:
            raise InputError(f"The build options '{text}' cannot be read: {error}.") from None
    if axis in ("include_dirs", "prepend"):
        return (text,)
    if not (axis in _COUNTS or axis.startswith("params.")) or not re.fullmatch(_TYPED_NUMBER, text):
        return text  # a define reaches the compiler as it was written
    if axis in _COUNTS:
        return int(number) if (number := Decimal(text)) == round(number) else float(text)
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


def read_values(axis: str, text: str) -> list[Any]:
    """Values for `Spec`, which still has to judge them."""
    parts = split_list(text)
    may_be_empty = axis == "build_options" or (axis.startswith("defines.") and len(parts) == 1)
    if "" in parts and not may_be_empty:
        raise InputError(
            f"The list '{text}' for {axis_label(axis)} has an empty place. Put a value between "
            "commas."
        )
    if axis in _COUNTS and any(re.fullmatch(r"0[0-9]{2}(\.\..*)?", part) for part in parts[1:]):
        raise InputError(
            f"In '{text}', commas separate values. Write each number without them, as in "
            "1024,5079040."
        )
    texts = []
    for part in parts:
        match = None if axis in _PATHS else _RANGE.fullmatch(part)
        texts += _expand(part, match, axis in _COUNTS) if match else [part]
    return list({repr(value): value for value in (_typed(axis, each) for each in texts)}.values())


def work_groups_to_try(legal: Sequence[int] | None) -> str:
    """A list worth trying: the usual sizes, or the legal ones nearest to them."""
    allowed = legal or USUAL_WORK_GROUPS
    nearest_sizes = [by_nearness(allowed, usual)[0] for usual in USUAL_WORK_GROUPS]
    sizes = tuple(dict.fromkeys(nearest_sizes))
    if sizes == USUAL_WORK_GROUPS:
        return f"{sizes[0]}..{sizes[-1]},auto"
    return ",".join([*map(str, sizes), "auto"])


def values_around(value: object) -> str:
    """A list worth trying for a define: both ways of a switch, or a count's half and double."""
    text = str(value)
    if not re.fullmatch("[0-9]{1,9}", text):
        return text
    number = int(text)
    if number <= 1:
        return "0,1"
    return f"{number // 2},{number},{number * 2}"
