"""What the source says about which comparisons are fair."""

import re
from dataclasses import dataclass
from functools import cached_property

from clviz.checks.report import Place, place_of
from clviz.model.program import Program
from clviz.reader.source import without_comments

MOST_PLACES = 6
ROUGH_FUNCTIONS = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan".split()
ROUGH_CALL = re.compile(rf"\b(?:native|half)_(?:(?:{'|'.join(ROUGH_FUNCTIONS)})\b|\s*##\s*\w+)")
_KERNEL = re.compile(r"\b(?:__)?kernel\b[^;{}#]*?\bvoid\b[^;{}#]*?\{")
_ATOMIC = re.compile(r"\batom(?:ic)?_(?!init|work_item|u?int\b|u?long\b|float\b|flag\b)(\w+)\s*\(")


@dataclass(frozen=True)
class Traits:
    """Facts that are found by searching the source, each when it is first asked for."""

    program: Program

    @cached_property
    def code(self) -> str:
        """The source, with comments and the kernels that are not launched turned into spaces."""
        code = without_comments(self.program.source.text)
        launched = {launch.kernel for launch in self.program.manifest.launches}
        for match in _KERNEL.finditer(code):
            names = set(re.findall(r"(\w+)\s*\(", match[0]))
            names -= {"__attribute__", "reqd_work_group_size"}
            start = match.start()
            end = _closing_brace(code, match.end())
            outside = code[:start] + code[end:]
            is_called = any(re.search(rf"\b{name}\s*\(", outside) for name in names)
            if not names & launched and not is_called:
                code = code[:start] + re.sub(r"[^\n]", " ", code[start:end]) + code[end:]
        return code

    def _has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.code))

    @cached_property
    def uses_local(self) -> bool:
        return self._has(r"\b(__)?local\b")

    @cached_property
    def has_local_array(self) -> bool:
        return self._has(r"\b(__)?local\b[\w\s]+\[")

    @cached_property
    def uses_floats(self) -> bool:
        types = " ".join(arg.type for arg in self.program.manifest.args.values())
        return bool(re.search(r"\b(half|float|double)\d*\b|\d\.|\.\d", f"{self.code} {types}"))

    @cached_property
    def knows_groups(self) -> bool:
        """Whether the kernel can tell how its work-items were grouped."""
        return self.uses_local or self._has(
            r"\bget_(local_\w+|group_id|num_groups|enqueued_local_size)\b"
            r"|barrier\b|\b(work|sub)_group_"
        )

    @cached_property
    def knows_global_size(self) -> bool:
        return self._has(r"\bget_global_size\b")

    @cached_property
    def uses_atomics(self) -> bool:
        return bool(_ATOMIC.search(self.code))

    @cached_property
    def takes_turns(self) -> bool:
        """Whether it uses what an atomic returns, as to take a slot, so that any order is right."""
        for match in _ATOMIC.finditer(self.code):
            if re.match("cmpxchg|compare", match[1]):
                continue
            before = self.code[: match.start()].rstrip()
            is_statement = before.endswith((";", "{", "}", ")", "else"))
            if not is_statement or re.match("xchg|exchange", match[1]):
                return True
        return False

    @cached_property
    def rough_calls(self) -> tuple[str, ...]:
        """The native_ and half_ functions, whose accuracy is up to each device."""
        calls = (re.sub(r"\s*##.*", "*", match[0]) for match in ROUGH_CALL.finditer(self.code))
        return tuple(dict.fromkeys(calls))

    def compares_with(self, scalar: str) -> bool:
        return self._has(rf"[<>]=?\s*{re.escape(scalar)}\b")

    def places(self, pattern: str, action: str = "") -> tuple[Place, ...]:
        lines = [
            number
            for number, text in enumerate(self.code.split("\n"), 1)
            if re.search(pattern, text)
        ]
        return tuple(place_of(self.program.source, line, action) for line in lines[:MOST_PLACES])

    def uses_of(self, buffer: str) -> tuple[Place, ...]:
        name = re.escape(buffer)
        return self.places(rf"\b{name}\s*[\[+]|\b{name}\s*\)\s*[\[;]", f"uses {buffer}")


def _closing_brace(code: str, start: int) -> int:
    depth = 1
    for brace in re.finditer("[{}]", code[start:]):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return start + brace.end()
    return start
