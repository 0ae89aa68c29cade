"""Keeps copies of unsaved work, so that a crash or a careless Quit loses nothing."""

import contextlib
import dataclasses
import hashlib
import os
import secrets
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import filelock

from clviz.model.errors import InputError
from clviz.model.paths import state_dir
from clviz.model.run import BaseRun
from clviz.reader.archive import SUFFIX
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle

BUDGET_BYTES = 1 << 30
_CLOSED = "closed"  # a file that a window leaves when it ends in good order
_OWNED = "lock"
_REST = f"rest{SUFFIX}"  # sweeps, studies and bookmarks


def _root() -> Path:
    return state_dir() / "unsaved"


def _in_use(folder: Path) -> bool:
    """Its window holds a lock, which the system frees however the process ends."""
    if (folder / _CLOSED).exists():
        return False
    try:
        with filelock.FileLock(folder / _OWNED, blocking=False):
            return False
    except filelock.Timeout:
        return True
    except (OSError, NotImplementedError):  # a file system with no locks
        return False


class _Copy(NamedTuple):
    """One run file among the spare copies."""

    path: Path
    size_bytes: int
    modified_s: float


def _copies(folder: Path, pattern: str = f"*{SUFFIX}") -> list[_Copy]:
    """Oldest first. Another window may be deleting them meanwhile."""
    found = []
    for path in folder.glob(pattern):
        with contextlib.suppress(OSError):
            status = path.stat()
            found.append(_Copy(path, status.st_size, status.st_mtime))
    return sorted(found, key=lambda copy: copy.modified_s)


def _file_name(run: BaseRun) -> str:
    """A key may have come from someone else's file, so it is no file name itself."""
    digest = hashlib.sha256(ascii(run.key).encode()).hexdigest()
    return f"run-{digest[:16]}{SUFFIX}"


def _size_bytes(run: BaseRun) -> int:
    arrays = (*run.records.values(), *run.expected.values(), *run.inputs)
    return run.events.size_bytes + sum(array.nbytes for array in arrays)


class SpareCopies:
    """One window's copies: a file for each run, so that a new run rewrites no other."""

    def __init__(self, budget_bytes: int = BUDGET_BYTES) -> None:
        self._root = _root()
        self._budget_bytes = budget_bytes
        self._folder = self._root / f"{os.getpid()}-held-{secrets.token_hex(4)}"
        self._lock = filelock.FileLock(self._folder / _OWNED, thread_local=False)
        self._written: dict[str, Bundle] = {}

    def keep(self, unsaved: Bundle) -> bool:
        """Make the copies match `unsaved`.

        False if some of it is over the budget, or could not be written.
        """
        wanted = {}
        room = self._budget_bytes
        rest = dataclasses.replace(unsaved, runs=())
        if rest != Bundle():
            wanted[_REST] = rest
        whole = True
        for run in reversed(unsaved.runs):  # the newest have the first claim
            if _size_bytes(run) > room:
                whole = False
                continue
            room -= _size_bytes(run)
            wanted[_file_name(run)] = Bundle(runs=(run,))
        try:
            for name in set(self._written) - set(wanted):
                del self._written[name]
                (self._folder / name).unlink(missing_ok=True)
            self._make_room(self._budget_bytes - room)
            for name, part in reversed(wanted.items()):
                if self._written.get(name) != part or not (self._folder / name).exists():
                    self._own_folder()
                    save_bundle(self._folder / name, part, durable=False)
                    self._written[name] = part
        except (OSError, InputError):
            return False
        return whole

    @property
    def folder(self) -> Path:
        return self._folder

    def _own_folder(self) -> None:
        if not (self._folder / _OWNED).exists():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.release(force=True)
            with contextlib.suppress(NotImplementedError):
                self._lock.acquire(timeout=1)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if self._written:
                (self._folder / _CLOSED).touch()
        self._lock.release(force=True)
        if not self._written:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _make_room(self, needed_bytes: int) -> None:
        """At the expense of the oldest copies that other windows left."""
        copies = _copies(self._root, f"*/*{SUFFIX}")
        others = [copy for copy in copies if copy.path.parent != self._folder]
        excess = sum(copy.size_bytes for copy in others) + needed_bytes - self._budget_bytes
        # Sweeps and bookmarks are small and slow to make again, so they go last.
        for copy in sorted(others, key=lambda copy: copy.path.name == _REST):
            if excess > 0:
                copy.path.unlink(missing_ok=True)
                excess -= copy.size_bytes


def keep_for_recovery(bundle: Bundle) -> Path | None:
    """For a command whose save has failed. Gives the folder, if all of it could be kept."""
    copies = SpareCopies()
    is_whole = copies.keep(bundle)
    copies.close()
    return copies.folder if is_whole else None


def keep_anywhere(bundle: Bundle) -> Path | None:
    """In the system's temporary folder, which may be on another disk."""
    try:
        folder = Path(tempfile.mkdtemp(prefix="clviz-unsaved-"))
    except OSError:
        return None
    try:
        save_bundle(folder / f"results{SUFFIX}", bundle)
    except InputError:
        shutil.rmtree(folder, ignore_errors=True)
        return None
    return folder / f"results{SUFFIX}"


@dataclass(frozen=True)
class Leftover:
    """What one earlier window left unsaved."""

    folder: Path
    crashed: bool
    runs: int
    has_more: bool  # sweeps, studies or bookmarks
    size_bytes: int
    modified_s: float

    def load(self) -> tuple[Bundle, list[str]]:
        """All that can be read, and the reason for each part that cannot."""
        runs = list[BaseRun]()
        rest = Bundle()
        problems = []
        for copy in _copies(self.folder):
            try:
                part = load_bundle(copy.path)
            except InputError as error:
                problems.append(str(error))
                continue
            runs += part.runs
            if copy.path.name == _REST:
                rest = part
        runs.sort(key=lambda run: run.created)
        return dataclasses.replace(rest, runs=tuple(runs)), problems

    def mark_offered(self) -> None:
        """It stays on disk, but the next start does not ask about it again."""
        with contextlib.suppress(OSError):
            (self.folder / _CLOSED).touch()

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def leftovers() -> list[Leftover]:
    """Newest first. The folders of windows that are still open are left alone."""
    found = []
    for folder in _root().glob("*-*-*"):
        if _in_use(folder):
            continue
        for scratch in folder.glob(".*.tmp"):  # a copy that was being written at the crash
            with contextlib.suppress(OSError):
                scratch.unlink()
        copies = _copies(folder)
        if not copies:
            shutil.rmtree(folder, ignore_errors=True)
            continue
        leftover = Leftover(
            folder,
            crashed=not (folder / _CLOSED).exists(),
            runs=sum(copy.path.name != _REST for copy in copies),
            has_more=any(copy.path.name == _REST for copy in copies),
            size_bytes=sum(copy.size_bytes for copy in copies),
            modified_s=copies[-1].modified_s,
        )
        found.append(leftover)
    return sorted(found, key=lambda leftover: leftover.modified_s, reverse=True)
