"""The OpenCL C that watches one operation for a wrong value. It calls into `runtime.cl`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clviz.engine.inspecting import OPERANDS
from clviz.inspection.rewriting.sites import CheckKind, CheckSite, Ledger, statements
from clviz.model.types import SCALARS
from clviz.reader.tree import CType, Syntax

MOST_OPERANDS = OPERANDS - 1
MOST_KEPT_MEMBERS = 32
_EXPONENTS = {"float": ("int", "0x7f800000"), "double": ("long", "0x7ff0000000000000l")}
_INTEGER_NAMES = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}
# How far below the least integer, and above the greatest, a value may be, by rounding mode.
_SLACK = {"rtz": (1.0, 1.0), "rte": (0.5, 0.5), "rtp": (1.0, 0.0), "rtn": (0.0, 1.0)}


@dataclass(frozen=True)
class Operand:
    """A value that has been put in a temporary, and the text that it came from."""

    name: str
    type: CType
    text: str


def is_watched(kind: CType) -> bool:
    return kind.scalar in _EXPONENTS


def birth(
    ledger: Ledger, node: Syntax, result: Operand, operands: Sequence[Operand], mixes: bool = False
) -> str:
    """A statement that reports a NaN or an infinity. With `mixes`, any lane may be the cause."""
    kind = result.type
    if not is_watched(kind):
        return ""
    if mixes:
        operands = [lane for operand in operands for lane in _lanes_of(operand)]
    operands = operands[:MOST_OPERANDS]
    scalar = "double" if any(one.type.scalar == "double" for one in operands) else kind.scalar
    width = str(kind.lanes) if kind.lanes > 1 else ""
    texts = tuple(operand.text for operand in operands)
    kinds: tuple[CheckKind, ...] = ("born", "kept")
    born, _ = (
        ledger.add(
            CheckSite(line=node.line, text=result.text, kind=one, scalar=scalar, operands=texts)
        )
        for one in kinds
    )
    bits, exponent = _EXPONENTS[kind.scalar]
    test = f"(as_{bits}{width}({result.name}) & {exponent}) == {exponent}"
    values = ", ".join(_converted(one, scalar + width) for one in (result, *operands))
    stride = 4 if kind.lanes == 3 else kind.lanes
    sizes = f"{len(operands)}, {kind.lanes}, {stride}"
    return (
        f"if ({'any' if width else ''}({test})) {{ {scalar}{width} clviz_all[] = {{{values}}}; "
        f"clviz_born_{scalar}(clviz, {born.number}, (private {scalar} *)clviz_all, {sizes}); }} "
    )


def _lanes_of(operand: Operand) -> Iterator[Operand]:
    kind = operand.type
    if kind.lanes == 1:
        yield operand
        return
    scalar = CType(kind.kind, kind.scalar, scalar=kind.scalar)
    for lane in range(kind.lanes):
        yield Operand(f"{operand.name}.s{lane:x}", scalar, f"({operand.text}).s{lane:x}")


def _converted(operand: Operand, name: str) -> str:
    if operand.type.name == name:
        return operand.name
    conversion = f"convert_{name}" if operand.type.lanes > 1 else f"({name})"
    return f"{conversion}({operand.name})"


def keeping(variable: str, kind: CType) -> str:
    """Statements that report a NaN or an infinity in a value that is about to be stored."""
    calls = [
        f"clviz_keep_{part.scalar}(clviz, (private {part.scalar} *)((private uchar *)&clviz_copy"
        f" + {offset_bytes}), {part.lanes});"
        for offset_bytes, part in _floats_in(kind, 0)
    ]
    if not calls:
        return ""
    body = " ".join(calls[:MOST_KEPT_MEMBERS])
    return f"if (clviz->born) {{ {kind.name} clviz_copy = {variable}; {body} }} "


def _floats_in(kind: CType, offset_bytes: int) -> Iterator[tuple[int, CType]]:
    if is_watched(kind):
        yield offset_bytes, kind
    elif kind.kind == "array" and kind.target:
        for index in range(min(kind.length, MOST_KEPT_MEMBERS)):
            yield from _floats_in(kind.target, offset_bytes + index * kind.target.size_bytes)
    elif not kind.is_union:
        for member in kind.members:
            yield from _floats_in(member.type, offset_bytes + member.offset_bytes)


def can_go_wrong(operator: str, kind: CType, divisor_is_fixed: bool) -> bool:
    """Whether an integer operation can be undefined. Unsigned numbers wrap by definition."""
    if kind.kind != "integer":
        return False
    if operator in ("/", "%"):
        return not divisor_is_fixed
    return operator in _INTEGER_NAMES and kind.scalar in ("int", "long")


def integer(ledger: Ledger, node: Syntax, operator: str, kind: CType, left: str, right: str) -> str:
    """`left operator right`, where the operator may also be mul24."""
    scalar = kind.scalar if kind.scalar.endswith(("int", "long")) else "int"
    kinds: dict[str, CheckKind] = {"/": "division", "%": "division", "mul24": "mul24"}
    site = CheckSite(
        line=node.line,
        text=ledger.quote(node),
        kind=kinds.get(operator, "overflow"),
        scalar=scalar,
        operands=tuple(map(ledger.quote, node.children[:2])),
        detail=operator,
    )
    call = (
        f"clviz_{_INTEGER_NAMES.get(operator, operator)}_{scalar}(clviz, {ledger.add(site).number}"
    )
    if kind.lanes == 1:
        return f"{call}, {left}, {right})"
    a, b = (ledger.temporary() for _ in range(2))
    return statements(
        f"{kind.name} {a} = {left}, {b} = {right}; ",
        f"for (int clviz_k = 0; clviz_k < {kind.lanes}; clviz_k++) ",
        f"{a}[clviz_k] = {call}, {a}[clviz_k], {b}[clviz_k]); {a};",
    )


def fitting(
    ledger: Ledger, node: Syntax, source: Syntax, text: str, target: str, mode: str = "rtz"
) -> str:
    """The floating-point value `text`, checked against the range of the integer type `target`."""
    kind = source.type
    if not is_watched(kind):
        return text
    site = CheckSite(
        line=node.line,
        text=ledger.quote(node),
        kind="conversion",
        scalar=kind.scalar,
        operands=(ledger.quote(source),),
        detail=target,
    )
    name = ledger.temporary()
    least, most = _range_of(target, kind.scalar, mode)
    values = f"(private {kind.scalar} *)&{name}, {kind.lanes}, {least}, {most}"
    return statements(
        f"{kind.name} {name} = {text}; ",
        f"clviz_fits_{kind.scalar}(clviz, {ledger.add(site).number}, {values}); {name};",
    )


def _range_of(target: str, source: str, mode: str) -> tuple[str, str]:
    """The least and the greatest number that round to something the target can hold."""
    limits = np.iinfo(SCALARS[target])
    number = np.dtype(SCALARS[source]).type
    below, above = _SLACK[mode]
    least = number(limits.min - below)
    if below == 1 and int(least) < limits.min:
        least = np.nextafter(least, number(np.inf))
    most = number(limits.max + above)
    if above or int(most) > limits.max:
        most = np.nextafter(most, number(0))
    suffix = "f" if source == "float" else ""
    return float(least).hex() + suffix, float(most).hex() + suffix
