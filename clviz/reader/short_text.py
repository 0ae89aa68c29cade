"""The short text that `--set` accepts and the launch form shows, such as `random(-1, 1)`."""

import ast
import json
import math
import re
import warnings
from collections.abc import Iterable
from typing import Any

from clviz.model.errors import InputError, nearest
from clviz.model.expression import MAX_CHARACTERS, Expression, names_in
from clviz.model.manifest import Init, file_table

# The keys that each kind of initial data takes, and how many of them may go without their name.
_KINDS = {
    "constant": (("value",), 1),
    "ramp": (("start", "stop", "step", "count"), 2),
    "random": (("low", "high", "seed"), 2),
    "indices": (("below", "seed"), 1),
    "permutation": (("seed",), 0),
    "recorded": ((), 0),
    "file": (("path", "column", "decimal", "lines", "raw", "layout"), 1),
    "python": (("function", "seed"), 1),
}
_TEXT_KEYS = ("path", "column", "decimal", "lines", "raw", "layout", "function")
_PARENTHESES = {"(": 1, ")": -1}


def parse_expression(text: str) -> Expression:
    """A number where it is one, or else a checked expression."""
    text = text.strip()
    if re.fullmatch(r"[-+]?[0-9]{1,30}", text):
        return int(text)
    if re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?f?", text):
        number = float(text.removesuffix("f"))
        return number if math.isfinite(number) else text
    names_in(text)  # raises if it is no expression
    return text


def parse_list(text: str) -> tuple[Expression, ...]:
    """Expressions between commas. `640x480` is two."""
    if re.fullmatch(r"\s*[1-9]\d*(\s*[x×]\s*\d+)+\s*", text):
        text = re.sub("[x×]", ",", text)
    parts = [""]
    depth = 0
    for character in text:
        depth += _PARENTHESES.get(character, 0)
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return tuple(map(parse_expression, parts))


def list_text(values: Iterable[Expression] | Expression | None) -> str:
    if values is None:
        return ""
    if isinstance(values, int | float | str):
        return str(values)
    return ", ".join(map(str, values))


def parse_flag(text: str) -> bool:
    if text.lower() in ("true", "yes", "on", "1"):
        return True
    if text.lower() in ("false", "no", "off", "0"):
        return False
    raise InputError("It must be true or false.")


def parse_init(text: str) -> dict[str, Any] | None:
    """The table that a manifest would hold. None for no initial data."""
    if text in ("", "none"):
        return None
    if not re.fullmatch(r"file\(.*\)", text) and (table := file_table(text)):
        if text.startswith("file("):
            raise InputError('Write file("name.csv", column=0), with the name in quotes.')
        return table
    if not (word := re.match(r"[A-Za-z_]\w*", text)):
        return {"kind": "constant", "value": parse_expression(text)}
    if word[0] not in _KINDS:
        raise InputError(
            f"It must be a number, a file or a kind of data. {nearest(word[0], _KINDS)}"
        )
    if text == word[0]:
        return {"kind": text}
    return {"kind": word[0]} | _arguments(text, word[0])


def _arguments(text: str, kind: str) -> dict[str, Any]:
    keys, unnamed = _KINDS[kind]
    shown = [*keys[:unnamed], *(f"{key}=" for key in keys[unnamed:])]
    usage = InputError(f"Write {kind}({', '.join(shown)}).")
    if len(text) > 4 * MAX_CHARACTERS:
        raise usage
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise usage from None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise usage
    if len(call.args) > unnamed or any(named.arg not in keys for named in call.keywords):
        raise usage
    if kind == "random" and len(call.args) == 1:  # it could be either end
        raise usage
    nodes = dict(zip(keys, call.args, strict=False))
    nodes |= {str(named.arg): named.value for named in call.keywords}
    return {key: _argument(text, node) for key, node in nodes.items()}


def _argument(text: str, node: ast.expr) -> Expression:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.Name) and node.id in ("true", "false"):
        return node.id
    return parse_expression(ast.get_source_segment(text, node) or "")


def init_text(init: Init | None) -> str:
    if init is None:
        return ""
    keys, unnamed = _KINDS[init.kind]
    given = [key for key in keys if getattr(init, key) != Init.model_fields[key].default]
    if init.kind == "constant" and not isinstance(init.value, str):
        return str(init.value)
    if given == ["path"] and re.fullmatch(r"[^(]*[^\d(]\w*\.[A-Za-z]\w*", str(init.path)):
        return str(init.path)
    short = f"{init.path}:{init.column}"
    if given == ["path", "column"] and file_table(short) == init.model_dump(exclude_defaults=True):
        return short
    # Both ends of a range are shown or neither, so that nobody has to know which one a lone number
    # is.
    bare = list(keys[:unnamed]) if unnamed and keys[unnamed - 1] in given else []
    values = {key: getattr(init, key) or 0 for key in (*bare, *given)}
    parts = []
    for key, value in values.items():
        text = json.dumps(value, ensure_ascii=False) if key in _TEXT_KEYS else str(value)
        parts.append(text if key in bare else f"{key}={text}")
    return f"{init.kind}({', '.join(parts)})" if parts else init.kind
