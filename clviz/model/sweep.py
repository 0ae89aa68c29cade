"""A sweep: many configurations of a kernel, each measured and checked."""

from clviz.model.base import Frozen


class Sweep(Frozen):
    key: str
    name: str = ""
    notes: str = ""
