"""Sound: WAV, and the other formats of libsndfile."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.types import DType
from clviz.reader.data.contents import (
    ALL_COLUMNS,
    Contents,
    check_unpacked_size,
    place_of,
    which_column,
)

_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
_FLOATS = {"FLOAT": "float32", "DOUBLE": "float64", "VORBIS": "float32", "OPUS": "float32"}
_CUT_SHORT = re.compile(r"^\s*data : (\d+) \(should be \d+\)", re.M)  # in libsndfile's log
_UNKNOWN_LENGTH = 0x7FFF0000  # and above: what a program writes that cannot seek in its output


def read_sound(
    file: BinaryIO, path: Path, column: int | str | None, lanes: Sequence[DType]
) -> Contents:
    """An integer buffer gets the samples as stored, and a float buffer gets them from -1 to 1."""
    try:
        with soundfile.SoundFile(file) as sound:
            check_unpacked_size(path, sound.frames * sound.channels * 4)
            samples, notes = _samples(sound, lanes[0].kind == "f")
            form = f"{sound.format}, {sound.samplerate:,} Hz"
            promised = _CUT_SHORT.search(sound.extra_info)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as sound: {error.error_string}") from None
    if promised and 0 < int(promised[1]) < _UNKNOWN_LENGTH:
        notes += ("The file ends before its header says that it does.",)
    channels = samples.shape[1]
    names = ("left", "right") if channels == 2 else tuple(map(str, range(channels)))
    if channels == 1 and column in (None, 0, ALL_COLUMNS):
        return Contents(samples[:, 0], form, notes=notes)
    if column == ALL_COLUMNS or (column is None and channels == len(lanes)):
        return Contents(samples, form, columns=names, notes=notes)
    if column is None:
        raise which_column(path, names, "channel", "all of them, interleaved")
    place = place_of(path, column, names, "channel")
    return Contents(samples[:, place], form, names[place], names, notes=notes)


def _samples(sound: soundfile.SoundFile, as_floats: bool) -> tuple[Array, tuple[str, ...]]:
    if sound.subtype in _FLOATS:
        return sound.read(dtype=_FLOATS[sound.subtype], always_2d=True), ()
    bits = _BITS.get(sound.subtype, 16)
    if as_floats:
        note = f"Its {bits}-bit samples are scaled to run from -1 to 1."
        return sound.read(dtype="float64" if bits > 24 else "float32", always_2d=True), (note,)
    samples = sound.read(dtype="int32", always_2d=True) >> (32 - bits)
    if sound.subtype == "PCM_U8":
        return (samples + 128).astype(np.uint8), ()
    return samples.astype(np.int16 if bits <= 16 else np.int32), ()
