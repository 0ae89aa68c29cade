"""Settings follow the selected run, and mark what has been changed since."""

import contextlib
from pathlib import Path
from typing import Any

from clviz.model.device import choose_device
from clviz.model.errors import ClvizError
from clviz.model.manifest import Defaults
from clviz.model.run import Run
from clviz.model.spec import OPTIONS, Spec, work_group_text
from clviz.reader.library import built_ins
from clviz.ui.shell.actions import ABOUT_THE_RUN, Action
from clviz.ui.shell.choices import Choices, SavedKernel, typed_values
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.services import Editor, KnownDevices, Shell
from clviz.ui.shell.wording import REFERENCE_LABELS


def _kernel_here(run: Run) -> str | None:
    """A file names any path it likes, so that is believed only where the same source lies there."""
    from clviz.reader.text import read_text

    kernel = run.plan.spec.kernel
    program = run.program
    if kernel in built_ins():
        return kernel
    with contextlib.suppress(OSError, ValueError, ClvizError):
        path = Path(kernel).absolute()
        if program.paths:
            return kernel if path.is_file() else None
        source = path.parent / program.manifest.sources[-1] if path.suffix == ".toml" else path
        if path.suffix in (".cl", ".toml") and path.is_file() and source.is_file():
            is_same = read_text(source).text == program.source.files[program.source.main]
            return str(path) if is_same else None
    return None


def _less_defaults(run: Run) -> Spec:
    """So that what was never chosen goes on following the kernel."""
    spec = run.plan.spec
    defaults = dict(run.program.manifest.defaults)
    same = [name for name in Defaults.model_fields if dict(spec)[name] == defaults[name]]
    return spec.model_copy(update=dict.fromkeys(same))


def _worded(name: str, value: Any) -> str:
    if name == "work_group":
        return work_group_text(value)
    if name == "kernel":
        return Path(value).name
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        return ", ".join(f"{key} = {each}" for key, each in sorted(value.items())) or "empty"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int):
        return f"{value:,}"
    return str(value or "empty")


class Following:
    """Loads a run's settings when it is selected. That runs nothing, and loses nothing.

    Settings that were typed but never run are set aside, to be brought back. While the source has
    unsaved edits, the run of another kernel loads only when the user asks.
    """

    def __init__(self, shell: Shell, runner: Runner, devices: KnownDevices, editor: Editor) -> None:
        self._shell = shell
        self._choices: Choices = shell.choices
        self._controls = shell.window.controls
        self._runner = runner
        self._devices = devices
        self._editor = editor
        self._run: Run | None = None
        self._kernel = ""  # what the controls call the selected run's kernel
        self._settled = dict(shell.choices.values)  # as they were last loaded or run
        self._aside: tuple[dict[str, Any], SavedKernel | None] | None = None
        shell.runs.current_changed.connect(self._select)
        for changed in (shell.choices.changed, shell.choices.program_changed, devices.changed):
            changed.connect(self._mark)
        self._controls.changed_note.button.clicked.connect(self.go_back)
        self._controls.aside_note.button.clicked.connect(self.bring_back)
        action = Action(
            "use-settings",
            "Go back to this run's settings",
            self.go_back,
            enabled=lambda: self._run,
        )
        shell.actions.add(ABOUT_THE_RUN, action)

    def go_back(self) -> None:
        if self._run and self._may_change_to(self._kernel):
            self._load(self._run)

    def bring_back(self) -> None:
        if self._aside and self._may_change_to(self._aside[0]["kernel"]):
            with self._choices.quietly():
                self._choices.load(*self._aside)
            self._forget_aside()

    def _may_change_to(self, kernel: str) -> bool:
        return kernel == self._choices.kernel or self._editor.confirm_leave()

    def _forget_aside(self) -> None:
        self._aside = None
        self._controls.aside_note.say("")

    def _select(self, selected: object) -> None:
        run = selected if isinstance(selected, Run) else None
        if run and self._run and run.key == self._run.key:
            self._run = run
            return
        self._run = run
        if run:
            self._kernel = _kernel_here(run) or SavedKernel.of(run).label
            self._follow(run)
        self._mark()

    def _follow(self, run: Run) -> None:
        if (values := self._runner.take_typed(run.key)) is not None:
            # It has just been started from the controls, which may have moved on already.
            self._settled = values
            self._forget_aside()
        elif self._kernel == self._choices.kernel or not self._editor.is_modified:
            self._controls.commit_typing_quietly()
            before = dict(self._choices.values)
            saved = self._choices.saved
            typed = [name for name in before if before[name] != self._settled.get(name)]
            self._load(run)
            if lost := [name for name in typed if self._was_lost(name, before[name])]:
                self._aside = before, saved
                listed = ", ".join(
                    f"{OPTIONS[name].label} {self._text(name, before[name])}" for name in lost
                )
                self._controls.aside_note.say(f"Set aside: {listed}")

    def _was_lost(self, name: str, value: Any) -> bool:
        return self._text(name, value) != self._text(name, self._choices.shown(name))

    def _load(self, run: Run) -> None:
        values = typed_values(self._runner.asked.get(run.key) or _less_defaults(run))
        values["kernel"] = self._kernel
        for name in ("device", "reference"):
            if self._is_absent(values.get(name)):
                del values[name]
        saved = SavedKernel.of(run)
        with self._choices.quietly():
            self._choices.load(values, saved if saved.label == self._kernel else None)
        self._settled = dict(self._choices.values)

    def _is_absent(self, device: str | None) -> bool:
        """Until the devices have been found, any may be here."""
        if device is None or device in REFERENCE_LABELS or not self._devices.all:
            return False
        try:
            choose_device(self._devices.all, device)
        except ClvizError:
            return True
        return False

    def _text(self, name: str, value: Any) -> str:
        if name == "device" or (name == "reference" and value not in REFERENCE_LABELS):
            with contextlib.suppress(ClvizError):
                return choose_device(self._devices.all, value).label
        return _worded(name, value)

    def _changes(self, run: Run) -> dict[str, str]:
        """By option: what the run had, where the controls now say something else."""
        choices = self._choices
        if choices.kernel != self._kernel:
            return {"kernel": _worded("kernel", self._kernel)}
        had = dict(run.plan.spec) | typed_values(run.plan.spec)
        now = {name: choices.shown(name) for name in OPTIONS}
        with contextlib.suppress(ClvizError):
            now |= typed_values(choices.spec())
        changes = {}
        for name, option in OPTIONS.items():
            is_unread = now[name] is None and name in Defaults.model_fields
            if option.section is None or name == "kernel" or is_unread:
                continue
            if name == "device" and not self._devices.has(run.plan.device.key):
                continue
            earlier = self._text(name, had[name] or None)
            if earlier != self._text(name, now[name] or None):
                changes[name] = earlier
        return changes

    def _mark(self) -> None:
        run = self._run
        changes = self._changes(run) if run else {}
        undoable = len(changes)
        absences = []
        if run and self._devices.all and not self._devices.has(run.plan.device.key):
            changes["device"] = run.device_label
            absences.append(f"{run.device_label} is not on this machine.")
        if saved := self._choices.saved:
            absences.append(f"Run uses the saved copy of {saved.name}.")
        self._controls.show_changes(changes, undoable)
        self._controls.absent_note.say(" ".join(absences))
