"""A forgiving parser for function bodies.

It skips a statement that it cannot read: the compiler is the judge.
"""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from clviz.model.types import split_type

QUALIFIERS = frozenset(
    "const volatile restrict static inline extern register struct enum union "
    "global local constant private read_only write_only read_write kernel".split()
)
ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})
_TYPE_WORDS = QUALIFIERS | {"unsigned", "signed", "void", "bool", "size_t", "ptrdiff_t"}
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_BINDING = {
    operator: level for level, operators in enumerate(_LEVELS, 3) for operator in operators.split()
}
_BINDING |= {",": 0, "?": 2} | dict.fromkeys(ASSIGNMENTS, 1)
_RIGHT_TO_LEFT = (1, 2)  # the levels of assignment and of ?:
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


@dataclass(frozen=True)
class Node:
    """An expression or a statement."""

    kind: str  # an operator, or a word such as "name", "call" or "if"
    parts: tuple["Node", ...] = ()
    text: str = ""  # a name or a number; of an "if", its test as written
    lines: range = range(0)  # of a statement, less the statements inside it

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += node.parts


NOTHING = Node("nothing")


def closing(tokens: Sequence[str], start: int) -> int:
    """The index of the bracket that closes the one at `start`, or the end."""
    opener = tokens[start]
    depth = 0
    closer = {"(": ")", "[": "]", "{": "}"}[opener]
    for index in range(start, len(tokens)):
        if tokens[index] in (opener, closer):
            depth += _BRACKETS[tokens[index]]
        if depth == 0:
            return index
    return len(tokens)


def split(tokens: Sequence[str], separator: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += _BRACKETS.get(token, 0)
        if token == separator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def _spaced(tokens: Sequence[str]) -> str:
    """As people write an expression."""
    return re.sub(r"(?<=[(\[!.]) | (?=[)\],.\[])|(?<=\w) (?=\()", "", " ".join(tokens))


class Parser:
    """Recursive descent over tokens. `types` names the typedefs, to tell a cast from a product."""

    def __init__(
        self, tokens: Sequence[str], types: Container[str] = (), lines: Sequence[int] = (0,)
    ) -> None:
        self._tokens = tokens
        self._lines = lines
        self._types = types
        self._at = 0

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead] if self._at + ahead < len(self._tokens) else ""

    def _next(self) -> str:
        self._at += 1
        return self._peek(-1)

    def _accept(self, token: str) -> bool:
        if self._peek() != token:
            return False
        self._at += 1
        return True

    def _until(self, closer: str) -> Node:
        node = NOTHING if self._peek() == closer else self.expression()
        if not self._accept(closer):
            raise SyntaxError
        return node

    def _is_type(self, word: str) -> bool:
        return word in _TYPE_WORDS or word in self._types or split_type(word) is not None

    def block(self) -> Node:
        statements = []
        while self._peek() and not self._accept("}"):
            start = self._at
            try:
                statements.append(self._statement())
            except SyntaxError:
                self._at = max(start + 1, self._at - 1)
                while self._peek() not in ("", ";", "{", "}"):
                    self._at += 1
        return Node("block", tuple(statements))

    def _lines_since(self, start: int) -> range:
        lines = self._lines[start : self._at] or [0]
        return range(lines[0], lines[-1] + 1)

    def _statement(self) -> Node:
        start = self._at
        word = self._peek()
        if self._accept("{"):
            return self.block()
        if word in ("if", "while", "switch", "for") and self._peek(1) == "(":
            self._at += 2
            return self._control(word)
        if self._accept("do"):
            return Node("for", (NOTHING, NOTHING, NOTHING, self._statement()))
        if word in ("case", "default"):
            while self._next() not in (":", ""):
                pass
            return NOTHING
        if self._accept("return"):
            node = Node("return", (self._until(";"),))
        elif self._is_type(word) or (word.isidentifier() and self._peek(1).isidentifier()):
            node = self._declaration()
        else:
            node = self._until(";")
        return replace(node, lines=self._lines_since(start))

    def _control(self, word: str) -> Node:
        """What follows `for (` and its like. Every loop is a "for", and a switch is an "if"."""
        start = self._at
        if word == "for":
            header = (self._statement(), self._until(";"), self._until(")"))
            lines = self._lines_since(start)
            return Node("for", (*header, self._statement()), lines=lines)
        test = self._until(")")
        lines = self._lines_since(start)
        written = _spaced(self._tokens[start : self._at - 1]) if word == "if" else ""
        body = self._statement()
        if word == "while":
            return Node("for", (NOTHING, test, NOTHING, body), lines=lines)
        otherwise = self._statement() if self._accept("else") else NOTHING
        return Node("if", (test, body, otherwise), written, lines)

    def _declaration(self) -> Node:
        """Each variable is a node that holds its value, then its array sizes."""
        variables = []
        is_local = False
        while True:
            while self._peek() == "*" or (
                self._peek().isidentifier() and re.match(r"[\w*]", self._peek(1))
            ):
                is_local |= self._next() == "local"
            name = self._next()
            sizes = []
            while self._accept("["):
                sizes.append(self._until("]"))
            value = self.expression(1) if self._accept("=") else NOTHING
            kind = "local" if is_local and sizes else "variable"
            variables.append(Node(kind, (value, *sizes), name))
            if self._accept(";"):
                return Node(",", tuple(variables))
            if not self._accept(","):
                raise SyntaxError

    def expression(self, least: int = 0) -> Node:
        left = self._unary()
        while (level := _BINDING.get(self._peek(), -1)) >= least:
            operator = self._next()
            middle = (self._until(":"),) if operator == "?" else ()
            right = self.expression(level if level in _RIGHT_TO_LEFT else level + 1)
            left = Node(operator, (left, *middle, right))
        return left

    def _list(self, closer: str) -> tuple[Node, ...]:
        parts = []
        while not self._accept(closer):
            parts.append(self.expression(1))
            self._accept(",")
        return tuple(parts)

    def _type_name(self) -> str:
        """Up to the parenthesis that closes the one just read."""
        end = closing(self._tokens, self._at - 1)
        words = [word for word in self._tokens[self._at : end] if word not in QUALIFIERS]
        self._at = end + 1
        return " ".join(words)

    def _unary(self) -> Node:
        token = self._next()
        if token in ("++", "--"):
            return Node(token[0] + "=", (self._unary(), Node("number", text="1")))
        if token in ("-", "+", "!", "~", "*", "&"):
            return Node("unary", (self._unary(),), token)
        if token == "(" and self._is_type(self._peek()):
            to = self._type_name()
            return Node("cast", (self._unary(),), to)
        if token == "sizeof" and self._accept("("):
            return Node("sizeof", text=self._type_name())
        if token == "{":
            return Node("call", self._list("}"))
        if token == "(":
            return self._suffixes(self._until(")"))
        if not re.match(r"""[\w"']|\.\d""", token):
            raise SyntaxError
        return self._suffixes(Node("name" if token.isidentifier() else "number", text=token))

    def _suffixes(self, node: Node) -> Node:
        while self._peek() in ("(", "[", ".", "->", "++", "--"):
            token = self._next()
            if token == "(":
                node = Node("call", self._list(")"), node.text)
            elif token == "[":
                node = Node("index", (node, self._until("]")))
            elif token in (".", "->"):
                owner = node if token == "." else Node("unary", (node,), "*")
                node = Node("member", (owner,), self._next())
            else:
                node = Node(token[0] + "=", (node, Node("number", text="1")), "after")
        return node
