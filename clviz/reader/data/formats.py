"""Tells what a file is from its first bytes, as suffixes such as .dat say nothing."""

import codecs
import re
from pathlib import Path

from clviz.model.errors import InputError
from clviz.reader.text import TextFile, decoded

HEAD_BYTES = 1 << 16
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
# Each is long enough that raw numbers match it less than once in a hundred million files.
_SIGNATURES = {
    "NumPy": rb"\x93NUMPY",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "JPEG": rb"\xff\xd8\xff[\xc0-\xc4\xdb\xe0-\xef\xfe]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "PGM": rb"P[1-6fF](\s|#[^\n]*\n)+\d+(\s|#[^\n]*\n)+\d+\s",
    "GIF": rb"GIF8[79]a",
    "WebP": rb"RIFF.{4}WEBP",
    "sound": rb"(RIFF|RIFX|RF64).{4}WAVE|fLaC|OggS\0|FORM.{4}AIF[FC]",
}
_UNREAD = {
    "HDF5": rb"\x89HDF\r\n",
    "MATLAB": rb"MATLAB \d\.\d MAT",
    "NetCDF": rb"CDF[\x01\x02\x05]",
    "Excel": rb"\xd0\xcf\x11\xe0\xa1\xb1",
    "Parquet": rb"PAR1",
    "Arrow": rb"ARROW1",
    "pickle": rb"\x80[\x04\x05]\x95.{4}\0\0\0\0",
    "SQLite": rb"SQLite format 3",
    "DICOM": rb".{128}DICM",
    "NIfTI": rb".{344}n[+i]1\0",
    "FITS": rb"SIMPLE  = ",
    "OpenEXR": rb"\x76\x2f\x31\x01",
    "PDF": rb"%PDF-\d",
    "movie": rb"\0\0.{2}ftyp|RIFF.{4}AVI |\x1a\x45\xdf\xa3",
    "MP3": rb"ID3[\x02-\x04]\0",
    "compressed": rb"\x1f\x8b\x08[\0\x08]|BZh\d1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|7z\xbc\xaf",
}
_TAKEN_SUFFIXES = (
    ".npy .npz .xls .xlsx .ods .json .mat .h5 .pkl .gz .zip .png .jpg .jpeg .tif .tiff .bmp .pgm "
    ".ppm .gif .wav .flac .mp3"
).split()
_CONTINUATION = range(0x80, 0xC0)  # in UTF-8
_FIRST_OF_A_PAIR = range(0xD8, 0xDC)  # in UTF-16
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1b-\x1f\x7f]")
_FIGURES = re.compile(r"[-+\d.,;eE\s]")
_NARROW_NUMBERS = re.compile(rb"(?s)(?=.*\d)(?=.*\n)[\t\n\r -~]{6,}")


def format_of(head: bytes, path: Path) -> str | None:
    """None for text and for raw numbers. Refuses a format that is known but not read."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.S):
            return name
    for name, signature in _UNREAD.items():
        if re.match(signature, head, re.S):
            raise unread(path, f"is in a format that clviz does not read ({name})")
    return None


def unread(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} {why}. Save the data as .npy or .csv. If it does hold raw numbers, write "
        f'file("{path.name}", raw=true).'
    )


def check_may_be_raw(head: bytes, path: Path) -> None:
    suffix = path.suffix.lower()
    halves = (head[::2], head[1::2])
    is_wide = any(
        not any(zeros) and _NARROW_NUMBERS.fullmatch(rest) for zeros, rest in (halves, halves[::-1])
    )
    if suffix in TABLE_SUFFIXES or is_wide:
        raise unread(path, "is not text, or is UTF-16 with no byte-order mark")
    if suffix in _TAKEN_SUFFIXES:
        raise unread(path, f"is not a whole {suffix} file that clviz can read")


def text_of(head: bytes, path: Path) -> TextFile | None:
    """The start of the file, if it is text. Bytes that only happen to be printable are not."""
    file = decoded(_whole_characters(head))
    if file is None or path.suffix.lower() in TABLE_SUFFIXES:
        return file
    text = file.text
    ascii_share = len(text.encode("ascii", "ignore")) / max(1, len(text))
    if _CONTROL.search(text) or ascii_share < (0.5 if file.encoding.startswith("utf") else 0.85):
        return None
    is_one_row = share_of_figures(text) == 1 and re.search(r"\d[.,;\s]+-?\d", text)
    is_sentence = ascii_share == 1 and len(text.split()) > 4
    return file if "\n" in text or is_one_row or is_sentence else None


def _whole_characters(head: bytes) -> bytes:
    """Cut in the middle of a character, a file would seem to have another encoding."""
    if len(head) <= HEAD_BYTES:
        return head
    end = HEAD_BYTES
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        high_byte = head[end - 1] if head.startswith(codecs.BOM_UTF16_LE) else head[end - 2]
        return head[: end - 2] if high_byte in _FIRST_OF_A_PAIR else head[:end]
    while end > HEAD_BYTES - 3 and head[end] in _CONTINUATION:
        end -= 1
    return head[:end]


def share_of_figures(text: str) -> float:
    """Of characters that numbers and their separators are written in."""
    return len(_FIGURES.findall(text)) / max(1, len(text))
