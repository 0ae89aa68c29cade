"""Asks at once for all that a bare kernel's host would have given, each with a likely answer."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clviz.model.errors import BuildError, InputError, UnansweredError
from clviz.model.remedy import Remedy, Sentence
from clviz.model.spec import Spec
from clviz.reader.clang import TranslationUnit
from clviz.reader.guess.kernel import bare_source, read_kernel
from clviz.reader.guess.proposal import DEFAULT_ITEMS, Proposal
from clviz.reader.guess.scalars import likely_value
from clviz.reader.guess.switches import switches_for
from clviz.reader.locate import named_path
from clviz.reader.macros import USUAL_MACROS, expand
from clviz.reader.source import without_comments
from clviz.reader.text import read_text

MOST_ROUNDS = 8  # an answer may uncover more code, and so more questions
MOST_QUESTIONS = 24
MOST_NEIGHBOURS = 200
SMALL_SIZE = 16
# In clang's own words.
_UNDECLARED = re.compile(r"(unknown type name|undeclared identifier|undeclared function) '(\w+)'")
_FRAGMENTS = (".cl", ".h", ".clh", ".ocl", ".inc")


@dataclass(frozen=True)
class Question:
    """One thing that is missing, and the ways to give it. The first is the likely one."""

    what: str
    answers: tuple[tuple[Remedy, ...], ...]
    otherwise: str = ""


def with_questions(error: InputError, spec: Spec) -> InputError:
    """In place of an error that the host's defines, files or values would have prevented."""
    questions: list[Question] = []
    with contextlib.suppress(InputError):  # whatever was asked before that is still worth asking
        questions.extend(_questions(spec))
    if not questions:
        return error
    sentence = _sentence(Path(spec.kernel).name, questions[:MOST_QUESTIONS])
    if not isinstance(error, BuildError):
        return UnansweredError(*sentence)
    asking = BuildError(*sentence)
    asking.diagnostics = error.diagnostics
    return asking


def _sentence(file: str, questions: list[Question]) -> Sentence:
    parts: list[str | Remedy] = [f"{file} needs what its host would give it."]
    for question in questions:
        parts.append(f"\n  {question.what} Try ")
        for at, answer in enumerate(question.answers):
            parts += [" or "] if at else []
            parts += _spaced(answer)
        parts.append(f".{question.otherwise}" if question.otherwise else "")
    likely = [remedy for question in questions for remedy in question.answers[0]]
    if len(questions) > 1:
        parts += ["\nAll the likely answers: ", *_spaced(tuple(likely))]
    return tuple(filter(None, parts))


def _spaced(remedies: tuple[Remedy, ...]) -> list[str | Remedy]:
    parts: list[str | Remedy] = []
    for remedy in remedies:
        parts += [" ", remedy]
    return parts[1:]


def _questions(spec: Spec) -> Iterator[Question]:
    """Each likely answer is taken, to see what would be asked next."""
    asked: set[str] = set()
    for _ in range(MOST_ROUNDS):
        fresh = [each for each in _of_the_source(spec, bool(asked)) if each.what not in asked]
        if not fresh:
            break
        for question in fresh:
            asked.add(question.what)
            spec = _answered(spec, question.answers[0])
            yield question
    yield from _of_the_arguments(spec)


def _answered(spec: Spec, remedies: tuple[Remedy, ...]) -> Spec:
    for remedy in remedies:
        if remedy.option == "defines":
            spec = spec.but(defines=spec.defines | {remedy.name: remedy.value})
        elif remedy.option == "prepend":
            spec = spec.but(prepend=(str(remedy.value), *spec.prepend))
    return spec


def _of_the_source(spec: Spec, is_hosted: bool) -> list[Question]:
    """`is_hosted` says that other names have already turned out to come from a host."""
    source, _ = bare_source(spec)
    expanded = expand(source.text, USUAL_MACROS | spec.defines, "guessing a launch", "")
    unit = TranslationUnit(expanded.ascii)
    undeclared: dict[str, bool] = {}  # whether each is a type
    for _, message in unit.errors:
        match = _UNDECLARED.search(message)
        if match and not ("did you mean" in message and match[2].islower()):
            undeclared.setdefault(match[2], match[1] == "unknown type name")
    if headers := [_header(name, not undeclared) for name in expanded.missing_headers]:
        return headers  # it may define the rest
    kernels = [each.name for each in unit.definitions if each.is_kernel]
    absent = [spec.kernel_name] if spec.kernel_name and spec.kernel_name not in kernels else []
    if not kernels and not absent:
        absent = re.findall(r"kernel\s+void\s+(\w+)", without_comments(source.text))[:1]
    # One switch or file may bring in many names, so the others wait for the next round.
    for name in (*absent, *undeclared):
        if question := _switch(name, source.text, spec):
            return [question]
    if question := _fragment(list(undeclared), spec):
        return [question]
    # With its type unknown, a variable seems undeclared too.
    types = [name for name in undeclared if undeclared[name] or _is_type(name, unit.text)]
    if all(name.islower() for name in types or undeclared) and not is_hosted:
        return []  # more likely a slip, of which the compiler says enough
    if types:
        return [_define(name, "a type", "float") for name in types]
    macros = [name for name in undeclared if not _is_variable(name, unit.text)]
    return [_macro(name, unit.text, spec) for name in macros]


def _header(name: str, builds_without: bool) -> Question:
    otherwise = ""
    if builds_without:
        otherwise = " Nothing in it is needed: if the host strips the line, an empty file will do."
    folder = Remedy(option="include_dirs", value="FOLDER")
    return Question(f"{name} was not found.", ((folder,),), otherwise)


def _switch(name: str, text: str, spec: Spec) -> Question | None:
    known = USUAL_MACROS | spec.defines
    answers = []
    for switches in switches_for(name, text):
        needed = {key: value for key, value in switches.items() if key not in known}
        answers.append(
            tuple(Remedy(option="defines", name=key, value=value) for key, value in needed.items())
        )
    ways = tuple(dict.fromkeys(filter(None, answers)))[:4]
    return Question(f"{name} is behind an #if.", ways) if ways else None


def _fragment(names: list[str], spec: Spec) -> Question | None:
    """A file beside the source that has no kernel, and declares a missing name."""
    path = named_path(spec.kernel)
    if not names:
        return None
    word = "|".join(names)
    declares = re.compile(
        rf"#\s*define\s+({word})\b|(?:\}}|\btypedef\b[^;{{}}]*?)\s*\b({word})\s*;"
        rf"|\b({word})\s*\([^(){{}};]*\)\s*\{{"
    )
    neighbours = sorted(each for each in path.parent.iterdir() if each.suffix in _FRAGMENTS)
    for file in itertools.islice(neighbours, MOST_NEIGHBOURS):
        with contextlib.suppress(InputError):
            code = without_comments(read_text(file).text)
            is_new = file != path and str(file) not in spec.prepend
            if is_new and not re.search(r"kernel\b", code) and (match := declares.search(code)):
                what = f"{match[match.lastindex or 0]} is declared in {file.name}."
                return Question(what, ((Remedy(option="prepend", value=str(file)),),))
    return None


def _is_type(name: str, code: str) -> bool:
    return bool(re.search(rf"\b{name}(\s+[A-Za-z_]|\s*\*\s*\))", code))


def _is_variable(name: str, code: str) -> bool:
    """Its declaration may have failed over another name."""
    return bool(re.search(rf"\b{name}\s*=(?!=)", code))


def _macro(name: str, code: str, spec: Spec) -> Question:
    if re.search(rf"\b{name}\s*\(", code):
        return _define(name, "a conversion", "")
    if re.search(rf"(\bfor\s*\([^)\n]*|local\b[^=;\n]*|float\s+\w+\[[^]\n]*)\b{name}\b", code):
        return _define(name, "a small size", SMALL_SIZE)
    if re.search(rf"(\[[^\]\n]*|[<>]=?\s*)\b{name}\b", code) and name.isupper():
        return _define(name, "the item count", spec.items or DEFAULT_ITEMS)
    return _define(name, "a number", 1)


def _define(name: str, kind: str, value: int | str) -> Question:
    answer = Remedy(option="defines", name=name, value=value)
    return Question(f"{name} is not defined, and is likely {kind}.", ((answer,),))


def _of_the_arguments(spec: Spec) -> Iterator[Question]:
    source, _ = bare_source(spec)
    proposal = Proposal(read_kernel(source, spec.defines, spec.kernel_name), source.main, spec)
    manifest = proposal.manifest()
    for name, arg in manifest.args.items():
        key = name if arg.value is None else str(arg.value)
        if arg.role != "scalar" or name in spec.params or key in spec.params:
            continue
        if key in manifest.params and manifest.params[key].default is None:
            answer = Remedy(option="params", name=name, value=likely_value(name))
            yield Question(f"{name} steers an index or a loop.", ((answer,),))
        elif arg.value is None and name not in manifest.params:
            answer = Remedy(option="params", name=name, value=1)
            what = f"{name} is a {arg.type}: give one value for all its fields, or a comma list."
            yield Question(what, ((answer,),))
