"""Run again here: the current run on a local device, side by side with the original."""

from typing import TYPE_CHECKING

from clviz.model.run import Run
from clviz.ui.shell.actions import Action
from clviz.ui.shell.worker import Job
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.runs.again import Again

ORDER = 28
TIP = (
    "With the saved source and data, on the device chosen in Settings, or else the most similar one"
)


def install(bench: Workbench) -> None:
    def start() -> None:
        from clviz.runs.again import prepare_again

        if before := bench.runs.current:
            device = bench.choices.values.get("device")
            job = Job(
                lambda engine, _: prepare_again(engine, before, device),
                lambda again: run(before, again),
            )
            bench.worker.submit(job)

    def run(before: Run, again: "Again") -> None:
        bench.runner.run(again.spec, again.program, lambda after: compare(before, after, again))

    def compare(before: Run, after: Run, again: "Again") -> None:
        from clviz.runs.again import compare_outputs, compare_times

        def show(outputs: str) -> None:
            bench.runs.tick_only([before.key, after.key])
            bench.runs.choose(after.key)
            bench.tabs.show_view("Side by side")
            bench.window.banner.show_detail(
                " ".join([compare_times(before, after), outputs, *again.changes])
            )

        bench.worker.submit(Job(lambda *_: compare_outputs(before, after), show))

    def ready() -> bool:
        return bool(bench.runs.current and not bench.runs.current.running and not bench.worker.busy)

    bench.actions.add(
        Action("run-again", "Run", "Run again here", start, ("Ctrl+Shift+R",), TIP, 80, ready)
    )
