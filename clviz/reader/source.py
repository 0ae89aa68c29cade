"""Reads kernel source and pastes its includes in. Other directives are left for the compiler."""

import re
from collections.abc import Sequence
from pathlib import Path

from clviz.model.errors import InputError
from clviz.model.program import Source
from clviz.model.units import size
from clviz.reader.text import is_file, read_text

MAX_INCLUDE_DEPTH = 32
MAX_INCLUDES = 5_000
MAX_TOTAL_BYTES = 8 << 20

_COMMENT = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])'""", re.S
)
_RAW_STRING = re.compile(
    r"""\b(?:u8)?R"(?P<mark>[^\s()\\"]{0,16})\((?P<code>.*?)(?:\)(?P=mark)"|\Z)|"""
    + _COMMENT.pattern,
    re.S,
)
_DIRECTIVE = re.compile(
    r"""^[ \t]*(?P<all>\#[ \t]*(?:include[ \t]*(?:"(?P<near>[^"\n]+)"|<(?P<far>[^>\n]+)>)"""
    r"""|(?P<once>pragma[ \t]+once\b)|(?P<open>if)|(?P<close>endif)))""",
    re.M,
)
_GUARD = re.compile(r"\s*#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]+)(\w+)[\s)]*#\s*define\s+\1\b")


def without_comments(text: str) -> str:
    """Comments become spaces, so that every offset and line number still holds."""
    return _COMMENT.sub(lambda m: re.sub(r"[^\n]", " ", m[0]) if m[0][0] == "/" else m[0], text)


def unwrapped(text: str) -> str:
    """What a C++ host would get from a file of raw strings, R"(...)", with each line in its place.

    OpenCL C has no such strings, so any other text comes back as it is.
    """
    kept = []
    done = 0
    for match in _RAW_STRING.finditer(text):
        if match["code"] is not None:
            kept += ["\n" * text.count("\n", done, match.start("code")), match["code"]]
            done = match.end("code")
    return "".join(kept) or text


def read_source(
    path: Path, include_dirs: Sequence[Path], first: Sequence[Path] = ()
) -> tuple[Source, dict[str, Path]]:
    """The source, after the files that come `first`, and where each of its files lives."""
    paster = _Paster(path, include_dirs)
    parts = {paster.read(file): file for file in (path, *first)}
    main, *earlier = parts.values()
    for part in (*earlier, main):
        paster.paste(part, (), certain=True)
    source = Source(files=paster.files, text="".join(paster.parts), spans=tuple(paster.spans))
    return source, paster.paths


class _Paster:
    """Builds one text from many files, with spans that lead each line back to its own."""

    def __init__(self, main: Path, include_dirs: Sequence[Path]) -> None:
        self.main = main
        self.include_dirs = include_dirs
        self.files: dict[str, str] = {}
        self.paths: dict[str, Path] = {}
        self.parts: list[str] = []
        self.spans: list[tuple[int, str, int]] = []
        self._names: dict[Path, str] = {}
        self._finished: set[str] = set()  # guarded headers that the compiler is sure to have seen
        self._lines = 0
        self._characters = 0
        self._includes = 0

    def paste(self, path: Path, stack: tuple[str, ...], certain: bool) -> None:
        name = self.read(path)
        if name in self._finished:
            return
        text = unwrapped(self.files[name])
        code = without_comments(text)
        directives = list(_DIRECTIVE.finditer(code))
        once = any(match["once"] for match in directives)
        guard = _has_guard(code, directives)
        if name in stack:
            if not (once or guard):
                # It is an error only if the compiler gets here: this may be under an #if.
                self._emit(f'#error "{name} includes itself. Give it an include guard."', name, 1)
            return
        if certain and (once or guard):
            self._finished.add(name)
        if once:
            macro = f"CLVIZ_ONCE_{list(self.files).index(name)}"
            self._emit(f"#ifndef {macro}\n#define {macro}", name, 1)
        done = 0
        line = 1
        depth = -1 if guard else 0  # of conditions, not counting the file's own guard
        for match in directives:
            depth += bool(match["open"]) - bool(match["close"])
            found = self._find(match, path)
            if found or match["once"]:
                before = text[done : match.start("all")]
                self._emit(before, name, line)
                done = match.end()
                line += before.count("\n")
            if found:
                self._check_limits(len(stack), f"{name}, line {line}")
                self.paste(found, (*stack, name), certain and depth <= 0)
        self._emit(text[done:], name, line)
        if once:
            self._emit("#endif", name, text.count("\n") + 1)

    def read(self, path: Path) -> str:
        """Returns the name that the file goes by."""
        if not is_file(path):
            read_text(path)  # says why not
        real = path.resolve()
        if real in self._names:
            return self._names[real]
        folder = self.main.resolve().parent
        is_main = not self.files
        if is_main:
            name = path.name
        elif real.is_relative_to(folder):
            name = real.relative_to(folder).as_posix()
        else:
            name = str(real)
        self._names[real] = name
        self.files[name] = read_text(path).text
        self.paths[name] = path if is_main else real
        return name

    def _find(self, match: re.Match[str], includer: Path) -> Path | None:
        """None also for a missing file, which may be under an #if that the compiler skips."""
        if not (name := match["near"] or match["far"]):
            return None
        if match["near"]:
            folders = [includer.parent, *self.include_dirs, self.main.parent]
        else:
            folders = [*self.include_dirs, includer.parent, self.main.parent]
        candidates = (folder / name.replace("\\", "/") for folder in folders)
        return next(filter(is_file, candidates), None)

    def _check_limits(self, depth: int, place: str) -> None:
        self._includes += 1
        if depth >= MAX_INCLUDE_DEPTH:
            raise InputError(
                f"{place}: includes nest more than {MAX_INCLUDE_DEPTH} deep, which is the limit."
            )
        if self._includes > MAX_INCLUDES:
            raise InputError(
                f"{place}: more than {MAX_INCLUDES:,} includes, which is the limit. Add include "
                "guards."
            )

    def _emit(self, text: str, name: str, line: int) -> None:
        if not text.endswith("\n"):
            text += "\n"
        self.spans.append((self._lines + 1, name, line))
        self.parts.append(text)
        self._lines += text.count("\n")
        self._characters += len(text)
        if self._characters > MAX_TOTAL_BYTES:
            raise InputError(
                f"With its includes, {self.main.name} is above the limit of "
                f"{size(MAX_TOTAL_BYTES)}."
            )


def _has_guard(code: str, directives: list[re.Match[str]]) -> bool:
    """Whether one `#ifndef X`, `#define X` ... `#endif` holds the whole file."""
    if not _GUARD.match(code):
        return False
    depth = 0
    for match in directives:
        depth += bool(match["open"]) - bool(match["close"])
        if depth == 0:
            return not code[match.end() :].strip()
    return False
