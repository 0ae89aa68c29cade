"""Reads the lists that people type for an axis: `64,128,auto`, `1024..1e6x4` or `0..1+0.25`."""

import re
import shlex
from decimal import Decimal
from typing import Any

from clviz.model.errors import InputError
from clviz.model.sweep_axes import MAX_POINTS, axis_label

_NUMBER = r"[+-]?(?:[0-9]{1,18}(?:\.[0-9]{1,18})?|\.[0-9]{1,18})(?:[eE][+-]?[0-9]{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})(?:\s*([x×*+])\s*({_NUMBER}))?")
_COUNTS = ("items", "steps", "work_group", "repeats", "warmup", "record_mib")
_PATHS = ("kernel", "include_dirs")


def split_list(text: str) -> list[str]:
    """At commas outside brackets. `\\,` is a comma that does not split."""
    parts, depth = [""], 0
    for piece in re.findall(r"\\,|.", text, re.DOTALL):
        depth = max(0, depth + (piece in "([{") - (piece in ")]}"))
        if piece == "," and not depth:
            parts.append("")
        else:
            parts[-1] += piece[-1]
    return [part.strip() for part in parts]


def _expand(text: str, match: re.Match[str], whole: bool) -> list[str]:
    """Doubling, unless a factor or a step is given. The end is always included."""
    start, stop, adds, by = Decimal(match[1]), Decimal(match[2]), match[3] == "+", Decimal(match[4] or 2)
    if start > stop:
        raise InputError(f"The range {text} runs backwards. Put the smaller number first.")
    if (by <= 0) if adds else (by <= 1 or start <= 0):
        raise InputError(f"The range {text} never grows. Write 16..1024x2 to multiply, or 0..100+10 to add.")
    values = [start]
    while values[-1] < stop:
        if len(values) > MAX_POINTS:
            raise InputError(f"The range {text} has more than {MAX_POINTS:,} values. Take larger steps.")
        values.append(min(stop, values[-1] + by if adds else values[-1] * by))
    return [str(round(value)) if whole or value == round(value) else f"{float(value):.10g}" for value in values]


def _typed(axis: str, text: str) -> Any:
    if axis == "build_options":
        try:
            return tuple(shlex.split(text))
        except ValueError as error:
            raise InputError(f"The build options '{text}' cannot be read: {error}.") from None
    if axis == "include_dirs":
        return (text,)
    if not (axis in _COUNTS or axis.startswith("params.")) or not re.fullmatch(_NUMBER, text):
        return text  # a define reaches the compiler as it was written
    if axis in _COUNTS:
        return int(number) if (number := Decimal(text)) == round(number) else float(text)
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


def read_values(axis: str, text: str) -> list[Any]:
    """Values for `Spec`, which still has to judge them."""
    parts = split_list(text)
    if "" in parts and axis != "build_options" and (len(parts) > 1 or not axis.startswith("defines.")):
        raise InputError(f"The list '{text}' for {axis_label(axis)} has an empty place. Put a value between commas.")
    if axis in _COUNTS and any(re.fullmatch(r"0[0-9]{2}(\.\..*)?", part) for part in parts[1:]):
        raise InputError(f"In '{text}', commas separate values. Write each number without them, as in 1024,5079040.")
    texts = []
    for part in parts:
        match = None if axis in _PATHS else _RANGE.fullmatch(part)
        texts += _expand(part, match, axis in _COUNTS) if match else [part]
    return list({repr(value): value for value in (_typed(axis, each) for each in texts)}.values())
