"""Titles that tell runs apart."""

from collections.abc import Sequence

from clviz.model.run import Run


def _choices(run: Run) -> list[str]:
    params = [
        f"{name}={value}"
        for name, value in run.plan.spec.params.items()
        if isinstance(value, int | float)
    ]
    return [*run.settings.split(", "), *params]


def distinct_titles(runs: Sequence[Run]) -> dict[str, str]:
    """By key, and without marks.

    Runs of one title also get the settings that they do not all share.
    """
    titles = {run.key: run.title.removesuffix(run.marks) for run in runs}
    choices = {run.key: _choices(run) for run in runs}
    shared: dict[str, set[str]] = {}
    for key, title in titles.items():
        shared.setdefault(title, set(choices[key])).intersection_update(choices[key])
    distinct = {}
    for key, title in titles.items():
        own = [choice for choice in choices[key] if choice not in shared[title]]
        distinct[key] = " · ".join([title, *own])
    return distinct
