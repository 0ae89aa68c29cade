"""The commands that a user is likely to want next, whole and ready to paste."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from clviz.analysis.explain import (
    first_blank,
    first_nan_of_the_kernel,
    forced_spec,
    racy_spec,
    safe_spec,
)
from clviz.captures.result import Capture
from clviz.captures.traces import accused_arguments
from clviz.cli.terminal import plain, say
from clviz.model.finding import Finding
from clviz.model.inspection import SLOW_KINDS
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.shell_words import joined_words
from clviz.model.spec import OPTIONS, Spec
from clviz.reader.library import unused_path
from clviz.runs.reproduce import command_words
from clviz.sweeps.axes import values_around, work_groups_to_try

TRIALS = 40  # of a search that is suggested


@dataclass(frozen=True)
class NextStep:
    """Commands to run in turn, and what for."""

    purpose: str  # follows "Next, to"
    commands: tuple[str, ...]


@dataclass(frozen=True)
class Invocation:
    """What the user typed, so that a suggested command runs the same kernel in the same place."""

    spec: Spec
    allow_python: bool = False
    where: Sequence[str] = ()  # the flags that choose a machine

    def command(self, verb: str, *flags: str, **changes: object) -> str:
        words = command_words(verb, self.spec.but(**changes), self.allow_python)
        return joined_words([*words, *self.where, *flags])

    def check_command(self) -> str:
        """Check takes only some of the options."""
        others = [name for name, option in OPTIONS.items() if not option.in_check]
        return self.command("check", **{name: Spec.model_fields[name].default for name in others})


def print_next_steps(steps: Iterable[NextStep]) -> None:
    """Each command has a line to itself, with nothing that a shell would trip on."""
    for number, step in enumerate(steps):
        if number == 0:
            say()
        say(f"{'Or' if number else 'Next,'} to {step.purpose}:")
        for command in step.commands:
            say(plain(f"  {command}", "cyan"))


def _step(purpose: str, *commands: str) -> NextStep:
    return NextStep(purpose, commands)


def _file_word(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def _unused_file(stem: str, beside: Path | None = None) -> str:
    """A pasted command must not replace a run that was saved earlier."""
    return _file_word(unused_path(beside.parent if beside else Path(), stem, ".clviz"))


def _comparing(before: Path, after: str) -> str:
    return joined_words(["clviz", "compare", _file_word(before), after])


def opening(saved: Path | None) -> Iterator[NextStep]:
    if saved and saved.is_file():  # saving may have failed
        command = joined_words(["clviz", _file_word(saved)])
        yield _step("see it in the window, where F11 presents it", command)


def after_run(
    run: Run,
    typed: Invocation,
    saved: Path | None,
    is_kernel_costly: bool,
    legal_work_groups: Sequence[int],
) -> Iterator[NextStep]:
    if safe_spec(run):
        yield _fixing_the_race(typed, saved)
        if forced_spec(run):
            yield _step("make the race show", typed.command("run", force_race=True))
    elif first_nan_of_the_kernel(run):
        yield _step("find the line that makes the NaN or infinity", typed.command("inspect"))
    elif first_blank(run) or run.verdict != "ok":
        yield _step("look for races, overruns and unset values", typed.check_command())
    else:
        if racy_spec(run) and run.program.built_in and typed.spec.locking in (None, "all"):
            out = _unused_file("racy", saved)
            racy = typed.command("run", "--out", out, locking="none", finish=None)
            yield _step("see what goes wrong without locking", racy)
        if is_kernel_costly:
            yield _step("see what each line costs", typed.command("inspect"))
        if not run.program.built_in:
            yield from _editing(run.program, typed, saved)
            if is_kernel_costly:
                yield from _tuning(typed, legal_work_groups)
    yield from opening(saved)


def _editing(program: Program, typed: Invocation, saved: Path | None) -> Iterator[NextStep]:
    if program.captured:
        kernel = program.manifest.launches[0].kernel
        manifest = unused_path(Path(), kernel) / f"{kernel}.toml"
        words = ["clviz", "export", _file_word(Path(typed.spec.kernel)), _file_word(manifest)]
        command = joined_words([*words, "--launch", program.name])
        yield _step("get its source and data as files, and edit it", command)
    elif saved and program.source.main in program.paths:
        edited = _unused_file("edited", saved)
        purpose = f"see what you gained, once you have edited {program.source.main}"
        yield _step(purpose, typed.command("run", "--out", edited), _comparing(saved, edited))


def _tuning(typed: Invocation, legal_work_groups: Sequence[int]) -> Iterator[NextStep]:
    """Not once a work-group has been chosen, nor where a sweep would read a value as a list."""
    spec = typed.spec
    values = command_words("run", spec, allow_python=False)[3:]
    if spec.work_group or any("," in word or ".." in word for word in values):
        return
    defines = {name: values_around(value) for name, value in spec.defines.items()}
    varying_defines = sum("," in each for each in defines.values())
    flags = ["--out", _unused_file("tuned")]
    if legal_work_groups:
        flags = ["--work-group", work_groups_to_try(legal_work_groups), *flags]
    elif not varying_defines:
        return
    if varying_defines > 1:
        flags += ["--trials", str(TRIALS)]
    yield _step("tune it", typed.command("sweep", *flags, defines=defines))


def after_inspection(program: Program, typed: Invocation) -> Iterator[NextStep]:
    if program.captured:
        yield from _editing(program, typed, None)


def after_sweep(best: Invocation, saved: Path | None) -> Iterator[NextStep]:
    if saved is None or not saved.is_file():
        yield _step("run the best", best.command("run"))
        return
    out = _unused_file("best", saved)
    report = _file_word(unused_path(saved.parent, saved.stem, ".html"))
    export = joined_words(["clviz", "export", _file_word(saved), out, report])
    yield _step("run the best, and write a report", best.command("run", "--out", out), export)
    yield from opening(saved)


def after_unpacking(manifest: Path, where: Sequence[str]) -> Iterator[NextStep]:
    """A kept launch has become files."""
    typed = Invocation(Spec(kernel=str(manifest)), where=where)
    yield _step("time it before you edit it", typed.command("run", "--out", _unused_file("before")))


def _fixing_the_race(typed: Invocation, saved: Path | None) -> NextStep:
    if saved is None:
        safe = typed.command("run", locking="events", force_race=False)
        return _step("run it with safe locking", safe)
    fixed = _unused_file("fixed", saved)
    safe = typed.command("run", "--out", fixed, locking="events", force_race=False)
    return _step("run it with safe locking, and see the cost", safe, _comparing(saved, fixed))


def following(findings: Iterable[Finding], typed: Invocation) -> Iterator[NextStep]:
    """For an inspection's findings, whose items are work-items."""
    wrong = (each for each in findings if each.kind not in SLOW_KINDS and each.item is not None)
    for finding in itertools.islice(wrong, 1):
        flags = ["--item", str(finding.item)]
        if finding.step is not None:
            flags += ["--step", str(finding.step)]
        purpose = f"see each value that work-item {finding.item:,} sets"
        yield _step(purpose, typed.command("inspect", *flags))


def after_capture(capture: Capture, saved: Path | None, where: Sequence[str]) -> Iterator[NextStep]:
    def again(out: str | None = None, **changes: object) -> str:
        flags = ["--out", out] if out else []
        if not where and capture.spec.folder == str(Path.cwd()):
            changes["folder"] = ""
        return capture.spec.model_copy(update=changes).as_command(*flags, *where)

    if differing := capture.accused_launch:
        if saved:
            check = ["clviz", "check", _file_word(saved), "--launch", differing.label, *where]
            yield _step(f"look for races and overruns in {differing.kernel}", joined_words(check))
        else:
            yield _step(f"save the launch of {differing.kernel}", again(_unused_file("corrupt")))
        yield from opening(saved)
        return
    kept = [launch for launch in capture.facts.kept if not launch.obstacle]
    if not capture.spec.check and not kept:
        yield _step("look for races in the host", again(check=True))
    elif capture.verdict == "unsafe" and saved:
        mended = _unused_file("mended", saved)
        purpose = "see what changed, once you have mended the program"
        yield _step(purpose, again(mended), _comparing(saved, mended))
    if capture.verdict == "unsafe" and not saved:
        accused = accused_arguments(capture.findings, capture.facts.watchable)
        watch = capture.spec.watch or accused[:1]
        purpose = f"record {watch[0]}, and save the capture" if watch else "save the capture"
        yield _step(purpose, again(_unused_file("unsafe"), watch=watch))
    elif kernels := capture.timing.kernels:
        costs_ms = {kernel.name: kernel.total_ms for kernel in kernels}
        if kept and saved:
            launch = max(kept, key=lambda launch: costs_ms.get(launch.kernel, 0))
            words = ["clviz", "inspect", _file_word(saved), "--launch", launch.label, *where]
            yield _step(f"see what each line of {launch.kernel} costs", joined_words(words))
        else:
            costliest = max(costs_ms, key=lambda name: costs_ms[name])
            keeping = again(_unused_file("launch"), keep=(costliest,), check=False)
            yield _step(f"keep a launch of {costliest}, and work on it", keeping)
    yield from opening(saved)
