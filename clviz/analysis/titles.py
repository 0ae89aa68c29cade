"""Names each run by what differs from the others: "work-group 128", "after editing line 12"."""

import collections
import difflib
import functools
from collections.abc import Mapping, Sequence

from clviz.model.program import Source
from clviz.model.run import BaseRun, Run
from clviz.model.spec import OPTIONS, work_group_text
from clviz.model.units import count

# Where more than this many things vary, a name has only those that differ from the first run.
MOST_ALWAYS_NAMED = 2
UNEDITED = "before editing"

Traits = dict[str, str]  # how a run is worded in each respect; a missing one goes without saying


def distinct_titles(runs: Sequence[BaseRun]) -> dict[str, str]:
    """By key, and without marks. The runs are oldest first. A name that the user gave stands."""
    return _numbered(runs, _titles(runs))


def pair_titles(a: BaseRun, b: BaseRun, listed: Mapping[str, str] | None) -> dict[str, str]:
    """By what tells these two apart. If only numbers do, they are those of the list."""
    titles = _titles([a, b])
    if listed and titles[a.key] == titles[b.key]:
        return {run.key: listed[run.key] for run in (a, b)}
    return _numbered([a, b], titles)


def _titles(runs: Sequence[BaseRun]) -> dict[str, str]:
    by_subject: dict[str, list[BaseRun]] = {}
    for run in runs:
        if run.devices:  # a program that never reached OpenCL is no reason to name the others'
            by_subject.setdefault(run.subject, []).append(run)
    several_devices = len({run.device_label for run in runs if run.devices}) > 1
    several_subjects = len({run.subject for run in runs}) > 1
    titles = {run.key: run.subject for run in runs}
    for subject, alike in by_subject.items():
        for run, differences in zip(alike, _differences(alike), strict=True):
            words = list(differences.values())
            if several_subjects and several_devices and "device" not in differences:
                words.insert(0, run.device_label)
            if several_subjects or not words:
                words.insert(0, subject)
            titles[run.key] = ", ".join(words)
    return titles


def _numbered(runs: Sequence[BaseRun], titles: dict[str, str]) -> dict[str, str]:
    """Runs in which nothing differs are counted."""
    seen = collections.Counter[tuple[str, str]]()
    names = {}
    for run in runs:
        title = run.name or titles[run.key]
        seen[title, run.marks] += 1
        number = seen[title, run.marks]
        names[run.key] = title if run.name or number == 1 else f"{title} ({number})"
    return names


def _differences(runs: Sequence[BaseRun]) -> list[Traits]:
    traits = [edit | _traits(run) for run, edit in zip(runs, _edits(runs), strict=True)]
    first = traits[0]
    respects = dict.fromkeys(respect for each in traits for respect in each)
    varying = [name for name in respects if len({each.get(name) for each in traits}) > 1]
    differences = []
    for each in traits:
        named = varying
        if len(varying) > MOST_ALWAYS_NAMED:
            named = [name for name in varying if each.get(name) != first.get(name)]
        differences.append({name: each[name] for name in named if name in each})
    return differences


def _traits(run: BaseRun) -> Traits:
    if not isinstance(run, Run):
        launches = sum(kernel.launches for kernel in run.timing.kernels)
        return {"device": run.device_label, "launches": count(launches, "launch", "launches")}
    plan = run.plan
    spec = plan.spec
    traits = {
        "device": run.device_label,
        "items": count(plan.items, "item"),
        "work_group": f"work-group {work_group_text(spec.work_group)}",
        "locking": f"locking {plan.locking}",
        "steps": count(plan.steps, "step"),
        "finish": f"finish {plan.finish}",
        "host_memory": f"{plan.host_memory} memory",
        "stream": f"streaming {spec.stream}",
        "repeats": count(spec.repeats or 1, "repeat"),
    }
    params = run.program.manifest.params
    defaults = {name: param.default for name, param in params.items() if param.default is not None}
    for name, value in (defaults | spec.params | spec.defines).items():
        traits[f"value of {name}"] = f"{name} = {_brief(value)}"
    if spec.build_options:
        traits["build_options"] = " ".join(spec.build_options)
    if spec.reference != "auto":
        traits["reference"] = "unchecked" if spec.reference == "off" else "checked on a device"
    for name in ("stream_mib", "record_mib"):
        if value := dict(spec)[name]:
            traits[name] = f"{OPTIONS[name].noun} {value:,}"
    return traits


def _brief(value: object) -> str:
    """A file goes by its name alone."""
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).rpartition("/")[2]


def _edits(runs: Sequence[BaseRun]) -> list[Traits]:
    """Each version of the source is named by the edit that first made it."""
    versions: dict[str, str] = {}
    edits: list[Traits] = []
    before: Source | None = None
    for run in runs:
        if not isinstance(run, Run):
            edits.append({})
            continue
        source = run.program.source
        if source.text not in versions:
            versions[source.text] = _edit(before, source) if before else UNEDITED
            if list(versions.values()).count(versions[source.text]) > 1:
                versions[source.text] += f", version {len(versions)}"
        edits.append({"source": versions[source.text]})
        before = source
    return edits


def _edit(before: Source, after: Source) -> str:
    for name, text in after.files.items():
        if lines := _changed_lines(before.files.get(name, ""), text):
            place = lines if name == after.main else f"{lines} of {name}"
            return f"after editing {place}"
    return "after editing"


@functools.lru_cache(maxsize=128)
def _changed_lines(before: str, after: str) -> str:
    """As they are numbered in `after`. Empty if there are none."""
    lines = after.splitlines()
    matcher = difflib.SequenceMatcher(None, before.splitlines(), lines)
    changes = [(start, end) for tag, _, _, start, end in matcher.get_opcodes() if tag != "equal"]
    if not changes:
        return ""
    first = min(changes[0][0] + 1, len(lines))
    last = changes[-1][1]
    return f"lines {first}–{last}" if last > first else f"line {first}"
