"""Checks that Qt can start, without starting it.

Qt aborts on a missing library, and often blames the wrong one.
"""

import ctypes
import gc
import importlib.util
import os
import re
import sys
from pathlib import Path

from clviz.model.errors import ClvizError

_ODD_PACKAGES = {
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
}


def debian_package(library: str) -> str:
    """libxcb-cursor.so.0 is in libxcb-cursor0, and libdbus-1.so.3 in libdbus-1-3."""
    name, _, version = library.lower().partition(".so.")
    joint = "-" if name[-1].isdigit() else ""
    return _ODD_PACKAGES.get(library, f"{name}{joint}{version}")


def load_or_explain(library: Path) -> None:
    try:
        ctypes.CDLL(str(library))
    except OSError as error:
        if missing := re.match(r"(lib[\w.+-]+\.so\.\d+): cannot open", str(error)):
            raise ClvizError(
                f"Qt needs the system library {missing[1]}, which is missing. "
                f"On Debian and Ubuntu: apt install {debian_package(missing[1])}. "
                "In a checkout, ./run installs all that is needed."
            ) from None
        raise ClvizError(f"Qt cannot be loaded: {error}") from None


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not failed


def require_qt(offscreen: bool) -> None:
    if offscreen:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        if sys.platform == "win32":  # where Qt's offscreen platform looks for no fonts by itself
            fonts = Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts")
            os.environ.setdefault("QT_QPA_FONTDIR", str(fonts))
    os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
    found = importlib.util.find_spec("PySide6")
    if found is None or found.origin is None:
        raise ClvizError("PySide6 is not installed. Install clviz again with its dependencies.")
    if sys.platform != "linux":
        return
    usual = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    platform = os.environ.get("QT_QPA_PLATFORM") or usual
    without = "Without one, use `clviz run` and `clviz screenshot`, or connect with ssh -X."
    if platform == "xcb" and not os.environ.get("DISPLAY"):
        raise ClvizError(
            f"There is no display to open the window on (DISPLAY is not set). {without}"
        )
    plugin = Path(found.origin).parent / "Qt" / "plugins" / "platforms" / f"libq{platform}.so"
    if plugin.exists():
        load_or_explain(plugin)
    if platform == "xcb" and not _x_server_answers():
        raise ClvizError(f"The display {os.environ['DISPLAY']} does not answer. {without}")


def open_window(files: list[str]) -> int:
    # The imports make no garbage worth looking for, and the application collects on a timer.
    gc.disable()
    require_qt(offscreen=False)
    from clviz.ui.app import show_window

    return show_window(files)
