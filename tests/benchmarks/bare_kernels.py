"""Other programs' kernels, opened bare, beside the launches that those programs really made.

python -m tests.benchmarks.bare_kernels CAPTURE.clviz [...] [KERNEL ...]

Make each capture with `clviz capture --keep :1`. A kernel gets its host's defines and build
options, and the likely answer to each question. The programs are taken to be sound.
"""

import collections
import sys
import tempfile
from pathlib import Path

from clviz.checks.battery import check_kernel
from clviz.engine.client import Engine
from clviz.model.errors import DeviceError, InputError, UnansweredError
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs.running import execute
from clviz.store.run_file import load_bundle


def ran(engine, spec):
    """How a run went, and the spec with any answers."""
    try:
        try:
            run = execute(engine, spec)
        except UnansweredError as error:
            spec = spec.but(params={remedy.name: remedy.value for remedy in error.remedies})
            run = execute(engine, spec)
    except DeviceError as error:
        return "crashed", spec, str(error)
    except InputError as error:
        return "refused", spec, str(error)
    if run.verdict in ("unsafe", "corrupt"):
        return "accused", spec, run.findings[0].message
    return "ran after one question" if spec.params else "ran at once", spec, ""


def checked(engine, spec):
    try:
        report = check_kernel(engine, spec)
    except (InputError, DeviceError) as error:
        return "refused", str(error)
    if report.accusations:
        first = report.accusations[0].finding
        return "accused", f"{report.headline} {first.lines} {first.message} {first.evidence}"
    return "conditional" if report.provisos else "clean", report.headline


def agreement(bare, kept):
    """Of the guess with the capture."""
    guess = load_program(bare)[0].manifest
    real = load_program(kept)[0].manifest
    dimensions = sum(size != 1 for size in real.launches[0].global_size)
    return len(guess.launches[0].global_size) >= dimensions


def main(*words):
    wanted = [word for word in words if not word.endswith(".clviz")]
    counts = collections.defaultdict(collections.Counter)
    with tempfile.TemporaryDirectory() as folder, Engine() as engine:
        for path in (Path(word) for word in words if word.endswith(".clviz")):
            facts = next(iter(load_bundle(path).runs)).facts
            for launch in facts.kept:
                if launch.obstacle or (wanted and launch.kernel not in wanted):
                    continue
                source = Path(folder, f"{launch.kernel}.cl")
                source.write_text(facts.sources[launch.source].text)
                kept = Spec(kernel=str(path), launch=launch.label)
                bare = Spec(
                    kernel=str(source),
                    kernel_name=launch.kernel,
                    defines=launch.defines,
                    build_options=launch.options,
                )
                outcome, bare, why = ran(engine, bare.but(timeout_s=20))
                bare = bare.but(timeout_s=None)
                outcomes = {
                    "bare run": (outcome, why),
                    "bare check": checked(engine, bare),
                    "captured check": checked(engine, kept),
                    "dimensions": ("as captured" if agreement(bare, kept) else "fewer", ""),
                }
                print(f"{path.stem} {launch.kernel} {bare.params or ''}")
                for what, (outcome, why) in outcomes.items():
                    counts[what][outcome] += 1
                    print(f"  {what}: {outcome}. {why[:600]}", flush=True)
    for what, outcomes in counts.items():
        print(f"{what}: {', '.join(f'{n} {outcome}' for outcome, n in outcomes.most_common())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
