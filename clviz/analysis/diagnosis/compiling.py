"""The driver's compiling: before the run, or inside it where nothing warmed it up."""

from clviz.analysis.diagnosis.advice import Advice
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.run import Run
from clviz.model.units import duration, percent

NEARLY_ALL = 0.9
LEAST_BUILD_MS = 250.0  # less than this troubles nobody


def first_launch(evidence: Evidence) -> Advice | None:
    """Drivers finish compiling at the first launch of each kernel and size."""
    if not evidence.compiling_ms:
        return None
    return evidence.advice(
        "first-launch",
        "Compiling at the first launch",
        message="With no warm-up, the driver finishes compiling inside the timed run.",
        remedy="Launch each kernel once before timing it.",
        costs_ms={"idle": evidence.compiling_ms},
        bound_when="Once compiled",
        change=evidence.change("a warm-up", {"warmup": 1}, evidence.compiling_ms),
    )


def build_preface(run: Run) -> str:
    """For a run beside whose build nothing else matters, unless it is repeated many times."""
    run_ms = run.timing.program_ms
    warming_ms = run.setup_ms.get("warm-up", 0.0) - run.plan.spec.warmup * run.timing.wall_ms
    build_ms = run.setup_ms.get("build", 0.0) + max(0.0, warming_ms)
    if build_ms < max(LEAST_BUILD_MS, NEARLY_ALL * (build_ms + run_ms)):
        return ""
    return (
        f"Compiling took {duration(build_ms)}, {percent(build_ms, build_ms + run_ms)} of the build "
        "and the run together. For a program that runs this once, only a cached binary would "
        f"help. The limits below matter from about {build_ms / run_ms:,.0f} runs for each build."
    )
