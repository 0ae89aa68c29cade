"""Text, includes and data files, as people save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.model.errors import InputError
from clviz.reader.source import read_source
from clviz.reader.text import MAX_TEXT_BYTES, TextFile, decoded, read_text, write_text


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_the_same_and_is_written_back_as_it_was(tmp_path, encoding, newline):
    path = tmp_path / "k.cl"
    raw = f"// é{newline}int x;{newline}".encode(encoding)
    path.write_bytes(raw)
    file = read_text(path)
    write_text(path, file)
    assert (file.text, path.read_bytes()) == ("// é\nint x;\n", raw)


@given(
    st.text("aé€µ°“—λЖ中;{} \n", max_size=40), st.sampled_from(["utf-8", "utf-16-be", "utf-16-le"])
)
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    mark = "" if encoding == "utf-8" else "\ufeff"
    file = decoded(f"{mark}// {text}".encode(encoding))
    assert (file.text, file.encoding) == (f"// {text}", encoding)


@pytest.mark.parametrize("encoding", ["shift_jis", "cp1251", "gbk"])
def test_a_comment_in_another_code_page_survives_a_save(tmp_path, encoding):
    raw = "// Сумма — Ђ、。\nint x;\n".encode(encoding, "ignore")
    (tmp_path / "k.cl").write_bytes(raw)
    write_text(tmp_path / "k.cl", read_text(tmp_path / "k.cl"))
    assert (tmp_path / "k.cl").read_bytes() == raw


def test_a_character_that_does_not_fit_turns_the_file_into_utf8(tmp_path):
    assert write_text(tmp_path / "k.cl", TextFile("é λ\n", "latin-1", "\r\n")).encoding == "utf-8"
    assert (tmp_path / "k.cl").read_bytes() == "é λ\r\n".encode()


@pytest.mark.parametrize(
    ("raw", "message"),
    [(b"a\0b", "is not text"), (b" " * (MAX_TEXT_BYTES + 1), "limit of 4 MiB")],
    ids=["binary", "large"],
)
def test_text_that_is_refused(tmp_path, raw, message):
    (tmp_path / "k.cl").write_bytes(raw)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "k.cl")


def source_of(folder, **files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return read_source(folder / "main", [])[0]


def test_every_pasted_line_knows_where_it_came_from(tmp_path):
    source = source_of(
        tmp_path, main='m1\n#include "a" // why\n/*\n#include "a"\n*/\nm6', a="#pragma once\na2"
    )
    lines = source.text.split("\n")
    assert [source.locate(lines.index(line) + 1) for line in ("m1", "a2", "m6")] == [
        ("main", 1),
        ("a", 2),
        ("main", 6),
    ]
    assert lines.count("a2") == 1


def test_guarded_headers_that_all_include_each_other_stay_small(tmp_path):
    includes = "".join(f'#include "h{n}"\n' for n in range(25))
    headers = {f"h{n}": f"#ifndef H{n}\n#define H{n}\n{includes}body\n#endif\n" for n in range(25)}
    assert source_of(tmp_path, main=includes, **headers).text.count("body") == 25


def test_cycles_and_missing_files_are_left_to_the_compiler(tmp_path):
    text = source_of(tmp_path, main='#include "main"\n#include "gone"\n').text
    assert '#error "main includes itself' in text
    assert '#include "gone"' in text


@pytest.mark.parametrize(
    ("depth", "copies", "message"), [(40, 1, "32 deep"), (20, 2, "5,000 includes")]
)
def test_include_limits(tmp_path, depth, copies, message):
    headers = {f"h{n}": f'#include "h{n + 1}"\n' * copies for n in range(depth)}
    with pytest.raises(InputError, match=message):
        source_of(tmp_path, main='#include "h0"', **headers)


def test_binary_data_that_is_refused(kernels, load):
    np.save(kernels / "objects.npy", np.array([{}]), allow_pickle=True)
    np.save(kernels / "cut.npy", np.zeros(100))
    (kernels / "cut.npy").write_bytes((kernels / "cut.npy").read_bytes()[:200])
    (kernels / "odd.bin").write_bytes(b"12345")
    for file, message in {
        "objects.npy": "Python objects",
        "cut.npy": "not a whole",
        "odd.bin": "5 bytes",
    }.items():
        with pytest.raises(InputError, match=message):
            load(kernels / "saxpy.cl", params={"x.init": file})


def test_the_callers_arrays_are_copied_and_set_the_item_count(kernels, load):
    x = np.ones(10, np.float32)
    program, spec = load(kernels / "saxpy.cl", {"x": x})
    x[:] = 0
    assert (program.data["x"].sum(), spec.items) == (10, 10)
    with pytest.raises(InputError, match="x has 10 elements and that for y has 5"):
        load(kernels / "saxpy.cl", {"x": x, "y": x[:5]})
