"""The Export menu, a plot's own menu, and copying the current spec as a command or as Python."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from clviz.model.errors import ClvizError
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS, Export, Figure, Request
from clviz.ui.export import PICTURES
from clviz.ui.shell.actions import Action
from clviz.ui.shell.files import Files
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.sweeps.result import Sweep
    from clviz.ui.export.on_screen import Shown
    from clviz.ui.export.page import Page

ORDER = 29
MENU = "File/Export"
NO_PLOT = "No plot is showing anything yet. Press Run, or open a run file."
WHOSE = {
    "run": "the current run",
    "runs": "the ticked runs",
    "sweep": "the sweep that the Sweep tab shows",
    "sweeps": "every sweep",
    "all": "the ticked runs, and every sweep and study",
}


class Exporting:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._window = bench.window
        self._files: Files = bench.features["files"]
        self.drawing = False  # a report's figures are being drawn
        bench.actions.menu(MENU, 20)
        plot_tip = "As PNG, SVG or PDF, at any size. Right-click a plot for the same"
        bench.actions.add(
            Action(
                "export-plot",
                MENU,
                "Plot...",
                self.export_plot,
                ("Ctrl+E",),
                plot_tip,
                10,
                self._anything,
            ),
            Action(
                "copy-plot",
                MENU,
                "Copy plot",
                self.copy_plot,
                ("Ctrl+Shift+C",),
                "",
                10,
                self._anything,
            ),
            *(self._action_for(export) for export in EXPORTS),
            Action(
                "copy-command",
                "File",
                "Copy as command",
                lambda: self.copy_spec(python=False),
                group=25,
            ),
            Action(
                "copy-python",
                "File",
                "Copy as Python",
                lambda: self.copy_spec(python=True),
                group=25,
            ),
        )
        for holder in (bench.tabs, *bench.window.timing_panels):
            holder.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            holder.customContextMenuRequested.connect(functools.partial(self._plot_menu, holder))

    def _anything(self) -> bool:
        return bool(self._bench.runs.all or self._bench.sweeps)

    def _action_for(self, export: Export) -> Action:
        def enabled() -> bool:
            finished = any(
                not run.running for run in self._bench.runs.all
            ) and not export.takes.startswith("sweep")
            return finished or (bool(self._bench.sweeps) and not export.takes.startswith("run"))

        text = export.menu_text
        tip = f"Of {WHOSE[export.takes]}"
        return Action(
            f"export-{export.name}",
            MENU,
            text,
            lambda: self.ask_and_write(export),
            (),
            tip,
            20,
            enabled,
        )

    def _shown(self, at: QPoint | None = None) -> list[Shown]:
        """With the one at a point of the screen first, or else the one under the pointer or with the focus."""
        from clviz.ui.export.on_screen import shown_plots

        self._bench.outputs.settle()
        found = sorted(
            shown_plots(self._window),
            key=lambda shown: not any(plot.hasFocus() for plot in shown.plots),
        )
        return sorted(found, key=lambda shown: not _holds(shown, at or QCursor.pos()))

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
            caption = shown[0].caption(self._bench.runs.current)
            self._copy(
                Page(shown[0].plots, caption, remembered_size(self._bench.settings)), shown[0].title
            )
        else:
            self._bench.say(NO_PLOT)

    def _copy(self, page: Page, title: str) -> None:
        from clviz.ui.export.pictures import as_image

        QApplication.clipboard().setImage(as_image(page))
        self._bench.say(f"Copied {title} as a picture of {page.size[0]}x{page.size[1]}.")

    def export_plot(self, at: QPoint | None = None) -> None:
        from clviz.ui.export.dialog import ExportDialog
        from clviz.ui.export.save_dialog import ask_for_path, file_stem

        if not (shown := self._shown(at)):
            self._bench.say(NO_PLOT)
            return
        dialog = ExportDialog(self._window, shown, self._bench.runs.current, self._bench.settings)

        def copy(page: Page) -> None:
            self._copy(page, dialog.chosen.title)
            dialog.accept()

        def save(page: Page) -> None:
            kinds = {suffix: suffix[1:].upper() for suffix in PICTURES}
            stem = file_stem(dialog.chosen.name(self._bench.runs.current))
            if path := ask_for_path(dialog, self._bench.settings, "Export", stem, kinds):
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
            self._bench.show_error(error)
        else:
            self._files.disk.submit(
                f"Writing {path.name}", finish, lambda _: self._bench.say(f"Wrote {path.name}.")
            )

    def ask_and_write(self, export: Export, sweep: Sweep | None = None) -> None:
        from clviz.ui.export.save_dialog import ask_for_path, file_stem

        if export.takes == "sweep":
            sweep = self._bench.features["sweep"].panel.sweep
        run = self._bench.runs.current if export.takes.startswith("run") else None
        file = self._files.path.stem if self._files.path else "clviz"
        whose = sweep.name if sweep else run.name or run.program.name if run else file
        stem = file_stem(f"{whose} {export.name}")
        kinds = {export.suffix: export.label}
        if path := ask_for_path(self._window, self._bench.settings, "Export", stem, kinds):
            self.write(export, path, sweep)

    def write(self, export: Export, path: Path, sweep: Sweep | None = None) -> None:
        """Of `sweep` alone, if one is given."""
        everything = Bundle(sweeps=(sweep,)) if sweep else self._bench.bundle()
        current = self._bench.runs.current
        runs = tuple(
            run for run in everything.runs if run is current or run in self._bench.runs.ticked
        )
        bundle = Bundle(runs or everything.runs, everything.sweeps, everything.studies)
        request = Request(bundle, current if current in runs else None, title=path.stem)
        if export.needs_figures:
            from clviz.ui.export.figures import report_figures

            self.drawing = True
            self._draw_next(
                export, path, request, report_figures(bundle, self._bench.outputs.view_state()), {}
            )
        else:
            self._submit(export, path, request)

    def _draw_next(
        self,
        export: Export,
        path: Path,
        request: Request,
        rest: Iterator[tuple[str, Figure]],
        drawn: dict[str, list[Figure]],
    ) -> None:
        """Only the GUI thread can paint, so it paints one figure at a time and answers the user between them."""
        self.drawing = False
        if (found := next(rest, None)) is None:
            self._submit(export, path, dataclasses.replace(request, figures=drawn))
            return
        self.drawing = True
        drawn.setdefault(found[0], []).append(found[1])
        self._bench.say(f"Drawing figure {sum(map(len, drawn.values()))} of the report...")
        QTimer.singleShot(
            0, self._bench, lambda: self._draw_next(export, path, request, rest, drawn)
        )

    def _submit(self, export: Export, path: Path, request: Request) -> None:
        def written(what: str) -> None:
            self._bench.say(f"Wrote {path.name}: {what}.")

        self._files.disk.submit(
            f"Writing {path.name}", lambda: export.write(path, request), written
        )

    def copy_spec(self, python: bool) -> None:
        from clviz.runs.reproduce import as_command, as_python, needs_consent

        if (spec := self._bench.spec()) is None:
            return
        program = self._bench.choices.program
        names = {device.key: device.name for device in self._bench.devices}
        # Twins have the same name, and only their keys tell them apart.
        names = {key: name for key, name in names.items() if list(names.values()).count(name) == 1}
        spec = spec.but(
            device=names.get(spec.device or "", spec.device),
            reference=names.get(spec.reference, spec.reference),
        )
        # Agreeing to run Python is passed on only if the user has agreed here.
        agreed = bool(program and needs_consent(program) and self._bench.runner.trusts(program))
        text = (as_python if python else as_command)(spec, agreed)
        QApplication.clipboard().setText(text)
        self._bench.say("Copied the settings as Python." if python else f"Copied: {text}")


def _holds(shown: Shown, at: QPoint) -> bool:
    return any(plot.rect().contains(plot.mapFromGlobal(at)) for plot in shown.plots)


def install(bench: Workbench) -> Exporting:
    return Exporting(bench)
