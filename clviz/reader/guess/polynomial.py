"""Polynomials over names.

An index such as `row * width + column` is one, so its largest value gives a buffer's length.
"""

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
        if isinstance(value, str):
            return Poly.sum([((value,), Fraction(1))])
        return Poly.sum([((), Fraction(value))])

    @staticmethod
    def sum(terms: Iterable[Term]) -> "Poly":
        total: dict[tuple[str, ...], Fraction] = defaultdict(Fraction)
        for names, factor in terms:
            total[tuple(sorted(names))] += factor
        kept = [(names, factor) for names, factor in total.items() if factor]
        kept.sort(key=lambda term: (-len(term[0]), term[0]))
        if len(kept) > MAX_TERMS:
            raise OverflowError
        for names, factor in kept:
            magnitude = max(abs(factor.numerator), factor.denominator)
            if len(names) > MAX_DEGREE or magnitude > MAX_COEFFICIENT:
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
        if self.degree != 1:
            return None
        first = self.terms[0][0][0]
        return first if self == Poly.of(first) else None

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
            factors = names if size == 1 and names else (str(size), *names)
            text += " - " if factor < 0 else " + "
            text += " * ".join(factors)
        text = text.removeprefix(" + ").strip() or "0"
        return text if scale == 1 else f"ceil_div({text}, {scale})"


def literal(text: str) -> Poly | None:
    """A C integer literal."""
    match = re.fullmatch(r"(0[xX][0-9a-fA-F]{1,11}|0[0-7]{0,14}|[1-9][0-9]{0,12})[uUlL]*", text)
    if not match:
        return None
    base = 8 if re.match("0[0-7]", match[1]) else 0
    return Poly.of(int(match[1], base))


def combine(operator: str, a: Poly, b: Poly) -> Poly | None:
    """The exact result, where there is one."""
    if operator == "+":
        return a + b
    if operator == "-":
        return a - b
    if operator == "*":
        return a * b
    if b.number is None:
        return None
    if operator == "<<" and 0 <= b.number < 48:
        return a * (1 << b.number)
    if a.number is None:
        return None
    if operator == "/" and b.number:
        return Poly.of(a.number // b.number)
    if operator == "%" and b.number:
        return Poly.of(a.number % b.number)
    if operator == ">>" and b.number >= 0:
        return Poly.of(a.number >> b.number)
    return None


def constant(node: Node) -> int | None:
    """The value of a constant expression, such as an array's size."""
    if node.kind == "cast":
        return constant(node.parts[0])
    result = None
    if node.kind == "number":
        result = literal(node.text)
    elif len(node.parts) == 2:
        a, b = map(constant, node.parts)
        if a is not None and b is not None:
            result = combine(node.kind, Poly.of(a), Poly.of(b))
    return None if result is None else result.number
