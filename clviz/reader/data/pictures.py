"""Pictures and stacks, with the numbers that the file holds: nothing is scaled or narrowed."""

import contextlib
import logging
import math
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from clviz.model.base import Array
from clviz.model.errors import ClvizError, InputError
from clviz.reader.data.contents import ALL_COLUMNS, Contents, check_unpacked_size, place_of

MAX_PIXELS = 1 << 27  # in one plane; Pillow itself refuses little more
LUMA = (0.299, 0.587, 0.114)
_CHANNELS = {
    2: ("grey", "alpha"),
    3: ("red", "green", "blue"),
    4: ("red", "green", "blue", "alpha"),
}
_AS_THEY_ARE = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L")
_EXIF_ORIENTATION = 0x0112
_PNG_HEADER = struct.Struct(">16xIIBB")


def read_picture(
    file: BinaryIO, path: Path, form: str, column: int | str | None, lanes: int
) -> Contents:
    """As [y, x] or [z, y, x], with a last axis where there are several channels."""
    notes: list[str] = []
    with _refusing_damage(path, form):
        if form == "TIFF":
            pixels = _tiff(file, path, notes)
        elif form == "PNG" and _pillow_would_change(file, path):
            pixels = _deep_png(file)
        else:
            pixels = _by_pillow(file, path, notes)
    if pixels.shape[0] == 1:
        pixels = pixels[0]
    names = _channel_names(pixels.shape[-1])
    taken = ""
    if column is not None and column != ALL_COLUMNS:
        place = place_of(path, column, names, "channel")
        taken = names[place]
        pixels = _grey(pixels) if place == pixels.shape[-1] else pixels[..., place : place + 1]
    elif lanes > 1:
        pixels = _with_channels(pixels, lanes, path, notes)
    channels = pixels.shape[-1]
    values = pixels if channels > 1 else pixels[..., 0]
    offered = names if len(names) > 1 else ()
    return Contents(values, form, taken, offered, channels, tuple(notes))


@contextlib.contextmanager
def _refusing_damage(path: Path, form: str) -> Iterator[None]:
    """Decoders raise all sorts for a damaged file, and tifffile only logs some of the damage."""
    complaints: list[str] = []

    def hold_back(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            complaints.append(record.getMessage())
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(hold_back)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ClvizError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise _too_many_pixels(path) from None
    except UnidentifiedImageError:
        complaints.append("its header is damaged")
    except Exception as error:
        complaints.append(str(error) or type(error).__name__)
    finally:
        logger.removeFilter(hold_back)
    if complaints:
        raise InputError(
            f"{path} is not a whole {form} file ({complaints[0]:.200}). Save it again."
        )


def _too_many_pixels(path: Path) -> InputError:
    return InputError(f"{path} has more than the limit of {MAX_PIXELS:,} pixels in one picture.")


def _pillow_would_change(file: BinaryIO, path: Path) -> bool:
    """It narrows 16-bit colour to 8 bits."""
    width, height, bits, colour_type = _PNG_HEADER.unpack(file.read(_PNG_HEADER.size))
    file.seek(0)
    if width * height > MAX_PIXELS:
        raise _too_many_pixels(path)
    return bool(bits == 16 and colour_type != 0)


def _deep_png(file: BinaryIO) -> Array:
    import imagecodecs

    pixels: Array = imagecodecs.png_decode(file.read())
    return pixels[None]


def _by_pillow(file: BinaryIO, path: Path, notes: list[str]) -> Array:
    """[z, y, x, channel]"""
    with Image.open(file, formats=("PNG", "JPEG", "BMP", "PPM", "GIF", "WEBP")) as image:
        if image.width * image.height > MAX_PIXELS:
            raise _too_many_pixels(path)
        if image.format == "PPM":
            return _netpbm(image, path)[None]
        # A camera's further pictures are previews, and not frames.
        frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        if frames > 1:
            check_unpacked_size(path, image.width * image.height * frames * 4)
            return np.stack(
                [np.asarray(each.convert("RGB")) for each in ImageSequence.Iterator(image)]
            )
        if image.getexif().get(_EXIF_ORIENTATION, 1) != 1:
            notes.append("It is turned as its EXIF data says, as a viewer would show it.")
            return _plain_pixels(ImageOps.exif_transpose(image), notes)[None]
        return _plain_pixels(image, notes)[None]


def _plain_pixels(image: Image.Image, notes: list[str]) -> Array:
    if image.mode == "1":
        return np.atleast_3d(np.asarray(image.convert("L")))
    if image.mode in _AS_THEY_ARE:
        return np.atleast_3d(np.asarray(image))
    pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    if image.mode != "P":
        notes.append(f"Its {image.mode} colours are converted to RGB.")
        return pixels
    return _from_palette(pixels, notes)


def _from_palette(pixels: Array, notes: list[str]) -> Array:
    notes.append("It has a palette. These are the colours, and not their numbers in the palette.")
    return pixels[..., :1] if (pixels == pixels[..., :1]).all() else pixels


def _netpbm(image: Any, path: Path) -> Array:
    """Pillow stretches a range such as 0 to 1023 over the whole type, which is undone here."""
    options = image.tile[0][3]
    largest = options[-1] if image.tile[0][0].startswith("ppm") and image.mode != "1" else None
    if largest and largest > 255 and image.mode == "RGB":
        raise InputError(f"{path} has 16-bit colour, which clviz reads only as PNG or TIFF.")
    pixels = _plain_pixels(image, [])
    if image.mode != "F" and pixels.dtype.itemsize > 1:
        pixels = pixels.astype(np.uint16)
    if largest:
        pixels = np.rint(pixels * (largest / np.iinfo(pixels.dtype).max)).astype(pixels.dtype)
    return pixels


def _tiff(file: BinaryIO, path: Path, notes: list[str]) -> Array:
    """[z, y, x, channel]"""
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        first = tiff.series[0]
        alike = [
            each for each in tiff.series if (each.shape, each.dtype) == (first.shape, first.dtype)
        ]
        check_unpacked_size(path, len(alike) * math.prod(first.shape) * first.dtype.itemsize)
        if len(alike) < len(tiff.series):
            notes.append("It also holds pictures of another size or type, which are left out.")
        page = first.keyframe
        stack = np.stack([each.asarray() for each in alike]) if alike[1:] else first.asarray()[None]
        kind = page.photometric
        palette = page.colormap
    axes = f"Z{first.axes}"
    channel = next((axes.index(letter) for letter in "SC" if letter in axes), None)
    stack = stack[..., None] if channel is None else np.moveaxis(stack, channel, -1)
    if sum(length > 1 for length in stack.shape[:-3]) > 1:
        notes.append(f"Its axes are {first.axes}, and all but the picture's own become one stack.")
    pixels: Array = stack.reshape(-1, *np.atleast_3d(stack).shape[-3:])
    if kind == tifffile.PHOTOMETRIC.PALETTE and palette is not None:
        notes.append("These are the stored numbers, and not the colours that its palette gives.")
    if kind == tifffile.PHOTOMETRIC.MINISWHITE:
        notes.append("In this file 0 is white.")
    if kind in (tifffile.PHOTOMETRIC.SEPARATED, tifffile.PHOTOMETRIC.CIELAB):
        notes.append("Its channels are not red, green and blue, and are left as they are.")
    return pixels.astype(np.uint8) if pixels.dtype == bool else pixels


def _channel_names(channels: int) -> tuple[str, ...]:
    if channels == 1:
        return ("grey",)
    names = _CHANNELS.get(channels) or tuple(map(str, range(channels)))
    return (*names, "grey") if "red" in names else names


def _grey(pixels: Array) -> Array:
    grey = pixels[..., :3] @ np.array(LUMA)
    if pixels.dtype.kind != "f":
        grey = np.rint(grey)
    plane: Array = grey.astype(pixels.dtype)[..., None]
    return plane


def _with_channels(pixels: Array, lanes: int, path: Path, notes: list[str]) -> Array:
    """For a buffer of vectors, whose every element is one pixel."""
    channels = pixels.shape[-1]
    if channels == lanes or (channels == 1 and lanes > 4 and pixels.shape[-2] % lanes == 0):
        return pixels
    if lanes not in (3, 4) or channels > 4:
        raise InputError(
            f"{path} has {channels} numbers in each pixel, but the buffer's type has {lanes}. "
            "Change the type."
        )
    colour = pixels[..., :3]
    if channels < 3:
        notes.append("Its grey is repeated as red, green and blue.")
        colour = pixels[..., :1].repeat(3, axis=-1)
    has_alpha = channels in (2, 4)
    if lanes == 3:
        if has_alpha:
            notes.append("Its alpha is left out.")
        return colour
    alpha = pixels[..., -1:]
    if not has_alpha:
        opaque = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
        notes.append(f"It has no alpha, so the fourth component is {opaque}.")
        alpha = np.full_like(alpha, opaque)
    return np.concatenate((colour, alpha), axis=-1)
