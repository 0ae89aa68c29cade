"""`clviz limits`, and the diagnosis that `clviz run` prints."""

from typing import Annotated

import typer

from clviz.analysis.diagnosis.advice import Diagnosis
from clviz.analysis.time.limits_table import disturbance, limit_rows, provenance
from clviz.cli import options as o
from clviz.cli.machines import Host, Via, engine_on
from clviz.cli.next_steps import Invocation
from clviz.cli.terminal import plain, print_diagnosis, print_json, print_table, say
from clviz.model.device import choose_device
from clviz.model.run import Run
from clviz.model.shell_words import joined_words
from clviz.runs.limits import cached_limits, limits_of

Again = Annotated[
    bool, typer.Option("--again", help="Measure again, even if the figures are cached.")
]
ADVICE_SHOWN = 3


def limits(
    device: o.Device = None,
    again: Again = False,
    host: Host = None,
    via: Via = None,
    as_json: o.Json = False,
) -> None:
    """Measure a device's launch latency, transfers, memory bandwidth and FLOP/s."""
    with engine_on(host, via) as (engine, watcher):
        chosen = choose_device(engine.devices(), device)
        cached = None if again else cached_limits(chosen)
        found = cached or limits_of(engine, chosen, again=True, watcher=watcher)
    if as_json:
        derived = {"memory_bytes_per_s": found.memory_bytes_per_s, "disturbed": found.disturbed}
        print_json(found.model_dump(mode="json") | derived | {"cached": cached is not None})
        return
    say(plain(found.device_label, "bold"))
    if cached:
        say(provenance(found), "Use --again to measure again.")
    else:
        say(provenance(found))
    say()
    rows = []
    above = None
    for row in limit_rows(found):
        # What the row above has said is not said again.
        section = "" if above and row.section == above.section else row.section
        meaning = "" if above and row.meaning == above.meaning else row.meaning
        rows.append((section, row.name, row.value, plain(meaning, "dim")))
        above = row
    print_table(("", "Limit", "Measured", ""), rows, right=(2,))
    if warning := disturbance(found):
        say()
        say(plain(warning, "yellow"))


def print_advice(run: Run, diagnosis: Diagnosis, typed: Invocation) -> None:
    """Starts with a blank line, and prints nothing where there is nothing to say."""
    print_diagnosis(diagnosis, ADVICE_SHOWN, lambda change: typed.command("run", **change.choices))
    if diagnosis.advice and run.limits is None:
        device = ["--device", typed.spec.device] if typed.spec.device else []
        command = joined_words(["clviz", "limits", *device, *typed.where])
        say(plain("  To measure them, once for each device:", "dim"), plain(command, "cyan"))
