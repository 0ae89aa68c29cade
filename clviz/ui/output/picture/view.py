"""The Picture view: its panes, and what connects them to the bars and to the selection."""

import functools
import math
from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QVBoxLayout, QWidget

from clviz.analysis.outputs.pictures import Picture, fitting_shape, parse_sides
from clviz.model.run import BaseRun
from clviz.ui.charts.chooser import Chooser
from clviz.ui.charts.painting import Range
from clviz.ui.charts.plane import AXES, Plane
from clviz.ui.output.frame import NO_TRACES
from clviz.ui.output.picture.controls import COLOUR_MAPS, COMPANY, PictureBar, Stepper
from clviz.ui.output.picture.plot import ACROSS, DOWN, PicturePlot, Pixel
from clviz.ui.output.picture.scene import IN_COLOUR, PictureScene, value_text
from clviz.ui.output.selection import Selection
from clviz.ui.output.sheet import Sample
from clviz.ui.theme import Theme
from clviz.ui.widgets import ElidingLabel, inset, refresh_text

INVITATION = "Press Run to see an output as a picture, as slices of a volume, or as frames."
HINT = "Scroll to zoom, drag to pan, and double-click to see everything."
AXES_PX = (130, 75)  # about what a pane's axes, colour bar and heading take, across and down


class PictureView(QWidget):
    """While it is hidden, it does no work."""

    run_shown = Signal()

    def __init__(self, selection: Selection, alone: bool = False) -> None:
        """`alone` is for a narrow place, with no room for company or for the controls."""
        super().__init__()
        self.selection = selection
        self.run: BaseRun | None = None
        self.scene: PictureScene | None = None
        self.main: Picture | None = None
        self.plots: list[PicturePlot] = []
        self._alone = alone
        self._replayed: Mapping[tuple[str, str], int] = {}
        self._cursor = selection.cursor
        self._pointed: tuple[PicturePlot, Pixel] | None = None
        self._grid_shape = (0, 0)
        self._build()
        self._connect()

    def _build(self) -> None:
        self.bar = PictureBar()
        self.frames = Stepper("frames")
        self.slices = Stepper("slices")
        self.axis = Chooser("The axis to slice along")
        self.axis.setProperty("control", True)
        self.slices.row.insertWidget(1, self.axis)
        self.read_out = ElidingLabel(muted=True)
        self.read_out.setProperty("control", True)
        inset(self.read_out, 10, 3)
        self._grid = QGridLayout()
        self._grid.setSpacing(0)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.bar)
        column.addLayout(self._grid, 1)
        for widget in (self.slices, self.frames, self.read_out):
            column.addWidget(widget)
        self._arrange(1)

    def _connect(self) -> None:
        set_look = self.selection.set_look
        self.selection.changed.connect(self.invalidate)
        self.bar.picture.chosen.connect(self._choose_picture)
        self.bar.sides.editingFinished.connect(self._choose_sides)
        self.bar.company.chosen.connect(lambda company: set_look(company=company))
        self.bar.part.chosen.connect(lambda part: set_look(part=part, limits={}))
        self.bar.colours.chosen.connect(lambda colours: set_look(colours=colours))
        self.bar.contrast.chosen.connect(self._choose_limits)
        self.axis.chosen.connect(lambda axis: set_look(axis=axis, slice=None))
        self.slices.moved.connect(lambda index: set_look(slice=index))
        self.frames.moved.connect(self._choose_frame)

    @property
    def panes(self) -> list[PicturePlot]:
        return [plot for plot in self.plots if plot.plane is not None]

    def show_run(self, run: BaseRun | None, continues: bool = False) -> None:
        if not continues:
            self.pause()
        self.run = run
        self.scene = None
        self.main = None
        for plot in self.plots:
            plot.plane = None  # a hidden view must not keep an old run's samples alive
        self.invalidate()
        self.run_shown.emit()

    def show_rows(self, rows: Mapping[tuple[str, str], int]) -> None:
        """How far a replay has come, by run key and output."""
        if rows != self._replayed:
            self._replayed = rows
            self.invalidate()

    def pause(self) -> None:
        self.frames.set_playing(False)
        self.slices.set_playing(False)

    def set_theme(self, theme: Theme) -> None:
        self.frames.scrubber.set_theme(theme)
        self.slices.scrubber.set_theme(theme)
        for plot in self.plots:
            plot.set_theme(theme)

    def invalidate(self) -> None:
        if self.isVisible():
            self.settle()

    def showEvent(self, event: QShowEvent) -> None:
        self.settle()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange(max(1, len(self.panes)))

    def settle(self) -> None:
        """Bring everything up to date, shown or not."""
        run = self.run
        sides = self.selection.look.sides
        if run and (self.scene is None or self.scene.sides != sides):
            self.scene = PictureScene(run, sides)
        scene = self.scene
        wanted = self.selection.channel
        self.main = scene.main(wanted) if scene else None
        unfolded = self._unfolded()
        if scene is None or self.main is None or unfolded:
            self._show_nothing(unfolded)
            return
        self._follow_cursor(self.main)
        look = self.selection.look
        shown = [self.main] if self._alone else scene.shown(self.main, look)
        planes = [
            scene.plane(each, look, self._replayed.get((scene.run.key, each.name)))
            for each in shown
        ]
        for plot in self.plots[len(planes) :]:
            plot.plane = None
        self._arrange(len(planes), planes[0])
        for plot, plane in zip(self.plots, planes, strict=False):
            self._fill(plot, scene, plane)
        for plot in self.panes:
            plot.company = self.panes
            plot.lay_out()
        self._show_controls(scene, planes[shown.index(self.main)])
        self._show_pointer()

    def _unfolded(self) -> str:
        """The output that is wanted, if it is no picture so far."""
        if self.scene is None or not self.scene.run.channels:
            return ""
        channels = self.scene.run.channels
        wanted = self.selection.channel or ""
        output = channels[wanted].output if wanted in channels else wanted
        if output in self.scene.run.records and output not in self.scene.pictures:
            return "" if self._alone and self.main else output
        return "" if self.main else next(iter(channels.values())).output

    def _show_nothing(self, unfolded: str) -> None:
        for plot in self.plots:
            plot.plane = None
        self._arrange(1)
        self.plots[0].set_empty_text(self._why_nothing(unfolded))
        bar = self.bar
        for widget in (
            self.frames,
            self.slices,
            self.read_out,
            bar.company,
            bar.part,
            bar.colours,
            bar.contrast,
        ):
            widget.hide()
        bar.setVisible(bool(unfolded) and not self._alone)
        if unfolded:
            bar.picture.offer(self._names(), unfolded)
            refresh_text(bar.sides, "")

    def _why_nothing(self, unfolded: str) -> str:
        run = self.run
        if run is None:
            return INVITATION
        if run.traces_left_out:
            return NO_TRACES
        if not unfolded:
            return "Waiting for the first picture…" if run.running else "This run has no output."
        output = run.outputs[unfolded]
        if output.recorded < output.count:
            return (
                f"Only {output.recorded:,} of the {output.count:,} items of {unfolded} were "
                "recorded. Raise the recording budget, under More, and run again."
            )
        typed = " x ".join(map(str, self.selection.look.sides.get(unfolded, ())))
        problem = f", which do not make {typed}" if typed else ""
        return (
            f"{unfolded} has {output.count:,} elements{problem}. To see it as a picture, type its "
            "width and height above."
        )

    def _names(self) -> dict[str, str]:
        assert self.scene is not None
        return {name: name for name in (*self.scene.pictures, *self.scene.run.records)}

    def _arrange(self, panes: int, first: Plane | None = None) -> None:
        """In as many columns as make the pictures largest."""
        while len(self.plots) < panes:
            plot = PicturePlot(self.selection)
            plot.pointed.connect(functools.partial(self._point_at, plot))
            plot.picked.connect(functools.partial(self._pick, plot))
            plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self.plots.append(plot)
        first = first or self.plots[0].plane
        aspect = first.width / first.height if first else 1.0

        def height_px(columns: int) -> float:
            down_px = self.height() / math.ceil(panes / columns) - AXES_PX[1]
            return min(down_px, (self.width() / columns - AXES_PX[0]) / aspect)

        columns = max(range(panes, 0, -1), key=height_px)
        if (panes, columns) == self._grid_shape:
            return
        self._grid_shape = panes, columns
        for at, plot in enumerate(self.plots):
            self._grid.removeWidget(plot)
            if at < panes:
                self._grid.addWidget(plot, *divmod(at, columns))
            plot.setVisible(at < panes)
            self._grid.setRowStretch(at, int(at * columns < panes))
            self._grid.setColumnStretch(at, int(at < columns))

    def _fill(self, plot: PicturePlot, scene: PictureScene, plane: Plane) -> None:
        look = self.selection.look
        picture = plane.picture
        plot.set_empty_text(None)
        plot.plane = plane
        plot.limits = scene.limits(plane, look)
        plot.colours = scene.colours(look)
        plot.title = picture.name
        if len(plane.all_parts) > len(plane.values) == 1:
            plot.title += f".{picture.part_names[plane.cut.parts[0]]}"
        plot.notes = [scene.run.marks.strip(" ()")] if scene.run.marks else []
        if picture.shape.depth > 1:
            plot.notes.append(f"{plane.cut.axis} = {plane.cut.index:,}")
        if picture.is_timed:
            plot.notes.append(scene.step_text(picture, plane.cut.frame))
        plot.refresh()

    def _show_controls(self, scene: PictureScene, plane: Plane) -> None:
        look = self.selection.look
        main = plane.picture
        bar = self.bar
        bar.setVisible(not self._alone)
        bar.picture.offer(self._names(), main.name)
        refresh_text(bar.sides, main.shape.text)
        company = {"alone": True, "input": scene.input_of(main), "stages": len(scene.pictures) > 1}
        offered = {key: text for key, text in COMPANY.items() if company[key]}
        bar.company.offer(offered, look.company if look.company in offered else "alone")
        parts = {IN_COLOUR: "Colour"} if main.colour_parts else {}
        parts |= {name: f"Only {name}" for name in main.part_names[:64]}
        is_colour = len(plane.values) > 1
        bar.part.offer(parts, IN_COLOUR if is_colour else main.part_names[plane.cut.parts[0]])
        has_map = any(plot.colour_bar for plot in self.panes)
        bar.colours.offer(COLOUR_MAPS if has_map else {}, scene.colours(look))
        bar.contrast.show()
        bar.contrast.show_plane(plane, scene.natural(plane), scene.limits(plane, look))
        self._show_steppers(scene, plane)

    def _show_steppers(self, scene: PictureScene, plane: Plane) -> None:
        main = plane.picture
        cut = plane.cut
        self.slices.setVisible(main.shape.depth > 1)
        if main.shape.depth > 1:
            length = main.shape.axes[AXES[cut.axis][0]]
            self.axis.offer({axis: f"Along {axis}" for axis in AXES}, cut.axis)
            texts = (f"{cut.axis} = {index:,} of {length:,}" for index in (cut.index, length))
            self.slices.show_place(cut.index, length, *texts)
        self.frames.setVisible(main.is_timed and not self._replayed)
        self.frames.play_button.setEnabled(not scene.run.running)
        length = len(main.frames)
        texts = (f"frame {index:,} of {length:,}" for index in (cut.frame + 1, length))
        self.frames.show_place(cut.frame, length, *texts)

    def _follow_cursor(self, main: Picture) -> None:
        """To the frame and the slice of a sample that was picked elsewhere, and into view."""
        cursor = self.selection.cursor
        if cursor is self._cursor:
            return
        self._cursor = cursor
        if cursor is None or cursor.output != main.name:
            return
        look = self.selection.look
        places = dict(zip("xyz", main.place_of(cursor.item), strict=True))
        axis = look.axis if main.shape.depth > 1 else "z"
        self.selection.look = look.but(step=cursor.step, slice=places[axis])
        lengths = dict(zip("zyx", main.shape.axes, strict=False))
        for name, letter in zip((ACROSS, DOWN), AXES[axis][1:], strict=True):
            share = (places[letter] + 0.5) / lengths[letter]
            low, high = self.selection.zoom.get(name, (0.0, 1.0))
            if not low <= share <= high:
                self.selection.zoom[name] = share - (high - low) / 2, share + (high - low) / 2

    def _point_at(self, plot: PicturePlot, pixel: Pixel | None) -> None:
        self._pointed = (plot, pixel) if pixel else None
        self._show_pointer()

    def _show_pointer(self) -> None:
        """The values of every pane under the pointer, or else at the sample that was picked."""
        source, pixel = self._pointed or self._cursor_place(self.selection.cursor) or (None, None)
        origin = source.plane if source else None
        if origin and pixel and (pixel[0] >= origin.width or pixel[1] >= origin.height):
            origin = None
        texts = []
        for plot in self.panes:
            ring = None
            if origin and pixel and plot.plane:
                across = (2 * pixel[0] + 1) * plot.plane.width // (2 * origin.width)
                ring = across, (2 * pixel[1] + 1) * plot.plane.height // (2 * origin.height)
                texts.append(value_text(plot.plane, ring))
            if self._pointed and plot is source:
                ring = None
            if ring != plot.ring:
                plot.ring = ring
                plot.redraw()
        if origin and pixel:
            letters = "xyz" if origin.picture.shape.depth > 1 else "xy"
            places = zip(letters, origin.cut.place(*pixel), strict=False)
            texts.insert(0, ", ".join(f"{letter} {place:,}" for letter, place in places))
        self.read_out.setText("  ·  ".join(texts) or HINT)
        self.read_out.setVisible(bool(self.panes))

    def _cursor_place(self, cursor: Sample | None) -> tuple[PicturePlot, Pixel] | None:
        for plot in self.panes:
            if cursor and plot.plane and plot.plane.picture.name == cursor.output:
                places = dict(zip("xyz", plot.plane.picture.place_of(cursor.item), strict=True))
                _, across, down = AXES[plot.plane.cut.axis]
                return plot, (places[across], places[down])
        return None

    def _pick(self, plot: PicturePlot, pixel: Pixel) -> None:
        """A click also makes that pane the one whose contrast the bar sets."""
        if self.scene is None or plot.plane is None:
            return
        picture = plot.plane.picture
        sample = self.scene.sample(plot.plane, pixel)
        look = self.selection.look
        if look.company == "input" and self.scene.is_input(picture) and len(self.panes) > 1:
            self.selection.look = look.but(company="stages")
        if sample and picture.plan:
            self._cursor = sample
            self.selection.pick(sample, picture.plan)
        else:
            self._choose_picture(picture.name)

    def _choose_picture(self, name: str) -> None:
        """By its first component, which the other views know too."""
        channels = self.run.channels.values() if self.run else ()
        self.selection.set_channel(
            next((each.name for each in channels if each.output == name), name)
        )
        self.selection.changed.emit()

    def _choose_sides(self) -> None:
        field = self.bar.sides
        if not field.isModified() or self.scene is None:
            return
        field.setModified(False)
        name = self.bar.picture.currentText()
        sides = {key: value for key, value in self.selection.look.sides.items() if key != name}
        if typed := parse_sides(field.text()):
            sides[name] = tuple(typed)
        self.selection.set_look(sides=sides)
        picture = self.main
        if typed and picture and not fitting_shape(typed, picture.frames.shape[1], range(1, 5)):
            self.read_out.setText(
                f"{name} has {picture.shape.elements:,} elements, which do not make that shape."
            )

    def _choose_limits(self, chosen: Range | None) -> None:
        if self.main:
            limits = self.selection.look.limits | {self.main.name: chosen}
            self.selection.set_look(limits={name: each for name, each in limits.items() if each})

    def _choose_frame(self, frame: int) -> None:
        """The last one means whichever is the latest, so that a live run is followed."""
        if self.main and self.main.plan:
            is_last = frame == len(self.main.frames) - 1
            self.selection.set_look(step=None if is_last else self.main.plan.step_of(frame))
