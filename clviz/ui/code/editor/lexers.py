"""Splits OpenCL C, TOML and Python into coloured spans, one line at a time."""

import functools
import re

from pygments.lexer import Lexer
from pygments.lexers.c_cpp import CLexer
from pygments.lexers.configs import TOMLLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType

from clviz.model.types import SCALARS
from clviz.ui.code.editor.highlighter import OPENERS, Language, Style

MAX_LINE_CHARACTERS = 400  # the C lexer backtracks, and a generated table can be one huge line

_WIDTH = "(?:2|3|4|8|16)?"
_QUALIFIER = re.compile(
    r"(?:__)?(?:kernel|global|local|constant|private|generic|read_only|write_only|read_write)"
)
_TYPE = re.compile(
    rf"(?:{'|'.join(SCALARS)}){_WIDTH}|bool|(?:image[123]d\w*|sampler|event|size|ptrdiff)_t"
)
_BUILT_IN = re.compile(
    r"(?:get|native|half|atomic|atom|convert|as|work_group|sub_group|async_work_group)_\w+"
    r"|(?:CLK|FLT|DBL|M)_\w+"
    rf"|v(?:load|store)a?(?:_half)?{_WIDTH}|(?:read|write)_image(?:f|i|ui|h)"
    r"|(?:read_|write_)?mem_fence|barrier"
    r"|a?(?:sin|cos|tan)h?|atan2|exp(?:2|10|m1)?|log(?:2|10|1p)?|pow[nr]?|r?sqrt|cbrt|hypot|erfc?"
    r"|f?(?:abs|min|max)|fmod|fma|mad|mad24|mul24|floor|ceil|round|rint|trunc|clamp|mix|smoothstep"
    r"|sign|select|any|all|dot|cross|normalize|is(?:nan|inf|finite)|popcount|clz|rotate|shuffle2?"
    r"|printf|prefetch|NAN|INFINITY|__attribute__|reqd_work_group_size"
)
_TOML_LINE = re.compile(r"\s*(\[\[?[A-Za-z_]|[\w\"'. -]+=|#|$)")  # a table, a key or a comment
_STYLES: tuple[tuple[_TokenType, Style], ...] = (
    (Comment.Preproc, "directive"),
    (Comment.PreprocFile, "string"),
    (Comment, "comment"),
    (Keyword.Type, "type"),
    (Keyword, "keyword"),
    (Name.Builtin, "builtin"),
    (Number, "number"),
    (String, "string"),
)


def _is_a(token: _TokenType, parent: _TokenType) -> bool:
    return token[: len(parent)] == parent


def _in_opencl(name: _TokenType, word: str) -> _TokenType:
    """What C takes for a plain name may be an address space, a vector type or a built-in."""
    if _QUALIFIER.fullmatch(word):
        return Keyword
    if _TYPE.fullmatch(word):
        return Keyword.Type
    return Name.Builtin if _BUILT_IN.fullmatch(word) else name


@functools.cache
def _lexer(language: Language) -> Lexer:
    if language == "python":
        return PythonLexer()
    return TOMLLexer() if language == "toml" else CLexer()  # type: ignore[no-untyped-call]


@functools.lru_cache(maxsize=4096)
def spans(language: Language, state: int, line: str) -> tuple[tuple[int, int, Style], ...]:
    """Start, end and style of each coloured stretch of a line that begins in `state`."""
    if language == "text":
        return ()
    prefix = f"{OPENERS[state]} " if state else ""
    if language == "toml" and (state or not _TOML_LINE.match(line)):
        # A line from the middle of a value, which alone would read as a key.
        prefix = f"key = [{prefix}"
    text = f"{prefix}{line[:MAX_LINE_CHARACTERS]}\n"
    found = []
    for index, token, word in _lexer(language).get_tokens_unprocessed(text):
        if language == "opencl" and _is_a(token, Name):
            token = _in_opencl(token, word)
        start = max(0, index - len(prefix))
        end = min(len(line), index + len(word) - len(prefix))
        style = next((style for parent, style in _STYLES if _is_a(token, parent)), None)
        if style and end > start:
            found.append((start, end, style))
    return tuple(found)
