"""What a plan's kernels, buffers and arrays are called in its host code."""

import keyword
import re
from collections.abc import Iterable

from clviz.model.plan import Plan

_OF_THE_LOOP = "queue step batch slot seen due done events look keep swapped cl np"
_OF_PYTHON = "range len"
_OF_C = (
    "auto case char const default do double enum extern float goto inline int long register "
    "restrict short signed sizeof static struct switch typedef union unsigned void volatile NULL"
)
_RESERVED = frozenset(f"{_OF_THE_LOOP} {_OF_PYTHON} {_OF_C}".split()) | set(keyword.kwlist)


class HostNames:
    """Each is an identifier in both languages, and no two are the same, whatever the plan says."""

    def __init__(self, plan: Plan) -> None:
        self._taken = set(_RESERVED)
        self.arrays = self._claim(plan.outputs)  # on the host, by output
        self.kernels = self._claim(launch.kernel for launch in plan.launches)
        self.buffers = self._claim(plan.buffers, "_buf")
        # For a scalar that changes from round to round, a table of its values.
        self.tables = self._claim(
            (arg.name for launch in plan.launches for arg in launch.args if arg.varies), "_at"
        )

    def _claim(self, names: Iterable[str], suffix: str = "") -> dict[str, str]:
        claimed = {}
        for name in dict.fromkeys(names):
            identifier = re.sub(r"\W|^(?=\d)|^$", "_", name, flags=re.ASCII) + suffix
            while identifier in self._taken:
                identifier += "_"
            self._taken.add(identifier)
            claimed[name] = identifier
        return claimed
