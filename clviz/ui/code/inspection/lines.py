"""The source with a heat margin: each line's cost, or the path and values of one work-item."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetricsF, QPainter

from clviz.inspection import wording
from clviz.inspection.listing import ListedLine, ListingCell
from clviz.model.inspection import SLOW_KINDS
from clviz.model.units import percent, shortened
from clviz.ui.charts.base import Chart, Margins, tip_table
from clviz.ui.charts.painting import RIGHT, PixelFrame, plot_font, text_width, write
from clviz.ui.code.editor.highlighter import state_after
from clviz.ui.code.editor.lexers import spans
from clviz.ui.theme import Theme, blend

WHEEL_ROWS = 3
BAR_CHARACTERS = 9
REMARK_COLUMN = 44  # so that the remarks of short lines stand under each other
MOST_REMARK_SHARE = 0.6  # of the room for code, where a remark must cover the end of its line
FIGURES_FROM_CHARACTERS = 100  # a narrower column leaves out the runs and the lanes

LinePlace = tuple[str, int]


@dataclass(frozen=True)
class LineRemark:
    """What stands after a line's code."""

    text: str
    tone: str = ""  # a verdict, if it is about something wrong or slow


@dataclass(frozen=True)
class ListingSide:
    """One inspection's half of the picture, or the whole of it."""

    title: str
    cost: float  # what its lines' costs are given as shares of
    # With a path, it shows a work-item, and the lines that are not on it are pale.
    path: Mapping[LinePlace, LineRemark] | None = None


@dataclass(frozen=True)
class ListingContent:
    """Each row has a cell for each side."""

    sides: Sequence[ListingSide] = ()
    rows: Sequence[Sequence[ListingCell]] = ()
    # Where bars share no unit, each side's are scaled to its own costliest line.
    shares_a_scale: bool = True

    @functools.cached_property
    def most_costs(self) -> list[float]:
        costs = [
            max((cell.cost for cell in cells if isinstance(cell, ListedLine)), default=0.0)
            for cells in zip(*self.rows, strict=True)
        ]
        return [max(costs)] * len(costs) if self.shares_a_scale and costs else costs

    @functools.cached_property
    def comment_states(self) -> dict[int, int]:
        """Whether each line starts inside a comment, by its identity."""
        states = {}
        for cells in zip(*self.rows, strict=True):
            state = 0
            for cell in cells:
                if isinstance(cell, ListedLine):
                    states[id(cell)] = state
                    state = state_after("opencl", state, cell.text)
                elif cell is not None:
                    state = 0
        return states


@functools.lru_cache(maxsize=8)
def _code_font(size_pt: float) -> QFont:
    font = QFont()
    fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    font.setFamilies(["DejaVu Sans Mono", fixed])
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(size_pt)
    return font


def tone_of(line: ListedLine) -> str:
    if not line.findings:
        return ""
    finding = line.findings[0]
    if finding.kind in SLOW_KINDS:
        return "unsafe"
    return "unchecked" if finding.severity == "note" else finding.severity


class LinesChart(Chart):
    """It is a chart, and no editor, so that it exports and presents as any other does."""

    line_chosen = Signal(object)  # a ListedLine
    line_opened = Signal(object)
    scrolled = Signal()

    def __init__(self) -> None:
        super().__init__("Costs by line")
        self.content = ListingContent()
        self.chosen: ListedLine | None = None
        self._top = 0
        self._keeps_chosen_in_view = True  # until the user scrolls, as the size may still change
        self.refresh()

    def show_content(self, content: ListingContent) -> None:
        self.content = content
        self.refresh()
        self.scrolled.emit()

    def choose(self, line: ListedLine | None) -> None:
        self._top = self.top
        self.chosen = line
        self._keeps_chosen_in_view = True
        self.redraw()
        self.scrolled.emit()

    @property
    def row_px(self) -> float:
        return QFontMetricsF(_code_font(self.theme.font_pt)).height() * 1.15

    @property
    def rows_in_view(self) -> int:
        return max(1, int(self.area.height() / self.row_px))

    @property
    def top(self) -> int:
        """The first row in view."""
        top = self._top
        row = self._row_of_chosen()
        if self._keeps_chosen_in_view and not top <= row < top + self.rows_in_view:
            top = row - self.rows_in_view * 2 // 3
        return max(0, min(top, len(self.content.rows) - self.rows_in_view))

    def scroll_to(self, top: int) -> None:
        self._top = top
        self._keeps_chosen_in_view = False
        self.redraw()
        self.scrolled.emit()

    def _row_of_chosen(self) -> int:
        rows = enumerate(self.content.rows)
        return next((at for at, row in rows if self.chosen and self.chosen in row), self._top)

    def margins(self) -> Margins:
        return Margins(left=0, top=self.row_px, right=0, bottom=0)

    # Drawing

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        top = self.top
        rows = self.content.rows[top : top + self.rows_in_view]
        width_px = frame.rect.width() / max(1, len(self.content.sides))
        for side in range(len(self.content.sides) if rows else 0):
            box = QRectF(
                frame.rect.left() + side * width_px, frame.rect.top(), width_px, self.row_px
            )
            columns = _RowLayout(self.theme, box, self.content.sides[side].path is not None)
            self._draw_headings(painter, columns, box.translated(0, -self.row_px), side)
            for row in rows:
                self._draw_cell(painter, columns, box, side, row[side])
                box.translate(0, self.row_px)
            edge = QRectF(columns.code_px - columns.character_px, frame.rect.top(), 1, 0)
            edge.setBottom(box.top())
            painter.fillRect(edge, QColor(self.theme.grid))

    def _draw_headings(
        self, painter: QPainter, columns: "_RowLayout", box: QRectF, side: int
    ) -> None:
        theme = self.theme
        painter.setFont(plot_font(theme))
        for name, (left_px, right_px) in columns.figures.items():
            write(painter, _between(box, left_px, right_px), name, theme.muted, RIGHT)
        painter.setFont(plot_font(theme, bold=True))
        room = _between(box, columns.code_px, box.right())
        title = self.content.sides[side].title
        write(painter, room, title, theme.text, clipped=True)
        if isinstance(first := self.content.rows[self.top][side], ListedLine):
            painter.setFont(plot_font(theme))
            room.setLeft(room.left() + text_width(theme, f"{title}    ", bold=True))
            write(painter, room, first.file, theme.muted, clipped=True)

    def _draw_cell(
        self, painter: QPainter, columns: "_RowLayout", box: QRectF, side: int, cell: ListingCell
    ) -> None:
        theme = self.theme
        if cell is None:
            painter.fillRect(box, QColor(blend(theme.surface, theme.grid, 0.4)))
            return
        if isinstance(cell, str):
            painter.setFont(plot_font(theme))
            painter.fillRect(box, QColor(theme.window if cell else theme.surface))
            room = _between(box, columns.code_px, box.right())
            write(painter, room, cell or "⋯", theme.muted, clipped=True)
            return
        path = self.content.sides[side].path
        remark = _cost_remark(cell) if path is None else path.get(cell.place)
        ground = theme.surface
        if remark and remark.tone:
            ground = blend(ground, theme.verdicts[remark.tone], 0.12)
        elif cell is self.chosen:
            ground = blend(ground, theme.accent, 0.12)
        painter.fillRect(box, QColor(ground))
        if cell is self.chosen:
            painter.fillRect(_between(box, box.left(), box.left() + 4), QColor(theme.accent))
        painter.setFont(plot_font(theme))
        if path is None:
            self._draw_figures(painter, columns, box, side, cell)
        elif remark:
            mark = _between(box, columns.code_px - columns.character_px - 4, columns.code_px)
            mark.setWidth(4)
            painter.fillRect(mark, QColor(theme.phases["kernel"]))
        write(painter, _between(box, *columns.number), str(cell.line), theme.muted, RIGHT)
        is_pale = not remark if path is not None else bool(cell.counts and not cell.counts.runs)
        room = _between(box, columns.code_px, box.right() - columns.character_px)
        self._draw_code(painter, room, cell, remark, is_pale)

    def _draw_figures(
        self, painter: QPainter, columns: "_RowLayout", box: QRectF, side: int, line: ListedLine
    ) -> None:
        theme = self.theme
        if not (counts := line.counts):
            return
        if line.cost > 0:
            bar = _between(box, *columns.bar).adjusted(0, 2, 0, -2)
            bar.setWidth(max(1.0, bar.width() * line.cost / self.content.most_costs[side]))
            painter.fillRect(bar, QColor(theme.phases["kernel"]))
        share = percent(line.cost, self.content.sides[side].cost) if line.cost else ""
        figures = {
            "Cost": share,
            "Runs": wording.short_count(counts.runs),
            "Lanes": percent(counts.active_share, 1) if counts.runs else "",
        }
        for name, ends in columns.figures.items():
            stands_out = name == "Cost" and share != "<1%"
            colour = theme.text if stands_out else theme.muted
            write(painter, _between(box, *ends), figures[name], colour, RIGHT)

    def _draw_code(
        self,
        painter: QPainter,
        room: QRectF,
        line: ListedLine,
        remark: LineRemark | None,
        is_pale: bool,
    ) -> None:
        theme = self.theme
        font = _code_font(theme.font_pt)
        character_px = QFontMetricsF(font).horizontalAdvance("0")
        said = f"  ← {remark.text}" if remark and remark.text else ""
        fitting = int(room.width() / character_px)
        kept = max(fitting - len(said), int(fitting * (1 - MOST_REMARK_SHARE)))
        code = shortened(line.text, kept).ljust(min(kept, REMARK_COLUMN))
        painter.setFont(font)
        colours = [theme.text] * len(code)
        for start, end, style in spans("opencl", self.content.comment_states[id(line)], code):
            colours[start:end] = [theme.syntax.get(style, theme.muted)] * (end - start)
        if is_pale:
            colours = [blend(theme.surface, theme.muted, 0.6)] * len(code)
        start = 0
        for colour, stretch in itertools.groupby(colours):
            end = start + len(list(stretch))
            write(painter, room.adjusted(start * character_px, 0, 0, 0), code[start:end], colour)
            start = end
        if remark and said:
            colour = theme.verdicts[remark.tone] if remark.tone else theme.series[0]
            after = room.adjusted(len(code) * character_px, 0, 0, 0)
            write(painter, after, shortened(said, fitting - len(code)), colour)

    # Mouse and keys

    def line_at(self, point: QPointF) -> ListedLine | None:
        area = self.area
        row = self.top + int((point.y() - area.top()) / self.row_px)
        if not area.contains(point) or row >= len(self.content.rows):
            return None
        cells = self.content.rows[row]
        side = int((point.x() - area.left()) / area.width() * len(cells))
        cell = cells[min(side, len(cells) - 1)]
        return cell if isinstance(cell, ListedLine) else None

    def clicked(self, point: QPointF, add: bool) -> None:
        if line := self.line_at(point):
            self.line_chosen.emit(line)

    def double_clicked(self, point: QPointF) -> None:
        if line := self.line_at(point):
            self.line_opened.emit(line)

    def enter_pressed(self) -> bool:
        if self.chosen:
            self.line_opened.emit(self.chosen)
        return self.chosen is not None

    def arrow_pressed(self, right: int, up: int) -> bool:
        """Up and down go to the next line with code. Left and right are kept for a talk."""
        if not up:
            return False
        rows = self.content.rows
        at = self._row_of_chosen()
        side = list(rows[at]).index(self.chosen) if self.chosen in rows[at] else -1
        beyond = rows[:at][::-1] if up > 0 else rows[at + 1 :]
        for cell in (row[side] for row in beyond):
            if isinstance(cell, ListedLine) and cell.counts:
                self.line_chosen.emit(cell)
                break
        return True

    def wheel_turned(self, notches: float) -> bool:
        self.scroll_to(self.top - round(notches * WHEEL_ROWS))
        return True

    def tip_at(self, point: QPointF) -> str:
        line = self.line_at(point)
        if not (line and line.counts):
            return ""
        counts = line.counts
        rows = [("Runs", f"{counts.runs:,}"), ("Active lanes", percent(counts.active_share, 1))]
        rows += [(f"{name} operations", f"{n:,}") for name, n in counts.operations.items() if n]
        path = self.content.sides[-1].path or {}
        values = path[line.place].text.replace("; ", "\n") if line.place in path else ""
        return tip_table(f"{line.file}:{line.line}", rows, values[:2000])


class _RowLayout:
    """Where the parts of a row begin and end, in pixels."""

    def __init__(self, theme: Theme, box: QRectF, shows_a_path: bool) -> None:
        self.character_px = text_width(theme, "0")
        self._done_px = box.left() + self.character_px
        self.figures: dict[str, tuple[float, float]] = {}
        if not shows_a_path:
            is_wide = box.width() > FIGURES_FROM_CHARACTERS * self.character_px
            self.bar = self._take(BAR_CHARACTERS if is_wide else BAR_CHARACTERS / 2)
            self.figures["Cost"] = self._take(5)
            if is_wide:
                self.figures["Runs"] = self._take(7.5)
                self.figures["Lanes"] = self._take(6.5)
        self.number = self._take(4 if shows_a_path else 5.5)
        self.code_px = self._done_px + 2 * self.character_px

    def _take(self, characters: float) -> tuple[float, float]:
        left_px = self._done_px
        self._done_px += characters * self.character_px
        return left_px, self._done_px


def _between(box: QRectF, left_px: float, right_px: float) -> QRectF:
    return QRectF(left_px, box.top(), right_px - left_px, box.height())


def _cost_remark(line: ListedLine) -> LineRemark | None:
    titles = dict.fromkeys(map(wording.finding_title, line.findings))
    return LineRemark(", ".join(titles), tone_of(line)) if titles else None
