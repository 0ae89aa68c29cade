"""Turns a part's settings, with their lists, ranges and {expressions}, into a device's specs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clviz.model.device import Device
from clviz.model.errors import InputError, nearest
from clviz.model.expression import Number, evaluate
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec
from clviz.reader.library import built_ins
from clviz.studies.definition import Part, Settings, Study
from clviz.sweeps.axes import (
    FIELDS,
    TABLES,
    axis_label,
    axis_value,
    read_values,
    setting_text,
    with_settings,
)

MOST_POINTS = 2000  # for one case on one device
CASE_KEYS = ("label", "quick")
DEVICE_NAMES = ("compute_units", "max_work_group", "float_lanes", "is_cpu")
_SIZES = ("items", "steps")  # worked out first, so that other settings may depend on them
_AS_WRITTEN = ("kernel", "kernel_name", "reference")
Place = tuple[str | int, ...]


class SettingError(InputError):
    """Knows which key of the file is at fault."""

    def __init__(self, place: Place, *sentence: str | Remedy) -> None:
        super().__init__(*sentence)
        self.place = place


@dataclass(frozen=True)
class Setting:
    """A value as it is written, and where in the file."""

    value: Any
    place: Place


@dataclass(frozen=True)
class Case:
    """One case of a part, with the settings that it inherits. They may still hold lists."""

    label: str
    device: str  # each, default, or anything that --device takes
    settings: dict[str, Setting]  # by axis
    place: Place


@dataclass(frozen=True)
class Configuration:
    """One point to measure."""

    spec: Spec
    case: str  # its label, with any swept setting that the chart has no axis for
    extras: str  # those settings alone


def _flat(table: Any, place: Place, others: tuple[str, ...] = ()) -> Iterator[tuple[str, Setting]]:
    if not isinstance(table, dict):
        raise SettingError(place, f"'{place[-1]}' must be a table, such as {{ items = 1024 }}.")
    for key, value in table.items():
        if key in TABLES:
            if not isinstance(value, dict):
                raise SettingError(
                    (*place, key), f"'{key}' must be a table. Write {key}.NAME = VALUE."
                )
            for name, each in value.items():
                yield f"{key}.{name}", Setting(each, (*place, key, name))
        elif key in FIELDS:
            yield key, Setting(value, (*place, key))
        elif key not in others:
            raise SettingError(
                (*place, key),
                f"Unknown setting '{key}'. {nearest(key, (*FIELDS, *TABLES, *others))}",
            )


def cases_of(study: Study, number: int, quick: bool) -> list[Case]:
    """A case overrides its part, which overrides the study.

    With `quick`, each level's `quick` follows that level.
    """
    part = study.parts[number]
    at = ("parts", number)
    shared: dict[str, Setting] = {}
    for level, place in ((study, ()), (part, at)):
        shared |= _flat(level.settings, (*place, "settings"))
        if quick:
            shared |= _flat(level.quick, (*place, "quick"))
    cases = [
        _case(shared, table, (*at, "cases", index), quick) for index, table in enumerate(part.cases)
    ]
    for index, case in enumerate(cases):
        if any((case.label, case.device) == (other.label, other.device) for other in cases[:index]):
            raise SettingError(
                case.place, f"Two cases are called '{case.label}'. Give each a label of its own."
            )
    return cases or [_case(shared, {}, at, quick)]


def _case(shared: Mapping[str, Setting], table: Settings, place: Place, quick: bool) -> Case:
    settings = {**shared, **dict(_flat(table, place, CASE_KEYS))}
    if quick:
        settings |= _flat(table.get("quick", {}), (*place, "quick"))
    if "kernel" not in settings:
        raise SettingError(
            place, 'No kernel is named. Add one to the settings or the case, as kernel = "square".'
        )
    device = settings.pop("device", Setting("each", place))
    for key, setting in (("device", device), ("kernel", settings["kernel"])):
        if not isinstance(setting.value, str):
            raise SettingError(
                setting.place,
                f"'{key}' must be one name, in quotes. For several, write a case for each.",
            )
    label = table.get("label", Path(settings["kernel"].value).name.removesuffix(".toml"))
    if not isinstance(label, str) or not label.strip():
        raise SettingError((*place, "label"), "'label' must be some text, in quotes.")
    return Case(label, device.value, settings, place)


def device_names(device: Device) -> dict[str, Number]:
    figures = (
        device.compute_units,
        device.max_work_group,
        device.float_lanes,
        int(device.kind == "cpu"),
    )
    return dict(zip(DEVICE_NAMES, figures, strict=True))


def kernel_path(kernel: str, folder: Path) -> str:
    return kernel if kernel in built_ins() else str(folder / kernel)


def _values(axis: str, value: Any, names: Mapping[str, Number]) -> list[Any]:
    if isinstance(value, list):
        if not value or any(isinstance(each, list) for each in value):
            raise InputError(
                f"The list for {axis_label(axis)} must hold one value or more, and no other list."
            )
        return [one for each in value for one in _values(axis, each, names)]
    if not isinstance(value, str) or axis in _AS_WRITTEN:
        return [value]
    text = re.sub(r"\{([^{}]*)\}", lambda found: f"{evaluate(found[1], names, axis) + 0}", value)
    return read_values(axis, text)


def _grown(
    specs: list[Spec], axis: str, written: Any, names: Mapping[str, Number], folder: Path
) -> list[Spec]:
    """Each spec with each value of one more setting."""
    grown: list[Spec] = []
    for spec in specs:
        sizes = {name: getattr(spec, name) for name in _SIZES if getattr(spec, name)}
        values = _values(axis, written, {**names, **sizes})
        if len(grown) + len(values) > MOST_POINTS:
            raise InputError(f"This case has more than {MOST_POINTS:,} points. Use fewer values.")
        for value in values:
            if axis in ("include_dirs", "prepend") and isinstance(value, tuple):
                value = tuple(str(folder / each) for each in value)
            grown.append(with_settings(spec, {axis: value}))
    return grown


def configurations(
    part: Part, case: Case, names: Mapping[str, Number], folder: Path
) -> list[Configuration]:
    """Every combination of the case's settings, with sizes changing slowest."""
    specs = [Spec(kernel=kernel_path(case.settings["kernel"].value, folder))]
    swept = []
    axes = sorted(case.settings.keys() - {"kernel"}, key=lambda axis: (axis not in _SIZES, axis))
    for axis in axes:
        setting = case.settings[axis]
        try:
            grown = _grown(specs, axis, setting.value, names, folder)
        except InputError as error:
            raise SettingError(setting.place, *error.sentence) from None
        if len(grown) > len(specs):
            swept.append(axis)
        specs = list({repr(spec): spec for spec in grown}.values())
    named = [axis for axis in swept if part.chart != "lines" or axis != part.along]
    found = []
    for spec in specs:
        extras = ", ".join(setting_text(axis, axis_value(spec, axis)) for axis in named)
        found.append(Configuration(spec, ", ".join(filter(None, (case.label, extras))), extras))
    return found
