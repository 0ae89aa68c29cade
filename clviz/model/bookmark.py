"""A bookmark: a view of some runs, with a caption, to come back to in a talk."""

from pydantic import Field, JsonValue

from clviz.model.base import Frozen


class Bookmark(Frozen):
    """It names runs by key, so it still holds when they are saved, opened or renamed."""

    caption: str = ""
    view: str = ""  # the name that `clviz screenshot --view` takes
    current: str | None = None  # the key of the run shown
    ticked: tuple[str, ...] = ()  # the keys of the runs compared
    # Zoom and the like; each view reads its own part.
    state: dict[str, JsonValue] = Field(default_factory=dict)
