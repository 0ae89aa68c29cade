"""The kernel wrote into a guard zone."""

from clviz.analysis.findings.repeat import Repeat
from clviz.analysis.hazards import overrun_findings
from clviz.model.finding import Finding


def find(repeat: Repeat) -> list[Finding]:
    return overrun_findings(repeat.run.plan, repeat.overruns, repeat.run.program.guessed)
