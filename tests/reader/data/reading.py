"""Reads a data file as a buffer of some type would."""

import tempfile
from pathlib import Path

from clviz.model.manifest import Init
from clviz.model.types import dtype_of
from clviz.reader.data import from_file


def read(path, type_name="float", structs=None, **options):
    init = Init(kind="file", path=str(path), **options)
    return from_file(init, Path(), dtype_of(type_name, structs or {}))


def read_table(text, type_name="float", encoding="utf-8", name="d.csv", **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return read(path, type_name, **options)
