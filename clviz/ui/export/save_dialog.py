"""Asks where to write a file."""

import re
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from clviz.ui.shell.settings import Settings


def file_stem(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")[:60] or "clviz"


def ask_for_path(
    parent: QWidget, settings: Settings, title: str, stem: str, kinds: Mapping[str, str]
) -> Path | None:
    """`kinds` gives a name for each suffix. The answer always ends in one of them."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    dialog = QFileDialog(parent, title, settings.get("save_folder", "") or str(Path.cwd()))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(filters))
    # The dialog adds the suffix itself, so that it asks about replacing the file that will be written.
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    dialog.selectFile(stem + next(iter(kinds)))
    try:
        while dialog.exec():
            path = Path(dialog.selectedFiles()[0])
            if path.suffix.lower() not in kinds:  # a name such as dt-0.01
                path = path.with_name(f"{path.name}.{dialog.defaultSuffix()}")
                if path.exists():
                    dialog.selectFile(str(path))
                    continue
            settings.set("save_folder", str(path.parent))
            return path
    finally:
        dialog.deleteLater()
    return None
