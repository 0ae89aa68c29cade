"""Pictures, sound, NumPy's files and raw numbers."""

import contextlib
import gzip
import struct
import wave
import zipfile

import imagecodecs
import numpy as np
import pytest
import soundfile
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from clviz.model.errors import InputError
from clviz.model.types import to_plain
from tests.reader.data.reading import read, read_table

RNG = np.random.default_rng(1)
GREY = RNG.integers(0, 256, (6, 8), np.uint8)
COLOUR = RNG.integers(0, 256, (6, 8, 3), np.uint8)
DEEP = RNG.integers(0, 65536, (6, 8, 3), np.uint16)


@pytest.mark.parametrize("form", ["PNG", "TIFF", "BMP", "PPM"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_a_picture_is_known_whatever_its_suffix(tmp_path, form, pixels):
    Image.fromarray(pixels).save(tmp_path / "p.dat", form)
    data = read(tmp_path / "p.dat", "uchar")
    assert data.values.tolist() == pixels.ravel().tolist()
    assert (data.reading.sides, data.reading.channels) == ((8, 6), np.atleast_3d(pixels).shape[2])


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0].copy()], ids=["colour", "grey"])
def test_16_bits_of_png_all_arrive(tmp_path, pixels):
    (tmp_path / "p.png").write_bytes(imagecodecs.png_encode(pixels))
    assert read(tmp_path / "p.png", "ushort").values.tolist() == pixels.ravel().tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "lzw"},
        {"byteorder": ">"},
        {"bigtiff": True},
        {"tile": (16, 16)},
        {"imagej": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["u2", "f4"])
@pytest.mark.parametrize("depth", [1, 5])
def test_tiff_stacks(tmp_path, options, dtype, depth):
    stack = (RNG.random((depth, 6, 8)) * 60000).astype(dtype).squeeze()
    named = {"metadata": {"axes": "ZYX"[-stack.ndim :]}}
    tifffile.imwrite(tmp_path / "s.tif", stack, **options, **named)
    data = read(tmp_path / "s.tif")
    assert (data.shape, data.values.tolist()) == (stack.shape, stack.ravel().tolist())


def test_tiff_in_planes_and_page_by_page(tmp_path):
    tifffile.imwrite(
        tmp_path / "p.tif", DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    )
    assert (
        to_plain(read(tmp_path / "p.tif", "ushort3").values).tolist()
        == DEEP.reshape(-1, 3).tolist()
    )
    for _ in range(3):
        tifffile.imwrite(tmp_path / "pages.tif", GREY, append=True)
    assert read(tmp_path / "pages.tif").reading.sides == (8, 6, 3)


@pytest.mark.parametrize("largest", [15, 255, 1023, 65535])
@pytest.mark.parametrize("binary", [True, False])
def test_pgm_is_not_stretched(tmp_path, largest, binary):
    values = np.linspace(0, largest, 12).astype(">u2" if largest > 255 else "u1")
    cells = values.tobytes() if binary else " ".join(map(str, values)).encode()
    (tmp_path / "p.pgm").write_bytes(b"P%d\n# a\n4 3\n%d\n" % (5 if binary else 2, largest) + cells)
    assert read(tmp_path / "p.pgm").values.tolist() == values.tolist()


def test_palettes_and_turned_photographs(tmp_path):
    Image.fromarray(COLOUR).quantize(64).save(tmp_path / "p.png")
    assert read(tmp_path / "p.png").values.tolist() == COLOUR.ravel().tolist()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save(tmp_path / "p.jpg", exif=exif)
    reading = read(tmp_path / "p.jpg").reading
    assert (reading.sides, "turned" in reading.notes[0]) == ((6, 8), True)


def test_channels_are_chosen_or_filled_in(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "p.png")
    assert (
        read(tmp_path / "p.png", column="green").values.tolist() == COLOUR[..., 1].ravel().tolist()
    )
    luma = np.asarray(Image.fromarray(COLOUR).convert("L")).ravel()
    assert np.abs(read(tmp_path / "p.png", column="grey").values - luma).max() <= 1
    assert read(tmp_path / "p.png", "uchar4").values[0].tolist() == (*COLOUR[0, 0], 255)
    with pytest.raises(InputError, match="3 numbers in each pixel"):
        read(tmp_path / "p.png", "float2")


def test_a_picture_that_claims_too_much_is_refused_unread(tmp_path):
    (tmp_path / "p.pgm").write_bytes(b"P5 60000 60000 255 ")
    with pytest.raises(InputError, match="limit of 134,217,728 pixels"):
        read(tmp_path / "p.pgm")
    tifffile.imwrite(tmp_path / "p.tif", shape=(40000, 40000), dtype="f4", bigtiff=True)
    with pytest.raises(InputError, match="limit of 4 GiB"):
        read(tmp_path / "p.tif")


def test_sound(tmp_path):
    with wave.open(str(tmp_path / "s.wav"), "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(struct.pack("<4h", 0, -16384, 2, 3))
    assert read(tmp_path / "s.wav", "short", column="right").values.tolist() == [-16384, 3]
    assert read(tmp_path / "s.wav", "float2").values[0].tolist() == (0, -0.5)
    with pytest.raises(InputError, match="channels left and right"):
        read(tmp_path / "s.wav", "short")
    soundfile.write(tmp_path / "s.wav", np.array([-(2**31), 256], np.int32), 8000, "PCM_24")
    assert read(tmp_path / "s.wav", "int").values.tolist() == [-(2**23), 1]
    soundfile.write(tmp_path / "s.wav", [0.25, 1.5], 8000, "FLOAT")
    assert read(tmp_path / "s.wav").values.tolist() == [0.25, 1.5]
    (tmp_path / "s.wav").write_bytes((tmp_path / "s.wav").read_bytes()[:-4])
    assert "ends before" in read(tmp_path / "s.wav").reading.notes[0]


def test_numpy_files(tmp_path):
    grid = np.arange(12).reshape(4, 3)
    np.save(tmp_path / "a.npy", np.asfortranarray(grid.astype(">f8")))
    assert "4 x 3 of float64, from 0 to 11" in read(tmp_path / "a.npy").reading.sentence
    assert read(tmp_path / "a.npy", column=1).values.tolist() == [1, 4, 7, 10]
    np.savez_compressed(tmp_path / "a.npz", t=grid[0], v=grid[1])
    assert read(tmp_path / "a.npz", column="v").values.tolist() == [3, 4, 5]
    with pytest.raises(InputError, match="arrays t and v"):
        read(tmp_path / "a.npz")


def test_text_and_known_formats_are_never_raw_numbers(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.bin", "w") as book:
        book.writestr("xl/workbook.xml", "")
    for raw, message in {
        (tmp_path / "book.bin").read_bytes(): "spreadsheet or a zip",
        gzip.compress(b"1234"): "compressed",
        b"\x89HDF\r\n\x1a\n": "HDF5",
        b"Dear reader,\nno numbers\n": "holds no numbers",
        "1.5\n2.5\n".encode("utf-16-le"): "UTF-16 with no byte-order mark",
    }.items():
        with pytest.raises(InputError, match=message):
            read_table(raw, name="d.bin")
    assert read_table(b"\x89HDF\r\n\x1a\n", name="d.bin", raw=True).values.size == 2


def test_a_buffer_of_bytes_takes_prose_as_it_is():
    prose = b"It was 1 of those days.\nNothing built.\n"
    assert read_table(prose, "uchar", name="book.bin").values.tobytes() == prose


@pytest.mark.parametrize("type_name", ["uchar", "short", "int", "float", "double"])
def test_raw_numbers_read_as_they_did(type_name):
    dtype = read_table("1", type_name).values.dtype
    arrays = [
        np.full(9, 0.1),
        np.arange(256),
        np.arange(40, 120),
        np.full(64, 49),
        np.full(5, -257),
    ]
    arrays += [RNG.random(length) * 250 for length in (2, 3, 8, 100) for _ in range(10)]
    for values in arrays:
        raw = values.astype(dtype).tobytes()
        assert read_table(raw, type_name, name="d.raw").values.tobytes() == raw


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    for suffix in ("png", "tif", "jpg", "bmp", "ppm", "gif"):
        Image.fromarray(COLOUR).save(folder / f"p.{suffix}")
    (folder / "deep.png").write_bytes(imagecodecs.png_encode(DEEP))
    np.savez_compressed(folder / "a.npz", GREY)
    np.save(folder / "a.npy", GREY)
    soundfile.write(folder / "s.wav", GREY.ravel() / 256, 8000)
    return [path.read_bytes() for path in sorted(folder.iterdir())]


@given(st.data())
def test_a_damaged_file_is_read_or_refused(sound_files, data):
    raw = bytearray(data.draw(st.sampled_from(sound_files)))
    for _ in range(data.draw(st.integers(0, 3))):
        raw[data.draw(st.integers(0, len(raw) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with contextlib.suppress(InputError):
        assert read_table(
            bytes(raw[: data.draw(st.integers(1, 2 * len(raw)))]), name="d.bin"
        ).values.size
