"""The built-in kernels, and copies of them to start from."""

import re
from pathlib import Path
from typing import Any

from clviz.model.errors import InputError, nearest
from clviz.model.paths import bundled
from clviz.reader.manifest_file import read_manifest
from clviz.reader.source import read_source
from clviz.reader.text import TextFile, read_text, write_text


def built_ins() -> dict[str, Path]:
    """Each built-in's manifest, by name, family by family."""
    paths = bundled("kernels").glob("*/*.toml")
    return {path.stem: path for path in sorted(paths, key=lambda path: (path.parent, path.stem))}


def unused_path(folder: Path, stem: str, suffix: str = "") -> Path:
    path = folder / f"{stem}{suffix}"
    number = 1
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}{suffix}"
    return path


def copy_built_in(name: str, folder: Path) -> Path:
    """Copy a built-in and the files that it needs into a new folder inside `folder`.

    Returns the new manifest.
    """
    import tomlkit  # late, to keep start-up short

    known = built_ins()
    if name not in known:
        raise InputError(f"There is no built-in kernel '{name}'. {nearest(name, known)}")
    manifest = read_manifest(known[name])
    home = known[name].parent
    _, paths = read_source(
        home / manifest.sources[-1], [home / each for each in manifest.include_dirs]
    )
    target = unused_path(folder.absolute(), name)
    try:
        target.mkdir(parents=True)
    except OSError as error:
        raise InputError(
            f"Could not make {target}: {error.strerror}. Try another folder."
        ) from None
    # The source takes the manifest's name, so that opening either one finds the other.
    main, *headers = paths.values()
    copies = {main: f"{name}.cl"} | {header: header.name for header in headers}
    python = {function.rpartition(":")[0] for function in manifest.python_functions}
    text = read_text(known[name]).text
    for file in python:
        text = text.replace(f"{file}:", f"{Path(file).name}:")
    document: Any = tomlkit.parse(text)
    document["source"] = copies[main]
    document.pop("include_dirs", None)
    for path, copy in (copies | {home / file: Path(file).name for file in python}).items():
        flat = _flatten_includes(read_text(path).text, set(copies.values()))
        write_text(target / copy, TextFile(flat))
    write_text(target / f"{name}.toml", TextFile(tomlkit.dumps(document)))
    return target / f"{name}.toml"


def _flatten_includes(text: str, names: set[str]) -> str:
    return re.sub(
        r'(#\s*include\s*")[^"\n]*/([^"\n]+)"',
        lambda m: f'{m[1]}{m[2]}"' if m[2] in names else m[0],
        text,
    )
