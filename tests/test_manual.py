"""The manual's commands work as printed, and its links lead somewhere."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/command-line.md", "docs/locking.md", "docs/python.md"]
)
def test_commands_and_scripts_run(page, tmp_path):
    def status(*words):
        return subprocess.run(
            [sys.executable, *words], cwd=tmp_path, capture_output=True, text=True
        )

    ran = []
    for language, text in re.findall(r"```(sh|python)\n((?s:.*?))```", (ROOT / page).read_text()):
        if language == "python":
            ran.append((status("-c", text), 0))
        for line in text.splitlines() if language == "sh" else ():
            words = shlex.split(line, comments=True)[1:]
            if words and words[0] != "test" and not {"mine.cl", "./mine"} & set(words):
                ran.append((status("-m", "clviz", *words), int("exits 1" in line)))
    assert ran
    assert [(done.args, done.stderr) for done, wanted in ran if done.returncode != wanted] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_page_of_options_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/options.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run docs/options.py."
