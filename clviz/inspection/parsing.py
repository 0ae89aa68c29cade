"""Parses a build's source as its own driver would see it."""

import re
import shlex
from collections.abc import Iterator

from clviz.engine.client import Engine
from clviz.inspection.macro_lines import UnfoldedUnit
from clviz.model.plan import Build, Plan
from clviz.model.program import Source
from clviz.reader.clang import TranslationUnit
from clviz.reader.macros import expand
from clviz.reader.source import without_comments

VALUE_BITS = 24
_REGISTERS_FOR_ANY_GROUP = 64
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(if|ifdef|ifndef|elif)\b(.*)", re.M)
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define\b(.*)", re.M)
_TEST_OF_PRESENCE = re.compile(r"\bdefined\s*\(?\s*\w+")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
# Names that a driver may define: those that C or OpenCL reserves, and the platforms' own.
_DRIVERS_OWN = re.compile(
    r"(_[_A-Z]|cl_|cles_|CLK?_|FP_|M_|FLT_|DBL_|HALF_|HUGE_|POCL|LLVM|CLANG)\w*"
    r"|U?(S?CHAR|SHRT|INT|LONG)_(MIN|MAX|BIT)|INFINITY|NAN|MAXFLOAT|NULL"
)
_VERSION = re.compile(r"\bCL_VERSION_(\d)_(\d)\b")
_UNROLL = re.compile(r'\b_Pragma\s*\(\s*"\s*(no)?unroll[^"]*"\s*\)')
_FOR_THE_PARSER = ("-cl-std=", "-cl-single-precision-constant")
_PREPROCESSING = ("-D", "-U", "-I")
# With these a compiler may assume that there is no NaN, and then no test could find one.
FINITE_ONLY = {
    "-cl-fast-relaxed-math": ("-cl-unsafe-math-optimizations",),
    "-cl-finite-math-only": (),
}


def parse(engine: Engine, plan: Plan, source: Source) -> TranslationUnit:
    """Its lines are those of `plan.build.text`."""
    build = plan.build
    options = list(_options(build))
    defines = _drivers_macros(engine, build, source) | _defined_by(options)
    expanded = expand(build.text, defines, "an inspection", "Inspect a smaller program.")
    text = _UNROLL.sub("", expanded.ascii)
    flags = [option for option in options if option.startswith(_FOR_THE_PARSER)]
    if not any("fp64" in name for name in plan.device.extensions):
        flags.append("-cl-single-precision-constant")
    if plan.device.has_nvidias_driver:  # for inline assembly and its constraints
        flags += ["-target", "nvptx64-nvidia-nvcl", "-Dasm=__asm__"]
    unit = UnfoldedUnit(text, flags, build.text)
    if unit.errors and not any(flag.startswith("-cl-std=") for flag in flags):
        newer = UnfoldedUnit(text, [*flags, "-cl-std=CL2.0"], build.text)  # some drivers' default
        return unit if newer.errors else newer
    return unit


def options_for_rewritten(plan: Plan) -> tuple[str, ...]:
    """The rewritten source has been preprocessed, and its warnings are not the user's."""
    build = plan.build
    kept = ["-w"]
    if "cl_nv_compiler_options" in plan.device.extensions:  # or a large group may no longer fit
        kept.append(f"-cl-nv-maxrregcount={_REGISTERS_FOR_ANY_GROUP}")
    for option in _options(build):
        if not option.startswith((*_PREPROCESSING, "-Werror", "-cl-nv-maxrregcount")):
            kept += FINITE_ONLY.get(option, (option,))
    return tuple(kept)


def promises_finite(build: Build) -> str:
    """The option, if any, by which the build promises that no value is a NaN or infinite."""
    return next((option for option in _options(build) if option in FINITE_ONLY), "")


def _options(build: Build) -> Iterator[str]:
    """Each as one word, so that `-D X` is `-DX`."""
    line = " ".join(build.options)
    is_balanced = line.count('"') % 2 == 0 and line.count("'") % 2 == 0
    words = iter(shlex.split(line.replace("\\", "\\\\")) if is_balanced else line.split())
    for word in words:
        yield word + next(words, "") if word in _PREPROCESSING else word


def _defined_by(options: list[str]) -> dict[str, object]:
    defines: dict[str, object] = {}
    for option in options:
        name, equals, value = option[2:].partition("=")
        if option.startswith("-D"):
            defines[name] = value if equals else 1
        elif option.startswith("-U"):
            defines.pop(name, None)
    return defines


def _drivers_macros(engine: Engine, build: Build, source: Source) -> dict[str, object]:
    """Asks the compiler about each macro of its own that the source's conditions may depend on.

    It answers by the names of the kernels that it finds, so nothing has to run. Each has a
    parameter, as NVIDIA's assembler fails on the argument info of a kernel with none.
    """
    code = without_comments(build.text).replace("\\\n", " ")
    conditions = _CONDITION.findall(code)
    if not conditions:
        return {}
    tested = " ".join(rest for _, rest in conditions)
    compared = " ".join(rest for word, rest in conditions if word in ("if", "elif"))
    # A condition may reach a version through one of the source's own macros.
    compared += " ".join(re.findall(r"\b__\w*VERSION\w*", " ".join(_DEFINE.findall(code))))
    defines: dict[str, object] = {
        match[0]: f"{match[1]}{match[2]}0" for match in _VERSION.finditer(compared)
    }
    valued = set(_NAME.findall(_TEST_OF_PRESENCE.sub("", compared))) - set(defines)
    names = sorted(filter(_DRIVERS_OWN.fullmatch, {*_NAME.findall(tested), *valued}))
    names = [name for name in names if not name.startswith("__has_")]
    if not names:
        return {}
    text = "kernel void clviz_none(int unused) {}\n" + "".join(
        _question(number, name, name in valued) for number, name in enumerate(names)
    )
    found, _ = engine.build(build.model_copy(update={"text": text, "header_lines": 0}), source)
    answers: dict[str, object] = {}
    for number, name in enumerate(names):
        if f"clviz_{number}" in found:
            bits = (bit for bit in range(VALUE_BITS) if f"clviz_{number}_{bit}" in found)
            # Defined as itself, a macro is left for the driver to expand.
            answers[name] = (
                sum(1 << bit for bit in bits) if name in valued else defines.get(name, name)
            )
    return answers


def _question(number: int, name: str, wants_value: bool) -> str:
    lines = [f"#ifdef {name}", f"kernel void clviz_{number}(int unused) {{}}"]
    for bit in range(VALUE_BITS if wants_value else 0):
        lines += [
            f"#if ({name} + 0) >> {bit} & 1",
            f"kernel void clviz_{number}_{bit}(int unused) {{}}",
        ]
        lines.append("#endif")
    return "\n".join([*lines, "#endif\n"])
