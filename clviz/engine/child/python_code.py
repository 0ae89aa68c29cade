"""Computes expected outputs with a manifest's Python, away from the window and where Stop can end it."""

from collections.abc import Mapping

import numpy as np

from clviz.engine.child.initial import Offered
from clviz.engine.child.link import Answer, Link
from clviz.engine.child.user_code import call
from clviz.engine.wire import Frame
from clviz.model.errors import InputError, nearest
from clviz.model.expected import fit_expected
from clviz.model.plan import Plan


def answer(request: Frame, link: Link) -> Answer:
    """A whole reference, or with `columns`, one step forward from the rows in the request."""
    head = request.head
    plan = Plan(**head["plan"])
    function = head["function"]
    rows = head["rows"]
    extra: dict[str, object] = {"steps": rows}
    if columns := head.get("columns"):
        extra["recorded"] = next(iter(plan.outputs.values())).items[columns]
        extra["previous"] = {
            name: request.arrays[f"previous:{name}"]
            .view(plan.dtype(output.type))
            .reshape(rows, -1)
            .astype(np.float64)
            for name, output in plan.outputs.items()
        }
    with np.errstate(all="ignore"):
        made = call(head["python"], function, Offered(request, plan, extra))
    if not isinstance(made, Mapping):
        made = dict(zip(plan.outputs, [made], strict=False))
    if unknown := [str(name) for name in made if name not in plan.outputs]:
        raise InputError(
            f"{function} returned '{unknown[0]}', which is no output. {nearest(unknown[0], plan.outputs)}"
        )
    if columns:
        return Answer({}, {name: np.asarray(values, np.float64) for name, values in made.items()})
    return Answer(
        {},
        {name: fit_expected(plan, name, values, rows, function) for name, values in made.items()},
    )
