"""Makes the version 1 fixture: python -m tests.data.formats.make_v1

Once format 1 has been released the fixture must never be made again, since it stands for the files that users hold.
"""

import dataclasses
from pathlib import Path

from clviz.engine.client import Engine
from clviz.model.bookmark import Bookmark
from clviz.model.spec import Spec
from clviz.runs.limits import limits_of
from clviz.runs.running import execute
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle
from clviz.studies.reading import StudyFile, parse_study
from clviz.studies.running import run_study
from clviz.sweeps.axes import grid
from clviz.sweeps.sweeper import run_sweep

STUDY = """
title = "Does pinned memory help?"

[[parts]]
title = "Squares"
settings = { kernel = "square", items = 256, repeats = 3 }
cases = [{ label = "pageable" }, { label = "pinned", host_memory = "pinned" }]
"""


def main() -> None:
    neurons = Spec.of(kernel="hh-step", device="cpu", items=4, steps=60, work_group=4)
    squares = Spec.of(kernel="square", device="cpu", items=256, repeats=3)
    with Engine() as engine:
        safe = execute(engine, neurons.but(repeats=3))
        racy = execute(engine, neurons.but(locking="none", force_race=True))
        square = execute(engine, squares)
        square = dataclasses.replace(square, limits=limits_of(engine, square.plan.device))
        specs = grid(squares, {"items": [256, 512], "work_group": [16, 64, 1 << 20]})
        sweep = run_sweep(engine, specs, name="Groups")
        study = run_study(
            engine,
            StudyFile(Path("tiny.toml"), parse_study(STUDY, Path("tiny.toml"))),
            devices=["cpu"],
        )
    safe = dataclasses.replace(safe, name="Before lunch", notes="7 to 20 µA/cm²\nA second line")
    bookmark = Bookmark(
        caption="The race", view="traces", current=racy.key, ticked=(safe.key, racy.key)
    )
    bundle = Bundle(
        runs=(safe, racy, square),
        sweeps=(sweep, *study.sweeps),
        studies=study.studies,
        bookmarks=(bookmark,),
    )
    save_bundle(Path(__file__).with_name("v1.clviz"), bundle, compress=True)


if __name__ == "__main__":
    main()
