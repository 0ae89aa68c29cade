"""One warp's lanes, drawn against the sectors or the banks that they touch."""

import collections
import itertools
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from clviz.inspection.wording import example_text, units_touched
from clviz.model.inspection import AccessCounts, Hardware, WarpExample
from clviz.ui.charts.base import Chart, Margins, tip_table
from clviz.ui.charts.legend import Entry
from clviz.ui.charts.painting import (
    CENTRE,
    PixelFrame,
    first_fitting,
    line_height,
    text_width,
    translucent,
    write,
)
from clviz.ui.theme import blend

NO_ACCESS = "Choose a line that loads or stores, to see where one warp's lanes go."
GAP_SHARE = 0.4  # of a sector's width, for all that lies between two that are not neighbours
LEAST_SECTORS = 8  # that there is room for, so that a good access looks as small as it is
LEAST_PASSES = 4


@dataclass(frozen=True)
class Landing:
    """Where one lane's bytes are drawn."""

    lane: int
    box: QRectF


class WarpChart(Chart):
    """Lanes stand along the top. A line leads from each to its bytes."""

    def __init__(self) -> None:
        super().__init__("One warp's access")
        self.access: AccessCounts | None = None
        self.hardware: Hardware | None = None
        self._hovered: int | None = None
        self.set_empty_text(NO_ACCESS)
        self.refresh()

    def show_access(self, access: AccessCounts | None, hardware: Hardware | None) -> None:
        self.access = access
        self.hardware = hardware
        why_not = NO_ACCESS
        if access and access.space == "image":
            why_not = "Each device lays an image out in its own way, so its lanes are not drawn."
        self.set_empty_text(None if access and access.example else why_not)
        self.refresh()

    def arrange(self) -> None:
        self.legend = []
        if self.access and self.access.example and self.hardware:
            self.legend = [
                Entry(self.access.text, "bold", self.theme.text),
                Entry(example_text(self.access, self.hardware), "text", self.theme.text),
                *self._colour_key(),
            ]

    @property
    def _shows_banks(self) -> bool:
        is_local = self.access is not None and self.access.space == "local"
        return is_local and self.hardware is not None and self.hardware.banks > 0

    @property
    def _unused_colour(self) -> str:
        return blend(self.theme.surface, self.theme.verdicts["unsafe"], 0.22)

    def _colour_key(self) -> list[Entry]:
        used = self.theme.phases["kernel"]
        if self._shows_banks:
            waiting = self.theme.verdicts["unsafe"]
            return [Entry("first pass", "patch", used), Entry("must wait", "patch", waiting)]
        return [Entry("used", "patch", used), Entry("fetched", "patch", self._unused_colour)]

    def margins(self) -> Margins:
        names_px = text_width(self.theme, "cache lines") + 20
        return Margins(left=names_px, top=6, right=14, bottom=line_height(self.theme) + 4)

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        access = self.access
        hardware = self.hardware
        if not (access and access.example and hardware):
            return
        row_px = min(line_height(self.theme), frame.rect.height() / 3)
        lanes = self._draw_lanes(painter, frame.rect, access.example, row_px)
        room = frame.rect.adjusted(0, row_px, 0, 0)
        if self._shows_banks:
            landings = self._draw_banks(painter, room, access.example, hardware)
        else:
            landings = self._draw_sectors(painter, room, access.example, hardware)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for landing in landings:
            is_hovered = landing.lane == self._hovered
            colour = translucent(self.theme.text, 1.0 if is_hovered else 0.4)
            painter.setPen(QPen(colour, self.theme.line_width * (1.5 if is_hovered else 0.6)))
            lane = lanes[landing.lane]
            start = QPointF(lane.center().x(), lane.bottom())
            painter.drawLine(QLineF(start, QPointF(landing.box.center().x(), landing.box.top())))

    def _name_row(self, painter: QPainter, row: QRectF, name: str) -> None:
        write(painter, QRectF(12, row.top(), row.left(), row.height()), name, self.theme.muted)

    def _draw_lanes(
        self, painter: QPainter, area: QRectF, example: WarpExample, row_px: float
    ) -> list[QRectF]:
        theme = self.theme
        row = QRectF(area.left(), area.top(), area.width(), row_px)
        self._name_row(painter, row, "lanes")
        boxes = _cells(row, len(example.offsets))
        has_room = text_width(theme, "00") < boxes[0].width()
        for lane, (box, offset) in enumerate(zip(boxes, example.offsets, strict=True)):
            painter.fillRect(box, QColor(theme.grid if offset is None else theme.accent))
            if has_room:
                ink = theme.muted if offset is None else theme.on_accent
                write(painter, box, str(lane), ink, CENTRE)
        return boxes

    def _draw_sectors(
        self, painter: QPainter, room: QRectF, example: WarpExample, hardware: Hardware
    ) -> list[Landing]:
        theme = self.theme
        unit_bytes = hardware.sector_bytes
        sectors = units_touched(example, unit_bytes)
        steps = [1 if b == a + 1 else 1 + GAP_SHARE for a, b in itertools.pairwise(sectors)]
        starts = list(itertools.accumulate(steps, initial=0.0))
        width_px = room.width() / max(starts[-1] + 1, LEAST_SECTORS)
        height_px = min(1.8 * line_height(theme), room.height() / 2)
        row = QRectF(room.left(), room.bottom() - height_px, room.width(), height_px)
        self._name_row(painter, row, f"{hardware.sector}s")
        left_px = row.center().x() - (starts[-1] + 1) * width_px / 2
        boxes = {
            sector: QRectF(left_px + start * width_px, row.top(), width_px, height_px)
            for sector, start in zip(sectors, starts, strict=True)
        }
        for box in boxes.values():
            painter.fillRect(box.adjusted(0, 0, -2, 0), QColor(self._unused_colour))
        landings = []
        for lane, offset in _active(example):
            sector, inside = divmod(offset, unit_bytes)
            byte_px = (width_px - 2) / unit_bytes
            used = boxes[sector].translated(inside * byte_px, 0)
            used.setWidth(max(2.0, example.size_bytes * byte_px))
            painter.fillRect(used, QColor(theme.phases["kernel"]))
            landings.append(Landing(lane, used))
        self._label_sectors(painter, boxes, unit_bytes)
        return landings

    def _label_sectors(self, painter: QPainter, boxes: dict[int, QRectF], unit_bytes: int) -> None:
        """Each with the byte at which it starts, as far as there is room."""
        free_px = 0.0
        for sector, box in boxes.items():
            text = f"{sector * unit_bytes:,}" if free_px else f"byte {sector * unit_bytes:,}"
            width_px = text_width(self.theme, text)
            if box.left() >= free_px and box.left() + width_px < self.width():
                under = QRectF(box.left(), box.bottom() + 2, width_px, line_height(self.theme))
                write(painter, under, text, self.theme.muted)
                free_px = under.right() + 2 * self.theme.font_pt

    def _draw_banks(
        self, painter: QPainter, room: QRectF, example: WarpExample, hardware: Hardware
    ) -> list[Landing]:
        """The words of one bank pile up, and each layer of the pile takes a pass."""
        theme = self.theme
        piles: dict[int, list[int]] = collections.defaultdict(list)
        for word in units_touched(example, hardware.bank_bytes):
            piles[word % hardware.banks].append(word)
        layers = max(LEAST_PASSES, *map(len, piles.values()))
        layer_px = min(line_height(theme), 0.7 * room.height() / layers)
        floor = QRectF(room.left(), room.bottom() - layer_px, room.width(), layer_px)
        names = QRectF(room.left(), room.bottom() + 2, room.width(), line_height(theme))
        self._name_row(painter, names, "banks")
        words = {}
        for bank, cell in enumerate(_cells(floor, hardware.banks)):
            painter.fillRect(cell, QColor(theme.grid))
            number = first_fitting(self.metrics, [str(bank)], cell.width())
            under = QRectF(cell.left(), names.top(), cell.width(), names.height())
            write(painter, under, number, theme.muted, CENTRE)
            for layer, word in enumerate(piles.get(bank, ())):
                words[word] = cell.translated(0, -layer * layer_px)
                colour = theme.verdicts["unsafe"] if layer else theme.phases["kernel"]
                edge_px = min(1.0, layer_px / 4)
                painter.fillRect(words[word].adjusted(0, edge_px, 0, 0), QColor(colour))
        return [
            Landing(lane, words[offset // hardware.bank_bytes]) for lane, offset in _active(example)
        ]

    def _lane_at(self, point: QPointF | None) -> int | None:
        area = self.area
        if not (point and self.hardware and area.left() <= point.x() < area.right()):
            return None
        return int((point.x() - area.left()) / area.width() * self.hardware.lanes)

    def hovered(self, point: QPointF | None) -> None:
        self._hovered = self._lane_at(point)
        self.redraw()

    def tip_at(self, point: QPointF) -> str:
        lane = self._lane_at(point)
        if lane is None or not (self.access and self.access.example):
            return ""
        example = self.access.example
        offset = example.offsets[lane]
        where = "not active" if offset is None else f"byte {offset:,}"
        note = f"The worst request: group {example.group:,}, warp {example.warp}"
        return tip_table(f"Lane {lane}", [(self.access.buffer or "Address", where)], note)


def _active(example: WarpExample) -> list[tuple[int, int]]:
    return [(lane, offset) for lane, offset in enumerate(example.offsets) if offset is not None]


def _cells(row: QRectF, number: int) -> list[QRectF]:
    width_px = row.width() / number
    return [
        QRectF(row.left() + index * width_px + 0.5, row.top(), width_px - 1, row.height())
        for index in range(number)
    ]
