"""Where each fact about a launch came from, and what else might have been guessed.

A fact goes by the key that would set it, such as `x.length`, `taps` or `work_group`.
"""

from typing import Literal, TypeAlias

from clviz.model.base import Frozen
from clviz.model.spec import Table, WorkGroup

Origin: TypeAlias = Literal["captured", "stated", "derived", "guessed"]
Keys: TypeAlias = tuple[str, ...]


class Fact(Frozen):
    """The source of one setting. `derived` means that the kernel's text allows no other."""

    origin: Origin
    reason: str = ""


class Rival(Frozen):
    """Another plausible launch. A fault that shows in only one of the two rests on a guess."""

    condition: str  # under which such a fault shows, as "if to holds a value twice"
    settings: Table = {}
    work_group: WorkGroup | None = None
    harsher: bool = False  # it may show a fault that the first guess hides
    missing_guard: str = (
        ""  # the count that the ids would have to stay below, for it to be the same
    )

    @property
    def keys(self) -> Keys:
        return (*self.settings, "work_group") if self.work_group else tuple(self.settings)


class Reliance(Frozen):
    """The settings that decide what some lines do."""

    index: Keys = ()  # which element they touch
    path: Keys = ()  # whether they are reached, and how often


class Guesswork(Frozen):
    """All that a verdict needs to know of how a launch came about. Most of it needs a guess."""

    facts: dict[str, Fact] = {}
    rivals: tuple[Rival, ...] = ()
    lines: dict[int, Reliance] = {}  # of the pasted source, leaving out indices into buffers
    trips: Keys = ()  # what decides when its loops end
    garbled: Keys = ()  # data that is read as another type, so that random numbers are wild
    buffers: dict[str, Reliance] = {}  # of all the lines that touch each
    gaps: dict[str, str] = {}  # by output, a clause: "where i % 2 does not hold"

    @property
    def everywhere(self) -> list[Reliance]:
        return [*self.lines.values(), *self.buffers.values(), Reliance(path=self.trips)]

    def reason_for(self, name: str, origin: Origin | None = None) -> str:
        """All that is said of one argument or size, or only of its facts of one origin."""
        keys = (name, f"{name}.role", f"{name}.length", f"{name}.init")
        facts = (self.facts[key] for key in keys if key in self.facts)
        return " ".join(
            fact.reason for fact in facts if fact.reason and origin in (None, fact.origin)
        )
