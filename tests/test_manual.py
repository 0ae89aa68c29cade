"""The manual's commands work as printed, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clviz.captures.examples import racy_example
from tests.machines.conftest import far, script, sshd

__all__ = ["far", "sshd"]
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:Save this as `(.+)`:\n\n)?```(\w+)\n((?s:.*?))```")
KERNEL = "kernel void k(global int *y) {{ y[get_global_id(0)] = {}; }}"
# These open the window, run these tests, or download packages.
NOT_RUN = ([], ["test"], ["setup"])
MOST_WORDS = 15_000


def steps_of(page):
    """Each file to save, and each command with its exit status, in the page's order."""
    text = page.read_text(encoding="utf-8")
    for file, language, block in BLOCK.findall(text):
        if file:
            yield file, block
        elif language == "python":
            yield ["-c", block], 0
        elif language == "sh":
            for line in block.splitlines():
                words = shlex.split(line, comments=True)[1:]
                if words[:1] not in NOT_RUN:
                    yield ["-m", "clviz", *words], int(line.partition("# exits")[2] or 0)
    for line in re.findall(r"\| `\./run (.*)`$", text, re.MULTILINE):
        yield ["-m", "clviz", *shlex.split(line)], int("--check" in line)


def follow(page, folder):
    """Returns what each command printed."""
    printed = []
    for step, detail in steps_of(page):
        if isinstance(step, str):
            (folder / step).write_text(detail)
            continue
        done = subprocess.run([sys.executable, *step], cwd=folder, capture_output=True, text=True)
        assert done.returncode == detail, (step, done.stderr)
        printed.append(done.stdout + done.stderr)
    return printed


def quoted_but_not_printed(page, printed):
    """A `console` block quotes output. It may be wrapped otherwise, and `...` leaves some out."""
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    quotes = [block for _, language, block in blocks if language == "console"]
    pieces = [" ".join(piece.split()) for quote in quotes for piece in quote.split("...")]
    unwrapped = " ".join(printed.split())
    return [piece for piece in pieces if piece not in unwrapped]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(steps_of(page))], ids=lambda page: page.name
)
def test_commands_and_scripts_run(page, tmp_path, far):
    (tmp_path / "mine.cl").write_text(KERNEL.format(1))
    (tmp_path / "tiled.cl").write_text(KERNEL.format("TS / WPT"))
    shutil.copy(racy_example("C").command[0], tmp_path / "mine")
    script(far.folder / "far/srun", 'shift; exec "$@"')
    printed = "".join(follow(page, tmp_path))
    assert quoted_but_not_printed(page, printed) == []
    if page.name == "tutorial.md":
        verdicts = re.findall(r"^(UNCHECKED|OK|CORRUPT)\b", printed, re.MULTILINE)
        assert verdicts[:5] == ["UNCHECKED", "UNCHECKED", "OK", "CORRUPT", "OK"]


def test_the_manual_is_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in PAGES) <= MOST_WORDS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_headings_find_them(page):
    missing = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#([^)]+)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
        if anchor not in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]:
            missing.append(f"{file}#{anchor}")
    assert missing == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_page_of_options_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/options.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run docs/options.py."
