"""Copies of unsaved text, kept so that it survives a crash."""

import contextlib
import hashlib
import os
from pathlib import Path

from pydantic import ValidationError

from clviz.model.base import Frozen
from clviz.model.paths import atomic_write, state_dir


class Draft(Frozen):
    path: str  # for someone who goes through the folder by hand
    base: str  # a digest of the file that was being edited, to tell whether it has changed since
    text: str


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _place(path: Path) -> Path:
    return state_dir() / "drafts" / f"{digest(os.path.realpath(path))[:32]}.json"


def load_draft(path: Path) -> Draft | None:
    try:
        return Draft.model_validate_json(_place(path).read_bytes())
    except (OSError, ValidationError):
        return None


def store_draft(path: Path, base: str, text: str) -> None:
    draft = Draft(path=str(path).encode(errors="replace").decode(), base=base, text=text)
    _place(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(_place(path)) as file:
        file.write(draft.model_dump_json().encode())


def drop_draft(path: Path) -> None:
    with contextlib.suppress(OSError):
        _place(path).unlink()
