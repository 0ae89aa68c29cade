"""The tutorial's commands work as printed, and the reference leaves out no key."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from clviz.model import manifest
from clviz.model.base import Frozen
from clviz.reader.manifest_file import parse_manifest

DOCS = Path(__file__).parent.parent.parent / "docs"
BLOCK = re.compile(r"(?:Save this as `(.+)`:\n\n)?```(\w+)\n((?s:.*?))```")


def test_the_tutorial(tmp_path):
    printed = []
    for file, language, text in BLOCK.findall((DOCS / "tutorial.md").read_text()):
        if file:
            (tmp_path / file).write_text(text)
        for line in text.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            command = (
                [sys.executable, *words]
                if program == "python"
                else [sys.executable, "-m", program, *words]
            )
            done = subprocess.run(
                command, cwd=tmp_path, capture_output=True, text=True, timeout=120
            )
            assert done.returncode == int(line.partition("# exit status")[2] or 0), (
                line + done.stderr
            )
            printed.append(done.stdout)
    verdicts = re.findall(r"^(UNCHECKED|OK|CORRUPT)\b", "".join(printed[:6]), re.M)
    assert verdicts == ["UNCHECKED", "UNCHECKED", "OK", "CORRUPT", "OK"]
    assert (tmp_path / "sizes.clviz").exists()
    assert printed[-1] == "ok [4. 6. 4. 4.]\n"


def test_the_reference_names_every_key_and_its_example_loads():
    page = (DOCS / "manifest.md").read_text()
    tables = [kind for kind in Frozen.__subclasses__() if kind.__module__ == manifest.__name__]
    keys = {field.alias or name for table in tables for name, field in table.model_fields.items()}
    assert [key for key in sorted(keys) if not re.search(rf"[`\[ ]{key}(`|\]| =)", page)] == []
    assert parse_manifest(BLOCK.findall(page)[0][2], "example").launches[0].kernel == "saxpy"
