"""One kernel on one device: runs the trials that the probes ask for."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from clviz.checks import variants
from clviz.checks.faults import Observation, launch_size
from clviz.checks.report import State
from clviz.checks.sizes import require_fit
from clviz.checks.traits import Traits
from clviz.engine.client import Engine
from clviz.engine.method import Method
from clviz.model.device import Device
from clviz.model.errors import (
    ClvizError,
    CrashError,
    DeviceError,
    DriverError,
    EngineBugError,
    OutOfMemoryError,
    TimeLimitError,
)
from clviz.model.plan import Build, Plan
from clviz.model.program import Program
from clviz.model.remedy import Sentence, if_remedied
from clviz.model.run import Overrun, Run
from clviz.model.spec import Spec
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import Prepared, prepare

TRIAL = Method(timed="nothing")  # trials are not warmed up, so their times would mean nothing
LIMIT_S = 10.0
LIMIT_AFTER_HANG_S = 1.5
SLOW_TRIAL = 10  # times the first trial: an awkward work-group size may rightly take this long
SLOW_BUILD = 2  # times the build: drivers compile again at the first launch, inside the time limit


class TrialError(Exception):
    """The kernel crashed or hung."""

    def __init__(self, observation: Observation) -> None:
        super().__init__(observation.message)
        self.observation = observation


class UntestedError(ClvizError):
    """A probe could not do its work. The message says why."""


class ProbeDiedError(UntestedError):
    """It began its work, and its own tool failed."""


@dataclass(frozen=True)
class Trial:
    """The outputs of one run of a variant, and the guard zones that it changed."""

    run: Run
    overruns: list[Overrun]


@dataclass
class ProbeNotes:
    """What one probe writes down. It survives a crash in a later trial."""

    observations: list[Observation] = field(default_factory=list)
    detail: str = ""
    state: State | None = None  # None: the observations decide
    detail_parts: Sentence = ()  # the same as `detail`, where that names an option
    died: bool = False

    def add(self, *observations: Observation | None) -> None:
        self.observations += filter(None, observations)

    def needless(self, why: str) -> None:
        self.state = "needless"
        self.detail = why

    def untested(self, why: ClvizError) -> None:
        self.state = "untested"
        self.died = isinstance(why, ProbeDiedError | CrashError | DriverError | EngineBugError)
        self.detail = " ".join(str(why).split("\n")[:2])  # a compiler's log runs on
        self.detail_parts = if_remedied(why.sentence)


def trial_run(repeat: Repeat, program: Program, plan: Plan) -> Run:
    """Outputs only, under the plan that a probe asked for, not the one with clviz's additions."""
    return repeat.outputs().but(program=program, plan=plan)


def size_of(plan: Plan) -> str:
    return launch_size(plan, plan.main_launch)


class Rig:
    """A kernel on one device, and what its trials have shown so far. All probes share it."""

    def __init__(
        self,
        engine: Engine,
        traits: Traits,
        spec: Spec,
        device: Device,
        label: str,
        asked: Spec,
    ) -> None:
        self.engine = engine
        self.traits = traits
        self.device = device
        self.label = label
        self.program = traits.program
        self.repeats = asked.repeats
        self.own_steps = asked.steps or self.program.manifest.defaults.steps
        self.spec = spec.but(device=device.key)
        self.own_items = spec.items or 1  # those that its data is for
        self.whole = spec.but(steps=self.own_steps, work_group=asked.work_group)
        self.steady = True  # no two runs of the same plan have differed in a bit
        self.erratic = False  # two have differed by more than atomics explain
        self.first_s = 0.0
        soil = variants.SOIL_SOURCE if traits.uses_local else ""
        self._built = variants.with_source(self.program, soil)
        self._build_s = 0.0
        self._baseline: Trial | TrialError | None = None
        self.has_hung = False
        self._device_works = False

    def plan(self, **changes: object) -> Plan:
        """Buffers start at zero, as fresh memory often does: the most forgiving case."""
        require_fit(self.program, self.own_items, changes.get("items"))
        prepared = prepare(self.engine, self._built, self.spec.but(**changes))
        self._build_s = max(self._build_s, prepared.setup_ms["build"] / 1e3)
        return variants.filled(prepared.plan, "zeros")

    def adopt(self, plan: Plan) -> None:
        self.spec = plan.spec
        self.start = plan

    def first_trial(self) -> Trial:
        if self._baseline is None:
            began = time.monotonic()
            try:
                self._baseline = self.trial(self.start)
                self.first_s = time.monotonic() - began
            except TrialError as error:
                self._baseline = error
                raise
        if isinstance(self._baseline, TrialError):
            raise UntestedError(
                "The first run did not finish, so there is nothing to compare with."
            )
        return self._baseline

    def baseline(self) -> Run:
        return self.first_trial().run

    def run(self, plan: Plan, program: Program | None = None, local_word: int = 0) -> Run:
        return self.trial(plan, program, local_word).run

    def again(
        self, plan: Plan, program: Program | None = None, local_word: int = 0
    ) -> Callable[[], Run]:
        return lambda: self.run(plan, program, local_word)

    def trial(self, plan: Plan, program: Program | None = None, local_word: int = 0) -> Trial:
        self.engine.build(plan.build, self.program.source)
        limit_s = self._time_limit_s()
        sent = variants.soiled(plan, local_word) if self.traits.uses_local else plan
        try:
            repeat = self._repeat(program or self.program, sent, limit_s)
        except TimeLimitError:
            self.has_hung = True
            message = f"The kernel did not finish within {limit_s:.3g} s, and was ended."
            hang = Observation("hang", "unsafe", message, f"With {size_of(plan)}.")
            raise TrialError(hang) from None
        except (OutOfMemoryError, EngineBugError, DriverError):
            raise
        except DeviceError as error:
            if not self._runs_a_harmless_kernel():
                raise
            evidence = f"With {size_of(plan)}: {error.cause}"
            crash = Observation("crash", "unsafe", "The kernel crashed.", evidence)
            raise TrialError(crash) from None
        return Trial(trial_run(repeat, self.program, plan), repeat.measurement.overruns)

    def _time_limit_s(self) -> float:
        usual_s = max(LIMIT_S + SLOW_BUILD * self._build_s, SLOW_TRIAL * self.first_s)
        limit_s = self.spec.timeout_s or usual_s
        if self.has_hung and not self.first_s:
            return min(limit_s, LIMIT_AFTER_HANG_S)
        return limit_s

    def _repeat(self, program: Program, plan: Plan, limit_s: float) -> Repeat:
        limited = plan.model_copy(update={"spec": plan.spec.but(timeout_s=limit_s)})
        repeat = Repeat(Prepared(program, limited, {}), TRIAL)
        repeat.take(self.engine)
        return repeat

    def _runs_a_harmless_kernel(self) -> bool:
        """If the device cannot, a crash is no fault of the user's kernel."""
        if not self._device_works:
            build = Build(
                device_key=self.device.key, text=variants.SOIL_SOURCE, options=(), header_lines=0
            )
            launches = (variants.soil_launch(self.start, 0),)
            empty = {"build": build, "launches": launches, "buffers": {}, "outputs": {}, "swap": ()}
            with contextlib.suppress(DeviceError):
                self._repeat(self.program, self.start.model_copy(update=empty), 3 * LIMIT_S)
                self._device_works = True
        return self._device_works
