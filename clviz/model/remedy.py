"""Sentences that name an option, and leave its wording to whoever shows them.

The command line says `--record-mib 512`, Python says `record_mib=512`, and the window names the
control. A sentence is kept in parts, so a user's own text is never searched or rewritten.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from clviz.model.base import Frozen


class Remedy(Frozen):
    """An option that the user could set."""

    option: str  # a field of `Spec`, or a key of `OTHER_OPTIONS`
    value: int | float | str | None = None  # None leaves the value to the user
    name: str = ""  # the entry, for `params` and `defines`


Sentence: TypeAlias = tuple[str | Remedy, ...]
Voice: TypeAlias = Callable[[Remedy], str]


class OptionNames(NamedTuple):
    """What each front end calls something that is no part of a spec."""

    flag: str
    keyword: str
    control: str


OTHER_OPTIONS = {
    "allow_python": OptionNames("--allow-python", "allow_python=True", "the question at Run"),
    "out": OptionNames("--out FILE.clviz", "save()", "File > Save"),
    "table": OptionNames("--table", "table", "Export"),
    "check": OptionNames("--check", "check=True", "Check the host"),
    "keep": OptionNames("--keep", "keep", "Keep launches"),
    "keep_mib": OptionNames("--keep-mib", "keep_mib", "Keep (MiB)"),
    "no_device_times": OptionNames("--no-device-times", "device_times=False", "Device times off"),
    "trials": OptionNames("--trials", "trials", "Trials"),
    "model": OptionNames("--model", "model", "the list of models"),
    "output": OptionNames("--output", "output", "the list of outputs"),
}


def as_flag(remedy: Remedy) -> str:
    """The wording of the command line, which is also that of run files and JSON."""
    from clviz.model.spec import OPTIONS  # which raises errors, and errors hold sentences

    names = OPTIONS.get(remedy.option) or OTHER_OPTIONS.get(remedy.option)
    flag = names.flag if names else remedy.option  # a run file may name one from a later release
    if remedy.name:
        value = "VALUE" if remedy.value is None else remedy.value
        return f"{flag} {remedy.name}={value}"
    if remedy.value is None:
        return flag
    return f"{flag} {remedy.value}"


def worded(sentence: Iterable[str | Remedy], voice: Voice = as_flag) -> str:
    return "".join(part if isinstance(part, str) else voice(part) for part in sentence)


def if_remedied(sentence: Sentence) -> Sentence:
    """The parts where they are worth keeping beside the text: where one of them is a remedy."""
    if any(isinstance(part, Remedy) for part in sentence):
        return sentence
    return ()
