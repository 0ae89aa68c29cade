"""Puts clviz in this user's Linux applications menu, and makes .clviz files open in it."""

import contextlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from clviz.model.errors import InputError
from clviz.model.paths import atomic_write, bundled

_MIME_TYPE = """<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-clviz">
    <comment>clviz run file</comment>
    <sub-class-of type="application/zip"/>
    <icon name="clviz"/>
    <glob pattern="*.clviz"/>
  </mime-type>
</mime-info>
"""
# A tool, and the folder that it indexes.
_INDEXERS = {"update-mime-database": "mime", "update-desktop-database": "applications"}


def icon_path() -> Path:
    return bundled("resources") / "icon.svg"


def entry_path() -> Path:
    return platformdirs.user_data_path() / "applications" / "clviz.desktop"


def _quoted(word: str) -> str:
    """An Exec line is unescaped twice: as a string, then as a command."""
    as_argument = re.sub(r'(["`$\\])', r"\\\1", word)
    as_string = as_argument.replace("\\", "\\\\").replace("%", "%%")
    return f'"{as_string}"'


def _files() -> dict[Path, bytes]:
    home = platformdirs.user_data_path()
    entry = (bundled("resources") / "clviz.desktop").read_text(encoding="utf-8")
    # By its interpreter, since a virtual environment is not on the desktop's PATH.
    entry = entry.replace("Exec=clviz", f"Exec={_quoted(sys.executable)} -P -m clviz")
    return {
        entry_path(): entry.encode(errors="surrogateescape"),
        home / "icons" / "hicolor" / "scalable" / "apps" / "clviz.svg": icon_path().read_bytes(),
        home / "mime" / "packages" / "clviz.xml": _MIME_TYPE.encode(),
    }


def install_entry() -> None:
    for path, data in _files().items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Could not make {path.parent}: {error.strerror}. Check XDG_DATA_HOME."
            ) from error
        with atomic_write(path) as file:
            file.write(data)
    _tell_desktop()


def remove_entry() -> None:
    for path in _files():
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"Could not remove {path}: {error.strerror}. Delete it by hand."
            ) from error
    _tell_desktop()


def _tell_desktop() -> None:
    """Without these tools the menu entry still works, but a double-click opens no run file."""
    for tool, folder in _INDEXERS.items():
        if found := shutil.which(tool):
            command = [found, str(platformdirs.user_data_path() / folder)]
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(command, capture_output=True, timeout=20)
