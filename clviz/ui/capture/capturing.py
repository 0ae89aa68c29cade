"""File > Capture a program, and capturing the same program again."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError
from clviz.model.machine import HERE, Machine
from clviz.model.run import Run
from clviz.model.units import duration
from clviz.runs.progress import Progress, Watcher
from clviz.ui.output.welcome import WayIn
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.services import KnownDevices, Shell
from clviz.ui.shell.tabs import ViewName
from clviz.ui.shell.worker import Job

if TYPE_CHECKING:
    from clviz.captures.examples import HostLanguage
    from clviz.captures.result import Capture
    from clviz.captures.spec import CaptureSpec
    from clviz.ui.capture.dialog import CaptureDialog

ANY_PROGRAM = "Any program that uses OpenCL, in any language, with no change to it."
RUNS_AGAIN = "This runs the command below. If it came from someone's file, read it first."


def selected_capture(shell: Shell) -> Capture | None:
    run = shell.runs.current
    if run is None or isinstance(run, Run):
        return None
    from clviz.captures.result import Capture  # late, to keep start-up short

    assert isinstance(run, Capture)
    return run


def _identity(spec: CaptureSpec, machine_label: str) -> tuple[tuple[str, ...], str, str]:
    """What the user agrees to: a command, in a folder, on a machine."""
    return spec.command, spec.folder, machine_label


def _outcome(result: Capture) -> str:
    if not len(result.events):
        return f"{result.subject} ended, and no OpenCL call was seen."
    return f"{result.subject} used OpenCL for {duration(result.timing.wall_ms)}: {result.settings}."


class Capturing:
    """No command but clviz's own example runs until the user has seen it in the dialog."""

    def __init__(self, shell: Shell, devices: KnownDevices) -> None:
        self._shell = shell
        self._devices = devices
        self.dialog: CaptureDialog | None = None
        self._started: dict[tuple[tuple[str, ...], str, str], Machine] = {}  # see `_identity`
        action = Action(
            "capture",
            "Capture a program...",
            self.ask,
            keys=("Ctrl+Shift+O",),
            tip="Profile and check any OpenCL program, unmodified",
            enabled=lambda: not shell.worker.busy,
        )
        shell.actions.add(MenuGroup("File", 10), action)
        for language in ("C", "pyopencl"):
            example = Action(
                f"capture-{language.lower()}-example",
                f"Capture a {language} program with a race",
                functools.partial(self._capture_example, language),
                tip="A small host that looks at its neurons' voltages too soon",
                enabled=lambda: not shell.worker.busy,
            )
            shell.actions.add(MenuGroup("Help", 20), example)
        note = shell.window.controls.capture_note
        note.button.clicked.connect(lambda: shell.actions.trigger("run-again"))
        shell.runs.changed_state.connect(self._follow)

    def way_in(self) -> WayIn:
        text = "In C, Java, Python or anything else, with no change to it"
        return WayIn("Capture your program", text, self.ask)

    def ask(self) -> None:
        machine_label = self._shell.settings.get("capture-machine", "")
        self._show_dialog(self._remembered(), machine_label, ANY_PROGRAM, None)
        chosen = self._shell.choices.values.get("device")
        for device in self._devices.all:
            if self.dialog and device.machine and device.key == chosen:
                self.dialog.choose_machine(device.machine)

    def ask_again(
        self,
        before: Capture,
        why: str = "",
        then: Callable[[Capture], object] | None = None,
        **changes: object,
    ) -> None:
        """`then` gets the new capture, unless it was stopped."""
        spec = before.spec.model_copy(update=changes)
        self._show_dialog(spec, before.facts.machine, f"{why} {RUNS_AGAIN}".strip(), then)

    def repeat(
        self,
        before: Capture,
        why: str = "",
        then: Callable[[Capture], object] | None = None,
        **changes: object,
    ) -> None:
        """Like `ask_again`, with no question if the user has started that command here before."""
        if machine := self._started.get(_identity(before.spec, before.facts.machine)):
            self.start(before.spec.model_copy(update=changes), machine, then)
        else:
            self.ask_again(before, why, then, **changes)

    def _capture_example(self, language: HostLanguage) -> None:
        from clviz.captures.examples import racy_example

        self._shell.worker.submit(Job(lambda *_: racy_example(language), self.start))

    def _remembered(self) -> CaptureSpec | None:
        from clviz.captures.spec import CaptureSpec

        with contextlib.suppress(ClvizError):
            return CaptureSpec.of(**self._shell.settings.get("capture", dict[str, object]()))
        return None

    def _show_dialog(
        self,
        spec: CaptureSpec | None,
        machine_label: str,
        about: str,
        then: Callable[[Capture], object] | None,
    ) -> None:
        from clviz.ui.capture.dialog import CaptureDialog

        self.dialog = CaptureDialog(self._shell.window, spec, machine_label, self._devices, about)
        self.dialog.agreed.connect(
            lambda agreed, machine: self._remember_and_start(agreed, machine, then)
        )
        self.dialog.open()

    def _remember_and_start(
        self, spec: CaptureSpec, machine: Machine, then: Callable[[Capture], object] | None
    ) -> None:
        self._shell.settings.set("capture", spec.model_dump(mode="json"))
        self._shell.settings.set("capture-machine", machine.label)
        self.start(spec, machine, then)

    def start(
        self,
        spec: CaptureSpec,
        machine: Machine = HERE,
        then: Callable[[Capture], object] | None = None,
    ) -> None:
        shell = self._shell
        live_keys: set[str] = set()
        self._started[_identity(spec, machine.label)] = machine

        def work(engine: Engine, watch: Watcher) -> Capture:
            from clviz.captures.running import Attendance
            from clviz.machines.capturing import capture_on

            return capture_on(
                engine, machine, spec, Attendance(streams="collected", watcher=watch, live=True)
            )

        def progress(update: Progress) -> None:
            if update.run:
                live_keys.add(update.run.key)
                shell.runs.put(update.run)

        def done(result: Capture) -> None:
            shell.runs.put(result)
            shell.messages.say(_outcome(result))
            if result.failed or not len(result.events):
                shell.tabs.show_view(ViewName.PRINTED)
            if then and not result.facts.stopped:
                then(result)

        def failed(error: ClvizError) -> None:
            for key in live_keys:
                shell.runs.remove(key)
            shell.messages.show_error(error)

        shell.worker.submit(Job(work, done, failed, progress))
        shell.tabs.show_view(ViewName.TRACES if spec.watch else ViewName.TIMELINE)

    def _follow(self) -> None:
        """The settings above are a kernel's, and must not seem to describe a capture."""
        capture = selected_capture(self._shell)
        note = self._shell.window.controls.capture_note
        is_shown = capture is not None and not capture.running
        note.say("Run uses the kernel above, not this capture." if is_shown else "")
