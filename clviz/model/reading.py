"""What was read from a data file, so that it can be said wherever the data is used."""

from pathlib import PurePath

from clviz.model.base import Frozen


class Reading(Frozen):
    """The shape, type and range of one buffer's data, and all that was assumed to get it."""

    file: str  # empty for an array that was given in Python
    form: str  # such as "table" or "PNG"
    shape: tuple[int, ...]  # as NumPy would give it: rows first
    type: str  # of the numbers in the file
    low: int | float | None = None  # of the finite numbers, if there are any
    high: int | float | None = None
    non_finite: int = 0
    column: str = ""  # the one that was taken, where there are several
    columns: tuple[str, ...] = ()  # those that there are to choose from
    channels: int = 0  # of a picture; they are on the last axis if there are several
    notes: tuple[str, ...] = ()
    misread_if: str = ""  # a clause, where the file would fit another layout just as well

    @property
    def sides(self) -> tuple[int, ...]:
        """The width first, with no axis for a picture's channels."""
        return (self.shape[:-1] if self.channels > 1 else self.shape)[::-1]

    @property
    def extent(self) -> str:
        if not self.channels:
            return " x ".join(f"{length:,}" for length in self.shape or (1,))
        names = ("wide", "high", "deep")
        sides = [f"{length:,} {name}" for length, name in zip(self.sides, names, strict=False)]
        if self.channels > 1:
            sides.append(f"{self.channels} channels")
        return ", ".join(sides)

    @property
    def sentence(self) -> str:
        """Such as "a.csv (table), column volts: 3 of float32, from 1.5 to 3.5." """
        origin = f"{PurePath(self.file).name} ({self.form})" if self.file else "an array"
        if self.column:
            origin += f", column {self.column}"
        parts = [f"{self.extent} of {self.type}"]
        if self.low is not None and self.high is not None:
            parts.append(f"from {_figure(self.low)} to {_figure(self.high)}")
        if self.non_finite:
            parts.append(f"with {self.non_finite:,} NaN or infinite")
        return f"{origin}: {', '.join(parts)}."


def _figure(number: int | float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.7g}"
