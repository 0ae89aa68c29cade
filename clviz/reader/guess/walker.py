"""Follows a kernel's statements once, through its loops, branches and helper functions."""

import contextlib
import functools
from dataclasses import replace

from clviz.reader.guess.polynomial import Poly
from clviz.reader.guess.signature import Function, Unit
from clviz.reader.guess.syntax import ASSIGNMENTS, NOTHING, Node, Parser
from clviz.reader.guess.usage import LOADED, LOCAL_IDS, ROUGH, STALE, Access, Usage, varies
from clviz.reader.guess.values import ONE, Evaluator, Value, either

MAX_STATEMENTS = 50_000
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
        if not kernel.required_size:
            _narrow_tiles(walker.usage)
        if walker.usage.tiles == tiles:
            break
        tiles = walker.usage.tiles
    return walker.usage


def _narrow_tiles(usage: Usage) -> None:
    """A flat array may hold a square of a group's work-items, and then the group id says more."""
    for d, tile in usage.tiles.items():
        steps = usage.group_steps[d]
        if len(steps) == 1 and min(steps) ** 2 <= tile:
            usage.tiles[d] = min(steps)


class _Walker(Evaluator):
    """Takes both sides of each branch, and goes round each loop once with a symbolic counter."""

    def __init__(self, unit: Unit, kernel: Function) -> None:
        super().__init__(unit, kernel)
        self._bodies: dict[str, Node] = {}
        self._results: list[list[Value]] = [[]]  # for each call in progress
        self._statements = 0

    def body(self, function: Function) -> Node:
        if function.name not in self._bodies:
            parser = Parser(function.body, self.unit.typedefs, function.body_lines)
            self._bodies[function.name] = parser.block()
        return self._bodies[function.name]

    def call(self, function: Function, values: list[Value]) -> Value:
        if len(self._results) > MAX_CALL_DEPTH:
            return Value()
        outer = self.variables
        place = self.place
        lines = self.lines
        names = (arg.name for arg in function.args)
        self.variables = outer | dict(zip(names, values, strict=False))
        self._results.append([])
        self.run(self.body(function))
        self.variables = outer
        self.place = place
        self.lines = lines
        results = self._results.pop() or [Value()]
        return functools.reduce(either, reversed(results))

    def run(self, node: Node) -> None:
        self._statements += 1
        if self._statements > MAX_STATEMENTS:
            return
        self.lines = node.lines or self.lines
        for line in node.lines:
            self.usage.path_sources[line] |= self.place.path
        if node.kind in ("block", ","):
            for part in node.parts:
                self.run(part)
        elif node.kind == "variable":
            value = self.value(node.parts[0])
            self.variables[node.text] = replace(value, is_array=len(node.parts) > 1)
        elif node.kind == "local":
            self._declare_local(node)
        elif node.kind == "return":
            self._results[-1].append(self.value(node.parts[0]).also_from(self.place.path))
        elif node.kind == "if":
            self._branch(node)
        elif node.kind == "for":
            self._loop(*node.parts)
        else:
            self.value(node)

    def _declare_local(self, node: Node) -> None:
        polys = (self.value(size).poly for size in node.parts[1:])
        sizes = tuple(poly.number if poly else None for poly in polys)
        self.variables[node.text] = Value(sizes=sizes, is_array=True)
        self.usage.group_hints.update(filter(None, sizes))
        self.usage.uses_local_array = True

    def _branch(self, node: Node) -> None:
        test, then, otherwise = node.parts
        first = len(self.usage.guards)
        outcome = self.test(test)
        narrows = outcome.within is None
        guards = self.usage.guards[first:]
        outer = self.place
        inner = outer
        if narrows:
            inner = replace(outer, conditions=outer.conditions + 1)
        before = self.variables
        ends = []
        written = []
        for body, side in ((then, True), (otherwise, False)):
            start = len(self.usage.accesses)
            self.variables = dict(before)
            self.place = inner.past(outcome, side)
            if narrows:
                self.place = replace(self.place, test=node.text if side else "")
            self.run(body)
            if outcome.within is (not side):
                self.doubt(guards, self.usage.accesses[start:])
            ends.append(self.variables)
            writes = [access for access in self.usage.accesses[start:] if access.kind == "write"]
            written.append([each for each in writes if each.conditions == outer.conditions + 1])
        self.place = outer
        if _leaves(then):
            self.place = inner.past(outcome, False)
        elif any(map(_is_jump, node.walk())):
            self.place = replace(outer, path=outer.path | outcome.sources)
        if narrows:
            _count_as_certain(*written)
        self.variables = dict(before)
        for name, value in before.items():
            if ends[0][name] is not value or ends[1][name] is not value:
                merged = either(ends[1][name], ends[0][name])
                if outcome.within and otherwise is NOTHING:  # the others are out of range
                    merged = ends[0][name]
                self.variables[name] = merged.also_from(outcome.sources)

    def _loop(self, start: Node, test: Node, step: Node, body: Node) -> None:
        header = self.lines
        self.run(start)
        # With the first value, a loop that strides over the range is a bounds guard.
        outcome = self.test(test)
        self.usage.steering |= outcome.sources
        self.usage.trips |= outcome.sources
        outer = self.place
        if not outcome.is_uniform:  # how often all of them go round decides no fault
            self.place = outer.past(outcome, True)
        while test.kind == "&&":
            test = test.parts[0]
        counter, rounds = self._count(test, step)
        self.place = replace(self.place, loops=(*outer.loops, (rounds and rounds.name) or ""))
        inner = self.place
        before = dict(self.variables)
        changing = (_assigned_in(body) | _assigned_in(step)) & before.keys() - {counter}
        self.variables |= {name: before[name].also_from([STALE]) for name in changing}
        seen = len(self.usage.accesses)
        self.run(body)
        self.lines = header
        self.run(step)
        after = self.variables
        # `at += n` in the body is `at + round * n`, which needs a second look.
        if rounds and any(after[name].poly and before[name].poly for name in changing):
            advanced = {name: _advanced(before[name], after[name], rounds) for name in changing}
            self.variables = before | advanced
            self.place = inner
            del self.usage.accesses[seen:]
            self.run(body)
        self.variables = dict(before)
        for name, value in before.items():
            if name != counter and after[name] is not value:
                self.variables[name] = replace(after[name], poly=None).also_from(outcome.sources)
        self.usage.trips |= self.place.path - outer.path
        self.place = outer

    def _count(self, test: Node, step: Node) -> tuple[str, Poly | None]:
        """Give the counter its range.

        Returns its name, and the number of rounds done if it counts up in ones.
        """
        tested = test.parts[0].text if test.parts else ""
        steps = [each for each in step.walk() if _target(each)]
        step = min(steps, key=lambda each: _target(each) != tested, default=NOTHING)
        if not (name := _target(step)):
            return "", None
        limit = self.value(test.parts[-1]) if test.parts else Value()
        first = self.variables.get(name, Value())
        stride = self.value(step.parts[-1])
        unknown = Value(None, first.sources | limit.sources | stride.sources)
        self.variables[name] = replace(first, poly=None) if first.buffer else unknown
        self.usage.steering |= first.sources
        is_bounded = test.kind in ("<", "<=", "!=") and tested == name
        if first.poly and first.poly.name and first.poly.name.startswith(LOADED):
            self.usage.offsets.add(first.poly.name.removeprefix(LOADED))
        elif first.poly and step.kind == "-=":
            self.variables[name] = replace(first, poly=self.below(first.poly + 1))
        elif step.kind == "+=" and is_bounded and limit.poly:
            end = limit.poly + 1 if test.kind == "<=" else limit.poly
            return name, self._count_up(name, first, end, stride.poly)
        return name, None

    def _count_up(self, name: str, first: Value, end: Poly, stride: Poly | None) -> Poly | None:
        sources = self.variables[name].sources
        if first.poly == Poly() and stride and not varies(stride) and stride != ONE:
            end = end - stride + 1  # a tiled loop stops a whole tile short, if its tiles fit
            sources |= {ROUGH}
        if first.poly and first.poly.name in LOCAL_IDS and stride and stride.number:
            self.usage.group_hints.add(stride.number)
        counter = self.below(end)
        self.variables[name] = replace(first, poly=counter, sources=sources)
        self.usage.loop_counters |= counter.names
        if not first.poly or stride != ONE:
            return None
        if first.poly.number is None:
            return counter - first.poly
        self.place = replace(self.place, rounds=(*self.place.rounds, end))
        self.usage.nests.add(self.place.rounds)
        return counter - min(first.poly.number, 0)


def _target(node: Node) -> str:
    """The variable that it assigns to, if any."""
    if node.kind in ASSIGNMENTS and node.parts[0].kind == "name":
        return node.parts[0].text
    return ""


def _assigned_in(node: Node) -> set[str]:
    return set(filter(None, map(_target, node.walk())))


def _is_jump(node: Node) -> bool:
    return node.kind == "return" or (node.kind == "name" and node.text in ("break", "continue"))


def _leaves(node: Node) -> bool:
    return any(map(_is_jump, node.parts if node.kind == "block" else (node,)))


def _count_as_certain(then: list[Access], otherwise: list[Access]) -> None:
    """A buffer that both sides of a branch write is written whichever is taken."""
    in_both = {access.buffer for access in then} & {access.buffer for access in otherwise}
    for access in then + otherwise:
        if access.buffer in in_both:
            access.conditions -= 1


def _advanced(first: Value, second: Value, rounds: Poly) -> Value:
    """The value after so many rounds, given the one before the loop and the one a round later."""
    moved = first.also_from(second.sources - {STALE})
    if first.poly is None or second.poly is None:
        return replace(moved, poly=None)
    gain = second.poly - first.poly
    return replace(moved, poly=None if varies(gain) else first.poly + gain * rounds)
