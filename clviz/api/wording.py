"""Messages are written once, for the command line. A script is told the same with its own keywords."""

import contextlib
import re
from collections.abc import Iterable, Iterator

from clviz.model.errors import BuildError, ClvizError
from clviz.model.finding import Finding
from clviz.model.options import number_or_text
from clviz.model.spec import Spec

_KEYWORDS = "|".join(name.removesuffix("_s").replace("_", "-") for name in Spec.model_fields)
_VALUE = r"[0-9]+(?:x[0-9]+)*|auto|off|cpu|double"
_ASSIGNMENT = r"([\w.]+)=(\S*[^\s.,])"


def _literal(text: str) -> str:
    """A word in capitals stands for whatever the user will choose."""
    return "..." if text in ("VALUE", "EXPRESSION") else repr(number_or_text(text))


def _table(match: re.Match[str]) -> str:
    entries = ", ".join(
        f"{name!r}: {_literal(value)}" for name, value in re.findall(_ASSIGNMENT, match[0])
    )
    return f"{'params' if match[0].startswith('--') else 'defines'}={{{entries}}}"


def _keyword(match: re.Match[str]) -> str:
    return match[1].replace("-", "_") + (f"={_literal(match[2])}" if match[2] else "")


_REWORDINGS = (
    (rf"--set {_ASSIGNMENT}(?: --set {_ASSIGNMENT})*|-D {_ASSIGNMENT}", _table),
    (rf"--({_KEYWORDS})(?![\w-])(?: ({_VALUE})\b)?", _keyword),
    (r"--set\b", "params"),
    (r"--allow-python", "allow_python=True"),
    (r"--out FILE\.clviz", "save()"),
    (r"-I FOLDER", "include_dirs"),
    (r"a -D\b", "a define"),
)


def for_python(text: str) -> str:
    for pattern, replacement in _REWORDINGS:
        text = re.sub(rf"(?<![^\s(])(?:{pattern})", replacement, text)
    return text


def findings_for_python(findings: Iterable[Finding]) -> list[Finding]:
    return [finding.model_copy(update={"fix": for_python(finding.fix)}) for finding in findings]


@contextlib.contextmanager
def python_errors() -> Iterator[None]:
    try:
        yield
    except ClvizError as error:
        if not isinstance(error, BuildError):  # those are the compiler's own words
            error.args = (for_python(str(error)),)
        raise
