"""Reads everything that a run needs into a `Program`. Nothing is executed."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from clviz.model.base import Array
from clviz.model.errors import BuildError, InputError, nearest
from clviz.model.guesswork import Fact
from clviz.model.manifest import BUFFER_ROLES, Manifest
from clviz.model.program import Program, Source
from clviz.model.reading import Reading
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec
from clviz.model.types import DType, components, dtype_of
from clviz.reader.data import Data, from_caller, from_file
from clviz.reader.data.contents import asking_about
from clviz.reader.library import built_ins
from clviz.reader.locate import find_manifest, named_path, settle_manifest, settle_spec
from clviz.reader.origins import with_origins
from clviz.reader.picture_sizes import with_picture_sizes
from clviz.reader.settings import apply_settings
from clviz.reader.sizes import items_for_data, with_legal_work_group
from clviz.reader.source import read_source, without_comments
from clviz.reader.text import read_text

Arrays = Mapping[str, ArrayLike]
_NONE: Arrays = {}


def load_program(
    spec: Spec, *, arrays: Arrays = _NONE, expected: Arrays = _NONE
) -> tuple[Program, Spec]:
    """The program, and the spec as it will run.

    That has the item count which the data sets, and -D and -I taken out of its build options.
    """
    spec = settle_spec(spec)
    path = named_path(spec.kernel)
    if path.suffix.lower() == ".clviz" or spec.launch:
        return _kept(path, spec, arrays, expected)
    found = find_manifest(path, spec.kernel_name)
    program = _described(path, *found, spec, arrays) if found else _guessed(path, spec, arrays)
    manifest = _with_arrays(program.manifest, arrays)
    folder = path.parent
    program = with_origins(program, spec, arrays)
    if spec.items is None:
        # A manifest that states its item count knows its own files.
        stated = not program.guessed and "items" in manifest.defaults.model_fields_set
        data = {
            name: values
            for name, values in program.data.items()
            if not stated or name in arrays or f"{name}.init" in spec.params
        }
        spec = spec.model_copy(update={"items": items_for_data(manifest, spec, data)})
    files = dict.fromkeys(function.rpartition(":")[0] for function in manifest.python_functions)
    wanted = _expected(manifest, folder, expected)
    program = dataclasses.replace(
        program,
        manifest=with_legal_work_group(manifest, spec) if program.guessed else manifest,
        python={name: read_text(folder / name).text for name in files},
        expected=_values(wanted),
        readings=program.readings | _readings(wanted, ".expected"),
    )
    return program, spec


def _kept(path: Path, spec: Spec, arrays: Arrays, expected: Arrays) -> tuple[Program, Spec]:
    from clviz.reader.kept import load_kept  # which a run from a manifest has no use for

    program = load_kept(path, spec.launch or spec.kernel_name)
    manifest = apply_settings(program.manifest, spec.params, path.parent, guessed=False)
    read = _data(manifest, path.parent, arrays)
    manifest, _ = with_picture_sizes(manifest, spec, read, guessed=False)
    given = _values(read)
    wanted = _expected(manifest, path.parent, expected)
    captured = program.expected
    # Other inputs give other results, which the capture knows nothing of.
    if given or arrays or spec.params or spec.items not in (None, manifest.defaults.items):
        captured = {}
    still_captured = {name for name, arg in manifest.args.items() if arg.init is None}
    program = dataclasses.replace(
        program,
        manifest=_with_arrays(manifest, arrays),
        data={name: program.data[name] for name in program.data if name in still_captured} | given,
        expected=captured | _values(wanted),
        readings=_readings(read) | _readings(wanted, ".expected"),
    )
    return with_origins(program, spec, arrays), spec.model_copy(update={"launch": program.name})


def _described(opened: Path, path: Path, manifest: Manifest, spec: Spec, arrays: Arrays) -> Program:
    folder = path.parent
    manifest = apply_settings(settle_manifest(manifest, folder), spec.params, folder, guessed=False)
    include_dirs = [
        *map(Path, spec.include_dirs),
        *(folder / name for name in manifest.include_dirs),
    ]
    *first, main = (folder / name for name in manifest.sources)
    source, paths = read_source(main, include_dirs, [*map(Path, spec.prepend), *first])
    _refuse_clashes(manifest, spec)
    data = _data(manifest, folder, arrays)
    manifest, _ = with_picture_sizes(manifest, spec, data, guessed=False)
    return Program(
        name=path.stem,
        manifest=manifest,
        source=source,
        data=_values(data),
        readings=_readings(data),
        paths=paths,
        manifest_path=path,
        # Python that --set names is the user's own, and must not pass as a built-in's.
        built_in=path in built_ins().values() and not _names_python(spec),
        kernel_names=() if opened == path else _kernel_names(source),
    )


def _guessed(path: Path, spec: Spec, arrays: Arrays) -> Program:
    # Imported late: a run from a manifest has no use for the preprocessor.
    from clviz.reader.guess.doubts import guesswork_of
    from clviz.reader.guess.kernel import KernelChoiceError, bare_source, read_kernel
    from clviz.reader.guess.proposal import Proposal

    source, paths = bare_source(spec)
    try:
        kernel = read_kernel(source, spec.defines, spec.kernel_name)
    except (BuildError, KernelChoiceError) as error:
        if isinstance(error, KernelChoiceError) and not spec.kernel_name:
            raise
        raise asking(error, spec) from None
    proposal = Proposal(kernel, path.name, spec)
    manifest = apply_settings(proposal.manifest(), spec.params, path.parent, guessed=True)
    data = _data(manifest, path.parent, arrays)
    if data:  # reading it took the types; now its shapes improve the guess
        proposal = Proposal(kernel, path.name, spec, data)
        manifest = apply_settings(proposal.manifest(), spec.params, path.parent, guessed=True)
    _refuse_clashes(manifest, spec)
    manifest, givers = with_picture_sizes(manifest, spec, data, guessed=True)
    for side, name in givers.items():
        proposal.facts[side] = Fact(origin="derived", reason=f"The picture for {name} gives it.")
    names = tuple(kernel.unit.kernels)
    return Program(
        name=path.stem if len(names) == 1 else f"{path.stem}.{kernel.function.name}",
        manifest=manifest,
        source=source,
        data=_values(data),
        readings=_readings(data),
        paths=paths,
        guessed=True,
        kernel_names=names,
        guesswork=guesswork_of(proposal),
    )


def asking(error: InputError, spec: Spec) -> InputError:
    """For a bare kernel that cannot run yet: all that its host would give it, if that is why."""
    from clviz.reader.guess.questions import with_questions  # late, as it loads libclang

    return with_questions(error, spec)


def _names_python(spec: Spec) -> bool:
    inits = (str(value).strip() for key, value in spec.params.items() if key.endswith(".init"))
    return any(text.startswith("python") or ".py:" in text for text in inits)


def _kernel_names(source: Source) -> tuple[str, ...]:
    pattern = r"\b(?:__)?kernel\b[^;{}]{0,300}?\bvoid\s+(?!__attribute)(\w+)\s*\("
    return tuple(dict.fromkeys(re.findall(pattern, without_comments(source.text))))


def _refuse_clashes(manifest: Manifest, spec: Spec) -> None:
    for name, value in spec.defines.items():
        if name in manifest.params:
            remedy = Remedy(option="params", name=name, value=value)
            raise InputError(f"{name} is a parameter, not a define. Use ", remedy, ".")


def _dtype(manifest: Manifest, arg: str) -> DType:
    return dtype_of(manifest.args[arg].type, manifest.structs)


def _data(manifest: Manifest, folder: Path, arrays: Arrays) -> dict[str, Data]:
    buffers = {name: arg for name, arg in manifest.args.items() if arg.role in BUFFER_ROLES}
    scalars = [
        name
        for name, arg in manifest.args.items()
        if arg.role == "scalar" and name not in manifest.params
    ]
    if unknown := [name for name in arrays if name not in [*buffers, *scalars]]:
        if unknown[0] in manifest.args:
            raise InputError(
                f"{unknown[0]} is not a buffer, so it takes a number and not an array."
            )
        raise InputError(
            f"There is no buffer '{unknown[0]}' to take an array. {nearest(unknown[0], buffers)}"
        )
    data = {}
    for name, arg in buffers.items():
        if name in arrays:
            data[name] = from_caller(arrays[name], _dtype(manifest, name), f"The array for {name}")
        elif arg.init and arg.init.kind == "file":
            with asking_about(name, arg.init, folder / str(arg.init.path)):
                data[name] = from_file(arg.init, folder, _dtype(manifest, name))
    return data


def _values(data: Mapping[str, Data]) -> dict[str, Array]:
    return {name: each.values for name, each in data.items()}


def _readings(data: Mapping[str, Data], suffix: str = "") -> dict[str, Reading]:
    return {name + suffix: each.reading for name, each in data.items()}


def _with_arrays(manifest: Manifest, arrays: Arrays) -> Manifest:
    """The caller's array replaces a buffer's initial data. An output is then updated in place."""
    args = dict(manifest.args)
    for name in arrays:
        if args[name].role == "scalar":  # a vector or a struct
            given = from_caller(arrays[name], _dtype(manifest, name), f"The value of {name}").values
            value = tuple(number for _, part in components(given) for number in part.tolist())
            args[name] = args[name].model_copy(update={"value": value})
            continue
        role = "inout" if args[name].role == "output" else args[name].role
        args[name] = args[name].model_copy(update={"init": None, "role": role})
    return manifest.model_copy(update={"args": args})


def _expected(manifest: Manifest, folder: Path, given: Arrays) -> dict[str, Data]:
    outputs = manifest.read_back
    files = manifest.reference.files if manifest.reference else {}
    if unknown := [name for name in given if name not in outputs]:
        raise InputError(
            f"There is no output '{unknown[0]}' to compare with. {nearest(unknown[0], outputs)}"
        )
    expected = {}
    for name, output in outputs.items():
        dtype = _dtype(manifest, output.arg or name)
        if name in given:
            expected[name] = from_caller(given[name], dtype, f"The expected {name}")
        elif name in files:
            with asking_about(f"{name}.expected", files[name], folder / str(files[name].path)):
                expected[name] = from_file(files[name], folder, dtype)
    return expected
