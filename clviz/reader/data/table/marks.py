"""Decides whether a comma or a point is a table's decimal mark, or refuses to guess."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from clviz.model.errors import InputError
from clviz.reader.data.table.layout import stating_decimal

PlacedCell = tuple[int, str]  # the number of its line, and its text

SWAPPED = str.maketrans(",.", ".,")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPACED = re.compile(r"[-+]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d*)?")
# These two are for points. A cell is tried with its marks swapped to see if it is for commas.
_FRACTION = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_OTHER = {".": ",", ",": "."}


class DecimalMark:
    """The mark is a point until some cell shows otherwise. It never changes once it is known."""

    def __init__(self, path: Path, stated: str | None) -> None:
        self.mark = stated
        self._path = path
        self._is_stated = bool(stated)
        self._has_groups = bool(stated)  # the other mark is known to set off thousands
        self._shown_on = 0  # the line that settled it
        self.doubtful: PlacedCell | None = None  # such as 1.234, while nothing has settled it

    def learn(self, cells: Sequence[PlacedCell], neighbours: Iterable[PlacedCell] = ()) -> None:
        """From the cells to be read or, where they leave it open, from those of other columns."""
        if self._is_stated:
            return
        cells = [(number, _without_spaces(cell)) for number, cell in cells]
        for number, cell in cells:
            self._learn_from(number, cell)
        doubtful = [placed for placed in cells if _EITHER.fullmatch(placed[1])]
        if not self.mark and doubtful:
            shown = {mark: number for number, cell in neighbours if (mark := _shown_by(cell))}
            if len(shown) == 1:
                self.mark, self._shown_on = shown.popitem()
        for number, cell in doubtful:
            if (self.mark or ".") not in cell and not self._has_groups:
                raise self._refusal(number, self._doubt_about(cell))
        if self.mark:
            self.doubtful = None
        elif doubtful:
            self.doubtful = self.doubtful or doubtful[0]

    def _doubt_about(self, cell: str) -> str:
        name = "comma" if "," in cell else "point"
        return f"the {name} in '{cell}' could be a decimal {name} or a thousands separator"

    def _learn_from(self, number: int, cell: str) -> None:
        mark = _shown_by(cell)
        if mark is None:
            return
        if self.mark and mark != self.mark:
            has, other = ("comma", "point") if mark == "," else ("point", "comma")
            doubt = f"'{cell[:40]}' has a decimal {has}, and line {self._shown_on} a {other}"
            raise self._refusal(number, doubt)
        self._has_groups |= _OTHER[mark] in cell
        if not self.mark:
            self.mark = mark
            self._shown_on = number
            if mark == "," and self.doubtful:  # which has already been read with a point
                raise self._refusal(self.doubtful[0], self._doubt_about(self.doubtful[1]))

    def saw_points(self, number: int) -> None:
        """Fractions were read from this line on, with no look at each cell."""
        if not self.mark:
            self.mark = "."
            self._shown_on = number

    def _refusal(self, number: int, doubt: str) -> InputError:
        return InputError(
            f"{self._path}, line {number}: {doubt}. Remove thousands separators, or "
            f"{stating_decimal(self._path)}."
        )

    def as_plain(self, cell: str) -> str:
        """With a decimal point, and nothing between the thousands."""
        text = _without_spaces(cell)
        if self.mark == ",":
            text = text.translate(SWAPPED)
        if "," in text and _GROUPED.fullmatch(text):
            return text.replace(",", "")
        return text


def _without_spaces(cell: str) -> str:
    return re.sub("[ '’]", "", cell) if _SPACED.fullmatch(cell) else cell


def _shown_by(cell: str) -> str | None:
    """The decimal mark, if the cell can be read only one way."""
    if ("," not in cell and "." not in cell) or _EITHER.fullmatch(cell):
        return None
    for mark, text in ((".", cell), (",", cell.translate(SWAPPED))):
        if _FRACTION.fullmatch(text) or _GROUPED.fullmatch(text):
            return mark
    return None
