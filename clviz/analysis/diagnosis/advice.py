"""What limits a run, what could be gained, and what a change did gain."""

from typing import Any

from clviz.model.base import Frozen
from clviz.model.finding import Verdict
from clviz.model.inspection import SLOW_KINDS
from clviz.model.remedy import Remedy, Sentence, as_flag, worded
from clviz.model.shell_words import joined_words, quoted
from clviz.model.spec import OPTIONS, Spec
from clviz.model.units import duration, times


def _as_typed(remedy: Remedy) -> str:
    """Options for the compiler start with a dash and may hold spaces, so a shell needs more."""
    option = OPTIONS[remedy.option]
    if option.kind == "words":
        return f"{option.flag}={quoted(str(remedy.value))}"
    return as_flag(remedy)


class Change(Frozen):
    """Something that clviz can try by itself."""

    label: str  # follows "Try": "pinned memory"
    choices: dict[str, Any]  # fields of the spec
    predicted_ms: float
    is_bound: bool = False  # it cannot do better than that; otherwise it is an estimate
    work_factor: int = 1  # how many times the items it runs

    def applied_to(self, spec: Spec) -> Spec:
        return spec.but(**self.choices)

    @property
    def sentence(self) -> Sentence:
        """The choices as remedies, for a front end to word."""
        parts: list[str | Remedy] = []
        for name, value in self.choices.items():
            if value is False:
                parts += [", without " if parts else "without ", Remedy(option=name)]
                continue
            if parts:
                parts.append(" ")
            if OPTIONS[name].kind == "words":
                value = joined_words(value)
            parts.append(Remedy(option=name, value=value))
        return tuple(parts)

    @property
    def options(self) -> str:
        """The same change on the command line."""
        return worded(self.sentence, _as_typed)


class Advice(Frozen):
    """One limit: what it costs, what to do about it, and what doing so could gain."""

    kind: str
    title: str
    message: str  # what was measured
    cost_text: str  # the sentence that opens the message
    remedy: str
    first_step: str  # the sentence that opens the remedy
    wall_ms: float
    cost_ms: float  # the time that this limit accounts for, which ranks it
    phases_ms: dict[str, float]  # that time, by phase of the breakdown
    best_ms: float  # the time with this limit alone lifted
    is_bound: bool = False  # it cannot fall below that; otherwise it is an estimate
    side_effects: str = ""  # why lifting it could gain more than the estimate
    bound_when: str  # what that would take: "With no transfers"
    change: Change | None = None

    @property
    def is_inside_the_kernel(self) -> bool:
        """Whether an inspection has more to say of it."""
        return self.kind in ("kernel", "line", "memory-bandwidth", "arithmetic", *SLOW_KINDS)

    @property
    def gain_ms(self) -> float:
        """How much of its cost could be saved. A ceiling of the device may keep the rest."""
        return min(self.cost_ms, self.wall_ms - self.best_ms)

    @property
    def most_gain(self) -> float:
        return self.wall_ms / self.best_ms

    @property
    def bound(self) -> str:
        how = "at most" if self.is_bound else "about"
        gain = f"{how} {times(self.most_gain)} as fast ({duration(self.best_ms)})"
        if self.most_gain < 1.005:
            gain = "no faster"
        return f"{self.bound_when}, the run would be {gain}. {self.side_effects}".strip()


class Diagnosis(Frozen):
    """A run's limits, ranked."""

    # Costliest first. The costs overlap, so they do not sum to the wall time.
    advice: tuple[Advice, ...] = ()
    preface: str = ""  # what matters more than any of them
    notes: tuple[str, ...] = ()  # what the ranking could not take into account


# Validating would build a schema while the window starts.
NO_DIAGNOSIS = Diagnosis.model_construct()


class TriedChange(Frozen):
    """A change that was run, beside its prediction."""

    change: Change
    before_ms: float
    measured_ms: float
    verdict: Verdict
    within_noise: bool  # of the two, timed in turns

    @property
    def predicted_gain(self) -> float:
        return self.before_ms * self.change.work_factor / self.change.predicted_ms

    @property
    def measured_gain(self) -> float:
        return self.before_ms * self.change.work_factor / self.measured_ms

    @property
    def outcome(self) -> str:
        gain = self.measured_gain
        each = " per item" if self.change.work_factor > 1 else ""
        if self.within_noise:
            return "no change beyond the noise"
        return f"{times(gain)} as fast{each}" if gain >= 1 else f"{times(1 / gain)} as slow{each}"

    @property
    def counts(self) -> bool:
        return self.verdict in ("ok", "unchecked")

    @property
    def text(self) -> str:
        caveat = "" if self.counts else ", so the time does not count"
        predicted = f"about {duration(self.change.predicted_ms)}"
        if self.change.is_bound:
            predicted = f"{duration(self.change.predicted_ms)} at best"
        return (
            f"Tried {self.change.label}. Predicted {predicted} "
            f"({times(self.predicted_gain)}), measured {duration(self.measured_ms)} "
            f"({self.outcome}). The output is {self.verdict}{caveat}."
        )
