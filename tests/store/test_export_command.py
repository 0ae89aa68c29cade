import html
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PySide6.QtGui import QImage

from clviz.cli.export import export
from clviz.model.errors import InputError
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS
from clviz.store.run_file import save_bundle
from clviz.ui.export import VIEWS

pytestmark = pytest.mark.usefixtures("qapp")
OF_PICTURES = ("picture", "stages")
SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize(
    "each",
    [
        each
        for each in EXPORTS
        if not (each.needs_figures or each.needs_picture) and each.takes != "inspections"
    ],
    ids=lambda each: each.name,
)
def test_a_line_in_the_table_is_all_that_the_command_needs(fixture_path, tmp_path, each):
    export([fixture_path, out := tmp_path / f"a{each.suffix}"], table=each.name)
    assert out.stat().st_size > 100


@pytest.mark.parametrize(
    "view",
    [
        name
        for name, each in VIEWS.items()
        if each.takes != "inspections" and name not in OF_PICTURES
    ],
)
def test_every_view_draws_at_the_size_asked_for(fixture_path, tmp_path, view):
    export(
        [fixture_path, tmp_path / "a.png"],
        view=view,
        size="700x400",
        run="3" if view == "roofline" else "2,1",
        sweep="2" if view == "study" else "1",
    )
    image = QImage(tmp_path / "a.png")
    colours = {image.pixel(x, y) for x in range(0, 700, 3) for y in range(0, 330, 3)}
    assert (image.width(), image.height(), image.pixelColor(0, 0).name()) == (700, 400, "#ffffff")
    assert len(colours) > 20


def test_svg_is_vector_with_legend_units_and_caption(saved, marked_up, tmp_path):
    export([saved(marked_up), tmp_path / "a.svg"])
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    text = " ".join(element.text or "" for element in root.iter(f"{SVG}text"))
    for wanted in (
        "item 7",
        "reference",
        "Vout (mV)",
        "time (ms)",
        marked_up.plan.device.short_name,
        "<script>",
    ):
        assert wanted in text
    assert max(path.get("d").count(",") for path in root.iter(f"{SVG}path")) >= 120
    # Qt's own clipping would leave the legend inside the curves' clip, and so out of sight.
    clips = {clip.get("id"): clip[0].get("d") for clip in root.iter(f"{SVG}clipPath")}
    holder = next(
        group
        for group in root.iter(f"{SVG}g")
        if group.get("clip-path") and "item 7" in group.itertext()
    )
    top = float(re.match(r"M[\d.]+,([\d.]+)", clips[holder.get("clip-path")[5:-1]])[1])
    assert top < 10


def test_svg_does_not_lean_on_strokes_that_ignore_their_scale(fixture_path, tmp_path):
    export([fixture_path, tmp_path / "a.svg"], view="roofline", run="3")
    groups = list(ElementTree.parse(tmp_path / "a.svg").iter(f"{SVG}g"))
    effects = {shape.get("vector-effect") for group in groups for shape in group}
    assert "none" in effects and "non-scaling-stroke" not in effects


def test_ticks_below_one_keep_their_scale(fixture_path, tmp_path):
    export([fixture_path, tmp_path / "a.svg"], view="traces", output="n")
    texts = [element.text for element in ElementTree.parse(tmp_path / "a.svg").iter(f"{SVG}text")]
    ticks = [float(text) for text in texts if re.fullmatch(r"[0-9.]+", text)]
    assert len(ticks) > 4 and max(ticks) < 1  # a gate, over 0.6 ms


def test_pdf_is_one_page_of_the_right_size_with_real_text(fixture_path, tmp_path):
    export([fixture_path, tmp_path / "a.pdf"], view="timeline", size="960x480")
    data = (tmp_path / "a.pdf").read_bytes()
    (box,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", data)
    assert float(box[0]) == pytest.approx(2 * float(box[1]), abs=1)
    assert b"/FontDescriptor" in data and b"/DCTDecode" not in data


def test_a_study_is_reported_with_its_answer_and_chart(fixture_path, version_1, tmp_path):
    export([fixture_path, tmp_path / "a.html"], sweep="2")
    page = html.unescape((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert (
        version_1.studies[0].parts[0].sentences[0] in page
        and page.count('src="data:image/png') == 1
    )
    assert 'id="sweep-' not in page  # its points are folded under the part, and not said again


def test_a_studys_picture_carries_its_answer(fixture_path, version_1, tmp_path):
    export([fixture_path, tmp_path / "a.svg"], part="1")
    words = " ".join(
        element.text or "" for element in ElementTree.parse(tmp_path / "a.svg").iter(f"{SVG}text")
    ).split()
    assert " ".join(version_1.studies[0].parts[0].sentences[0].split()) in " ".join(words)


def test_the_report_has_its_figures_inside(fixture_path, tmp_path, capsys):
    export([fixture_path, tmp_path / "a.html"], run="2", sweep="1")
    assert (tmp_path / "a.html").read_text(encoding="utf-8").count('src="data:image/png') >= 5
    assert "1 run and 1 sweep" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.jpg", {}, "ends in one of"),
        ("a.png", {"view": "heatmap"}, "Did you mean 'heat-map'"),
        ("a.png", {"run": "4"}, "from 1 to 3"),
        ("a.png", {"run": "1", "view": "side-by-side"}, "needs two runs"),
        ("a.png", {"size": "10x10"}, "from 200"),
        ("a.png", {"theme": "drak"}, "Did you mean 'dark'"),
        ("a.png", {"output": "V"}, "no output called"),
        ("a.csv", {"table": "timing"}, "Did you mean 'timings'"),
        ("a.csv", {"table": "t4"}, "ends in .json"),
        ("a.png", {"part": "9"}, "--part cannot be '9'"),
        ("a.npz", {"view": "traces"}, "--view chooses a plot"),
        ("missing/a.csv", {}, "does not exist"),
    ],
)
def test_bad_options(fixture_path, tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        export([fixture_path, tmp_path / name], **options)
    assert not list(tmp_path.iterdir())


def test_it_needs_no_display_and_no_driver_and_prints_names_as_text(
    saved, marked_up, racy, tmp_path
):
    environment = {
        key: value for key, value in os.environ.items() if key not in ("DISPLAY", "QT_QPA_PLATFORM")
    }
    command = [sys.executable, "-m", "clviz", "export", saved(marked_up, racy), tmp_path / "a.png"]
    done = subprocess.run(
        command, env=environment | {"OCL_ICD_VENDORS": "/missing"}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "[bold]" in done.stdout and "\x1b" not in done.stdout
    assert QImage(tmp_path / "a.png").width() == 1600


@pytest.mark.parametrize(
    ("choices", "size"),
    [({"size": "own"}, (64, 48)), *(({"view": view}, (1600, 900)) for view in OF_PICTURES)],
)
def test_a_picture_is_written_as_a_plot_or_at_its_own_size(edges, tmp_path, choices, size):
    save_bundle(tmp_path / "r.clviz", Bundle(runs=(edges,)))
    export([tmp_path / "r.clviz", tmp_path / "a.png"], **choices)
    assert QImage(str(tmp_path / "a.png")).size().toTuple() == size
