"""The host looked at data that it had not waited for."""

import numpy as np

from clviz.analysis.findings.repeat import Repeat
from clviz.analysis.hazards import SAFE_LOCKING, uncovered_looks
from clviz.model.events import Op
from clviz.model.finding import Finding
from clviz.model.units import count


def find(repeat: Repeat) -> list[Finding]:
    plan = repeat.run.plan
    events = repeat.run.events
    if len(events):
        rounds = events["round"][uncovered_looks(events)]
        looks = int(((events["op"] == Op.LOOK) & (events["needs"] >= 0)).sum())
    else:  # the child was killed with its log, but the order of its calls follows from the plan
        looks = repeat.rounds_seen if any(output.timed for output in plan.outputs.values()) else 0
        rounds = np.arange(looks if plan.may_race else 0)
    if not len(rounds):
        return []
    forced = " (the race was forced)" if plan.spec.force_race else ""
    often = f", in {len(rounds):,} of {count(looks, 'look')}" if looks > 1 else ""
    return [
        Finding(
            kind="read-before-complete",
            severity="unsafe",
            message=f"The host looked at its data without waiting for the read{often}{forced}.",
            fix=SAFE_LOCKING,
            output=next(iter(plan.outputs)),
            step=int(rounds[0]) * plan.chunk,
            count=len(rounds),
        )
    ]
