"""Reads everything that a run needs into a `Program`."""

from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from clviz.model.errors import InputError, nearest
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.reader.library import built_ins
from clviz.reader.manifest_file import read_manifest
from clviz.reader.source import read_source
from clviz.reader.text import read_text


def load_program(
    spec: Spec, *, arrays: Mapping[str, ArrayLike] = {}, expected: Mapping[str, ArrayLike] = {}
) -> tuple[Program, Spec]:
    known = built_ins()
    path = known.get(spec.kernel, Path(spec.kernel).absolute())
    if path.suffix != ".toml":
        raise InputError(f"There is no built-in kernel '{spec.kernel}'. {nearest(spec.kernel, known)}")
    manifest, folder = read_manifest(path), path.parent
    source, paths = read_source(folder / manifest.source, [folder / name for name in manifest.include_dirs])
    files = {function.rpartition(":")[0] for function in manifest.python_functions}
    python = {name: read_text(folder / name).text for name in files}
    built_in = spec.kernel in known
    return Program(path.stem, manifest, source, python, paths=paths, manifest_path=path, built_in=built_in), spec
