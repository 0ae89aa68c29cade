"""Picks the kernel to launch, or says why there is none."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from clviz.model.errors import BuildError, Diagnostic, InputError, how_to_define, nearest
from clviz.model.program import Source
from clviz.model.remedy import Remedy, Sentence
from clviz.model.spec import Spec
from clviz.reader.guess.preprocess import Code, preprocess
from clviz.reader.guess.signature import Function, UndefinedTypeError, Unit, read_unit
from clviz.reader.guess.usage import Usage
from clviz.reader.guess.walker import follow
from clviz.reader.locate import named_path
from clviz.reader.source import read_source, without_comments


class KernelChoiceError(InputError):
    """The file has several kernels, and none of them was chosen."""

    def __init__(self, *sentence: str | Remedy, kernel_names: tuple[str, ...]) -> None:
        super().__init__(*sentence)
        self.kernel_names = kernel_names


@dataclass(frozen=True)
class Kernel:
    """The chosen kernel, with all that could be read from its source."""

    unit: Unit
    function: Function
    usage: Usage
    structs: dict[str, dict[str, str]]


@functools.lru_cache(maxsize=8)
def _read(text: str, defines: tuple[tuple[str, object], ...]) -> tuple[Code, Unit]:
    code = preprocess(text, dict(defines))
    try:
        return code, read_unit(code)
    except RecursionError:
        raise InputError(
            "The declarations nest too deeply to guess a launch. Write a manifest."
        ) from None


def bare_source(spec: Spec) -> tuple[Source, dict[str, Path]]:
    first = [*map(Path, spec.prepend)]
    return read_source(named_path(spec.kernel), [*map(Path, spec.include_dirs)], first)


def read_kernel(source: Source, defines: Mapping[str, object], name: str | None) -> Kernel:
    code, unit = _read(source.text, tuple(defines.items()))
    names = tuple(unit.kernels)
    if not names:
        raise _no_kernel(source, code)
    if name is None and len(names) > 1:
        raise KernelChoiceError(
            f"{source.main} has {len(names)} kernels: {', '.join(names)}. Choose with ",
            Remedy(option="kernel_name"),
            ".",
            kernel_names=names,
        )
    if name is not None and name not in names:
        raise KernelChoiceError(
            f"{source.main} has no kernel named '{name}'. {nearest(name, names)}",
            kernel_names=names,
        )
    function = unit.kernels[name or names[0]]
    structs: dict[str, dict[str, str]] = {}
    for arg in function.args:
        try:
            structs |= unit.structs_in(arg.type)
        except LookupError as error:
            advice = how_to_define(error.name) if isinstance(error, UndefinedTypeError) else ()
            message = f"argument {arg.name}: {error}"
            raise _failure(source, code, function.line, message, advice) from None
    return Kernel(unit, function, follow(unit, function), structs)


def _no_kernel(source: Source, code: Code) -> BuildError:
    written = re.search(r"\b(__)?kernel\b", without_comments(source.text))
    if not written:
        return _failure(source, code, 1, "there is no kernel. A kernel starts with 'kernel void'.")
    line = source.text.count("\n", 0, written.start()) + 1
    define = Remedy(option="defines", name="NAME")
    advice = ("Check its brackets, and whether an #if around it needs ", define, ".")
    return _failure(source, code, line, "no kernel could be read", advice)


def _failure(
    source: Source, code: Code, line: int, message: str, advice: Sentence = ()
) -> BuildError:
    """An #error or a missing header is the likelier cause, so those come first."""
    diagnostics = []
    for number, text in [*code.obstacles[:10], (line, message)]:
        file, at = source.locate(number)
        diagnostics.append(Diagnostic(file=file, line=at, column=1, severity="error", message=text))
    diagnostics[-1] = diagnostics[-1].model_copy(update={"advice": advice})
    return BuildError.listing(diagnostics)
