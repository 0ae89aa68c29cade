"""Rewrites statements, so that each stretch of code that only some lanes run logs itself."""

import dataclasses

from clviz.inspection.rewriting.expressions import Expressions
from clviz.inspection.rewriting.objects import Origins
from clviz.inspection.rewriting.sites import (
    Block,
    Ledger,
    StatementSite,
    ValueSite,
    mark,
    statements,
)
from clviz.reader.tree import Syntax

_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT")
_LABELS = ("CASE_STMT", "DEFAULT_STMT", "LABEL_STMT")
_WRAPPERS = ("COMPOUND_STMT", "NULL_STMT", "DO_STMT", "UNEXPOSED_STMT", *_LABELS)
_JUMPS = ("RETURN_STMT", "GOTO_STMT", "BREAK_STMT", "CONTINUE_STMT")
_ENDS_WITH_A_STATEMENT = (
    *("IF_STMT", "FOR_STMT", "WHILE_STMT", "SWITCH_STMT", "UNEXPOSED_STMT"),
    *_LABELS,
)


class Flow:
    """Gives each statement's new text, with its semicolon."""

    def __init__(self, ledger: Ledger, origins: Origins) -> None:
        self._ledger = ledger
        self._origins = origins
        self._value = Expressions(ledger, origins).value
        self._switches: list[Block] = []
        self._rules = {
            "COMPOUND_STMT": self.compound,
            "DECL_STMT": self._declaration,
            "IF_STMT": self._if,
            "FOR_STMT": self._for,
            "WHILE_STMT": self._while,
            "DO_STMT": self._do,
            "SWITCH_STMT": self._switch,
            "RETURN_STMT": self._return,
            "ASM_STMT": self._assembly,
            "UNEXPOSED_STMT": lambda node: self._statement(node.children[-1]),  # a hint to unroll
            **dict.fromkeys(_LABELS, self._label),
        }

    def compound(self, node: Syntax, opening: str = "") -> str:
        """`opening` goes before the first statement, and after any pragma, which must be first."""
        if not node.children:
            return f"{{ {opening} }}"
        parts: list[tuple[Syntax, str]] = []
        for child, following in zip(node.children, [*node.children[1:], None], strict=True):
            text = self._statement(child)
            if following and child.kind not in _JUMPS and _has_way_out(child):
                text += f" {self._ledger.enter(Block(line=child.line, role='rest'))};"
            whole = dataclasses.replace(child, end=self._end_of(child))
            parts.append((whole, text if parts else opening + text))
        return self._ledger.splice(node, parts)

    def _statement(self, node: Syntax) -> str:
        ledger = self._ledger
        logging = ""
        if node.kind not in (*_WRAPPERS, "DECL_STMT"):
            ledger.visit(node.line)
        if ledger.follows and node.kind not in _WRAPPERS:
            logging = f"{mark(ledger.add(StatementSite(line=node.line)))}; "
        return logging + self._rewritten(node)

    def _rewritten(self, node: Syntax) -> str:
        if node.kind in self._rules:
            return self._rules[node.kind](node)
        if node.kind.endswith("_STMT"):
            return self._ledger.unit.text[node.start : self._end_of(node)]
        return f"{self._value(node)};"

    def _end_of(self, node: Syntax) -> int:
        if node.kind in _ENDS_WITH_A_STATEMENT:
            return self._end_of(node.children[-1])
        if node.kind in ("COMPOUND_STMT", "DECL_STMT", "NULL_STMT"):
            return node.end
        return self._ledger.unit.text.index(";", node.end) + 1

    def _declaration(self, node: Syntax) -> str:
        ledger = self._ledger
        parts = []
        after = []
        for variable in node.children:
            ledger.forget(variable.name)
            if (number := self._origins.numbers.get(variable.declaration)) is not None:
                after.append(f"clviz->base[{number}] = (size_t)&{variable.name}; ")
            elif variable.children and variable.type.space == "private":
                ledger.visit(variable.line)
                parts.append((variable.children[0], self._value(variable.children[0])))
                after.append(
                    ledger.traced(variable.line, variable.name, variable.name, variable.type)
                )
        return ledger.splice(node, parts) + "".join(after)

    def _if(self, node: Syntax) -> str:
        test, *arms = node.children
        text = f"if ({self._value(test)}) "
        rewritten = []
        for arm in arms:
            with self._ledger.branch(node.line) as logging:
                rewritten.append(f"{{ {logging}; {self._statement(arm)} }}")
        return text + " else ".join(rewritten)

    def _for(self, node: Syntax) -> str:
        *header, body = node.children
        text = self._ledger.unit.text
        start = None
        if header and text[node.start : header[0].start].rstrip().endswith("("):
            start = header.pop(0)
        test = next((one for one in header if text[one.end :].lstrip()[0] == ";"), None)
        advance = next((one for one in header if one is not test), None)
        opening = self._statement(start) if start else ""
        return f"{{ {opening} {self._loop(node, test, advance, body)} }}"

    def _while(self, node: Syntax) -> str:
        test, body = node.children
        return f"{{ {self._loop(node, test, None, body)} }}"

    def _loop(self, node: Syntax, test: Syntax | None, advance: Syntax | None, body: Syntax) -> str:
        ledger = self._ledger
        before = ledger.block
        opening = self._loop_start(node)
        testing = Block(line=node.line, role="test", sum_of=[before])
        ledger.enter(testing)
        ledger.visit(node.line)
        condition = self._value(test) if test else ""
        turn, inside = self._turn(node, body, before)
        latch = Block(line=node.line, role="latch", above=turn)
        # Lanes that cannot have parted in the body need no site at which to join.
        may_part = any(isinstance(site, Block) for site in ledger.sites[turn.number + 1 :])
        steps = [ledger.enter(latch)]
        if not may_part and not _has_way_out(body):
            latch.sum_of.append(turn)
            steps = []
        if advance:
            steps.append(self._value(advance))
            for site in ledger.sites[latch.number :]:
                if isinstance(site, ValueSite):
                    site.begins_a_turn = True
        testing.sum_of.append(latch)
        self._leave_loop(before)
        return f"{opening}for (; {condition}; {', '.join(steps)}) {inside}"

    def _do(self, node: Syntax) -> str:
        ledger = self._ledger
        body, test = node.children
        before = ledger.block
        opening = self._loop_start(node)
        turn, inside = self._turn(node, body, before)
        joining = ledger.enter(Block(line=test.line, role="latch", above=turn))
        ledger.visit(test.line)
        condition = self._value(test)
        again = ledger.enter(Block(line=test.line, role="latch"))
        self._leave_loop(before)
        return f"{{ {opening}do {inside} while (({joining}, ({condition})) && ({again}, 1)); }}"

    def _loop_start(self, node: Syntax) -> str:
        """A followed work-item's turns are counted from here."""
        self._ledger.held.clear()
        if not self._ledger.follows:
            return ""
        return f"{mark(self._ledger.add(Block(line=node.line, role='start')))}; "

    def _turn(self, node: Syntax, body: Syntax, before: Block) -> tuple[Block, str]:
        ledger = self._ledger
        turn = Block(line=node.line, role="body", above=before)
        ledger.loops = (*ledger.loops, turn)
        logging = ledger.enter(turn)
        text = f"{{ {logging}; {self._statement(body)} }}"
        ledger.held.clear()
        return turn, text

    def _leave_loop(self, before: Block) -> None:
        self._ledger.loops = self._ledger.loops[:-1]
        self._ledger.block = before
        self._ledger.held.clear()

    def _switch(self, node: Syntax) -> str:
        ledger = self._ledger
        test, body = node.children
        text = f"switch ({self._value(test)}) "
        self._switches.append(ledger.block)
        text += f"{{ {self._statement(body)} }}"
        ledger.block = self._switches.pop()
        ledger.held.clear()
        return text

    def _label(self, node: Syntax) -> str:
        ledger = self._ledger
        inner = node.children[-1]
        above = ledger.block if node.kind == "LABEL_STMT" else self._switches[-1]
        ledger.held.clear()
        logging = ledger.enter(Block(line=node.line, role="branch", above=above))
        return f"{ledger.unit.text[node.start : inner.start]} {logging}; {self._statement(inner)}"

    def _return(self, node: Syntax) -> str:
        if not node.children:
            return "return;"
        ledger = self._ledger
        result = node.children[0]
        text = self._value(result)
        name = ledger.temporary()
        if result.type.name and (traced := ledger.traced(node.line, "returns", name, result.type)):
            text = statements(f"{result.type.name} {name} = {text}; ", traced, f"{name};")
        return f"return {text};"

    def _assembly(self, node: Syntax) -> str:
        self._ledger.gap(node.line, "what inline assembly does is not counted")
        self._ledger.held.clear()
        return self._ledger.unit.text[node.start : self._end_of(node)]


def _has_way_out(node: Syntax, kinds: tuple[str, ...] = _JUMPS) -> bool:
    """Whether some lanes may not come out at a statement's end, or come in by a label."""
    if node.kind in kinds or node.kind == "LABEL_STMT":
        return True
    if node.kind in _LOOPS:
        kinds = ("RETURN_STMT", "GOTO_STMT")
    elif node.kind == "SWITCH_STMT":
        kinds = tuple(kind for kind in kinds if kind != "BREAK_STMT")
    return any(_has_way_out(one, kinds) for one in node.children if one.kind.endswith("_STMT"))
