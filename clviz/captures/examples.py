"""The racy hosts that come with clviz, each as a capture that is ready to start."""

import sys
from typing import Literal, TypeAlias

from clviz.captures.environment import bundled_library
from clviz.captures.spec import EVERY_FIRST, CaptureSpec
from clviz.engine.native import compiled_program
from clviz.model.paths import bundled

HostLanguage: TypeAlias = Literal["C", "pyopencl"]
FOLDER = bundled("resources") / "examples"


def _c_program() -> str:
    """With pyopencl's loader, which is there even where the system has none."""
    loader = bundled_library("libOpenCL*")
    linking = (str(loader), f"-Wl,-rpath,{loader.parent}") if loader else ("-l:libOpenCL.so.1",)
    return str(compiled_program(FOLDER / "racy_neurons.c", *linking))


def racy_example(language: HostLanguage) -> CaptureSpec:
    """The one in C is compiled first."""
    command = (
        [_c_program()] if language == "C" else [sys.executable, str(FOLDER / "racy_neurons.py")]
    )
    return CaptureSpec.of(command=command, check=True, keep=EVERY_FIRST, watch="advance.Vout")
