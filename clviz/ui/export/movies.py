"""A replay as a GIF or an MP4, for a talk."""

import contextlib
import functools
import importlib.util
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image
from PySide6.QtGui import QImage

from clviz.analysis.time.replay import Playback, why_not
from clviz.model.errors import ClvizError, InputError
from clviz.model.paths import atomic_write
from clviz.model.units import count
from clviz.ui.charts.curtain import Covering, Curtain, beyond
from clviz.ui.export.figures import Drawn, Subject, drawn
from clviz.ui.export.page import Page
from clviz.ui.export.pictures import as_image
from clviz.ui.output.picture.view import PictureView
from clviz.ui.output.plot import SheetPlot
from clviz.ui.time.timeline.chart import TimelinePlot

Pose: TypeAlias = Callable[[], object]  # sets the charts to one instant

FRAMES_A_SECOND = 25  # a GIF counts in hundredths of a second, so it cannot have 30
MOST_FRAMES = 250
REPLAY_FRAMES = 125
LEAST_FRAMES = 50  # fewer pictures than this are each held for longer
LAST_HELD_FRAMES = 25
MOST_PIXELS = 3840 * 2160
PALETTE_FRAMES = 6
NEAR_SHADES = 8
MOVING_VIEWS = (
    "picture",
    "stages",
    "traces",
    "heat-map",
    "raster",
    "difference",
    "side-by-side",
    "timeline",
)


@dataclass
class Movie:
    """Frames are painted one at a time on the GUI thread, and may then be written on any."""

    path: Path
    size: tuple[int, int]
    frames: list[bytes] = field(default_factory=list)  # RGB, deflated

    def __post_init__(self) -> None:
        width, height = self.size
        if width * height > MOST_PIXELS:
            raise InputError(f"A movie can be up to 3840x2160, and not {width}x{height}.")
        if self._is_mp4:
            if not importlib.util.find_spec("imageio_ffmpeg"):
                raise InputError(
                    "Writing MP4 needs ffmpeg, which is an extra. Run pip install "
                    '"clviz[movies]", or write a .gif file.'
                )
            self.size = width - width % 2, height - height % 2  # as players need

    @property
    def _is_mp4(self) -> bool:
        return self.path.suffix.lower() == ".mp4"

    def paint(
        self, view: str, subject: Subject, theme: str, caption: str | None
    ) -> Iterator[float]:
        """Yields the share that is done after each frame."""
        if view not in MOVING_VIEWS:
            raise InputError(
                f"The {view} view does not move. Choose from: {', '.join(MOVING_VIEWS)}."
            )
        with drawn(view, subject) as made:
            page = Page(made.plots, made.caption if caption is None else caption, self.size, theme)
            page.require_content()
            poses = (
                _picture_poses(made.owner)
                if isinstance(made.owner, PictureView)
                else _replay_poses(made, subject)
            )
            for done, pose in enumerate(poses, 1):
                pose()
                image = as_image(page).convertToFormat(QImage.Format.Format_RGBX8888)
                self.frames.append(zlib.compress(image.constBits(), 1))
                yield done / len(poses)

    @property
    def _holds(self) -> list[int]:
        """For how many ticks each frame is shown."""
        each = min(FRAMES_A_SECOND // 2, max(1, round(LEAST_FRAMES / len(self.frames))))
        return [each] * (len(self.frames) - 1) + [LAST_HELD_FRAMES]

    def write(self) -> str:
        """Returns what it wrote, in words."""
        with atomic_write(self.path) as file:
            if self._is_mp4:
                self._write_mp4(file)
            else:
                self._write_gif(file)
        seconds = sum(self._holds) / FRAMES_A_SECOND
        return (
            f"{count(len(self.frames), 'frame')} of {self.size[0]}x{self.size[1]}, {seconds:.1f} s"
        )

    def _picture(self, frame: bytes) -> Image.Image:
        return Image.frombytes("RGB", self.size, zlib.decompress(frame), "raw", "RGBX")

    def _write_gif(self, file: BinaryIO) -> None:
        """With one palette throughout, so that nothing flickers and only changes are stored."""
        some = [self.frames[at] for at in _evenly(len(self.frames), PALETTE_FRAMES)]
        sample = Image.fromarray(
            np.vstack([np.asarray(self._picture(frame))[::2] for frame in some])
        )
        palette = sample.quantize(255, Image.Quantize.MAXCOVERAGE)
        # Pillow matches colours to six bits, and would tint the ground with any near neighbour.
        colours = np.array(palette.getpalette(), np.int16).reshape(-1, 3)
        ground = np.asarray(sample)[0, 0]
        colours[np.abs(colours - ground).max(axis=1) < NEAR_SHADES] = ground
        palette.putpalette(colours.astype(np.uint8).tobytes())
        pictures = (
            self._picture(frame).quantize(palette=palette, dither=Image.Dither.NONE)
            for frame in self.frames
        )
        durations_ms = [hold * 1000 // FRAMES_A_SECOND for hold in self._holds]
        next(pictures).save(
            file,
            "GIF",
            save_all=True,
            append_images=pictures,
            duration=durations_ms,
            loop=0,
            optimize=False,
        )

    def _write_mp4(self, file: BinaryIO) -> None:
        import imageio_ffmpeg

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "movie.mp4"  # ffmpeg seeks in it, so it cannot be a pipe
            encoder = imageio_ffmpeg.write_frames(
                str(path),
                self.size,
                pix_fmt_in="rgba",
                fps=FRAMES_A_SECOND,
                quality=None,
                codec="libx264",
                macro_block_size=1,
                ffmpeg_log_level="quiet",
                output_params=["-crf", "18", "-preset", "veryfast", "-movflags", "+faststart"],
            )
            try:
                with contextlib.closing(encoder):
                    encoder.send(None)
                    for frame, hold in zip(self.frames, self._holds, strict=True):
                        for _ in range(hold):
                            encoder.send(zlib.decompress(frame))
                with path.open("rb") as made:
                    shutil.copyfileobj(made, file)
            except (RuntimeError, BrokenPipeError, FileNotFoundError):
                raise ClvizError(
                    f"ffmpeg could not make {self.path.name}. Try a .gif file."
                ) from None


def _evenly(length: int, most: int) -> list[int]:
    return sorted({round(at) for at in np.linspace(0, length - 1, min(length, most)).tolist()})


def _picture_poses(view: PictureView) -> Sequence[Pose]:
    """Its frames or, with only one, its slices."""
    stepper = view.frames if view.frames.scrubber.maximum() else view.slices
    if view.main is None or (len(view.main.frames), view.main.shape.depth) == (1, 1):
        raise InputError(
            "This output is one still picture, so there is nothing to play. Export it as .png, or "
            "choose the timeline view."
        )

    def pose(index: int) -> None:
        stepper.scrubber.setValue(index)
        view.settle()

    indices = _evenly(stepper.scrubber.maximum() + 1, MOST_FRAMES)
    return [functools.partial(pose, index) for index in indices]


def _replay_poses(made: Drawn, subject: Subject) -> Sequence[Pose]:
    """Evenly spaced instants of the wall time, as the window's replay has them."""
    sheets = [plot.sheet for plot in made.plots if isinstance(plot, SheetPlot) and plot.sheet]
    runs = {sheet.run.key: sheet.run for sheet in sheets} or {subject.run.key: subject.run}
    if reason := next(filter(None, map(why_not, runs.values())), ""):
        raise InputError(reason)
    if sheets and not any(sheet.channel.plan.timed for sheet in sheets):
        raise InputError(
            f"{sheets[0].channel.name} has no time axis, so there is nothing to play. Choose the "
            "timeline view."
        )
    playbacks = {key: Playback(run) for key, run in runs.items()}
    now_ns = 0

    def pose(ns: int) -> None:
        nonlocal now_ns
        now_ns = ns

    def cover(plot: SheetPlot | TimelinePlot) -> Covering | None:
        if isinstance(plot, TimelinePlot):
            return beyond(plot.area.adjusted(0, 0, 1, 0), plot.frame().px(now_ns))
        if plot.sheet is None:
            return None
        is_difference = plot.sheet.content == "difference"
        own = playbacks.values() if is_difference else [playbacks[plot.sheet.run.key]]
        return plot.covering(min(each.rows_at(plot.sheet.channel.output, now_ns) for each in own))

    for plot in made.plots:
        if isinstance(plot, SheetPlot | TimelinePlot):
            Curtain(plot, functools.partial(cover, plot)).show()
    wall_ns = max(playback.wall_ns for playback in playbacks.values())
    return [
        functools.partial(pose, wall_ns * at // REPLAY_FRAMES) for at in range(1, REPLAY_FRAMES + 1)
    ]
