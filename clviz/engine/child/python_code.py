"""Computes expected outputs with a manifest's Python, in the child, where Stop can end it."""

from collections.abc import Mapping

import numpy as np

from clviz.engine.child.initial import Offered
from clviz.engine.child.link import Answer, Link
from clviz.engine.child.user_code import call
from clviz.engine.wire import Frame
from clviz.model.base import Array
from clviz.model.errors import InputError, nearest
from clviz.model.plan import Plan, fit_expected


def _previous(request: Frame, plan: Plan, name: str, rows: int) -> Array:
    dtype = plan.dtype(plan.outputs[name].type)
    return request.arrays[f"previous:{name}"].view(dtype).reshape(rows, -1).astype(np.float64)


def answer(request: Frame, link: Link) -> Answer:
    """A whole reference, or with `columns`, one step forward from the rows in the request."""
    head = request.head
    plan = Plan(**head["plan"])
    function = head["function"]
    rows = head["rows"]
    extra: dict[str, object] = {"steps": rows}
    columns = head.get("columns")
    if columns:
        extra["recorded"] = next(iter(plan.outputs.values())).items[columns]
        extra["previous"] = {name: _previous(request, plan, name, rows) for name in plan.outputs}
    with np.errstate(all="ignore"):
        made = call(head["python"], function, Offered(request, plan, extra))
    if not isinstance(made, Mapping):  # a bare array is the primary output
        made = dict(zip(plan.outputs, [made], strict=False))
    if unknown := [str(name) for name in made if name not in plan.outputs]:
        raise InputError(
            f"{function} returned '{unknown[0]}', which is no output. "
            f"{nearest(unknown[0], plan.outputs)}"
        )
    if columns:
        return Answer({}, {name: np.asarray(values, np.float64) for name, values in made.items()})
    fits = {name: fit_expected(plan, name, values, rows, function) for name, values in made.items()}
    return Answer({}, fits)
