"""The words under an exported plot: what ran, on what, and whether its output was right."""

import itertools
from collections.abc import Sequence

from clviz.analysis.explain import headline
from clviz.model.finding import VERDICT_SYMBOLS
from clviz.model.run import BaseRun, Run
from clviz.model.units import duration
from clviz.studies.answers.evidence import PartEvidence
from clviz.sweeps.result import Sweep
from clviz.sweeps.series import tally

MOST_NAMED = 6
MOST_ANSWER_CHARACTERS = 650
FIXED_AXES = ("items", "steps", "work_group", "locking", "host_memory")


def _spec_text(run: BaseRun) -> str:
    parts = [run.settings]
    if isinstance(run, Run):
        spec = run.plan.spec
        parts += [f"{name}={value}" for name, value in (spec.params | spec.defines).items()]
    text = f"{run.subject} on {run.device_label}{run.marks}. {', '.join(parts)}."
    return f"{run.name}: {text}" if run.name else text


def caption_for(runs: Sequence[BaseRun]) -> str:
    if len(runs) == 1:
        run = runs[0]
        if run.running:
            return f"{_spec_text(run)}\nStill running, and not yet checked."
        verdict = f"{VERDICT_SYMBOLS[run.verdict]} {run.verdict.upper()}"
        return f"{_spec_text(run)}\n{verdict} in {duration(run.timing.program_ms)}. {headline(run)}"
    lines = [
        f"{_spec_text(run)} {VERDICT_SYMBOLS[run.verdict]} {run.verdict}"
        for run in runs[:MOST_NAMED]
    ]
    if rest := runs[MOST_NAMED:]:
        devices = ", ".join(dict.fromkeys(run.device_label for run in rest))
        lines.append(f"And {len(rest)} more, on {devices}.")
    return "\n".join(lines)


def sweep_caption(sweep: Sweep) -> str:
    devices = ", ".join(sweep.device_label(key) for key in sweep.devices)
    kernels = ", ".join(dict.fromkeys(sweep.kernel_names.values()))
    fixed = [axis for axis in FIXED_AXES if axis not in sweep.axes and len(sweep.values(axis)) == 1]
    fixed = [axis for axis in fixed if axis != "steps" or sweep.points[0].spec.steps != 1]
    settings = f"; {sweep.describe(sweep.points[0], fixed)}" if fixed else ""
    what = sweep.title if sweep.title.startswith(f"{kernels} by ") else f"{sweep.title} · {kernels}"
    return f"{what} on {devices}{settings}. {tally(sweep).rstrip('.')}."


def part_caption(part: PartEvidence) -> str:
    """The answer that a study's summary gives, in whole sentences, over what was measured."""
    sentences = part.result.answers[0] if part.result.answers else ()
    lengths = itertools.accumulate(map(len, sentences))
    kept = max(1, sum(length <= MOST_ANSWER_CHARACTERS for length in lengths))
    answer = " ".join(sentences[:kept])
    if kept < len(sentences):
        answer += " […]"
    return "\n".join(filter(None, (answer, *map(sweep_caption, part.sweeps))))
