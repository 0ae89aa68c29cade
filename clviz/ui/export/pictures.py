"""A page as PNG, SVG or PDF."""

import functools
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from clviz.model.errors import InputError
from clviz.model.paths import atomic_write
from clviz.ui.export import PICTURES
from clviz.ui.export.page import Page
from clviz.ui.export.vector import VectorPainter, tidied
from clviz.version import __version__


def _dpi(page: Page) -> int:
    return int(page.plots[0].logicalDpiX())


def _title(page: Page) -> str:
    return page.caption.partition("\n")[0] or "clviz plot"


@contextmanager
def _memory() -> Iterator[QBuffer]:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    try:
        yield buffer
    finally:
        buffer.close()


def as_image(page: Page) -> QImage:
    # With an alpha channel, text is smoothed in grey, and not for one screen's coloured stripes.
    image = QImage(*page.size, QImage.Format.Format_ARGB32_Premultiplied)
    if image.isNull():
        width, height = page.size
        raise InputError(
            f"A picture of {width}x{height} does not fit in memory. Try a smaller size."
        )
    image.setDotsPerMeterX(round(_dpi(page) / 0.0254))
    image.setDotsPerMeterY(round(_dpi(page) / 0.0254))
    with QPainter(image) as painter:
        page.paint(painter)
    return image


def encode_png(image: QImage) -> bytes:
    """Safe on any thread."""
    with _memory() as buffer:
        QImageWriter(buffer, b"png").write(image.convertToFormat(QImage.Format.Format_RGB32))
    return bytes(buffer.data().data())


def as_png(page: Page) -> bytes:
    return encode_png(as_image(page))


def png(page: Page) -> Callable[[], bytes]:
    return functools.partial(encode_png, as_image(page))


def svg(page: Page) -> Callable[[], bytes]:
    # Qt writes clip paths only in SVG 1.1. Without them, zoomed curves spill past the axes.
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    with _memory() as buffer:
        generator.setOutputDevice(buffer)
        generator.setResolution(_dpi(page))
        generator.setSize(QSize(*page.size))
        generator.setViewBox(QRect(0, 0, *page.size))
        with VectorPainter(generator, page.ground) as painter:
            page.paint(painter)
    text = bytes(buffer.data().data()).decode(errors="replace")
    return functools.partial(tidied, text, _title(page))


def pdf(page: Page) -> Callable[[], bytes]:
    with _memory() as buffer:
        writer = QPdfWriter(buffer)
        writer.setResolution(_dpi(page))
        points = QSizeF(*page.size) * (72 / _dpi(page))
        exactly = QPageSize.SizeMatchPolicy.ExactMatch
        writer.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", exactly))
        writer.setPageMargins(QMarginsF())
        writer.setTitle(_title(page))
        writer.setCreator(f"clviz {__version__}")
        with VectorPainter(writer, page.ground) as painter:
            page.paint(painter)
    return functools.partial(bytes, bytes(buffer.data().data()))


def paint_for(path: Path, page: Page) -> Callable[[], None]:
    """Paints, which needs the GUI thread. What it returns writes the file, on any thread."""
    page.require_content()
    encode = pkgutil.resolve_name(f"{__package__}.{PICTURES[path.suffix.lower()]}")(page)

    def write() -> None:
        data = encode()
        with atomic_write(path) as file:
            file.write(data)

    return write
