"""The run file that a sweep is saved to as it goes, and that it can go on from."""

import contextlib
import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from clviz.model.errors import InputError
from clviz.model.guarding import guarding
from clviz.model.run import BaseRun
from clviz.store.bundle import Bundle, own_sweeps
from clviz.store.run_file import load_bundle, save_bundle
from clviz.sweeps.result import Sweep


@dataclass(frozen=True)
class SweepFile:
    """Whatever else a file held when it was resumed stays in it."""

    path: Path | None
    earlier: Sweep | None = None
    held: Bundle = field(default_factory=Bundle)

    @classmethod
    def of(cls, out: Path | None, resume: Path | None) -> Self:
        """With both the same, it starts the file if there is none, as a queue's script needs."""
        if resume is None or (resume == out and not resume.exists()):
            return cls(out)
        if not resume.exists():
            raise InputError(
                f"There is no {resume} to go on from. To start it, name it as the output too."
            )
        with guarding():  # it is meant to be written again, so it is no input of the command
            held = load_bundle(resume)
        if not (sweeps := own_sweeps(held)):
            raise InputError(f"{resume} holds no sweep to go on with.")
        return cls(out or resume, sweeps[-1], held)

    def bundle(self, sweep: Sweep, runs: tuple[BaseRun, ...] = ()) -> Bundle:
        others = tuple(each for each in self.held.sweeps if each.key != sweep.key)
        return dataclasses.replace(self.held, runs=self.held.runs + runs, sweeps=(*others, sweep))

    def save_so_far(self, sweep: Sweep) -> None:
        """A failure must not end the sweep. The last save reports it, and rescues the results."""
        if self.path:
            with contextlib.suppress(InputError):
                save_bundle(self.path, self.bundle(sweep), durable=False)
