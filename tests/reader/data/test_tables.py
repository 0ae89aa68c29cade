"""Tables as pandas, NumPy, R, MATLAB, spreadsheets and instruments write them."""

import csv
import io
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clviz.model.errors import InputError, StoppedError
from clviz.model.manifest import Init
from clviz.reader.data import from_file
from clviz.reader.data.contents import ColumnChoiceError
from clviz.reader.data.table import body
from clviz.reader.progress import following_reads
from tests.reader.data.reading import read, read_table

CASES = Path(__file__).parents[2] / "data" / "tables"
V = {"column": "v"}


@pytest.mark.parametrize(
    ("name", "type_name", "column", "values", "note"),
    [
        ("pandas_index.csv", "float", None, [1.5, 2.5, 3.5], "as an index"),
        ("pandas_header_0.csv", "float", None, [0, 1.5, 2.5, 3.5], "may be a header"),
        ("savetxt_header.csv", "float", "volts", [1.5, 2.5, 3.5], ""),
        ("setting_above_header.csv", "float", "volts", [1.5, 2.5], "starts at line 3"),
        ("spaces_in_header.txt", "float", 1, [1.5, 2.5], ""),
        ("savetxt.dat", "float", None, [0, 1, 2, 3], ""),
        ("savetxt.dat", "uchar", None, [0, 1, 2, 3], ""),
        ("large_integers.csv", "ulong", None, [9223372036854775809, 12345678901234567891], ""),
    ],
)
def test_files_that_were_misread(name, type_name, column, values, note):
    data = read(CASES / name, type_name, column=column)
    assert data.values.tolist() == values
    assert note in " ".join(data.reading.notes)
    assert bool(note) == bool(data.reading.notes)


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("pandas_missing.csv", None, "line 3: a cell is empty"),
        ("narrow_column.csv", None, "line 3: '########' is what a spreadsheet shows"),
        ("unit_in_first_row.csv", None, "line 2: '5 mV'"),
        ("savetxt_header.csv", None, "columns t and volts. Choose one"),
        ("spaces_in_header.txt", "volts", "the header has 4 names and the rows have 3"),
        ("total_row.csv", None, "line 4: the 'Total' row"),
    ],
)
def test_files_that_are_refused(name, column, message):
    with pytest.raises(InputError, match=message):
        read(CASES / name, column=column)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1.5\n-2\n30.25\n", {}),
        ("Run of 3 May\n\nv\n1.5\n\n-2\n,\n30.25", {}),
        ("v\n1,5\n-2\n30,25\n", {}),
        ("1,5\n-2\n30,25\n", {"decimal": ","}),
        ('"1,5"\n"-2"\n"30,25"\n', {}),
        ("1.5, -2, 30.25,\n", {}),
        ("Title;;\nt;v\n0;1,5\n1;-2\n;\n2;3,025e1\n", V),
        ("sep=;\nt;v\n0;1,500\n0,5;-2\n1;30,250\n", V),
        ("name\tV\na\t1.5\nb\t−2\nc\t30.25\n", V),
        ("t,v\nms,mV\n0,1.5\n1,-2\n2,30.25\n", V),
        ("v,Remarks\n1.5,fine\n-2,\n30.25,high\n", {}),
        ("v,Remarks\n1.5\n-2,a; b\n30.25\n", {}),
        ("# t v\n0 1.5\n1 -2\n2 30.25\n", {"column": 1}),
        ("% made by a solver\n% t v\n0 1.5\n1 -2\n2 30.25\n", V),
        ("########\n# made by hand\n########\n1.5\n-2\n# halfway\n30.25\n", {}),
        ('"","v"\n"1",1.5\n"2",-2\n"3",30.25\n', {}),
        ('"v"\n"1" 1.5\n"2" -2\n"3" 30.25\n', {}),
        ('"t" "v"\n"a" 0 1.5\n"b" 1 -2\n"c" 2 30.25\n', V),
        ('"";"v"\n"1";1,5\n"2";-2\n"3";30,25\n', {}),
        (",0\n0,1.5\n1,-2\n2,30.25\n", {}),
        (",0,1\n0,7,1.5\n1,8,-2\n2,9,30.25\n", {"column": 1}),
        ("   1.5000000e+00\n  -2.0000000e+00\n   3.0250000e+01\n", {}),
        ("sample no   v\n1   1.5\n2   -2\n3   30.25\n", V),
        ("Gain,2\nname,v\na,1.5\nb,-2\nc,30.25\n", V),
        (
            "Model,X\nPoints,3\nwhen,v\n2024-05-03 10:00,1.5\n3.5.2024,-2\n4/5/24,30.25\n",
            {},
        ),
        ("2024-05-03\n3\nt,v\n0,1.5\n1,-2\n2,30.25\n", V),
        ("t,v,w\n0,1.5,NA\n1,-2,\n2,30.25,4\n", V),
        ("name,v\na,1.5\nb,-2\nsum,30.25\nTotal,29.75\n", {"lines": "2-4"}),
        ("0\n1.5\n-2\n30.25\n", {"lines": "2-"}),
        ('"the\nname",v\n"a\n""b""",1.5\n5" disk,-2\n3" disk,30.25\n', {}),
        ("name,t,v\n-,s,-\na,0,1.5\nb,1,-2\nc,2,30.25\n", V),
        ("   t      v\n0  0   1.50\n1  5  -2.00\n2  9  30.25", V),
        ("name,t,v\n,-,-\na,0,1.5\nb,1,-2\nc,2,30.25\n", V),
        ("PM2.5\r\r\n1.5\r\r\n-2\r\r\n30.25\r\r\n", {}),
    ],
)
def test_forms_give_the_same_numbers(text, options):
    assert read_table(text, **options).values.tolist() == [1.5, -2, 30.25]


@pytest.mark.parametrize(
    "cells",
    [
        ('"1,234.5"', '"12,000"'),
        ("1.234,5", "12.000"),
        ("1\u202f234,5", "12\xa0000"),
        ("1'234.5", "12'000"),
    ],
)
def test_thousands_are_read_where_a_cell_leaves_no_doubt(cells):
    assert read_table("t;v\n0;{}\n1;{}\n".format(*cells), **V).values.tolist() == [1234.5, 12000]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1,5\n2,25\n", {}, "line 1: '1,5' could be one number or two"),
        ("v\n1,234\n5\n", {}, "line 2: the comma in '1,234' could be"),
        ("t;v\n0;1.234\n1;2,5\n", V, "line 2: the point in '1.234' could be"),
        ("t;v\n0;1.5\n1;2,5\n", V, "line 3: '2,5' has a decimal comma, and line 2 a point"),
        ("t,v\n0,1,5\n", V, "line 2: there are more cells"),
        ("t,v\n0,1\n1,2\n2,1,5\n", V, "line 4: there are more cells"),
        ("t v w\n0 1 2\n1 2\n2 3 4\n", V, "line 3: '1 2' has 2 cells"),
        ("t,volts\n0,1\n", {"column": "volt"}, "Did you mean 'volts'"),
        ("t,v,v\n0,1,2\n", V, "more than one column"),
        ("t;v\n0;1\n1;\n", V, "line 3: a cell is empty"),
        ("t,v\n0,oops\n1,2.5\n2,3.5\n", {"column": 1}, "line 2: 'oops'"),
        ("name,v\na,1.5\nb,oops\nc,2.5\n", {}, "line 3: 'oops'"),
        ("t,v\n0,1\n1,2\nt,v\n2,3\n", V, "line 4"),
        ("t,v\n0,1\n1,2\nAll,3\n", V, "line 4: the 'All' row"),
        ("1.5\n2.5\ntotal\n", {}, "line 3: 'total' is not a plain number"),
        ("v\nn/a\n2.5\n", {}, "line 2: 'n/a'"),
        ("NA\n2.5\n", {}, "line 1: 'NA'"),
        ("v\n#DIV/0!\n2.5\n", {}, "line 2: '#DIV/0!'"),
        ("v;w\n#NV;1\n2,5;2\n", V, "line 2: '#NV'"),
        ("v\nabout 1.5\n2.5\n", {}, "line 2"),
        ("v\n1\n10²\n", {}, "line 3"),
        ("1.5x\n2.5\n", {}, "line 1"),
        ("v\n5 mV\n6 V\n", {}, "line 1: the header has 1 name"),
        ("1 234\n5 678\n", {}, "could be one number or several"),
        ("v\n1\n1e39\n", {}, "line 3: 1e39 does not fit"),
        ("v\n1\n1e999\n", {"type_name": "double"}, "line 3: 1e999 does not fit"),
        ("v\n1\n2.5\n", {"type_name": "int"}, "line 3: 2.5 does not fit"),
        ("v\n1\n-1\n", {"type_name": "ulong"}, "line 3: -1 does not fit"),
        ("v\n", {}, "holds no numbers"),
        ("1\n2\n", {"lines": "5-"}, "holds no numbers"),
    ],
)
def test_what_could_be_misread_is_refused(text, options, message):
    with pytest.raises(InputError, match=message):
        read_table(text, **options)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("v\n1\n\n2\n\n", "1 empty row among the data is passed over, the first at line 3"),
        ("v\n16777217\n", "16777217 became 16777216"),
        ("v\n1e-60\n", "too small for float32"),
        ("v\n1.5\n2.5\n7\n11\n", "Line 5 is read as data, but is the sum"),
        ("0,1.5\n1,2.5\n2,3.5\n", "may be an index"),
        ("a;v\nx;1.234\n", "is read as a decimal point"),
    ],
)
def test_what_is_assumed_is_said(text, note):
    assert note in " ".join(read_table(text).reading.notes)


def test_grids_vectors_and_structs():
    assert read_table(",0,1\n0,1,2\n1,3,4\n").shape == (2, 2)
    assert read_table("a,b\n1,2\n3,4\n", column="*").values.tolist() == [1, 2, 3, 4]
    assert read_table("x,y\n1,2\n3,4\n", "float2").values.tolist() == [(1, 2), (3, 4)]
    structs = {"S": {"id": "long", "mass": "float"}}
    mixed = read_table("id,mass\n9007199254740993,1.5\n", "S", structs=structs)
    assert mixed.values.tolist() == [(9007199254740993, 1.5)]
    assert read_table("9007199254740993.0\n1e3\n", "long").values.tolist() == [2**53 + 1, 1000]


def test_the_question_carries_the_columns():
    with pytest.raises(ColumnChoiceError) as raised:
        read_table("name,t,v\na,0,1.5\n")
    assert raised.value.columns == ("t", "v", "*")


@st.composite
def dialects(draw):
    delimiter = draw(st.sampled_from(",;\t |"))
    return {
        "delimiter": delimiter,
        "decimal": draw(st.sampled_from(".,")),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        "newline": draw(st.sampled_from(["\n", "\r\n", "\r"])),
        "encoding": draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
        "preamble": draw(
            st.lists(st.sampled_from([["Messung µV"], ["Rate", "1000"], [], ["# é"]]), max_size=3)
        ),
        "label": draw(st.sampled_from(["", "index", "name", "date"])),
        "commented": draw(st.booleans()),
        "name": draw(st.sampled_from(["d.csv", "d.txt", "d.dat"])),
    }


def written(rows, dialect):
    """The text, and the line of its first row of data. The columns are c0, c1 and so on."""
    labels = {"index": str, "name": "n{}x".format, "date": "2024-05-03T10:{:02}".format}
    header = [f"c{at}" for at in range(len(rows[0]))]
    cells = [[str(cell).replace(".", dialect["decimal"]) for cell in row] for row in rows]
    if label := dialect["label"]:
        header.insert(0, label)
        cells = [[labels[label](at), *row] for at, row in enumerate(cells)]
    text = io.StringIO()
    options = {"delimiter": dialect["delimiter"], "lineterminator": dialect["newline"]}
    writer = csv.writer(text, quoting=dialect["quoting"], **options)
    if dialect["commented"]:
        text.write(f"# {dialect['delimiter'].join(header)}{dialect['newline']}")
    else:
        writer.writerows([*dialect["preamble"], header])
    writer.writerows(cells)
    return text.getvalue(), 2 if dialect["commented"] else len(dialect["preamble"]) + 2


def read_in_small_blocks(text, dialect, type_name, column):
    """So that a short table meets the fast path, and the joins between blocks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(body, "BLOCK_CHARACTERS", 64)
        patch.setattr(body, "LOOKED_AT_LINES", 2)
        return read_table(
            text, type_name, dialect["encoding"], dialect["name"], column=f"c{column}"
        )


def tables(cells, least_rows=1):
    return st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(cells, min_size=width, max_size=width), min_size=least_rows, max_size=12
        )
    )


FLOATS = st.floats(width=64).filter(lambda number: len(str(number).partition(".")[2]) != 3)
NUMBERS = {
    "double": FLOATS,
    "long": st.integers(-(2**63), 2**63 - 1),
    "ulong": st.integers(0, 2**64 - 1),
}


@settings(max_examples=150)
@given(st.data(), dialects(), st.sampled_from(list(NUMBERS)))
def test_any_dialect_gives_back_exactly_what_was_written(data, dialect, type_name):
    rows = data.draw(tables(NUMBERS[type_name]))
    column = data.draw(st.integers(0, len(rows[0]) - 1))
    values = read_in_small_blocks(written(rows, dialect)[0], dialect, type_name, column).values
    np.testing.assert_array_equal(values, np.array([row[column] for row in rows], values.dtype))


@settings(max_examples=150)
@given(st.data(), dialects(), st.sampled_from(["", "NA", "#DIV/0!", "#WERT!", "####", "5mV", "-"]))
def test_a_bad_cell_anywhere_is_refused_with_its_line(data, dialect, bad):
    rows = data.draw(tables(st.integers(1, 999).map(lambda number: number + 0.25), 4))
    row = data.draw(st.integers(0, len(rows) - 1))
    column = data.draw(st.integers(0, len(rows[0]) - 1))
    rows[row][column] = bad
    text, first_line = written(rows, dialect)
    with pytest.raises(InputError, match=f"line {first_line + row}:"):
        read_in_small_blocks(text, dialect, "float", column)


def test_a_large_table_reports_its_progress_can_be_stopped_and_is_read_once(tmp_path, monkeypatch):
    monkeypatch.setattr(body, "REPORT_FROM_BYTES", 0)
    path = tmp_path / "d.csv"
    path.write_text("".join(f"{number}.5\n" for number in range(200_000)))
    stop = threading.Event()
    with following_reads(lambda *_: stop.set(), stop), pytest.raises(StoppedError):
        read(path)
    shares = []
    with following_reads(lambda text, share: shares.append(share), threading.Event()):
        first = read(path)
    assert len(shares) > 2
    assert shares == [*sorted(shares[:-1]), 1]
    assert read(path) is first
    path.write_text("7\n" * 600_000)
    assert read(path).reading.high == 7


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "d.csv").open("wb") as file:
        file.write(b"1.5\n" * 20_000)
        file.truncate(body.MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1 GiB"):
        read(tmp_path / "d.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_the_encoding_does_not_depend_on_where_the_first_look_ends(tmp_path, encoding, shift):
    word = "я" * 300 if encoding == "utf-8" else "🙂" * 150
    rows = "".join(f"{word},{number}\n" for number in range(200))
    (tmp_path / "a.csv").write_text(f"имя,вес\n{'x' * shift}{rows}", encoding)
    init = Init.model_validate({"kind": "file", "path": "a.csv", "column": "вес"})
    assert from_file(init, tmp_path, np.dtype("f4")).values.tolist() == list(range(200))


def test_a_lone_number_under_spaced_settings_gets_a_message(tmp_path):
    settings = "".join(f"gain{letter} 1\n" for letter in "abcdefgh")
    (tmp_path / "a.txt").write_text(f"{settings}run-1\n5\n")
    init = Init.model_validate({"kind": "file", "path": "a.txt"})
    with pytest.raises(InputError):
        from_file(init, tmp_path, np.dtype("f4"))
