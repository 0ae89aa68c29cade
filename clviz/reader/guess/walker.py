"""Follows a kernel's statements once, through its loops, branches and helper functions."""

import contextlib
from dataclasses import replace

from clviz.reader.guess.polynomial import Poly
from clviz.reader.guess.signature import Function, Unit
from clviz.reader.guess.syntax import NOTHING, Node, Parser
from clviz.reader.guess.usage import LOADED, Access, Usage, varies
from clviz.reader.guess.values import COMPARISONS, Evaluator, Value, either

MAX_STATEMENTS = 20_000
MAX_CALL_DEPTH = 8


def follow(unit: Unit, kernel: Function) -> Usage:
    """What the kernel does with its arguments.

    Tile sizes show only where a local array is used, and they change how the ids above it read.
    So it may take a second walk.
    """
    tiles = dict(enumerate(kernel.required_size or ()))
    for _ in range(2):
        walker = _Walker(unit, kernel)
        walker.usage.tiles = dict(tiles)
        # What was seen so far still makes a guess.
        with contextlib.suppress(RecursionError, OverflowError):
            walker.run(walker.body(kernel))
        if walker.usage.tiles == tiles:
            break
        tiles = walker.usage.tiles
    return walker.usage


class _Walker(Evaluator):
    """Takes both sides of each branch, and goes round each loop once with a symbolic counter."""

    def __init__(self, unit: Unit, kernel: Function) -> None:
        super().__init__(unit, kernel)
        self._bodies: dict[str, Node] = {}
        self._results: list[list[Value]] = [[]]  # for each call in progress
        self._statements = 0

    def body(self, function: Function) -> Node:
        if function.name not in self._bodies:
            self._bodies[function.name] = Parser(function.body, self.unit.typedefs).block()
        return self._bodies[function.name]

    def call(self, function: Function, values: list[Value]) -> Value:
        if len(self._results) > MAX_CALL_DEPTH:
            return Value()
        outer = self.variables
        conditions = self.conditions
        names = (arg.name for arg in function.args)
        self.variables = outer | dict(zip(names, values, strict=False))
        self._results.append([])
        self.run(self.body(function))
        self.variables = outer
        self.conditions = conditions
        results = self._results.pop() or [Value()]
        return either(results[-1], results[0])

    def run(self, node: Node) -> None:
        self._statements += 1
        if self._statements > MAX_STATEMENTS:
            return
        if node.kind in ("block", ","):
            for part in node.parts:
                self.run(part)
        elif node.kind == "variable":
            self.variables[node.text] = self.value(node.parts[0])
        elif node.kind == "local":
            sizes = (self.value(size).poly for size in node.parts[1:])
            self.variables[node.text] = Value(
                sizes=tuple(size.number if size else None for size in sizes)
            )
        elif node.kind == "return":
            self._results[-1].append(self.value(node.parts[0]))
        elif node.kind == "if":
            self._branch(*node.parts)
        elif node.kind == "for":
            self._loop(*node.parts)
        else:
            self.value(node)

    def _test(self, node: Node) -> bool | None:
        """True if it only says that the ids are in range, False if only that they are not."""
        if node.kind in ("&&", "||"):
            sides = {self._test(part) for part in node.parts}
            return sides.pop() if sides == {node.kind == "&&"} else None
        if node.kind in COMPARISONS:
            return self.compare(node.kind, self.value(node.parts[0]), self.value(node.parts[1]))
        self.value(node)
        return None

    def _branch(self, test: Node, then: Node, otherwise: Node) -> None:
        first = len(self.usage.guards)
        within = self._test(test)
        base = self.conditions
        narrows = within is None
        guards = self.usage.guards[first:]
        before = self.variables
        ends = []
        written = []
        for body, beyond in ((then, within is False), (otherwise, within is True)):
            start = len(self.usage.accesses)
            self.variables = dict(before)
            self.conditions = base + 1 if narrows else base
            self.run(body)
            if beyond:
                self.doubt(guards, self.usage.accesses[start:])
            ends.append(self.variables)
            writes = [access for access in self.usage.accesses[start:] if access.kind == "write"]
            written.append([access for access in writes if access.conditions == base + 1])
        statements = then.parts if then.kind == "block" else (then,)
        leaves = any(statement.kind == "return" for statement in statements)
        self.conditions = base + 1 if narrows and leaves else base
        if narrows:
            _count_as_certain(*written)
        self.variables = {name: either(ends[1][name], ends[0][name]) for name in before}

    def _loop(self, start: Node, test: Node, step: Node, body: Node) -> None:
        self.run(start)
        # With the first value, a loop that strides over the range is a bounds guard.
        self._test(test)
        self.usage.steering |= self.value(test).sources
        while test.kind == "&&":
            test = test.parts[0]
        limits = [self.value(part) for part in test.parts]
        counter, rounds = self._count(test, step, limits)
        outer = self.loops
        conditions = self.conditions
        counter_name = rounds.name if rounds else None
        self.loops += (counter_name or "",)
        before = dict(self.variables)
        seen = len(self.usage.accesses)
        self.run(body)
        self.run(step)
        # `at += n` in the body is `at + round * n`, which needs a second look.
        moved = {
            name: value
            for name, value in before.items()
            if name != counter and self.variables[name] != value
        }
        polys = [(value.poly, value.buffer) for value in moved.values() if value.poly]
        if rounds and any(buffer or poly.names for poly, buffer in polys):
            before |= {
                name: _advanced(value, self.variables[name], rounds)
                for name, value in moved.items()
            }
            self.variables = dict(before)
            del self.usage.accesses[seen:]
            self.run(body)
        self.variables = before | {
            name: _after_loop(before[name], self.variables[name]) for name in moved
        }
        self.loops = outer
        self.conditions = conditions

    def _count(self, test: Node, step: Node, limits: list[Value]) -> tuple[str, Poly | None]:
        """Give the counter its range.

        Returns its name, and the number of rounds done if it counts up in ones.
        """
        while step.kind == ",":
            step = step.parts[0]
        if step is NOTHING or not step.parts or step.parts[0].kind != "name":
            return "", None
        name = step.parts[0].text
        first = self.variables.get(name, Value())
        stride = self.value(step.parts[-1]).poly
        self.variables[name] = replace(first, poly=None)
        self.usage.steering |= first.sources
        is_bounded = test.kind in ("<", "<=", "!=") and test.parts[0].text == name
        if first.poly and first.poly.name and first.poly.name.startswith(LOADED):
            self.usage.offsets.add(first.poly.name.removeprefix(LOADED))
        elif first.poly and step.kind == "-=":
            self.variables[name] = replace(first, poly=self.below(first.poly + 1))
        elif step.kind == "+=" and is_bounded and limits[1].poly:
            end = limits[1].poly + 1 if test.kind == "<=" else limits[1].poly
            if first.poly == Poly() and stride and not varies(stride):
                end = end - stride + 1  # a tiled loop stops a whole tile short
            counter = self.below(end)
            self.variables[name] = replace(first, poly=counter)
            self.usage.loop_counters |= counter.names
            if first.poly and first.poly.number is not None and stride == Poly.of(1):
                return name, counter
        return name, None


def _count_as_certain(then: list[Access], otherwise: list[Access]) -> None:
    """A buffer that both sides of a branch write is written whichever is taken."""
    in_both = {access.buffer for access in then} & {access.buffer for access in otherwise}
    for access in then + otherwise:
        if access.buffer in in_both:
            access.conditions -= 1


def _advanced(first: Value, second: Value, rounds: Poly) -> Value:
    """The value after so many rounds, given the one before the loop and the one a round later."""
    if first.poly is None or second.poly is None:
        return replace(first, poly=None)
    gain = second.poly - first.poly
    return replace(first, poly=None if varies(gain) else first.poly + gain * rounds)


def _after_loop(before: Value, after: Value) -> Value:
    return replace(after, poly=None, sources=before.sources | after.sources)
