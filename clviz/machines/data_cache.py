"""The far end's copies of users' data, by digest, so that unchanged data travels once."""

import contextlib
import re
from collections.abc import Mapping

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.paths import atomic_write, cache_dir, prune

BUDGET_BYTES = 4 << 30
_DIGEST = re.compile("[0-9a-f]{64}")


class DataCache:
    """The last request's data is held in memory too, in case the disk will not take it."""

    def __init__(self) -> None:
        self._folder = cache_dir() / "data"
        self._held: dict[str, Array] = {}

    def digests(self) -> list[str]:
        return [path.stem for path in self._folder.glob("*.bin")]

    def whole(
        self, digests: Mapping[str, str], arrays: Mapping[str, Array]
    ) -> dict[str, Array] | None:
        """A request's arrays with those that it only named, or None if one is not here."""
        found = {}
        for name, digest in digests.items():
            array = arrays[name] if name in arrays else self._fetch(digest)
            if array is None:
                return None
            if name in arrays:
                self._keep(digest, array)
            found[name] = array
        if found:
            self._held = {digests[name]: array for name, array in found.items()}
        return {**arrays, **found}

    def _fetch(self, digest: str) -> Array | None:
        if digest in self._held:
            return self._held[digest]
        path = self._folder / f"{digest}.bin"
        with contextlib.suppress(OSError):
            if _DIGEST.fullmatch(digest) and path.is_file():
                path.touch()  # what is used is pruned last
                return np.fromfile(path, np.uint8)
        return None

    def _keep(self, digest: str, array: Array) -> None:
        if not _DIGEST.fullmatch(digest):
            return
        with contextlib.suppress(OSError, InputError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(self._folder / f"{digest}.bin") as file:
                file.write(array.data)
            prune(self._folder, "*.bin", BUDGET_BYTES)
