"""The kernel wrote into a guard zone."""

from clviz.analysis import guesses
from clviz.model.finding import Finding
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.remedy import Remedy
from clviz.model.run import Overrun
from clviz.model.units import count


def overrun_of_a_run(program: Program, plan: Plan, overrun: Overrun) -> Finding:
    """Only a note, where a guess may be what is wrong."""
    finding = overrun_finding(plan, overrun, program.guessed)
    keys = guesses.under_a_buffer(program, overrun["buffer"]) if program.guessed else ()
    if not keys:
        return finding
    message = f"{finding.message} That may be due to {guesses.listed(keys)}, and not to the kernel."
    note = finding.model_copy(update={"severity": "note", "message": message})
    return note.with_fix(*guesses.how_to_settle(keys))


def overrun_finding(plan: Plan, overrun: Overrun, guessed: bool) -> Finding:
    name = overrun["buffer"]
    first = overrun["first"]
    length = f"its length is {plan.buffers[name].length:,}"
    if plan.stream and name in plan.stream.split:
        length = f"a piece's length is {plan.stream.split[name] * plan.stream.piece_items:,}"
    side = "before the start" if first < 0 else "past the end"
    finding = Finding(
        kind="out-of-bounds",
        severity="unsafe",
        message=f"The kernel wrote {count(overrun['count'], 'element')} {side} of {name} "
        f"(index {first:,} to {overrun['last']:,}; {length}).",
        output=name,
        item=first,
        count=overrun["count"],
    )
    fix = "Check the index against the buffer's length."
    if plan.main_launch.global_size != plan.main_launch.wanted_size:
        fix = (
            "The global size is padded to whole work-groups: "
            "start the kernel with if (i >= n) return."
        )
    if not guessed:
        return finding.with_fix(fix)
    longer = Remedy(option="params", name=f"{name}.length", value="EXPRESSION")
    return finding.with_fix(
        f"{fix} If {name} should be longer than the guess, say so with ", longer, "."
    )
