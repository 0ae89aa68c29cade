"""Turns what the user named into files: a built-in, a manifest, or a source with or without one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clviz.model.errors import InputError, nearest
from clviz.model.manifest import Manifest
from clviz.model.options import sorted_options
from clviz.model.shell_words import split_words
from clviz.model.spec import Spec
from clviz.reader.library import built_ins
from clviz.reader.manifest_file import read_manifest
from clviz.reader.text import is_file


def named_path(kernel: str) -> Path:
    known = built_ins()
    if kernel in known:
        return known[kernel]
    path = Path(kernel).expanduser() if kernel.startswith("~/") else Path(kernel)
    if re.fullmatch(r"[\w-]*", kernel) and not is_file(path):
        raise InputError(
            f"'{kernel}' is not a built-in kernel, a .cl file or a manifest. "
            f"{nearest(kernel, known)}"
        )
    return path.absolute()


def manifest_beside(source: Path, kernel_name: str | None = None) -> Path:
    return source.parent / ".".join(filter(None, (source.stem, kernel_name, "toml")))


def find_manifest(path: Path, kernel_name: str | None) -> tuple[Path, Manifest] | None:
    """None if the launch has to be guessed."""
    if path.suffix.lower() == ".toml":
        manifest = read_manifest(path)
        launched = [launch.kernel for launch in manifest.launches]
        if kernel_name and kernel_name not in launched:
            raise InputError(
                f"{path.name} launches {', '.join(launched)}, not {kernel_name}. Open "
                f"{manifest.sources[-1]}."
            )
        return path, manifest
    candidates = dict.fromkeys((manifest_beside(path, kernel_name), manifest_beside(path)))
    for beside in filter(is_file, candidates):
        manifest = read_manifest(beside)
        sources = filter(is_file, (beside.parent / name for name in manifest.sources))
        if is_file(path) and not any(map(path.samefile, sources)):
            raise InputError(
                f"{beside} is for {manifest.sources[-1]}. "
                f'To use it here, write source = "{path.name}" in it.'
            )
        if not kernel_name or any(launch.kernel == kernel_name for launch in manifest.launches):
            return beside, manifest
    return None


def _split_options(options: Iterable[str]) -> dict[str, Any]:
    try:
        return sorted_options([word for option in options for word in split_words(option)])
    except ValueError:
        raise InputError(
            "The build options have a quote that is never closed. Close it or remove it."
        ) from None


def settle_manifest(manifest: Manifest, folder: Path) -> Manifest:
    """Take -D and -I out of the options, and give a reference kernel its whole path."""
    options = _split_options(manifest.options)
    reference = manifest.reference
    if reference and reference.kernel and reference.kernel not in built_ins():
        reference = reference.model_copy(update={"kernel": str(folder / reference.kernel)})
    return manifest.model_copy(
        update={
            "options": options["build_options"],
            "defines": options["defines"] | manifest.defines,
            "include_dirs": (*manifest.include_dirs, *options["include_dirs"]),
            "reference": reference,
        }
    )


def settle_spec(spec: Spec) -> Spec:
    """Likewise: drivers split a -D or -I at any space in it."""
    options = _split_options(spec.build_options)
    if not options["defines"] and not options["include_dirs"]:
        return spec
    return spec.but(
        build_options=options["build_options"],
        defines=options["defines"] | spec.defines,
        include_dirs=(*spec.include_dirs, *options["include_dirs"]),
    )
