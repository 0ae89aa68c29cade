"""Tells a sweep's lines apart, with as much as their number allows."""

from collections.abc import Sequence
from dataclasses import dataclass

from clviz.analysis.sweep_series import Series
from clviz.model.study import case_of
from clviz.model.sweep import Sweep
from clviz.ui.plots.legend import Entry
from clviz.ui.theme import Theme, blend


@dataclass(frozen=True)
class Style:
    colour: str
    dashed: bool = False


def hues(theme: Theme) -> tuple[str, ...]:
    """These lines cross and run together, so the first few differ most, in lightness as well as hue."""
    blue, green, violet = theme.series[:3]
    return blue, theme.phases["write"], theme.text, theme.phases["look"], green, violet


def styles_of(sweep: Sweep, lines: Sequence[Series], along: str, theme: Theme) -> tuple[list[Style], list[Entry]]:
    """A style for each line, and their legend."""
    colours, firsts = hues(theme), [sweep.points[line.indices[0]] for line in lines]
    if len(lines) > len(colours) and along != "device" and len({point.spec.device for point in firsts}) > 1:
        others = [axis for axis in sweep.axes if axis not in (along, "device")]
        others = [axis for axis in others if len({sweep.value(point, axis) for point in firsts}) > 1]
        cases = [case_of(sweep, point) or sweep.describe(point, others) for point in firsts]
        return _by_device([sweep.device_label(point.spec.device) for point in firsts], cases, theme)
    if len(lines) > 2 * len(colours):  # then the colour shows their order
        last = len(theme.ramp) - 1
        places = [(0.15 * theme.dark + 0.85 * number / len(lines)) * last for number in range(len(lines))]
        styles = [Style(blend(theme.ramp[int(at)], theme.ramp[int(at) + 1], at % 1)) for at in places]
        between = Entry(f"… {len(lines) - 2:,} more …")
        return styles, [_entry(lines[0].label, styles[0]), between, _entry(lines[-1].label, styles[-1])]
    styles = [Style(colours[number % len(colours)], number >= len(colours)) for number in range(len(lines))]
    return styles, [_entry(line.label, style) for line, style in zip(lines, styles, strict=True)]


def _by_device(devices: list[str], cases: list[str], theme: Theme) -> tuple[list[Style], list[Entry]]:
    """A colour for each case and dashes for the second device. With more than that, only the devices differ."""
    colours, each_device, each_case = hues(theme), list(dict.fromkeys(devices)), list(dict.fromkeys(cases))
    if len(each_device) == 2 and len(each_case) <= len(colours):
        colour = dict(zip(each_case, colours, strict=False))
        legend = [_entry(device, Style(theme.muted, device != devices[0])) for device in each_device]
        legend += [Entry(case, "patch", colour[case]) for case in each_case]
        return [Style(colour[case], device != devices[0]) for device, case in zip(devices, cases, strict=True)], legend
    style = {device: Style(colours[number % len(colours)]) for number, device in enumerate(each_device)}
    legend = [_entry(device, style[device]) for device in each_device]
    return [style[device] for device in devices], [*legend, Entry("a line for each setting")]


def _entry(text: str, style: Style) -> Entry:
    return Entry(text, "dashed" if style.dashed else "line", style.colour)
