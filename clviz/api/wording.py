"""Python's voice: where the command line names a flag, a script is told the keyword."""

import contextlib
from collections.abc import Iterator

from clviz.model.errors import ClvizError
from clviz.model.remedy import OTHER_OPTIONS, Remedy, Sentence
from clviz.model.spec import OPTIONS

_PLACEHOLDERS = (None, "EXPRESSION", "FILE")  # these stand for whatever the user will choose


def as_keyword(remedy: Remedy) -> str:
    if remedy.option in OTHER_OPTIONS:
        return OTHER_OPTIONS[remedy.option].keyword
    keyword = OPTIONS[remedy.option].keyword if remedy.option in OPTIONS else remedy.option
    if remedy.name:
        return f"{keyword}={{{_entry(remedy)}}}"
    if remedy.value is None:
        return keyword
    return f"{keyword}={remedy.value!r}"


def _entry(remedy: Remedy) -> str:
    value = "..." if remedy.value in _PLACEHOLDERS else repr(remedy.value)
    return f"{remedy.name!r}: {value}"


def for_python(sentence: Sentence) -> str:
    """Entries of one table that stand side by side go in one dict, as a keyword cannot repeat."""
    words: list[str] = []
    table = ""  # of the latest remedy, if it was an entry and only a space has followed it
    for part in sentence:
        if isinstance(part, str):
            words.append(part)
            table = table if part == " " else ""
        elif part.name and part.option == table:
            words[-2:] = [f"{words[-2].removesuffix('}')}, {_entry(part)}}}"]
        else:
            words.append(as_keyword(part))
            table = part.option if part.name else ""
    return "".join(words)


@contextlib.contextmanager
def python_errors() -> Iterator[None]:
    try:
        yield
    except ClvizError as error:
        error.args = (for_python(error.sentence),)
        raise
