"""Where clviz keeps things, and how it writes them safely."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import platformdirs

from clviz.model.errors import InputError

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(name: str) -> Path:
    """`kernels` or `resources`: inside the package in a wheel, beside it in a checkout."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent / name


def cache_dir() -> Path:
    return platformdirs.user_cache_path("clviz")


def config_dir() -> Path:
    return platformdirs.user_config_path("clviz")


def data_dir() -> Path:
    return platformdirs.user_data_path("clviz")


def state_dir() -> Path:
    return platformdirs.user_state_path("clviz")


@contextlib.contextmanager
def atomic_write(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Write beside `path` and rename over it: a full disk or a kill leaves the old file whole."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with scratch.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. Try another folder."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def prune(folder: Path, pattern: str, budget_bytes: int) -> None:
    """Delete the oldest matching files until the rest fit the budget."""
    with contextlib.suppress(OSError):
        used = 0
        for file in sorted(folder.glob(pattern), key=lambda f: f.stat().st_mtime, reverse=True):
            used += file.stat().st_size
            if used > budget_bytes:
                file.unlink()
