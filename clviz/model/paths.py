"""Where clviz keeps things, and how it writes them safely."""

import contextlib
import glob
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import platformdirs

from clviz.model.errors import InputError

ABANDONED_AFTER_S = 120
_OPEN_FILES = "/proc/self/fd"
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


def _refusal(path: Path, why: str) -> InputError:
    return InputError(f"Cannot write {path}: {why}.")


def _target_of(path: Path) -> Path:
    """Behind any link. Renaming over a device, such as /dev/null, would destroy it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not path.is_file():
        raise _refusal(path, "it is a device or a pipe. Give the name of a file")
    return Path(os.path.realpath(path))


def check_can_write(path: Path) -> None:
    """By trying, since permissions say nothing of a read-only mount or a disk that is full."""
    try:
        target = _target_of(path)
        if not target.parent.is_dir():
            raise _refusal(path, f"the folder {target.parent} does not exist")
        if not os.access(target.parent, os.W_OK):
            raise _refusal(path, f"the folder {target.parent} is read-only")
        if target.exists() and not os.access(target, os.W_OK):
            raise _refusal(path, "it is read-only")
        with tempfile.TemporaryFile(dir=target.parent, buffering=0) as trial:
            trial.write(b"0")
    except (OSError, ValueError) as error:
        raise _refusal(path, str(getattr(error, "strerror", None) or error)) from None


@contextlib.contextmanager
def atomic_write(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Write beside `path` and rename over it: a full disk or a kill leaves the old file whole."""
    scratch = None
    try:
        target = _target_of(path)
        stem = f".{target.name[:50]}."
        _remove_abandoned(target.parent, stem)
        scratch = target.with_name(f"{stem}{secrets.token_hex(4)}.tmp")
        with _scratch_file(scratch) as file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. Try another folder."
        ) from error
    finally:
        if scratch:
            with contextlib.suppress(OSError):
                scratch.unlink()


@contextlib.contextmanager
def _scratch_file(path: Path) -> Iterator[BinaryIO]:
    """Where the system allows, it has no name until it is whole, so a kill leaves nothing."""
    descriptor = None
    if sys.platform == "linux" and Path(_OPEN_FILES).is_dir():
        with contextlib.suppress(OSError):  # a network's file system may not
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    if descriptor is None:
        with path.open("wb") as file:
            yield file
        return
    # The opener keeps a name on the file object, which some libraries ask for.
    with open(path, "w+b", opener=lambda *_: descriptor) as file:
        yield file
        try:
            os.link(f"{_OPEN_FILES}/{descriptor}", path, src_dir_fd=descriptor)
        except OSError:  # a sandbox may allow the one call and not the other
            file.seek(0)
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
                copy.flush()
                os.fsync(copy.fileno())


def _remove_abandoned(folder: Path, stem: str) -> None:
    """What killed saves of this file left. One that is under way was written to a moment ago."""
    for scratch in folder.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 8}.tmp"):
        with contextlib.suppress(OSError):
            if time.time() - scratch.stat().st_mtime > ABANDONED_AFTER_S:
                scratch.unlink()


def prune(folder: Path, pattern: str, budget_bytes: int) -> None:
    """Delete the oldest matching files until the rest fit the budget."""
    with contextlib.suppress(OSError):
        used = 0
        for file in sorted(folder.glob(pattern), key=lambda f: f.stat().st_mtime, reverse=True):
            used += file.stat().st_size
            if used > budget_bytes:
                file.unlink()
