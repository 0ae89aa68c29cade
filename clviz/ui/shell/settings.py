"""What the window remembers. A missing, corrupt or read-only file only means defaults."""

import json
from typing import TypeVar

from PySide6.QtCore import QSettings

from clviz.model.paths import config_dir

T = TypeVar("T")


class Settings:
    """Each value is JSON text, so that types survive the INI file."""

    def __init__(self, remember: bool = True) -> None:
        self._file: QSettings | None = None
        if remember:
            self._file = QSettings(str(config_dir() / "settings.ini"), QSettings.Format.IniFormat)
        self._values: dict[str, str] = {}

    def get(self, key: str, default: T) -> T:
        text = self._values.get(key)
        if text is None and self._file:
            text = self._file.value(key)
        try:
            value = json.loads(text) if isinstance(text, str) else None
        except ValueError:
            return default
        return value if isinstance(value, type(default)) else default

    def set(self, key: str, value: object) -> None:
        self._values[key] = json.dumps(value)
        if self._file:
            self._file.setValue(key, self._values[key])

    def sync(self) -> None:
        if self._file:
            self._file.sync()
