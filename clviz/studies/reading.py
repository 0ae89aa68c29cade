"""Finds and reads study files. A mistake is reported with its line and the nearest valid key."""

import bisect
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from clviz.model.errors import InputError, nearest
from clviz.model.paths import bundled, config_dir
from clviz.reader.library import built_ins
from clviz.reader.text import is_file, read_text
from clviz.reader.toml_file import KIND_REASONS, file_and_line, main_error, parse_toml
from clviz.studies.definition import FORMAT, Part, Projected, Study, ThreadFigure
from clviz.studies.projection import read_size
from clviz.studies.settings import DEVICE_NAMES, Case, Place, SettingError, cases_of, configurations
from clviz.sweeps.axes import check_axis

MAX_STUDY_BYTES = 64 << 10
_ORDER = ("neurons", "work-groups", "squares", "random-access", "word-search")
# To try expressions before any device is known.
_TRIAL_DEVICE = dict(zip(DEVICE_NAMES, (8, 1024, 8, 0), strict=True))
_TABLES: dict[object, type[BaseModel]] = {
    "parts": Part,
    "thread": ThreadFigure,
    "projection": Projected,
}
_LONGEST_VALUE_LINES = 200


@dataclass(frozen=True)
class StudyFile:
    """A study, and the file beside which its own kernels are looked for."""

    path: Path
    study: Study


def own_folder() -> Path:
    return config_dir() / "studies"


def known_studies() -> dict[str, Path]:
    """The built-in studies, then those in the user's own folder. No file is read."""
    built = {path.stem: path for path in (bundled("resources") / "studies").glob("*.toml")}
    own = {
        path.stem: path for path in sorted(own_folder().glob("*.toml")) if path.stem not in built
    }
    return {name: built[name] for name in (*_ORDER, *sorted(built)) if name in built} | own


def title_of(path: Path) -> str:
    """For menus: quick, and with no complaint. Mistakes are reported when the study is run."""
    try:
        return str(tomllib.loads(read_text(path, MAX_STUDY_BYTES).text).get("title", ""))
    except (InputError, ValueError, RecursionError):
        return ""


def load_study(name: str) -> StudyFile:
    known = known_studies()
    path = known.get(name, Path(name))
    if name not in known and re.fullmatch(r"[\w-]*", name) and not is_file(path):
        raise InputError(f"There is no study called '{name}'. {nearest(name, known)}")
    path = path.absolute()
    return StudyFile(path, parse_study(read_text(path, MAX_STUDY_BYTES).text, path))


def parse_study(text: str, path: Path) -> Study:
    table = parse_toml(text, str(path), FORMAT)
    if "source" in table and "parts" not in table:
        raise InputError(
            f"{path} is a kernel's manifest, not a study. Run it with clviz run, or name it in a "
            "study."
        )
    try:
        study = _validated(table)
        for number in range(len(study.parts)):
            _check_part(study, number, path.parent)
    except SettingError as error:
        where = file_and_line(str(path), _line_of(text, table, error.place))
        raise InputError(f"{where}: ", *error.sentence) from None
    return study


def _validated(table: dict[str, Any]) -> Study:
    try:
        return Study.model_validate(table)
    except ValidationError as error:
        first = main_error(error)
    place = first["loc"]
    kind = first["type"]
    value = first["input"]
    key = next(part for part in reversed(place) if isinstance(part, str))
    if kind == "extra_forbidden":
        model = next((_TABLES[part] for part in reversed(place[:-1]) if part in _TABLES), Study)
        message = f"Unknown key '{key}'. {nearest(key, model.model_fields)}"
    elif kind == "missing":
        message = f"'{key}' is missing. Add it."
    elif kind == "literal_error":
        choices = re.findall(r"'([^']*)'", first["ctx"]["expected"])
        message = f"'{key}' cannot be {value!r:.80}. {nearest(str(value), choices)}"
    else:
        reason = KIND_REASONS.get(kind) or re.sub(r"^\w+ should", "it must", first["msg"])
        message = f"'{key}' cannot be {value!r:.80}: {reason}."
    raise SettingError(place, message)


def _check_part(study: Study, number: int, folder: Path) -> None:
    part = study.parts[number]
    at = ("parts", number)
    if any(other.title == part.title for other in study.parts[:number]):
        raise SettingError((*at, "title"), f"Two parts are called '{part.title}'. Rename one.")
    place: Place = (*at, "along")
    try:
        check_axis(part.along)
        for key, text in part.projection:
            place = (*at, "projection", key)
            read_size(text, f"'{key}'")
    except InputError as error:
        raise SettingError(place, *error.sentence) from None
    for quick in (False, True):
        cases = cases_of(study, number, quick)
        for case in cases:
            _check_kernel(case, folder)
            configurations(part, case, _TRIAL_DEVICE, folder)
        if part.chart == "lines" and not any(part.along in case.settings for case in cases):
            message = (
                f"The lines run along '{part.along}', which has no values. List some, or choose "
                "another 'along'."
            )
            raise SettingError((*at, "along"), message)
    labels = [case.label for case in cases]
    for index, figure in enumerate(part.thread):
        if figure.case and figure.case not in labels:
            message = f"There is no case called '{figure.case}'. {nearest(figure.case, labels)}"
            raise SettingError((*at, "thread", index, "case"), message)


def _check_kernel(case: Case, folder: Path) -> None:
    kernel = case.settings["kernel"]
    known = built_ins()
    if kernel.value not in known and not is_file(folder / kernel.value):
        hint = nearest(kernel.value, [*known, *(path.name for path in folder.glob("*.cl"))])
        raise SettingError(
            kernel.place,
            f"'{kernel.value}' is no built-in kernel, and no file beside the study. {hint}",
        )


def _depth(table: Any, place: Place) -> int:
    """How much of the place exists."""
    for depth, part in enumerate(place):
        try:
            table = table[part]
        except (KeyError, IndexError, TypeError):
            return depth
    return len(place)


def _line_of(text: str, table: dict[str, Any], place: Place) -> int | None:
    """tomllib keeps no positions, so find the shortest start of the file that holds the place."""
    lines = text.split("\n")
    depth = _depth(table, place)
    if not depth:
        return None

    def holds(total: int) -> bool:
        # A start that ends inside a list of many lines parses once the list is closed.
        for shorter in range(total, max(0, total - _LONGEST_VALUE_LINES), -1):
            for closing in ("", "\n]"):
                try:
                    start = tomllib.loads("\n".join(lines[:shorter]) + closing)
                except ValueError:
                    continue
                return _depth(start, place) >= depth
        return False

    return min(len(lines), bisect.bisect_left(range(len(lines) + 1), True, key=holds))
