"""Rewrites expressions, in the order in which they are evaluated."""

import re
from dataclasses import dataclass, field

from clviz.engine.inspecting import Mode
from clviz.inspection.rewriting import checks
from clviz.inspection.rewriting.calls import Calls, is_promoted
from clviz.inspection.rewriting.checks import MOST_OPERANDS, Operand
from clviz.inspection.rewriting.memory import Places, is_place
from clviz.inspection.rewriting.objects import Origins
from clviz.inspection.rewriting.sites import Ledger, statements
from clviz.reader.tree import CType, Syntax

_ARITHMETIC = ("+", "-", "*", "/")
_NOT_FINITE = re.compile(r"\b(INFINITY|NAN|HUGE_VALF?)\b")
_CASTS = ("IMPLICIT_CAST", "CSTYLE_CAST_EXPR")


@dataclass
class Formula:
    """Floating-point arithmetic that is kept in one piece, with its inputs in temporaries.

    A compiler may fuse a multiplication and an addition only within an expression. Keeping the
    expression whole keeps its rounding, and needs only one test, of the result.
    """

    setup: list[str] = field(default_factory=list)
    operands: list[Operand] = field(default_factory=list)


class Expressions:
    """Gives each expression's new text, and enters its sites and operations in the ledger."""

    def __init__(self, ledger: Ledger, origins: Origins) -> None:
        self._ledger = ledger
        self._places = Places(ledger, origins, self.value)
        self._calls = Calls(ledger, origins, self._places, self.value)
        self._fixed: dict[Syntax, bool] = {}
        self._rules = {
            "CALL_EXPR": self._calls.call,
            "BINARY_OPERATOR": self._binary,
            "UNARY_OPERATOR": self._unary,
            "COMPOUND_ASSIGNMENT_OPERATOR": self._update,
            "CONDITIONAL_OPERATOR": self._conditional,
            "IMPLICIT_CAST": self._cast,
            "CSTYLE_CAST_EXPR": self._cast,
            "StmtExpr": self._uncovered,
            "GENERIC_SELECTION_EXPR": self._uncovered,
            "UNEXPOSED_EXPR": self._unexposed,
        }

    def value(self, node: Syntax) -> str:
        if node.type.kind == "sampler" and node.end <= node.start:
            return node.name
        if self.is_fixed(node) or node.type.kind in ("sampler", "image"):
            return self._ledger.unit.text_of(node)
        if is_place(node) and node.type.kind == "array":
            return self._places.address(node)
        if is_place(node):
            return self._places.place(node, Mode.LOADS).once
        return self._rules.get(node.kind, self._around)(node)

    def is_fixed(self, node: Syntax) -> bool:
        """Whether the compiler can work it out, so that it costs nothing and must stay as it is."""
        if node not in self._fixed:
            if node.kind == "DECL_REF_EXPR":
                is_folded = node.type.space == "constant" and bool(node.type.scalar)
                self._fixed[node] = node.declaration is None or is_folded
            elif node.kind in ("CALL_EXPR", "StmtExpr"):
                self._fixed[node] = False
            else:
                is_size = node.kind == "CXX_UNARY_EXPR"
                self._fixed[node] = is_size or all(map(self.is_fixed, node.children))
        return self._fixed[node]

    def _around(self, node: Syntax) -> str:
        return self._ledger.splice(node, [(child, self.value(child)) for child in node.children])

    def _uncovered(self, node: Syntax) -> str:
        self._ledger.gap(node.line, f"{self._ledger.quote(node)} is not understood")
        self._ledger.held.clear()
        return self._ledger.unit.text_of(node)

    def _unexposed(self, node: Syntax) -> str:
        """`a ?: b` has its first operand more than once."""
        starts = [child.start for child in node.children]
        return self._around(node) if len(set(starts)) == len(starts) else self._uncovered(node)

    def _cast(self, node: Syntax) -> str:
        source = node.children[-1]
        text = self.value(source)
        if source.type.kind == "float" and node.type.kind == "integer":
            self._ledger.count(node.line, "integer")
            text = checks.fitting(self._ledger, node, source, text, node.type.scalar)
        elif (source.type.scalar, node.type.scalar) == ("double", "float"):
            text = self._narrowed(source, text)
        return self._ledger.splice(node, [(source, text)])

    def _narrowed(self, source: Syntax, text: str) -> str:
        """A double may be too large for a float."""
        ledger = self._ledger
        wide = Operand(ledger.temporary(), source.type, ledger.quote(source))
        narrow = CType("float", "float", scalar="float")
        result = Operand(ledger.temporary(), narrow, f"(float)({wide.text})")
        return statements(
            f"double {wide.name} = {text}; float {result.name} = {wide.name}; ",
            checks.birth(ledger, source, result, [wide]),
            f"{result.name};",
        )

    def _guarded(self, node: Syntax, line: int) -> str:
        """An operand that only some lanes evaluate."""
        if self.is_fixed(node) or (node.bare.kind == "DECL_REF_EXPR" and _is_private(node.bare)):
            return self.value(node)
        with self._ledger.branch(line) as logging:
            return f"({logging}, {self.value(node)})"

    def _conditional(self, node: Syntax) -> str:
        test, *arms = node.children
        self._ledger.count(node.line, "integer", test.type.lanes)
        if test.type.lanes > 1:
            return self._around(node)
        parts = [(test, self.value(test))]
        parts += [(arm, self._guarded(arm, node.line)) for arm in arms]
        return self._ledger.splice(node, parts)

    def _unary(self, node: Syntax) -> str:
        operand = node.children[0]
        if node.name == "&":
            return f"(&{self._places.address(operand)})"
        if node.name in ("++", "--"):
            return self._step(node)
        if node.type.kind != "float":
            self._ledger.count(node.line, "integer", node.type.lanes)
        return self._around(node)

    def _binary(self, node: Syntax) -> str:
        ledger = self._ledger
        left, right = node.children
        if node.name == "=":
            return self._assignment(node)
        if node.name == ",":
            return self._around(node)
        if _is_arithmetic(node):
            return self._whole_formula(node)
        ledger.count(node.line, "integer", node.type.lanes)
        if node.name in ("&&", "||") and node.type.lanes == 1:
            parts = [(left, self.value(left)), (right, self._guarded(right, node.line))]
            return ledger.splice(node, parts)
        is_fixed = self.is_fixed(right)
        if node.name in ("/", "%") and not is_fixed:
            ledger.count(node.line, "slow integer", node.type.lanes)
        if left.type.kind == "integer" and checks.can_go_wrong(node.name, node.type, is_fixed):
            operands = (self.value(left), self.value(right))
            return checks.integer(ledger, node, node.name, node.type, *operands)
        return self._around(node)

    def _whole_formula(self, node: Syntax) -> str:
        ledger = self._ledger
        formula = Formula()
        text = self._term(node, formula, MOST_OPERANDS)
        result = Operand(ledger.temporary(), node.type, ledger.quote(node))
        return statements(
            *formula.setup,
            f"{node.type.name} {result.name} = {text}; ",
            checks.birth(ledger, node, result, formula.operands),
            f"{result.name};",
        )

    def _term(self, node: Syntax, formula: Formula, room: int) -> str:
        """Part of a formula, which may bring its operands up to `room`."""
        ledger = self._ledger
        if self.is_fixed(node) and not _NOT_FINITE.search(ledger.unit.text_of(node)):
            return ledger.unit.text_of(node)
        if self.is_fixed(node):
            return self._input(node, formula)
        if _passes_through(node):
            inner = node.children[-1]
            return ledger.splice(node, [(inner, self._term(inner, formula, room))])
        if not _is_arithmetic(node) or room - len(formula.operands) < 2:
            return self._input(node, formula)
        left, right = node.children
        self._count_arithmetic(node, node.name, node.type)
        first = self._term(left, formula, room - (not self.is_fixed(right)))
        return ledger.splice(node, [(left, first), (right, self._term(right, formula, room))])

    def _input(self, node: Syntax, formula: Formula) -> str:
        ledger = self._ledger
        operand = Operand(ledger.temporary(), node.type, ledger.quote(node))
        if node.bare.kind == "DECL_REF_EXPR":
            for earlier in formula.operands:
                if (earlier.text, earlier.type) == (operand.text, operand.type):
                    return earlier.name
        formula.setup.append(f"{node.type.name} {operand.name} = {self.value(node)}; ")
        formula.operands.append(operand)
        return operand.name

    def _count_arithmetic(self, node: Syntax, operator: str, kind: CType) -> None:
        ledger = self._ledger
        ledger.count(node.line, kind.scalar, kind.lanes)
        if operator == "/":
            ledger.count(node.line, f"slow {kind.scalar}", kind.lanes)
        if kind.scalar == "double" and is_promoted(node):
            ledger.count(node.line, "promoted", kind.lanes)

    def _assignment(self, node: Syntax) -> str:
        ledger = self._ledger
        target, source = node.children
        text = self.value(source)
        place = self._places.place(target, Mode.STORES, _reads_itself(target, source))
        kind = node.type
        name = ledger.temporary()
        extra = self._on_storing(target, name, place.is_shared)
        if not kind.name or not (extra or place.is_shared):
            return f"{place.once} = {text}"
        return statements(f"{kind.name} {name} = {text}; ", extra, f"{place.once} = {name};")

    def _on_storing(self, target: Syntax, name: str, is_shared: bool) -> str:
        if not target.type.name:
            return ""
        kept = checks.keeping(name, target.type) if is_shared else ""
        return kept + self._ledger.traced(
            target.line, self._ledger.quote(target), name, target.type
        )

    def _step(self, node: Syntax) -> str:
        ledger = self._ledger
        target = node.children[0]
        kind = node.type
        ledger.count(node.line, kind.scalar if kind.kind == "float" else "integer", kind.lanes)
        place = self._places.place(target, Mode.LOADS | Mode.STORES, accumulates=True)
        if not ledger.follows or not place.again or not kind.scalar:
            return ledger.splice(node, [(target, place.once)])
        old, new = (ledger.temporary() for _ in range(2))
        return statements(
            place.setup,
            f"{kind.name} {old} = {place.again}, {new} = {old}; {node.name}{new}; ",
            self._on_storing(target, new, is_shared=False),
            f"{place.again} = {new}; {old if node.postfix else new};",
        )

    def _update(self, node: Syntax) -> str:
        """`a += b` and its kin. The type of `b` is by now the one that the operation is done in."""
        ledger = self._ledger
        target, source = node.children
        operator = node.name[:-1]
        formula = Formula()
        if source.type.kind == "float":
            wide = node.type if node.type.lanes > 1 else source.type
            self._count_arithmetic(node, operator, wide)
            text = self._term(source, formula, MOST_OPERANDS - 1)
        else:
            ledger.count(node.line, "integer", node.type.lanes)
            text = self._input(source, formula) if source.type.name else self.value(source)
        place = self._places.place(target, Mode.LOADS | Mode.STORES, accumulates=True)
        kind = node.type
        if not place.again or not kind.scalar:
            return statements(*formula.setup, f"{place.once} {node.name} {text};")
        old = Operand(ledger.temporary(), kind, ledger.quote(target))
        new = Operand(ledger.temporary(), kind, ledger.quote(node))
        if checks.can_go_wrong(operator, source.type, self.is_fixed(source)):
            done_in = kind if kind.lanes > 1 else source.type
            change = f"= {checks.integer(ledger, node, operator, done_in, old.name, text)}; "
        else:
            change = f"{node.name} {text}; "
        return statements(
            *formula.setup,
            place.setup,
            f"{kind.name} {old.name} = {place.again}, {new.name} = {old.name}; {new.name} {change}",
            checks.birth(ledger, node, new, [old, *formula.operands]),
            self._on_storing(target, new.name, place.is_shared),
            f"{place.again} = {new.name};",
        )


def _is_private(node: Syntax) -> bool:
    return node.type.space == "private"


def _is_arithmetic(node: Syntax) -> bool:
    is_binary = node.kind == "BINARY_OPERATOR"
    return is_binary and node.name in _ARITHMETIC and node.type.kind == "float"


def _passes_through(node: Syntax) -> bool:
    """Parentheses, signs and widening make no NaN, so a formula goes on inside them."""
    if node.kind == "PAREN_EXPR" or (node.kind == "UNARY_OPERATOR" and node.name in "+-"):
        return True
    if node.kind not in _CASTS:
        return False
    inner = node.children[-1].type
    return inner.kind == "float" and (inner.scalar != "double" or node.type.scalar == "double")


def _reads_itself(target: Syntax, source: Syntax) -> bool:
    """Whether `s[i] = ...` has something of `s` on its right, as a step of a reduction has."""
    names = [node.declaration for node in target.walk() if node.kind == "DECL_REF_EXPR"]
    return any(
        node.kind == "DECL_REF_EXPR" and [node.declaration] == names[:1] for node in source.walk()
    )
