import shutil
from pathlib import Path

import pytest

from clviz.model.spec import Spec
from clviz.reader.load import load_program

KERNELS = Path(__file__).parent.parent / "data" / "kernels"


@pytest.fixture
def kernels(tmp_path):
    """A copy of the test kernels, in a folder with a space and an accent in its name."""
    return shutil.copytree(KERNELS, tmp_path / "mes noyaux é")


@pytest.fixture
def load():
    def load_kernel(kernel, arrays=None, **choices):
        return load_program(Spec.of(kernel=str(kernel), **choices), arrays=arrays or {})

    return load_kernel


@pytest.fixture
def guess(tmp_path, load):
    """The program that is guessed for some source text."""

    def guess_source(text, **choices):
        (tmp_path / "k.cl").write_text(text)
        return load(tmp_path / "k.cl", **choices)[0]

    return guess_source
