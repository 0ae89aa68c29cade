"""What a user asks of a sweep, and the same once its kernels have been read."""

import contextlib
import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clviz.model.errors import InputError
from clviz.model.expression import Number
from clviz.model.options import number_or_text
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.reader.locate import settle_spec
from clviz.sweeps.axes import TABLES
from clviz.sweeps.keeper import Keeper
from clviz.sweeps.loading import Loader, are_alike
from clviz.sweeps.result import Sweep, SweepOrigin
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.tuning.space import Space, numbers_of


@dataclass(frozen=True)
class SweepOrder:
    """Each combination of `axes` over `base` that satisfies `where`, or `trials` of them."""

    base: Spec
    axes: Mapping[str, Sequence[Any]]
    where: Sequence[str] = ()
    trials: int | None = None
    seed: int = 0
    sampling: Sampling = field(default_factory=Sampling)
    allow_python: bool = False
    loader: Loader = load_program
    keeper: Keeper | None = None
    earlier: Sweep | None = None  # to go on from

    def prepared(self) -> "PreparedOrder":
        return PreparedOrder(self)


class PreparedOrder:
    """It reads each kernel once at its first point, for its defaults and its digest."""

    def __init__(self, order: SweepOrder) -> None:
        self.order = order
        self._loaded: dict[str, tuple[Program, Spec]] = {}
        self._latest: dict[str, Program] = {}
        whole = Space(order.base, order.axes)
        self.programs: dict[str, Program] = {}
        first = whole.first
        for kernel in whole.axes.get("kernel", [first.kernel]):
            with contextlib.suppress(InputError):  # its points will say why
                spec = settle_spec(first.but(kernel=kernel))
                self.programs[spec.kernel] = self.load(spec)[0]
        if order.where and not self.programs:
            self.load(settle_spec(first))
        self.space = Space(order.base, order.axes, order.where, self._constants(whole.base))

    def load(self, spec: Spec) -> tuple[Program, Spec]:
        """Equal programs are one object, so that they share their reference and their checks."""
        key = repr(spec)
        if key not in self._loaded:
            program, resolved = self.order.loader(spec)
            if spec.kernel not in self._latest or not are_alike(program, self._latest[spec.kernel]):
                self._latest[spec.kernel] = program
            self._loaded = {key: (self._latest[spec.kernel], resolved)}
        return self._loaded[key]

    @functools.cached_property
    def origin(self) -> SweepOrigin:
        space = self.space
        first = space.first
        fixed = {name: [value] for name, value in first if name not in TABLES and value is not None}
        for table in TABLES:
            fixed |= {f"{table}.{name}": [value] for name, value in getattr(first, table).items()}
        # Positions follow the order of the axes, so the varying ones keep theirs.
        lists = {axis: values for axis, values in fixed.items() if axis not in space.axes}
        lists |= space.axes
        return SweepOrigin(
            lists={axis: tuple(map(str, values)) for axis, values in lists.items()},
            where=space.where,
            digests=tuple(map(_digest, self.programs.values())),
            trials=self.order.trials,
            seed=self.order.seed,
            space_size=space.size,
        )

    def _constants(self, base: Spec) -> dict[str, Number]:
        """What the first kernel's manifest and the fixed settings give."""
        given: dict[str, Any] = {}
        for program in list(self.programs.values())[:1]:
            manifest = program.manifest
            given = {"items": manifest.defaults.items, "steps": manifest.defaults.steps}
            given |= {name: param.default for name, param in manifest.params.items()}
            given |= manifest.defines
        given |= {name: size for name, size in base if name in ("items", "steps") and size}
        given |= base.params | base.defines
        if isinstance(base.work_group, tuple):
            given |= numbers_of(base, "work_group") or {}
        numbers = {name: number_or_text(str(value)) for name, value in given.items()}
        return {name: value for name, value in numbers.items() if not isinstance(value, str)}


def _digest(program: Program) -> str:
    texts = [program.source.text, program.manifest.model_dump_json(), *program.python.values()]
    digest = hashlib.sha256("\0".join(texts).encode(errors="replace"))
    for values in (*program.data.values(), *program.expected.values()):
        digest.update(np.ascontiguousarray(values).view(np.uint8).data)
    return digest.hexdigest()[:32]
