"""An output as a picture of its own size and depth, with no axes and no colour map."""

from typing import BinaryIO

import numpy as np

from clviz.analysis.outputs.pictures import Picture, main_picture, pictures_of
from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.remedy import Remedy
from clviz.model.run import Run
from clviz.model.types import components
from clviz.model.units import count
from clviz.store.exports import Request

FULL_16_BITS = 65535


def _chosen(request: Request) -> tuple[Picture, list[int]]:
    """With the parts of each pixel to write: one that was named, or all, with red first."""
    run = request.chosen
    pictures = pictures_of(run, request.sides)
    channel = run.channels.get(request.output or "")
    wanted = channel.output if channel else request.output
    picture = main_picture(run, pictures, wanted)
    if picture is None or wanted not in (None, picture.name):
        name = wanted or next(iter(run.records), "")
        if not name:
            raise InputError(f"{run.title} holds no output to write as a picture.")
        cause = f"{name} is not known to be a picture, or was not recorded whole."
        if not isinstance(run, Run):
            raise InputError(f"{cause} In the window, type its sides in Picture, and export there.")
        sides = Remedy(option="params", name=f"{name}.image", value="WIDTH,HEIGHT")
        raise InputError(f"{cause} Run it with ", sides, ".")
    names = [name for name, _ in components(picture.frames[:0], picture.name)]
    parts = list(range(len(picture.part_names)))
    if len(names) > 1 and request.output in names:
        return picture, parts[names.index(request.output) :: len(names)]
    return picture, [*picture.colour_parts, *(at for at in parts if at not in picture.colour_parts)]


def _pixels(picture: Picture, parts: list[int], frame: int) -> Array:
    """[z, y, x, part]"""
    volumes = picture.parts(frame)
    return np.stack([volumes[at] for at in parts], axis=-1)


def write_tiff(file: BinaryIO, request: Request) -> str:
    """Every frame and every slice, exactly."""
    import tifffile

    picture, parts = _chosen(request)
    stack = np.stack([_pixels(picture, parts, frame) for frame in range(len(picture.frames))])
    kept = [at for at, length in enumerate(stack.shape) if length > 1 or at in (2, 3)]
    is_colour = bool(picture.colour_parts) and len(parts) > 2
    tifffile.imwrite(
        file,
        stack.reshape([stack.shape[at] for at in kept]),
        photometric="rgb" if is_colour else "minisblack",
        planarconfig="contig" if len(parts) > 1 else None,
        metadata={"axes": "".join("TZYXS"[at] for at in kept)},
    )
    frames = f", in {count(len(stack), 'frame')}" if picture.is_timed else ""
    return f"{picture.name}, {picture.shape.text} of {stack.dtype}{frames}"


def write_png(file: BinaryIO, request: Request) -> str:
    """One frame and one slice."""
    import imagecodecs

    picture, parts = _chosen(request)
    if len(parts) > 1 and not picture.colour_parts:
        raise InputError(
            f"{picture.name} has {len(parts)} numbers in each pixel, which PNG cannot hold. "
            "Export one component, or a .tif file."
        )
    frame = len(picture.frames) - 1
    if picture.plan and request.step is not None:
        frame = min(picture.plan.row_of(request.step), frame)
    shape = picture.shape
    z = shape.depth // 2 if request.z is None else min(request.z, shape.depth - 1)
    pixels, change = _in_16_bits(_pixels(picture, parts, frame)[z])
    file.write(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
    told = [picture.name, f"{shape.width} x {shape.height} of {pixels.dtype}"]
    if picture.plan and picture.is_timed:
        told.append(f"at step {picture.plan.step_of(frame):,}")
    if shape.depth > 1:
        told.append(f"at z = {z:,}")
    return ", ".join(told) + change


def _in_16_bits(pixels: Array) -> tuple[Array, str]:
    """Or in 8, if they are so already. Also says what that changed."""
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels, ""
    finite = np.isfinite(pixels)
    with np.errstate(invalid="ignore"):
        values = np.where(finite, pixels, 0).astype(np.float64)
    ends = values[finite] if finite.any() else values
    low = float(ends.min())
    high = float(ends.max())
    changes = []
    if low < 0 or high > FULL_16_BITS or (values != np.floor(values)).any():
        changes.append(f"{low:.6g} to {high:.6g} is scaled to 0 to {FULL_16_BITS}")
        values = np.rint((values / 2 - low / 2) / ((high / 2 - low / 2) or 1) * FULL_16_BITS)
    if not finite.all():
        changes.append("what is not finite is 0")
    told = f". PNG cannot hold {pixels.dtype}, so {' and '.join(changes)}; a .tif file is exact"
    return np.where(finite, values, 0).astype(np.uint16), told if changes else ""
