"""The "don't port it" baseline: a part's first case, done by its manifest's Python reference."""

from collections.abc import Sequence

from clviz.engine.baseline import time_references
from clviz.engine.client import Engine
from clviz.model.errors import InputError
from clviz.runs.preparing import Prepared, prepare
from clviz.studies.result import Baseline
from clviz.studies.settings import Configuration
from clviz.sweeps.loading import Loaded, Loader, load_all
from clviz.sweeps.result import Samples


def _function(prepared: Prepared) -> str:
    reference = prepared.program.manifest.reference
    outputs = prepared.plan.outputs.values()
    if not (reference and reference.python and outputs):
        raise InputError(f"{prepared.program.name} has no Python reference.")
    if prepared.plan.spec.reference != "auto":
        raise InputError("The Python reference is turned off by the setting 'reference'.")
    if any(output.timed and output.recorded < output.count for output in outputs):
        raise InputError(
            "Every item's history would not fit the recording budget. Raise record_mib."
        )
    return reference.python


def time_baselines(
    engine: Engine, asked: Sequence[Configuration], loader: Loader | None, allow_python: bool
) -> tuple[Baseline, ...]:
    """One for each size and set of parameters.

    A launch or a locking mode means nothing to NumPy.
    """
    firsts: dict[str, Configuration] = {}
    for each in asked:
        firsts.setdefault(repr((each.spec.items, each.spec.steps, each.spec.params)), each)
    distinct = list(firsts.values())
    specs = [each.spec.but(work_group="auto", stream="off") for each in distinct]
    found = []
    wanted = {}
    for number, loaded in enumerate(load_all(specs, loader, allow_python, engine.stop.is_set)):
        spec = specs[number]
        series = distinct[number].extras if len(distinct) > 1 else ""
        try:
            if not isinstance(loaded, Loaded):
                raise loaded
            prepared = prepare(engine, loaded.program, loaded.spec)
            function = _function(prepared)
        except InputError as error:
            found.append(Baseline(spec=spec, series=series, reason=str(error)))
            continue
        wanted[number] = prepared.program, prepared.plan, function
        reference = prepared.program.manifest.reference
        label = reference.label if reference and reference.label else function
        found.append(Baseline(spec=prepared.plan.spec, series=series, label=label))
    answers = time_references(list(wanted.values()), engine.stop) if wanted else []
    for number, answer in zip(wanted, answers, strict=True):
        outcome = {"reason": answer} if isinstance(answer, str) else {"wall": Samples.of(answer)}
        found[number] = found[number].model_copy(update=outcome)
    return tuple(found)
