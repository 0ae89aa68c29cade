"""Reads a sweep's kernels before anything runs, so that an edit in mid-sweep changes nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import ConsentError, InputError, StoppedError
from clviz.model.program import Program
from clviz.model.spec import OPTIONS, Spec
from clviz.reader.load import load_program
from clviz.runs.preparing import require_consent

Loader: TypeAlias = Callable[[Spec], tuple[Program, Spec]]
# These reach the planner and the engine only, so specs that differ in nothing else share a program.
_RUN_ONLY = frozenset(name for name, option in OPTIONS.items() if not option.affects_reading)


@dataclass(frozen=True)
class Loaded:
    """A point's program, and its spec as reading the files left it."""

    program: Program
    spec: Spec


def are_alike(a: Program, b: Program) -> bool:
    same_text = (a.manifest, a.source, a.python) == (b.manifest, b.source, b.python)
    return same_text and _same_arrays(a.data, b.data) and _same_arrays(a.expected, b.expected)


def _same_arrays(a: dict[str, Array], b: dict[str, Array]) -> bool:
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


def load_all(
    specs: Sequence[Spec], loader: Loader | None, allow_python: bool, stopped: Callable[[], bool]
) -> list[Loaded | InputError]:
    """A kernel that loads for none of its specs is bad input. Otherwise the rest get a reason."""
    variants: dict[str, tuple[Spec, Loaded | InputError]] = {}
    latest: dict[str, Program] = {}
    found: list[Loaded | InputError] = []
    for spec in specs:
        if stopped():
            raise StoppedError("Stopped.")
        key = repr([value for name, value in spec if name not in _RUN_ONLY])
        # Data sets a missing item count, and a guess picks a work-group that divides the count.
        earlier = latest.get(spec.kernel)
        if spec.items is None or (spec.work_group is None and (earlier is None or earlier.guessed)):
            key += repr((spec.items, spec.steps))
        if key not in variants:
            try:
                program, resolved = (loader or load_program)(spec)
                if spec.kernel not in latest or not are_alike(program, latest[spec.kernel]):
                    latest[spec.kernel] = program
                variants[key] = spec, Loaded(latest[spec.kernel], resolved)
            except ConsentError:
                raise
            except InputError as error:
                variants[key] = spec, error
        first, loaded = variants[key]
        if isinstance(loaded, Loaded):
            require_consent(loaded.program, loaded.spec, allow_python)
            own = {
                name: getattr(spec, name)
                for name in _RUN_ONLY
                if getattr(spec, name) != getattr(first, name)
            }
            loaded = Loaded(loaded.program, loaded.spec.model_copy(update=own))
        found.append(loaded)
    for spec, each in zip(specs, found, strict=True):
        if isinstance(each, InputError) and spec.kernel not in latest:
            raise each
    return found


def short_names(kernels: Sequence[str]) -> dict[str, str]:
    """File names without their folders, unless two would then look the same."""
    names = {kernel: Path(kernel).name.removesuffix(".toml") for kernel in kernels}
    taken = list(names.values())
    return {kernel: name if taken.count(name) == 1 else kernel for kernel, name in names.items()}
