"""The Export menu, a plot's own menu, and copying the current spec as a command or as Python."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from clviz.analysis.outputs.pictures import pictures_of
from clviz.model.errors import ClvizError
from clviz.model.machine import HERE, Machine
from clviz.model.run import Run
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS, Export, Figure, Request
from clviz.ui.export import PICTURES
from clviz.ui.output.views import OutputViews
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.document import Document
from clviz.ui.shell.files import Disk, RunFiles
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.services import KnownDevices, Shell
from clviz.ui.shell.wording import as_control
from clviz.ui.tune.sweep.sweeping import Sweeping
from clviz.ui.widgets import later

if TYPE_CHECKING:
    from clviz.sweeps.result import Sweep
    from clviz.ui.export.on_screen import Shown
    from clviz.ui.export.page import Page

MENU = "File/Export"
NO_PLOT = "No plot is showing anything yet. Press Run, or open a run file."
WHOSE = {
    "run": "the current run",
    "runs": "the ticked runs",
    "sweep": "the sweep that Tune shows",
    "sweeps": "every sweep",
    "inspections": "the ticked runs that have been inspected",
    "all": "the ticked runs, and every sweep and study",
}


class Exporting:
    """Writes plots and data to files. Only the painting is done on the GUI thread."""

    def __init__(
        self,
        shell: Shell,
        document: Document,
        files: RunFiles,
        disk: Disk,
        outputs: OutputViews,
        sweeping: Sweeping,
    ) -> None:
        self._shell = shell
        self._window = shell.window
        self._document = document
        self._files = files
        self._disk = disk
        self._outputs = outputs
        self._sweeping = sweeping
        self.drawing = False  # a report's figures are being drawn
        shell.actions.menu(MENU, 20)
        shell.actions.add(
            MenuGroup(MENU, 10),
            Action(
                "export-plot",
                "Plot...",
                self.export_plot,
                keys=("Ctrl+E",),
                tip="As PNG, SVG or PDF, at any size. Right-click a plot for the same",
                enabled=self._anything,
            ),
            Action(
                "copy-plot",
                "Copy plot",
                self.copy_plot,
                keys=("Ctrl+Shift+C",),
                enabled=self._anything,
            ),
        )
        shell.actions.add(MenuGroup(MENU, 20), *map(self._action_for, EXPORTS))

    def offer_menu_in(self, holder: QWidget) -> None:
        """On a right click on any plot inside it."""
        holder.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        holder.customContextMenuRequested.connect(functools.partial(self._plot_menu, holder))

    def _anything(self) -> bool:
        return bool(self._shell.runs.all or self._document.sweeps)

    def _action_for(self, export: Export) -> Action:
        def enabled() -> bool:
            run = self._shell.runs.current
            if export.needs_picture:
                return bool(
                    run and not run.running and pictures_of(run, self._outputs.selection.look.sides)
                )
            if export.takes == "inspections":
                ticked = self._shell.runs.ticked
                return any(isinstance(run, Run) and run.inspection for run in ticked)
            if self._shell.runs.ended and not export.takes.startswith("sweep"):
                return True
            return bool(self._document.sweeps) and not export.takes.startswith("run")

        return Action(
            f"export-{export.name}",
            export.menu_text,
            lambda: self.ask_and_write(export),
            tip=f"Of {WHOSE[export.takes]}",
            enabled=enabled,
        )

    def _shown(self, at: QPoint | None = None) -> list[Shown]:
        """First the one at a point of the screen or under the pointer, then one with the focus."""
        from clviz.ui.export.on_screen import shown_plots

        self._outputs.settle()
        found = shown_plots(self._window)
        found.sort(key=lambda shown: not any(plot.hasFocus() for plot in shown.plots))
        found.sort(key=lambda shown: not _holds(shown, at or QCursor.pos()))
        return found

    def _plot_menu(self, holder: QWidget, point: QPoint) -> None:
        at = holder.mapToGlobal(point)
        if (shown := self._shown(at)) and _holds(shown[0], at):
            menu = QMenu(self._window)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Copy plot", lambda: self.copy_plot(at))
            menu.addAction("Export plot...", lambda: self.export_plot(at))
            menu.popup(at)

    def copy_plot(self, at: QPoint | None = None) -> None:
        from clviz.ui.export.dialog import remembered_size
        from clviz.ui.export.page import Page

        if shown := self._shown(at):
            caption = shown[0].caption(self._shell.runs.current)
            page = Page(shown[0].plots, caption, remembered_size(self._shell.settings))
            self._copy(page, shown[0].title)
        else:
            self._shell.messages.say(NO_PLOT)

    def _copy(self, page: Page, title: str) -> None:
        from clviz.ui.export.pictures import as_image

        QApplication.clipboard().setImage(as_image(page))
        self._shell.messages.say(f"Copied {title} as a picture of {page.size[0]}x{page.size[1]}.")

    def export_plot(self, at: QPoint | None = None) -> None:
        from clviz.ui.export.dialog import ExportDialog
        from clviz.ui.shell.dialogs import ask_for_path, file_stem

        if not (shown := self._shown(at)):
            self._shell.messages.say(NO_PLOT)
            return
        dialog = ExportDialog(self._window, shown, self._shell.runs.current, self._shell.settings)

        def copy(page: Page) -> None:
            self._copy(page, dialog.chosen.title)
            dialog.accept()

        def save(page: Page) -> None:
            kinds = {suffix: suffix[1:].upper() for suffix in PICTURES}
            stem = file_stem(dialog.chosen.name(self._shell.runs.current))
            if path := ask_for_path(dialog, self._shell.settings, "Export", stem, kinds):
                self.write_plot(path, page)
                dialog.accept()

        dialog.copy_wanted.connect(copy)
        dialog.save_wanted.connect(save)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()

    def write_plot(self, path: Path, page: Page) -> None:
        from clviz.ui.export.pictures import paint_for

        try:
            finish = paint_for(path, page)
        except ClvizError as error:
            self._shell.messages.show_error(error)
        else:
            self._disk.submit(
                f"Writing {path.name}",
                finish,
                lambda _: self._shell.messages.say(f"Wrote {path.name}."),
            )

    def ask_and_write(self, export: Export, sweep: Sweep | None = None) -> None:
        from clviz.ui.shell.dialogs import ask_for_path, file_stem

        if export.takes == "sweep":
            sweep = self._sweeping.panel.sweep
        run = self._shell.runs.current if export.takes.startswith("run") else None
        if sweep:
            whose = sweep.name
        elif run:
            whose = run.name or run.subject
        else:
            whose = self._files.path.stem if self._files.path else "clviz"
        stem = file_stem(f"{whose} {export.name}")
        kinds = {export.suffix: export.label}
        if path := ask_for_path(self._window, self._shell.settings, "Export", stem, kinds):
            self.write(export, path, sweep)

    def write(self, export: Export, path: Path, sweep: Sweep | None = None) -> None:
        """Of `sweep` alone, if one is given."""
        everything = Bundle(sweeps=(sweep,)) if sweep else self._document.bundle()
        current = self._shell.runs.current
        ticked = self._shell.runs.ticked
        runs = tuple(run for run in everything.runs if run is current or run in ticked)
        bundle = Bundle(runs or everything.runs, everything.sweeps, everything.studies)
        chosen = current if current in runs else None
        request = Request(bundle, chosen, title=path.stem, voice=as_control)
        if export.needs_picture:
            request = self._of_the_picture_shown(request)
        if export.needs_figures:
            from clviz.ui.export.figures import report_figures

            self.drawing = True
            figures = report_figures(bundle, self._outputs.view_state())
            self._draw_next(export, path, request, figures, {})
        else:
            self._submit(export, path, request)

    def _of_the_picture_shown(self, request: Request) -> Request:
        view = self._outputs.picture
        view.settle()
        look = view.selection.look
        output = view.main.name if view.main else None
        if view.main and look.part in view.main.part_names and view.main.shape.channels == 1:
            output = f"{output}.{look.part}"
        z = look.slice if look.axis == "z" else None
        return dataclasses.replace(request, output=output, sides=look.sides, step=look.step, z=z)

    def _draw_next(
        self,
        export: Export,
        path: Path,
        request: Request,
        rest: Iterator[tuple[str, Figure]],
        drawn: dict[str, list[Figure]],
    ) -> None:
        """Only the GUI thread can paint, so it answers the user between one figure and the next."""
        self.drawing = False
        if (found := next(rest, None)) is None:
            self._submit(export, path, dataclasses.replace(request, figures=drawn))
            return
        self.drawing = True
        key, figure = found
        drawn.setdefault(key, []).append(figure)
        self._shell.messages.say(f"Drawing figure {sum(map(len, drawn.values()))} of the report...")
        later(0, self._window, lambda: self._draw_next(export, path, request, rest, drawn))

    def _submit(self, export: Export, path: Path, request: Request) -> None:
        def written(what: str) -> None:
            self._shell.messages.say(f"Wrote {path.name}: {what}.")

        self._disk.submit(f"Writing {path.name}", lambda: export.write(path, request), written)


class SpecCopying:
    """Copies the settings as a command or as Python, which runs the same without the window."""

    def __init__(self, shell: Shell, runner: Runner, devices: KnownDevices) -> None:
        self._shell = shell
        self._runner = runner
        self._devices = devices
        shell.actions.add(
            MenuGroup("File", 25),
            Action("copy-command", "Copy as command", lambda: self.copy_spec(python=False)),
            Action("copy-python", "Copy as Python", lambda: self.copy_spec(python=True)),
        )

    def copy_spec(self, python: bool) -> None:
        from clviz.runs.reproduce import as_command, as_python, needs_consent

        if (spec := self._runner.spec()) is None:
            return
        program = self._shell.choices.program
        machine = self._machine_of(spec.device)
        names = {
            device.key: device.name
            for device in self._devices.all
            if device.machine == machine.label
        }
        # Twins have the same name, and only their keys tell them apart.
        names = {key: name for key, name in names.items() if list(names.values()).count(name) == 1}
        spec = spec.but(
            device=names.get(spec.device or "", spec.device),
            reference=names.get(spec.reference, spec.reference),
        )
        # Agreeing to run Python is passed on only if the user has agreed here.
        agreed = bool(program and needs_consent(program) and self._runner.trusts(program))
        write = as_python if python else as_command
        text = write(spec, agreed, machine)
        QApplication.clipboard().setText(text)
        self._shell.messages.say("Copied the settings as Python." if python else f"Copied: {text}")

    def _machine_of(self, key: str | None) -> Machine:
        labels = [device.machine for device in self._devices.all if device.key == key]
        return next((each for each in self._devices.machines if each.label in labels), HERE)


def _holds(shown: Shown, at: QPoint) -> bool:
    return any(plot.rect().contains(plot.mapFromGlobal(at)) for plot in shown.plots)
