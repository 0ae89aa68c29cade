"""`clviz inspect`."""

from typing import Annotated

import typer

from clviz.analysis.diagnosis import diagnose
from clviz.cli import options as o
from clviz.cli.inspected import print_inspection
from clviz.cli.limits import print_advice
from clviz.cli.machines import Host, Via, engine_on, flags_for
from clviz.cli.next_steps import Invocation, after_inspection, following, opening, print_next_steps
from clviz.cli.saving import saving
from clviz.cli.terminal import print_json
from clviz.inspection.summary import inspection_summary
from clviz.model.errors import StoppedError
from clviz.model.finding import exit_status
from clviz.runs.summary import launch_summary, readings_summary
from clviz.store.bundle import Bundle

Model = Annotated[
    str | None,
    o.flag("--model", "NAME", "Count as for nvidia, amd, intel or cpu. By default, the device."),
]
Item = Annotated[
    int | None, o.flag("--item", "N", "Follow this work-item: its path, and each value it sets.")
]
Step = Annotated[
    int | None,
    o.flag("--step", "S", "The step to look at. By default the item's fault, or the middle one."),
]
Against = Annotated[
    str | None,
    o.flag("--against", "DEVICE", "Follow the item there too. By default, any second device."),
]


@o.taking_a_spec()
def inspect(
    typed: o.Typed,
    model: Model = None,
    item: Item = None,
    step: Step = None,
    against: Against = None,
    allow_python: o.AllowPython = False,
    out: o.Out = None,
    host: Host = None,
    via: Via = None,
    as_json: o.Json = False,
) -> None:
    """Show which line of a kernel is slow, and which line went wrong."""
    spec = o.spec_from(typed)
    o.check_run_file(out)
    with engine_on(host, via) as (engine, watcher):
        engine.start()
        # It loads libclang, which is done while the child starts.
        from clviz.inspection.inspecting import Wishes, inspect_kernel, with_its_run

        wishes = Wishes(
            model=model, item=item, step=step, against=against, allow_python=allow_python
        )
        try:
            inspected = inspect_kernel(engine, spec, wishes, watcher=watcher)
            run = with_its_run(engine, inspected, watcher) if out else None
        except StoppedError:
            raise typer.Exit(130) from None
    with saving(Bundle(runs=(run,) if run else ()), out):
        if as_json:
            program = inspected.program
            data = readings_summary(program.readings)
            about: dict[str, object] = {
                "kernel": program.name,
                "guesses": program.reasons,
                "data": data,
            }
            about["launch"] = launch_summary(program, inspected.plan)
            print_json(about | inspection_summary(inspected.inspection))
        else:
            print_inspection(inspected.inspection, inspected.program, inspected.plan)
            invocation = Invocation(spec, allow_python, flags_for(host, via))
            if run:
                print_advice(run, diagnose(run), invocation)
            unfollowed = inspected.inspection.findings if item is None else ()
            print_next_steps(
                [
                    *following(unfollowed, invocation),
                    *after_inspection(inspected.program, invocation),
                    *opening(out),
                ]
            )
    raise typer.Exit(exit_status(inspected.inspection.verdict))
