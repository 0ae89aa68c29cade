"""Keeps copies of unsaved work, so that a crash or a careless Quit loses nothing."""

import contextlib
import dataclasses
import hashlib
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from clviz.model.errors import InputError
from clviz.model.paths import state_dir
from clviz.model.run import BaseRun
from clviz.reader.archive import SUFFIX
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle

BUDGET_BYTES = 1 << 30
_CLOSED = "closed"  # a file that a window leaves when it ends in good order
_REST = f"rest{SUFFIX}"  # sweeps, studies and bookmarks


def _root() -> Path:
    return state_dir() / "unsaved"


def _process_stamp(pid: int | None = None) -> str:
    """With the start time, because process numbers are used again."""
    process = psutil.Process(pid)
    return f"{process.pid}-{(process.create_time() - psutil.boot_time()) * 100:.0f}"


def _in_use(folder: Path) -> bool:
    try:
        pid = int(folder.name.split("-")[0])
        same_process = folder.name.startswith(f"{_process_stamp(pid)}-")
        alive = same_process and psutil.Process(pid).status() != "zombie"
    except (ValueError, psutil.Error):
        return False
    return alive and not (folder / _CLOSED).exists()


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
        self._folder = self._root / f"{_process_stamp()}-{secrets.token_hex(4)}"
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
                    self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    save_bundle(self._folder / name, part, durable=False)
                    self._written[name] = part
        except (OSError, InputError):
            return False
        return whole

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if self._written:
                (self._folder / _CLOSED).touch()
            else:
                shutil.rmtree(self._folder)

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
