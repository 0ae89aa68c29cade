"""The manifest's reference leaves out no key."""

import re
from pathlib import Path

from clviz.model import manifest
from clviz.model.base import Frozen
from clviz.reader.manifest_file import parse_manifest

DOCS = Path(__file__).parent.parent.parent / "docs"
BLOCK = re.compile(r"(?:Save this as `(.+)`:\n\n)?```(\w+)\n((?s:.*?))```")


def test_the_reference_names_every_key_and_its_example_loads():
    page = (DOCS / "manifest.md").read_text()
    tables = [kind for kind in Frozen.__subclasses__() if kind.__module__ == manifest.__name__]
    keys = {field.alias or name for table in tables for name, field in table.model_fields.items()}
    assert [key for key in sorted(keys) if not re.search(rf"[`\[ ]{key}(`|\]| =)", page)] == []
    assert parse_manifest(BLOCK.findall(page)[0][2], "example").launches[0].kernel == "saxpy"
