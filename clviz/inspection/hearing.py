"""Tells a kernel's own wrong values from those that only a guessed launch gives it.

Where a launch has guesses, each fault is looked for again under other plausible ones.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from clviz.analysis import guesses
from clviz.engine.client import Engine
from clviz.model.errors import InputError
from clviz.model.finding import Finding, worst_first
from clviz.model.guesswork import Keys
from clviz.model.manifest import Init
from clviz.model.plan import ArgPlan, Plan
from clviz.model.program import Program
from clviz.model.remedy import Remedy, Sentence
from clviz.runs.preparing import prepare

FEW_ITEMS = 256
OTHER_FLOATS = (0, 0.75, 100)
OTHER_INTEGERS = (1, 7)
GENTLE_DATA = {"kind": "random", "low": 1, "high": 3, "seed": 1}
# A kernel that goes wrong on nearly all of some data was given the wrong kind. One that goes wrong
# on only a part of it has a case that it does not handle.
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Weighed:
    """A finding. With a condition it has become a note, as it may rest on a guess alone."""

    finding: Finding
    condition: str = ""


@dataclass(frozen=True)
class OtherGuess:
    """The same launch with some guesses changed."""

    plan: Plan
    condition: str
    advice: Sentence
    is_of_data: bool = False


def weighed(
    engine: Engine,
    program: Program,
    plan: Plan,
    findings: list[Finding],
    watch: Callable[[Plan], list[Finding]],
) -> list[Weighed]:
    """`watch` gives the wrong lines of another plan for the same kernels."""
    results = [_at_first_sight(program, finding) for finding in findings]
    is_accused = any(one.finding.severity != "note" for one in results)
    for other in _other_guesses(engine, program, plan) if is_accused else ():
        doubtful = [one.finding for one in results if _may_excuse(other, plan, one.finding)]
        if not doubtful:
            continue
        still = {_identity(one) for one in watch(other.plan) if one.severity != "note"}
        gone = [one for one in doubtful if _identity(one) not in still]
        results = [
            _as_note(one.finding, other.condition, other.advice) if one.finding in gone else one
            for one in results
        ]
    order = worst_first(one.finding for one in results)
    return sorted(results, key=lambda one: order.index(one.finding))


def _identity(finding: Finding) -> object:
    return finding.kind, finding.file, finding.lines


def _as_note(finding: Finding, condition: str, advice: Sentence) -> Weighed:
    message = f"{condition[0].upper()}{condition[1:]}: {finding.message}"
    note = finding.model_copy(update={"severity": "note", "message": message})
    return Weighed(note.with_fix(*advice), condition)


def _at_first_sight(program: Program, finding: Finding) -> Weighed:
    """With no further run. The guesser knows which guesses an index is made of."""
    if most := finding.figures.get("most_items"):
        return Weighed(finding, f"with more than {most:,} work-items")
    if finding.kind != "out-of-bounds":
        return Weighed(finding)
    lines = program.guesswork.lines
    place = (finding.file, *finding.lines)
    there = [lines[line] for line in lines if program.source.locate(line) == place]
    keys = guesses.under_an_index(program, there)
    if finding.output:
        keys = guesses.guessed(program, [*keys, *guesses.under_a_buffer(program, finding.output)])
    if not keys:
        return Weighed(finding)
    return _as_note(finding, f"with {guesses.listed(keys)}", guesses.how_to_settle(keys))


def _may_excuse(other: OtherGuess, plan: Plan, finding: Finding) -> bool:
    if finding.severity == "note" or finding.kind in ("out-of-bounds", "unread-store"):
        return False
    if not other.is_of_data:
        return True
    # Made-up data hits a zero, or any other one value, only by chance.
    is_a_pole = finding.kind == "undefined" or 0 in finding.figures.values()
    items = math.prod(plan.main_launch.wanted_size)
    return is_a_pole or (finding.count or 0) >= NEARLY_ALL * items


def _other_guesses(engine: Engine, program: Program, plan: Plan) -> Iterator[OtherGuess]:
    if program.origin("items") == "guessed" and plan.items > FEW_ITEMS:
        with contextlib.suppress(InputError):
            fewer = prepare(engine, program, plan.spec.but(items=FEW_ITEMS)).plan
            advice = ("State how many there are, with ", Remedy(option="items"), ".")
            condition = f"with as many as {plan.items:,} items"
            yield OtherGuess(fewer.model_copy(update={"fill": plan.fill}), condition, advice)
    scalars = {arg.name: arg for launch in plan.launches for arg in launch.args if arg.values}
    for name in guesses.guessed(program, scalars):
        is_float = scalars[name].type.startswith(("half", "float", "double"))
        for value in OTHER_FLOATS if is_float else OTHER_INTEGERS:
            yield _other(_with_scalar(plan, name, value), (name,))
    random = [name for name, one in plan.buffers.items() if one.init and one.init.kind == "random"]
    if keys := guesses.guessed(program, (f"{name}.init" for name in random)):
        gentle = {"init": Init.model_validate(GENTLE_DATA)}
        buffers = {
            name: buffer.model_copy(update=gentle) if f"{name}.init" in keys else buffer
            for name, buffer in plan.buffers.items()
        }
        yield _other(plan.model_copy(update={"buffers": buffers}), keys, is_of_data=True)


def _other(plan: Plan, keys: Keys, is_of_data: bool = False) -> OtherGuess:
    return OtherGuess(plan, f"with {guesses.listed(keys)}", guesses.how_to_settle(keys), is_of_data)


def _with_scalar(plan: Plan, name: str, value: float) -> Plan:
    def changed(arg: ArgPlan) -> ArgPlan:
        values = (value,) * len(arg.values)
        return arg.model_copy(update={"values": values}) if arg.name == name else arg

    launches = tuple(
        launch.model_copy(update={"args": tuple(map(changed, launch.args))})
        for launch in plan.launches
    )
    return plan.model_copy(update={"launches": launches})
