"""Titles that tell runs apart."""

from collections.abc import Sequence

from clviz.model.run import Run


def _choices(run: Run) -> list[str]:
    params = [f"{name}={value}" for name, value in run.plan.spec.params.items() if isinstance(value, int | float)]
    return [*run.settings.split(", "), *params]


def distinct_titles(runs: Sequence[Run]) -> dict[str, str]:
    """By key, and without marks. Runs of one title also get the settings that they do not all share."""
    titles = {run.key: run.title.removesuffix(run.marks) for run in runs}
    found = {}
    for run in runs:
        alike = [_choices(other) for other in runs if titles[other.key] == titles[run.key]]
        own = [choice for choice in _choices(run) if not all(choice in choices for choices in alike)]
        found[run.key] = " · ".join([titles[run.key], *own])
    return found
