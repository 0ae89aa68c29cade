"""How the user has chosen to see pictures and spikes. Bookmarks keep it."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, ValidationError

from clviz.model.base import Frozen
from clviz.ui.charts.plane import SliceAxis

Company: TypeAlias = Literal["alone", "input", "stages"]
ColourMap: TypeAlias = Literal["auto", "grey", "spectrum", "heat", "diverging"]
Finite = Annotated[float, Field(gt=-1e300, lt=1e300)]
Place = Annotated[int, Field(ge=0, lt=2**31)]


class Look(Frozen):
    """What is None, or missing for a picture's name, is left to the data."""

    company: Company = "input"
    colours: ColourMap = "auto"
    part: str | None = None  # one number of each pixel, by name
    axis: SliceAxis = "z"
    slice: Place | None = None
    step: Place | None = None  # None: the latest
    limits: dict[str, tuple[Finite, Finite]] = Field(default_factory=dict)
    sides: dict[str, tuple[Place, ...]] = Field(default_factory=dict)
    thresholds: dict[str, Finite] = Field(default_factory=dict)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @classmethod
    def restored(cls, state: object) -> Self:
        """From a file, which may hold anything."""
        try:
            return cls.model_validate(state)
        except ValidationError:
            return cls()
