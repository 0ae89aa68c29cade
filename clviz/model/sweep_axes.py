"""The axes of a sweep. An axis is a field of `Spec`, `params.NAME` or `defines.NAME`."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from clviz.model.errors import InputError, nearest
from clviz.model.spec import Spec, work_group_text
from clviz.model.units import count

Value: TypeAlias = int | float | str
MAX_POINTS = 20_000
TABLES = ("params", "defines")
FIELDS = tuple(name for name in Spec.model_fields if name not in TABLES)
_LABELS = {"work_group": "work-group", "timeout_s": "timeout", "record_mib": "record MiB", "warmup": "warm-up"}
_NUMBER = re.compile(r"[+-]?([0-9]{1,18}|[0-9]{0,18}\.[0-9]{1,18})([eE][+-]?[0-9]{1,2})?")


def check_axis(axis: str, error: type[Exception] = InputError) -> None:
    table, _, name = axis.partition(".")
    if axis not in FIELDS and not (table in TABLES and name):
        raise error(f"'{axis}' cannot be swept. {nearest(axis, (*FIELDS, 'params.NAME', 'defines.NAME'))}")


def axis_label(axis: str) -> str:
    return axis.partition(".")[2] or _LABELS.get(axis, axis.replace("_", " "))


def axis_value(spec: Spec, axis: str) -> Value:
    table, _, name = axis.partition(".")
    value = getattr(spec, table).get(name) if name else getattr(spec, axis)
    if value is None:
        return "default"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return work_group_text(value) if axis == "work_group" else " ".join(value) or "none"
    if isinstance(value, str) and name and _NUMBER.fullmatch(value):  # defines reach the compiler as text
        return int(value) if value.lstrip("+-").isdecimal() else float(value)
    plain: Value = value
    return str(plain) if isinstance(plain, float) and not math.isfinite(plain) else plain


def value_text(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else f"{value:.10g}"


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
    named = dict.fromkeys(f"{table}.{name}" for spec in specs for table in TABLES for name in getattr(spec, table))

    def raw(spec: Spec, axis: str) -> Any:
        table, _, name = axis.partition(".")
        return getattr(spec, table).get(name) if name else getattr(spec, axis)

    return tuple(axis for axis in (*FIELDS, *named) if any(raw(spec, axis) != raw(specs[0], axis) for spec in specs))


def with_settings(base: Spec, settings: Mapping[str, Any]) -> Spec:
    changes: dict[str, Any] = {}
    for axis, value in settings.items():
        table, _, name = axis.partition(".")
        changes[table] = {**changes.get(table, getattr(base, table)), name: value} if name else value
    return base.but(**changes)


def grid_size(axes: Mapping[str, Sequence[Any]]) -> int:
    for axis, values in axes.items():
        check_axis(axis)
        if not len(values):
            raise InputError(f"There is no value for {axis_label(axis)}. Give at least one.")
    if (total := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(f"This sweep has {total:,} points, above the limit of {MAX_POINTS:,}. Use fewer values.")
    return total


def grid(base: Spec, axes: Mapping[str, Sequence[Any]]) -> list[Spec]:
    """Every combination, once. Sizes change slowest, so that neighbours share buffers and every line grows at once."""
    grid_size(axes)
    order = sorted(axes, key=lambda axis: {"items": 0, "steps": 1, "device": 2, "work_group": 4}.get(axis, 3))
    combinations = itertools.product(*(axes[axis] for axis in order))
    specs = (with_settings(base, dict(zip(order, values, strict=True))) for values in combinations)
    return list({repr(spec): spec for spec in specs}.values())
