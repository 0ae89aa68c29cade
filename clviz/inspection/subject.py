"""A plan whose kernels have been rewritten and built, ready to be sent on errands."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from clviz.engine.client import Engine
from clviz.engine.inspecting import (
    LOG_BUDGET_BYTES,
    Errand,
    LaunchFacts,
    MemorySpace,
    Mode,
    WatchedLaunch,
    WatchedObject,
    run_errand,
)
from clviz.inspection.hardware import USUAL_GROUP, best_group
from clviz.inspection.parsing import options_for_rewritten, parse
from clviz.inspection.rewriting import Rewritten, rewrite
from clviz.inspection.rewriting.objects import MemoryObject
from clviz.inspection.rewriting.sites import AccessSite, CheckSite, NotUnderstoodError
from clviz.model.base import Array
from clviz.model.errors import BuildError, CrashError, InputError
from clviz.model.inspection import Gap
from clviz.model.plan import Build, LaunchPlan, Plan
from clviz.model.program import Program
from clviz.model.remedy import Remedy
from clviz.reader.clang import TranslationUnit

MOST_WORK_ITEMS = (1 << 32) - 1


@dataclass(frozen=True, eq=False)
class Returned:
    """What one launch's rewritten kernel brought back from an errand."""

    launch: LaunchPlan  # as the user's plan has it
    index: int
    kernel: Rewritten
    watched: WatchedLaunch
    facts: LaunchFacts
    arrays: dict[str, Array]  # flat bytes

    def array(self, name: str, dtype: Any, columns: int) -> Array:
        table: Array = self.arrays[name].view(dtype).reshape(-1, columns)
        return table


class RewrittenPlan:
    """A kernel that cannot be rewritten gets a gap, and runs as it is."""

    def __init__(self, engine: Engine, program: Program, plan: Plan, follows: bool = False) -> None:
        _refuse_too_many(plan)
        self.program = program
        self.plan = plan
        self._asked = plan.launches
        self.gaps: list[Gap] = []
        self.kernels: dict[str, Rewritten] = {}
        self._engine = engine
        self._builds: dict[str, Build] = {}
        self.unit: TranslationUnit = parse(engine, plan, program.source)
        for name in dict.fromkeys(launch.kernel for launch in plan.launches):
            try:
                self._add(rewrite(self.unit, name, follows))
            except NotUnderstoodError as error:
                self.add_gap(error.line, f"{name} is not covered, because {error}")

    @property
    def budget_bytes(self) -> int:
        device = self.plan.device
        return min(LOG_BUDGET_BYTES, device.max_alloc_bytes, device.global_bytes // 4)

    def place(self, line: int) -> tuple[str, int]:
        """The user's file and line, for a line of the text that is built."""
        return self.program.source.locate(line - self.plan.build.header_lines)

    def add_gap(self, line: int, message: str) -> None:
        file, number = self.place(line)
        gap = Gap(file=file, line=number, message=message.rstrip(".") + ".")
        if gap not in self.gaps:
            self.gaps.append(gap)

    def send(
        self,
        on_round: Callable[[int], None],
        tables: Mapping[str, Array] | None = None,
        **errand: Any,
    ) -> list[Returned]:
        """`errand` has fields of an `Errand`. Launches that were not rewritten return nothing."""
        try:
            return self._send(on_round, tables, errand)
        except CrashError:
            # PoCL compiles again at the launch, and overflows its stack on some of the jumps that
            # its optimiser makes of a rewritten kernel.
            self._builds = {
                name: build.model_copy(update={"options": (*build.options, "-cl-opt-disable")})
                for name, build in self._builds.items()
            }
            return self._send(on_round, tables, errand)

    def _send(
        self,
        on_round: Callable[[int], None],
        tables: Mapping[str, Array] | None,
        errand: dict[str, Any],
    ) -> list[Returned]:
        plan = self.plan
        watched = tuple(map(self._watched, plan.launches))
        if not any(watched):
            return []
        asked = Errand(launches=watched, budget_bytes=self.budget_bytes, **errand)
        answer = run_errand(self._engine, self.program, plan, asked, tables or {}, on_round)
        self._engine.take_log()  # what the kernels printed, several times over
        returned = []
        for index, (launch, one) in enumerate(zip(self._asked, watched, strict=True)):
            if one:
                arrays = {
                    name.partition(":")[0]: array
                    for name, array in answer.arrays.items()
                    if name.endswith(f":{index}")
                }
                facts = LaunchFacts(**answer.head["facts"][index])
                kernel = self.kernels[launch.kernel]
                returned.append(Returned(launch, index, kernel, one, facts, arrays))
        return returned

    def group_as_a_gpu(self, lanes: int) -> None:
        """Where the driver is left to choose the work-group, a CPU's would choose unlike a GPU's.

        A kernel that cannot tell how it is grouped gets the size that fills the most lanes.
        """
        launches = []
        for launch in self.plan.launches:
            kernel = self.kernels.get(launch.kernel)
            if launch.local_size is None and kernel and not kernel.knows_its_group:
                most = min(USUAL_GROUP, self.plan.device.max_work_group)
                chosen = {"local_size": best_group(launch.global_size, lanes, most)}
                launch = launch.model_copy(update=chosen)
            launches.append(launch)
        self.plan = self.plan.model_copy(update={"launches": tuple(launches)})

    def _add(self, kernel: Rewritten) -> None:
        options = options_for_rewritten(self.plan)
        build = Build(
            device_key=self.plan.device.key, text=kernel.text, options=options, header_lines=0
        )
        try:
            self._engine.build(build, self.program.source)
        except BuildError as error:
            found = [one.message for one in error.diagnostics if one.severity == "error"]
            why = found[0] if found else str(error).splitlines()[-1]
            raise NotUnderstoodError(
                kernel.line, f"the driver does not build it once it is rewritten ({why[:200]})"
            ) from None
        self.kernels[kernel.kernel] = kernel
        self._builds[kernel.kernel] = build
        for line, what in kernel.gaps:
            self.add_gap(line, what)

    def _watched(self, launch: LaunchPlan) -> WatchedLaunch | None:
        if (kernel := self.kernels.get(launch.kernel)) is None:
            return None
        stored = {
            site.object
            for site in kernel.sites
            if isinstance(site, AccessSite) and site.how != Mode.LOADS
        }
        return WatchedLaunch(
            build=self._builds[launch.kernel],
            objects=tuple(
                self._object(launch, one, number in stored)
                for number, one in enumerate(kernel.objects)
            ),
            site_count=len(kernel.sites),
            spare_bytes=kernel.spare_bytes,
            writes=tuple(
                site.number
                for site in kernel.sites
                if isinstance(site, AccessSite)
                if site.space == MemorySpace.GLOBAL and site.how != Mode.LOADS
            ),
            guards=tuple(
                site.number
                for site in kernel.sites
                if isinstance(site, AccessSite)
                or (isinstance(site, CheckSite) and site.kind in ("index", "pixel"))
            ),
        )

    def _object(self, launch: LaunchPlan, one: MemoryObject, is_stored: bool) -> WatchedObject:
        if one.argument is None:
            return WatchedObject(space=one.space, size_bytes=one.size_bytes)
        arg = launch.args[one.argument]
        if (buffer := self.plan.buffers.get(arg.name)) is None:
            return WatchedObject(space=one.space, size_bytes=arg.local_bytes)
        is_swapped = any(arg.name in pair for pair in self.plan.swap)
        return WatchedObject(
            space=one.space,
            size_bytes=buffer.size_bytes,
            buffer=arg.name,
            written=is_stored or not (one.const or one.space == MemorySpace.IMAGE),
            read_only=buffer.role == "input" and not is_swapped,
        )


def _refuse_too_many(plan: Plan) -> None:
    for launch in plan.launches:
        if (items := int(np.prod(launch.global_size, dtype=object))) > MOST_WORK_ITEMS:
            raise InputError(
                f"{launch.kernel} has {items:,} work-items, and an inspection takes up to "
                f"{MOST_WORK_ITEMS:,}. Choose fewer with ",
                Remedy(option="items"),
                ".",
            )
