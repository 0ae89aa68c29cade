"""The runs that the window holds: which is current, and which are ticked for comparison."""

from PySide6.QtCore import QObject, Signal

from clviz.analysis.titles import distinct_titles
from clviz.model.run import BaseRun, Run

AUTO_TICKED = 4
BUDGET_BYTES = 2 << 30
MOST_RUNS = 100


def _work(run: BaseRun) -> object:
    """The same for variants of one built-in, and for edits of one file."""
    if isinstance(run, Run):
        return list(run.outputs), run.program.built_in
    return run.subject


def _is_new_work(run: BaseRun) -> bool:
    """Whether it has just been started from the user's files, or is a whole program's."""
    return not isinstance(run, Run) or bool(run.program.paths) or run.program.captured


class RunList(QObject):
    """The runs, oldest first. Past its budget it drops the oldest that nobody has a use for."""

    changed = Signal()  # anything at all, live snapshots included
    changed_state = Signal()  # the same, but for further snapshots of a run in progress
    current_changed = Signal(object)  # a Run or None; again for each snapshot
    finished = Signal(object)  # a finished Run was added or replaced
    removed = Signal(object)
    dropped = Signal(object)  # removed to stay within the memory budget

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._runs: dict[str, BaseRun] = {}
        self._ticked: dict[str, bool] = {}  # key: whether the user ticked it
        self._current: str | None = None
        self.kept: set[str] = set()  # keys that are never dropped for space
        self._live_key: str | None = None
        self.names: dict[str, str] = {}  # by key: what sets each apart, or the user's own name
        self.changed.connect(self._tell_state)

    @property
    def all(self) -> list[BaseRun]:
        return list(self._runs.values())

    @property
    def ended(self) -> list[BaseRun]:
        return [run for run in self._runs.values() if not run.running]

    @property
    def ticked(self) -> list[BaseRun]:
        return [run for key, run in self._runs.items() if key in self._ticked]

    @property
    def current(self) -> BaseRun | None:
        return self.get(self._current)

    def current_has_ended(self) -> bool:
        return self.current is not None and not self.current.running

    def get(self, key: str | None) -> BaseRun | None:
        return self._runs.get(key or "")

    def put(self, run: BaseRun, show: bool = True) -> None:
        """Replaces any run with its key. With `show`, a new run is ticked and made current."""
        if run.key not in self._runs and show:
            self._current = run.key
            self._tick_new(run)
        is_known = run.key in self._runs
        self._runs[run.key] = run
        if not (is_known and run.running):
            self.names = distinct_titles(self.all)
        if run.key == self._current:
            self.current_changed.emit(run)
        self.changed.emit()
        if not run.running:
            self.finished.emit(run)
            self._make_room()

    def _tick_new(self, run: BaseRun) -> None:
        """Earlier runs give way, unless the user ticked them."""
        automatic = [key for key, by_user in self._ticked.items() if not by_user]
        latest = automatic[1 - AUTO_TICKED :]
        for key in automatic:
            # Beside another kernel's long run, a short one would be a hairline.
            unlike = _is_new_work(run) and _work(self._runs[key]) != _work(run)
            if unlike or key not in latest:
                del self._ticked[key]
        self._ticked[run.key] = False

    def remove(self, key: str) -> None:
        if (run := self._runs.pop(key, None)) is None:
            return
        self._ticked.pop(key, None)
        self.names = distinct_titles(self.all)
        if key == self._current:
            self._current = next(reversed(self._runs), None)
            self.current_changed.emit(self.current)
        self.changed.emit()
        self.removed.emit(run)

    def choose(self, key: str) -> None:
        if key in self._runs and key != self._current:
            self._current = key
            self.current_changed.emit(self.current)
            self.changed.emit()

    def tick(self, key: str, on: bool) -> None:
        if on:
            self._ticked[key] = True
        else:
            self._ticked.pop(key, None)
        self.changed.emit()

    def tick_only(self, keys: list[str]) -> None:
        self._ticked = {key: False for key in keys if key in self._runs}
        self.changed.emit()

    def _tell_state(self) -> None:
        before = self._live_key
        run = self.current
        self._live_key = run.key if run and run.running else None
        if self._live_key is None or self._live_key != before:
            self.changed_state.emit()

    def _size_bytes(self) -> int:
        groups = (
            group
            for run in self._runs.values()
            for group in (run.records, run.expected, run.damage)
        )
        # Runs share their references, through views of one array.
        arrays = {array.ctypes.data: array.nbytes for group in groups for array in group.values()}
        arrays |= {
            array.ctypes.data: array.nbytes for run in self._runs.values() for array in run.inputs
        }
        return sum(arrays.values()) + sum(run.events.size_bytes for run in self._runs.values())

    def _make_room(self) -> None:
        for run in self.all:
            if len(self._runs) <= MOST_RUNS and self._size_bytes() <= BUDGET_BYTES:
                return
            if not (run.name or run.notes or run.key in (*self._ticked, *self.kept, self._current)):
                self.dropped.emit(run)
                self.remove(run.key)
