import re
import typing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.model.errors import InputError
from clviz.model.paths import bundled
from clviz.studies.answers import ANSWERS
from clviz.studies.definition import AnswerKind, Part
from clviz.studies.projection import read_size
from clviz.studies.reading import StudyFile, known_studies, load_study, own_folder, parse_study
from clviz.studies.running import plan_study

FIVE = ["neurons", "work-groups", "squares", "random-access", "word-search"]
HEAD = 'title = "T"\n\n[[parts]]\ntitle = "P"\n'
SQUARE = HEAD + 'settings.kernel = "square"\n'
DOCS = Path(__file__).parents[2] / "docs"


def specs_of(file, engine, quick=False, **figures):
    device = engine.devices()[0].model_copy(update=figures)
    return [plan.by_device.get(device.key, []) for plan in plan_study(file, [device], quick)]


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ('titel = "T"', 1, "Unknown key 'titel'. Did you mean 'title'?"),
        (SQUARE + 'chrat = "bars"', 6, "Did you mean 'chart'?"),
        (SQUARE + 'answers = [\n  "ladder",\n  "crosover",\n]', 8, "Did you mean 'crossover'?"),
        (SQUARE + "settings.itmes = 4", 6, "Unknown setting 'itmes'. Did you mean 'items'?"),
        (SQUARE + "quick.items = 0", 6, "Items cannot be 0"),
        (SQUARE + 'settings.items = "9..3"', 6, "runs backwards"),
        (SQUARE + 'settings.items = "{compute_unit}"', 6, "Did you mean 'compute_units'?"),
        (SQUARE + 'settings.items = "1..9000+1"', 6, "more than 2,000 points"),
        (SQUARE + "settings.items = []", 6, "one value or more"),
        (
            SQUARE + 'cases = [\n{ label = "a" },\n{ label = "b", locking = "some" },\n]',
            8,
            "Locking cannot be",
        ),
        (
            SQUARE + '[[parts.cases]]\nlabel = "a"\n[[parts.cases]]\nlabel = "a"',
            8,
            "Two cases are called 'a'",
        ),
        (
            SQUARE + 'thread = [{ case = "sqare", device = "cpu", ms = 1 }]',
            6,
            "Did you mean 'square'?",
        ),
        (SQUARE + 'thread = [{ device = "cpu", mss = 1 }]', 6, "Did you mean 'ms'?"),
        (SQUARE + 'projection.data = "lots"', 6, "such as 30 GB"),
        (SQUARE + 'chart = "lines"', 3, "has no values"),
        (SQUARE + '[[parts]]\nabout = "x"', 6, "'title' is missing"),
        (HEAD + 'settings.kernel = "sqare"', 5, "Did you mean 'square'?"),
        (HEAD, 3, "No kernel is named"),
    ],
)
def test_a_mistake_is_reported_with_its_line(text, line, says, tmp_path):
    with pytest.raises(InputError) as caught:
        parse_study(text, tmp_path / "s.toml")
    assert f"s.toml, line {line}: " in str(caught.value)
    assert says in str(caught.value)


def test_other_files_and_names_are_told_apart():
    for name, says in (
        ("neuron", "Did you mean 'neurons'"),
        (bundled("kernels") / "square/square.toml", "manifest"),
    ):
        with pytest.raises(InputError, match=says):
            load_study(str(name))
    with pytest.raises(InputError, match="Update clviz"):
        parse_study("format = 2", Path("s.toml"))


VALUES = st.sampled_from(
    [
        "1",
        "-1",
        "1.5",
        "nan",
        "true",
        '""',
        '"x"',
        '"{"',
        '"{1/0}"',
        '"{1>0}"',
        '"1..4"',
        "[]",
        "[1, 2]",
        "[[1]]",
        "{}",
        "{ a = 1 }",
        "[{}]",
        "[{ quick = 1 }]",
        "[{ label = 1 }]",
        "1979-05-27",
        '"\\u0000"',
        '"params."',
    ]
)
KEYS = [
    *Part.model_fields,
    *(f"quick.{key}" for key in ("kernel", "device", "items", "params", "params.a", "defines.A")),
]


@given(
    st.dictionaries(
        st.sampled_from([*KEYS, "quick.build_options", "quick.include_dirs"]), VALUES, max_size=2
    )
)
def test_any_value_gives_a_study_or_an_explanation(changes):
    text = SQUARE + "".join(f"{key} = {value}\n" for key, value in changes.items())
    try:
        assert parse_study(text, Path("s.toml")).title == "T"
    except InputError as error:
        assert str(error).startswith("s.toml")


def test_settings_override_level_by_level_and_follow_the_device(engine, tmp_path):
    text = """
    title = "T"
    settings = { kernel = "square", items = 1, repeats = "{1 if items > 100 else 5}" }
    quick = { items = 2 }
    [[parts]]
    title = "P"
    quick = { work_group = "{max_work_group // 2}..{max_work_group}" }
    cases = [{ label = "a" }, { label = "b", items = ["{compute_units}", 500], quick.items = 3 }]
    """
    file = StudyFile(tmp_path / "s.toml", parse_study(text, tmp_path / "s.toml"))
    (full,), (quick,) = (
        specs_of(file, engine, q, compute_units=7, max_work_group=64) for q in (False, True)
    )
    assert [(c.case, c.spec.items, c.spec.repeats) for c in full] == [
        ("a", 1, 5),
        ("b, 7 items", 7, 5),
        ("b, 500 items", 500, 1),
    ]
    assert [(c.spec.items, c.spec.work_group) for c in quick] == [
        (2, 32),
        (2, 64),
        (3, 32),
        (3, 64),
    ]


def test_full_size_is_the_threads(engine):
    def sizes(name, part):
        return {
            (each.spec.items, each.spec.steps) for each in specs_of(load_study(name), engine)[part]
        }

    assert sizes("neurons", 0) == {(302, 13000)}
    assert sizes("neurons", 2) == {(302, 13000), (3002, 13000), (300002, 13000)}
    assert {(1024, None), (5079040, None)} <= sizes("squares", 0)
    assert sizes("word-search", 0) == {(100000, None)}


def test_own_studies_are_listed_after_the_five():
    own_folder().mkdir(parents=True)
    (own_folder() / "mine.toml").write_text(SQUARE)
    assert list(known_studies()) == [*FIVE, "mine"]
    assert load_study("mine").study.title == "T"


def test_the_docs_name_every_key_and_answer_and_their_example_reads():
    page = (DOCS / "studies.md").read_text(encoding="utf-8")
    for kind in typing.get_args(AnswerKind):
        assert callable(ANSWERS[kind])
    assert [
        word
        for word in (*typing.get_args(AnswerKind), *Part.model_fields)
        if f"`{word}`" not in page
    ] == []
    assert parse_study(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], DOCS / "s.toml").parts


def test_sizes_as_people_type_them():
    typed = ("30 GB", "1gib", "1.5 T", "1,024 kB", "12 B")
    assert [read_size(text, "It") for text in typed] == [
        30 * 10**9,
        2**30,
        15 * 10**11,
        1_024_000,
        12,
    ]
    for text in ("30", "0 GB", "-1 GB", "1,5 GB", "", "999999999999 PB"):
        with pytest.raises(InputError, match="such as 30 GB"):
            read_size(text, "It")
