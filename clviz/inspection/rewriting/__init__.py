"""Rewrites one kernel so that it logs what it does and reports its faults, and computes the same.

`flow` does statements, `expressions` and `calls` what is in them, `memory` the accesses, and
`checks` the tests of values. Each enters its `sites` in one ledger.
"""

import functools
import logging
import re
from dataclasses import dataclass

from clviz.engine.inspecting import MOST_SITES, MemorySpace, layout_defines
from clviz.inspection.rewriting.flow import Flow
from clviz.inspection.rewriting.objects import MemoryObject, Origins
from clviz.inspection.rewriting.sites import Block, KernelSite, Ledger, NotUnderstoodError, mark
from clviz.model.paths import bundled
from clviz.reader.clang import Definition, TranslationUnit
from clviz.reader.tree import Syntax

logger = logging.getLogger(__name__)
_ARGUMENTS = (
    "clviz_setup, clviz_book, clviz_records, clviz_slots, clviz_starts, clviz_lengths, clviz_log, "
    "clviz_shadow, clviz_spare, clviz_tick"
)
# With `inline` alone, a function that has grown too large to inline would have no definition.
_NOT_FOR_HELPERS = re.compile(r"\b(__)?(kernel|inline)(__)?\b")
_OF_THE_GROUP = re.compile(r"local_|group|barrier")
_WIDEST_BYTES = 128


@dataclass(frozen=True, eq=False)
class Rewritten:
    """A program that holds one kernel, with more parameters after its own."""

    kernel: str
    line: int
    text: str
    sites: list[KernelSite]
    objects: list[MemoryObject]
    gaps: list[tuple[int, str]]  # a line, and what on it is not covered
    spare_bytes: int
    trees: list[Syntax]  # of the functions that it uses, with the kernel last

    @property
    def knows_its_group(self) -> bool:
        calls = (node for tree in self.trees for node in tree.walk() if node.kind == "CALL_EXPR")
        has_local = any(one.space == MemorySpace.LOCAL for one in self.objects)
        return has_local or any(_OF_THE_GROUP.search(call.name) for call in calls)


def rewrite(unit: TranslationUnit, kernel: str, follows: bool = False) -> Rewritten:
    """With `follows`, it also logs the value of each assignment."""
    functions = {one.declaration: one for one in unit.definitions if one.is_function}
    wanted = next((one for one in functions.values() if one.name == kernel), None)
    if wanted is None:
        offset, why = unit.errors[0] if unit.errors else (0, f"it finds no kernel {kernel}")
        raise NotUnderstoodError(unit.line_at(offset), f"libclang says: {why}")
    try:
        trees: dict[Definition, Syntax] = {}
        _gather(unit, functions, wanted, trees, ())
        return _Rewriter(unit, trees, follows).rewritten()
    except RecursionError:
        raise NotUnderstoodError(unit.line_at(wanted.start), "it nests too deeply") from None
    except (ValueError, LookupError, AssertionError) as error:  # a tree of a shape not foreseen
        logger.debug("Could not rewrite %s", kernel, exc_info=error)
        why = "it has a construct that clviz cannot rewrite"
        raise NotUnderstoodError(unit.line_at(wanted.start), why) from None


def _gather(
    unit: TranslationUnit,
    functions: dict[int, Definition],
    function: Definition,
    trees: dict[Definition, Syntax],
    callers: tuple[Definition, ...],
) -> None:
    """Enters a function after all those that it calls."""
    for offset, why in unit.errors:
        if function.start <= offset < function.end:
            raise NotUnderstoodError(unit.line_at(offset), f"libclang says: {why}")
    tree = unit.tree(function)
    for node in tree.walk():
        callee = functions.get(node.declaration or -1) if node.kind == "CALL_EXPR" else None
        if callee in (function, *callers):
            raise NotUnderstoodError(node.line, f"{node.name} calls itself, which OpenCL forbids")
        if callee and callee not in trees:
            _gather(unit, functions, callee, trees, (*callers, function))
    trees[function] = tree


@functools.cache
def _runtime() -> str:
    path = bundled("resources") / "inspection" / "runtime.cl"
    return layout_defines() + path.read_text("utf-8")


class _Rewriter:
    """Puts one program together. Functions that the kernel does not use are left out."""

    def __init__(self, unit: TranslationUnit, trees: dict[Definition, Syntax], follows: bool):
        self._unit = unit
        self._trees = trees
        self._kernel = list(trees)[-1]
        used = {node.declaration for tree in trees.values() for node in tree.walk()}
        self._variables = [
            unit.variable(one)
            for one in unit.definitions
            if not one.is_function and one.declaration in used
        ]
        self._origins = Origins(list(trees.values()), self._variables)
        self._ledger = Ledger(unit, follows)
        self._flow = Flow(self._ledger, self._origins)

    def rewritten(self) -> Rewritten:
        ledger = self._ledger
        new = {function: self._function(function) for function in self._trees}
        line = self._trees[self._kernel].line
        if len(ledger.sites) >= MOST_SITES:
            raise NotUnderstoodError(line, f"it has over {MOST_SITES:,} places to watch")
        for prototype in self._unit.prototypes:
            if prototype.declaration in ledger.entries:
                new[prototype] = self._signature(prototype, prototype.end)
        text = self._unit.text
        pieces = []
        done = 0
        functions = [one for one in self._unit.definitions if one.is_function]
        for one in sorted({*functions, *new}, key=lambda one: one.start):
            pieces += [text[done : one.start], new.get(one, "")]
            done = one.end
        return Rewritten(
            kernel=self._kernel.name,
            line=line,
            text=self._front() + "".join(pieces) + text[done:] + self._back(),
            sites=ledger.sites,
            objects=self._origins.objects,
            gaps=ledger.gaps,
            spare_bytes=max(ledger.spare_bytes[MemorySpace.GLOBAL], _WIDEST_BYTES),
            trees=list(self._trees.values()),
        )

    def _front(self) -> str:
        nodes = (node for tree in self._trees.values() for node in tree.walk())
        settings = {
            "OBJECTS": max(1, len(self._origins.objects)),
            "FOLLOWS": int(self._ledger.follows),
            "DOUBLES": int(any(node.type.scalar == "double" for node in nodes)),
            "SPARE_LOCAL": self._ledger.spare_bytes[MemorySpace.LOCAL],
        }
        defines = "".join(f"#define CLVIZ_{name} {value}\n" for name, value in settings.items())
        return f"{defines}{_runtime()}\nvoid clviz_place_tables(CLVIZ_STATE);\n"

    def _back(self) -> str:
        """A table at the top level may be declared after the kernel, so this comes last."""
        numbers = self._origins.numbers
        placed = [
            f"clviz->base[{numbers[one.declaration]}] = (size_t)&{one.name};"
            for one in self._variables
            if one.declaration in numbers
        ]
        body = " ".join(placed)
        return f"\nvoid clviz_place_tables(private clviz_state *clviz) {{ {body} }}\n"

    def _function(self, function: Definition) -> str:
        ledger = self._ledger
        tree = self._trees[function]
        *parameters, body = tree.children
        ledger.function = function.name
        ledger.held.clear()
        ledger.block = ledger.add(Block(line=tree.line, role="entry"))
        ledger.entries[function.declaration] = ledger.block
        if function is self._kernel:
            opening = self._kernel_opening(parameters) + f"{mark(ledger.block)}; "
        else:
            opening = "clviz_mark(clviz, clviz_caller); "
        for one in parameters:
            opening += ledger.traced(one.line, one.name, one.name, one.type) if one.name else ""
        return self._signature(function, body.start) + self._flow.compound(body, opening)

    def _kernel_opening(self, parameters: list[Syntax]) -> str:
        parts = [
            "clviz_state clviz_own; private clviz_state *clviz = &clviz_own; ",
            f"clviz_start(clviz, {_ARGUMENTS}); clviz_place_tables(clviz);\n",
            "#if CLVIZ_SPARE_LOCAL\n",
            "local uchar clviz_spare_local[CLVIZ_SPARE_LOCAL] __attribute__((aligned(16)));\n",
            "clviz->spare_local = clviz_spare_local;\n#endif\n",
        ]
        for number, one in enumerate(self._origins.objects):
            if one.argument is not None and one.space != MemorySpace.IMAGE and one.name:
                parts.append(f"clviz->base[{number}] = (size_t){parameters[one.argument].name}; ")
        return "".join(parts)

    def _signature(self, function: Definition, end: int) -> str:
        text = self._unit.text
        opening = text.index("(", function.name_start) + 1
        closing = self._unit.closed(opening - 1, opening) - 1
        own = [text[opening:closing]] if text[opening:closing].strip() not in ("", "void") else []
        head = text[function.start : opening]
        if function.declaration == self._kernel.declaration:
            parameters = [*own, "CLVIZ_PARAMETERS"]
        else:
            head = _NOT_FOR_HELPERS.sub("", head)
            parameters = ["private clviz_state *clviz, uint clviz_caller", *own]
        return head + ", ".join(parameters) + text[closing:end]
