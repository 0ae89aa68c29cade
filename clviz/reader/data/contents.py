"""What the reader of each format hands back, and how one of several columns is chosen."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from clviz.model.base import Array
from clviz.model.errors import InputError, nearest
from clviz.model.manifest import Init
from clviz.model.units import listed, size

MAX_DATA_BYTES = 4 << 30
ALL_COLUMNS = "*"


@dataclass(frozen=True)
class Contents:
    """A file's numbers, in its own shape, before they are fitted to a buffer's type."""

    values: Array
    form: str
    column: str = ""
    columns: tuple[str, ...] = ()
    channels: int = 0  # of a picture
    notes: tuple[str, ...] = ()
    misread_if: str = ""  # as in `Reading`


class ColumnChoiceError(InputError):
    """The file has several columns, and none of them was chosen."""

    code = "choose-column"

    columns: tuple[str, ...] = ()
    name: str = ""  # of the data, as in `Program.readings`
    init: Init | None = None  # with the file's whole path


@contextlib.contextmanager
def asking_about(name: str, init: Init | None, path: Path) -> Iterator[None]:
    """Adds to a question about columns what the window needs to offer them."""
    try:
        yield
    except ColumnChoiceError as question:
        question.name = name
        question.init = init and init.model_copy(update={"path": str(path)})
        raise


def which_column(path: Path, names: Sequence[str], noun: str, whole: str = "") -> ColumnChoiceError:
    """`whole` says what taking all of them would mean, where that can be done."""
    sentence = (
        f"{path} has the {noun}s {listed((name[:40] for name in names), 12)}. "
        f"Choose one, as in {path.name}:{names[-1][:40]}"
    )
    if whole:
        sentence += f", or write {path.name}:{ALL_COLUMNS} for {whole}"
    error = ColumnChoiceError(f"{sentence}.")
    error.columns = (*names, ALL_COLUMNS) if whole else tuple(names)
    return error


def place_of(path: Path, wanted: int | str, names: Sequence[str], noun: str) -> int:
    """By name, in any case if that leaves no doubt, or by number from 0."""
    if isinstance(wanted, str):
        places = [at for at, name in enumerate(names) if name == wanted]
        folded = wanted.strip().casefold()
        places = places or [at for at, name in enumerate(names) if name.casefold() == folded]
        if len(places) == 1:
            return places[0]
        if places:
            raise InputError(
                f"{path} has more than one {noun} named '{wanted}'. Choose by number: "
                f"{listed(map(str, places))} have that name."
            )
        advice = nearest(wanted, [name[:40] for name in names[:200] if name])
        problem = f"named '{wanted}'. {advice}"
    elif 0 <= wanted < len(names):
        return wanted
    else:
        problem = f"{wanted}: they are numbered from 0 to {len(names) - 1}."
    error = ColumnChoiceError(f"{path} has no {noun} {problem}")
    error.columns = tuple(filter(None, names))
    raise error


def check_unpacked_size(path: Path, size_bytes: int) -> None:
    """From a header, before anything is allocated."""
    if size_bytes > MAX_DATA_BYTES:
        raise InputError(
            f"{path} would unpack to {size(size_bytes)}, above the limit of {size(MAX_DATA_BYTES)}."
        )
