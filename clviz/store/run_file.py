"""Saves and opens `.clviz` files: a zip of JSON and .npy, with no pickle."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from clviz.model.base import Array, Frozen
from clviz.model.bundle import Bundle
from clviz.model.errors import InputError
from clviz.model.finding import Finding, Verdict
from clviz.model.manifest import Manifest
from clviz.model.paths import atomic_write
from clviz.model.plan import Plan
from clviz.model.program import Program, Source
from clviz.model.run import Run
from clviz.model.study import StudyResult
from clviz.model.sweep import Sweep
from clviz.model.timing import Timing
from clviz.version import __version__

FORMAT = 1
INDEX = "clviz.json"


class StoredProgram(Frozen):
    """Whether a program is built in is never read from a file, since built-ins run their Python unasked."""

    name: str
    manifest: Manifest
    source: Source
    python: dict[str, str]
    guessed: bool


class StoredRun(Frozen):
    program: StoredProgram
    plan: Plan
    steps_done: int
    timings: tuple[Timing, ...]
    shown_repeat: int
    setup_ms: dict[str, float]
    clock_error_ns: int
    verdict: Verdict
    findings: tuple[Finding, ...]
    checked: str
    partial: str
    log: str
    key: str
    name: str
    notes: str
    created: str
    arrays: dict[str, dict[str, str]]  # group, then name, to a member of the zip


_PLAIN = [name for name in StoredRun.model_fields if name not in ("program", "arrays")]


def save_bundle(path: Path, bundle: Bundle) -> None:
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        members: dict[int, str] = {}

        def put(array: Array) -> str:
            if id(array) not in members:
                members[id(array)] = f"arrays/{len(members)}.npy"
                with archive.open(members[id(array)], "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
            return members[id(array)]

        runs = []
        for run in bundle.runs:
            groups = {"records": run.records, "expected": run.expected, "damage": run.damage}
            groups |= {"events": {"events": run.events}, "data": run.program.data, "given": run.program.expected}
            stored = StoredRun(
                program=StoredProgram(**{name: getattr(run.program, name) for name in StoredProgram.model_fields}),
                arrays={group: {name: put(a) for name, a in arrays.items()} for group, arrays in groups.items()},
                **{name: getattr(run, name) for name in _PLAIN},
            )
            runs.append(stored.model_dump(mode="json", by_alias=True))
        index = {
            "format": FORMAT,
            "clviz": __version__,
            "runs": runs,
            "sweeps": [sweep.model_dump(mode="json") for sweep in bundle.sweeps],
            "studies": [study.model_dump(mode="json") for study in bundle.studies],
        }
        archive.writestr(INDEX, json.dumps(index), zipfile.ZIP_DEFLATED)


def _read_run(archive: zipfile.ZipFile, document: Any) -> Run:
    stored = StoredRun.model_validate(document)

    def group(name: str) -> dict[str, Array]:
        return {key: np.lib.format.read_array(archive.open(member)) for key, member in stored.arrays[name].items()}

    return Run(
        program=Program(**dict(stored.program), data=group("data"), expected=group("given")),
        records=group("records"),
        expected=group("expected"),
        damage=group("damage"),
        events=group("events")["events"],
        **{name: getattr(stored, name) for name in _PLAIN},
    )


def load_bundle(path: Path) -> Bundle:
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read(INDEX))
            if index["format"] > FORMAT:
                raise InputError(f"{path} was saved by a newer clviz ({index['clviz']}). Upgrade to open it.")
            return Bundle(
                runs=tuple(_read_run(archive, run) for run in index["runs"]),
                sweeps=tuple(map(Sweep.model_validate, index["sweeps"])),
                studies=tuple(map(StudyResult.model_validate, index["studies"])),
            )
    except OSError as error:
        raise InputError(f"Could not open {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, ValidationError) as error:
        raise InputError(f"{path} is damaged, or is not a clviz run file.") from error
