"""OpenCL's codes for images and samplers, in a manifest's words."""

from typing import NamedTuple

from clviz.captures.objects import ImageSeen
from clviz.model.types import CHANNEL_ORDERS

_ORDERS = dict(enumerate("R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE".split(), 0x10B0))
_NORMALIZED = dict(enumerate(("char", "short", "uchar", "ushort"), 0x10D0))
_PLAIN = dict(enumerate("char short int uchar ushort uint half float".split(), 0x10D7))
ADDRESSING = dict(enumerate(("none", "edge", "border", "repeat", "mirror"), 0x1130))
FILTERING = dict(enumerate(("nearest", "linear"), 0x1140))


class Pixel(NamedTuple):
    """An image's element."""

    type: str
    channels: str  # their order, where it is not R, RG or RGBA
    normalized: bool


def pixel_of(image: ImageSeen) -> Pixel | None:
    """None for a packed format, such as 5-6-5."""
    order = _ORDERS.get(image.order, "")
    scalar = (_NORMALIZED | _PLAIN).get(image.channel_type)
    if scalar is None or order not in CHANNEL_ORDERS:
        return None
    lanes = CHANNEL_ORDERS[order]
    return Pixel(
        type=scalar if lanes == 1 else f"{scalar}{lanes}",
        channels="" if order in ("R", "RG", "RGBA") else order,
        normalized=image.channel_type in _NORMALIZED,
    )
