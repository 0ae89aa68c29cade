"""Keeps expected outputs, in memory and on disk, so that each is computed once."""

import contextlib
import hashlib
import json
import threading
import zipfile

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.paths import atomic_write, cache_dir, prune
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.planning.names import GROUP_NAMES

MEMORY_BYTES = 256 << 20
DISK_BYTES = 512 << 20
_DEVICE_NAMES = frozenset({"compute_units", "float_lanes", "is_cpu", "chunk"})

_kept: dict[str, dict[str, Array]] = {}
_lock = threading.Lock()


def key_of(program: Program, plan: Plan, function: str, rows: int) -> str:
    """Everything that the function can see. The launch counts only if the code mentions it."""
    code = "".join(program.python.values())
    of_the_launch = GROUP_NAMES | _DEVICE_NAMES | set(plan.spec.defines)
    names = {name: v for name, v in plan.names.items() if name not in of_the_launch or name in code}
    buffers = {
        name: (buffer.type, buffer.length, buffer.image, str(buffer.init), buffer.data_key)
        for name, buffer in plan.buffers.items()
        if name in code
    }
    args = [arg for launch in plan.launches for arg in launch.args]
    values = [(arg.name, arg.values) for arg in args if arg.values and arg.name in code]
    outputs = {
        name: (output.type, output.count, output.rows, output.recorded)
        for name, output in plan.outputs.items()
    }
    seen = [function, rows, program.python, names, plan.structs, buffers, values, outputs]
    return hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:32]


def fetch(key: str) -> dict[str, Array] | None:
    with _lock:
        values = _kept.get(key)
    if values is None:
        path = cache_dir() / "references" / f"{key}.npz"
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                values = {name: stored[name] for name in stored}
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
    keep(key, values, on_disk=False)
    return values


def _held_bytes() -> int:
    return sum(array.nbytes for values in _kept.values() for array in values.values())


def keep(key: str, values: dict[str, Array], on_disk: bool) -> None:
    for array in values.values():
        array.flags.writeable = False  # shared between runs
    with _lock:
        _kept.pop(key, None)
        _kept[key] = values
        while len(_kept) > 1 and _held_bytes() > MEMORY_BYTES:
            del _kept[next(iter(_kept))]
    if on_disk:
        folder = cache_dir() / "references"
        # A cache that cannot be written is only slower.
        with contextlib.suppress(OSError, InputError):
            folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(folder / f"{key}.npz", durable=False) as file:
                np.savez(file, allow_pickle=False, **values)
            prune(folder, "*.npz", DISK_BYTES)
