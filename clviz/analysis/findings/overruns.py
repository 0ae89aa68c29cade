"""The kernel wrote into a guard zone."""

from clviz.model.finding import Finding
from clviz.model.plan import Plan
from clviz.model.remedy import Remedy
from clviz.model.run import Overrun
from clviz.model.units import count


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
