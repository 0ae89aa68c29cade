"""Looks for every kind of hazard in one process."""

from clviz.captures.hazards.errors import api_errors
from clviz.captures.hazards.memory import MemoryHazards
from clviz.captures.hazards.queues import QueueHazards
from clviz.captures.hazards.witness import Witness
from clviz.model.finding import Finding

MOST_FINDINGS = 100  # of one process


def hazards_of(witness: Witness, check: bool, program_succeeded: bool) -> list[Finding]:
    """Refused calls are in every log. The rest needs what the layer logs only when checking."""
    found = []
    if check:
        found += MemoryHazards(witness).findings()
        found += QueueHazards(witness).findings()
    if found and witness.unseen_commands:
        found = [_doubted(finding, witness.unseen_commands) for finding in found]
    found += api_errors(witness, program_succeeded)
    found.sort(key=lambda finding: finding.severity == "note")
    return found[:MOST_FINDINGS]


def _doubted(finding: Finding, unseen: list[str]) -> Finding:
    if finding.severity == "note":
        return finding
    doubt = f"It is sound if the program waits through {unseen[0]}, which no layer can see."
    return finding.model_copy(update={"severity": "note", "message": f"{finding.message} {doubt}"})
