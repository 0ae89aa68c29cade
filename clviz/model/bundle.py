"""What one run file holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from clviz.model.bookmark import Bookmark
from clviz.model.run import Run

if TYPE_CHECKING:
    from clviz.model.study import StudyResult
    from clviz.model.sweep import Sweep


@dataclass(frozen=True)
class Bundle:
    """Sweeps, studies and bookmarks are plain JSON data, and refer to runs and to each other by key."""

    runs: tuple[Run, ...] = ()
    sweeps: tuple[Sweep, ...] = ()
    studies: tuple[StudyResult, ...] = ()
    bookmarks: tuple[Bookmark, ...] = ()
