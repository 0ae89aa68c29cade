"""Finds PoCL a cache that it can write to.

It compiles through files in the user's cache. Without them it lists no device or builds nothing.
"""

import contextlib
import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

LEAST_FREE_BYTES = 16 << 20


def _has_room(folder: Path) -> bool:
    try:
        there = next(path for path in (folder, *folder.parents) if path.exists())
        return (
            there.is_dir()
            and os.access(there, os.W_OK)
            and shutil.disk_usage(there).free >= LEAST_FREE_BYTES
        )
    except OSError:
        return False


def _unusable_cache(environment: Mapping[str, str]) -> Path | None:
    """The folder that PoCL would use here, if that is read-only or its disk is full."""
    cache = environment.get("XDG_CACHE_HOME") or Path(environment.get("HOME", "/tmp"), ".cache")
    folder = Path(environment.get("POCL_CACHE_DIR") or Path(cache, "pocl", "kcache")).absolute()
    return None if sys.platform == "win32" or _has_room(folder) else folder


@functools.cache
def _spare() -> tempfile.TemporaryDirectory[str] | None:
    """One for all of this process's children. It goes when the process ends."""
    for parent in (os.environ.get("TMPDIR"), "/tmp", "/dev/shm"):
        if parent and _has_room(Path(parent)):
            with contextlib.suppress(OSError):
                return tempfile.TemporaryDirectory(
                    prefix="clviz-pocl-", dir=parent, ignore_cleanup_errors=True
                )
    return None


def with_usable_cache(environment: Mapping[str, str]) -> dict[str, str]:
    spare = _spare() if _unusable_cache(environment) else None
    return {**environment, "POCL_CACHE_DIR": spare.name} if spare else dict(environment)


def explain_no_room(environment: Mapping[str, str]) -> str:
    """For a failure that gives no cause: the disk may have filled since the child started."""
    if folder := _unusable_cache(environment):
        return (
            f"The driver failed, most likely because it cannot write to {folder}. Free some "
            "space, and try again."
        )
    return ""
