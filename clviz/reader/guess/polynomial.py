"""Polynomials over names. `row * width + column` is one, so its largest value gives a buffer's length."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from clviz.reader.guess.syntax import Node

Term: TypeAlias = tuple[tuple[str, ...], Fraction]  # sorted names, and their coefficient
MAX_TERMS = 32
MAX_DEGREE = 6
MAX_COEFFICIENT = 1 << 48


@dataclass(frozen=True)
class Poly:
    """Arithmetic raises OverflowError for anything far beyond a real index."""

    terms: tuple[Term, ...] = ()  # highest degree first

    @staticmethod
    def of(value: "Poly | str | int | Fraction") -> "Poly":
        if isinstance(value, Poly):
            return value
        return Poly.sum(
            [((value,), Fraction(1)) if isinstance(value, str) else ((), Fraction(value))]
        )

    @staticmethod
    def sum(terms: Iterable[Term]) -> "Poly":
        total: dict[tuple[str, ...], Fraction] = defaultdict(Fraction)
        for names, factor in terms:
            total[tuple(sorted(names))] += factor
        kept = sorted(
            (term for term in total.items() if term[1]), key=lambda term: (-len(term[0]), term[0])
        )
        if len(kept) > MAX_TERMS or any(
            len(names) > MAX_DEGREE
            or max(abs(factor.numerator), factor.denominator) > MAX_COEFFICIENT
            for names, factor in kept
        ):
            raise OverflowError
        return Poly(tuple(kept))

    def __add__(self, other: "Poly | int") -> "Poly":
        return Poly.sum(self.terms + Poly.of(other).terms)

    def __sub__(self, other: "Poly | int") -> "Poly":
        return self + Poly.of(other) * -1

    def __mul__(self, other: "Poly | int | Fraction") -> "Poly":
        return Poly.sum((a + b, x * y) for a, x in self.terms for b, y in Poly.of(other).terms)

    def over(self, divisor: "Poly") -> "Poly | None":
        """None unless the divisor is one term that goes into every term."""
        if len(divisor.terms) != 1:
            return None
        quotient = []
        for names, factor in self.terms:
            rest = list(names)
            for name in divisor.terms[0][0]:
                if name not in rest:
                    return None
                rest.remove(name)
            quotient.append((tuple(rest), factor / divisor.terms[0][1]))
        return Poly.sum(quotient)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for names, _ in self.terms for name in names)

    @property
    def degree(self) -> int:
        return len(self.terms[0][0]) if self.terms else 0

    @property
    def number(self) -> int | None:
        return None if self.names else math.floor(self.factor())

    @property
    def name(self) -> str | None:
        """The name, if the polynomial is just that."""
        return (
            self.terms[0][0][0]
            if self.degree == 1 and self == Poly.of(self.terms[0][0][0])
            else None
        )

    @property
    def leading(self) -> "Poly":
        return Poly(tuple(term for term in self.terms if len(term[0]) == self.degree))

    def factor(self, *names: str) -> Fraction:
        return dict(self.terms).get(tuple(sorted(names)), Fraction(0))

    def substitute(self, value_of: Callable[[str], "Poly"]) -> "Poly":
        products = (
            math.prod(map(value_of, names), start=Poly.of(factor)) for names, factor in self.terms
        )
        return Poly.sum(term for product in products for term in product.terms)

    def __str__(self) -> str:
        """As a manifest expression, rounded up."""
        scale = math.lcm(*(factor.denominator for _, factor in self.terms))
        text = ""
        for names, factor in self.terms:
            size = abs(factor * scale)
            text += (" - " if factor < 0 else " + ") + " * ".join(
                [str(size)] * (size != 1 or not names) + list(names)
            )
        text = text.removeprefix(" + ").strip() or "0"
        return text if scale == 1 else f"ceil_div({text}, {scale})"


def literal(text: str) -> Poly | None:
    """A C integer literal."""
    match = re.fullmatch(r"(0[xX][0-9a-fA-F]{1,11}|0[0-7]{0,14}|[1-9][0-9]{0,12})[uUlL]*", text)
    return Poly.of(int(match[1], 8 if re.match("0[0-7]", match[1]) else 0)) if match else None


def combine(operator: str, a: Poly, b: Poly) -> Poly | None:
    """The exact result, where there is one."""
    if operator in ("+", "-", "*"):
        return a + b if operator == "+" else a - b if operator == "-" else a * b
    if operator == "<<" and b.number is not None and 0 <= b.number < 48:
        return a * (1 << b.number)
    if a.number is not None and b.number and operator in ("/", "%"):
        return Poly.of(divmod(a.number, b.number)[operator == "%"])
    if a.number is not None and b.number is not None and operator == ">>" and b.number >= 0:
        return Poly.of(a.number >> b.number)
    return None


def constant(node: Node) -> int | None:
    """The value of a constant expression, such as an array's size."""
    if node.kind == "number":
        result = literal(node.text)
    elif len(node.parts) == 2 and (a := constant(node.parts[0])) is not None:
        result = (
            None
            if (b := constant(node.parts[1])) is None
            else combine(node.kind, Poly.of(a), Poly.of(b))
        )
    else:
        return constant(node.parts[0]) if node.kind == "cast" else None
    return None if result is None else result.number
