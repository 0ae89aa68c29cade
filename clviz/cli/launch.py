"""Prints a launch, with the source of each fact."""

from rich.text import Text

from clviz.cli.terminal import plain, print_table, say
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.runs.facts import LaunchFact, launch_facts

_COLUMNS = {"role": 1, "length": 2, "image": 2, "init": 3, "": 3}
_LONGEST_VALUE = 40


def print_launch(program: Program, plan: Plan) -> None:
    facts = launch_facts(program, plan)
    if not (program.guessed or program.captured):
        _print_stated(program, facts)
        return
    rows: dict[str, list[object]] = {}
    for fact in facts:
        name, _, field = fact.setting.partition(".")
        row = rows.setdefault(name, [name.replace("work_group", "work-group"), "", "", ""])
        row[_COLUMNS[field]] = _cell(fact)
    say()
    print_table(("Launch", "Role", "Length", "Data or value"), rows.values())
    doubts: dict[str, list[str]] = {}
    for name in rows:
        if reason := program.guesswork.reason_for(name, "guessed"):
            doubts.setdefault(reason, []).append(name)
    for reason, names in doubts.items():
        say(plain(f"  Guessed {', '.join(names)}: {reason}", "dim"))


def _cell(fact: LaunchFact) -> Text:
    value = f"{int(fact.value):,}" if fact.value.isdecimal() else fact.value
    if len(value) > _LONGEST_VALUE:
        value = f"…{value[-_LONGEST_VALUE:]}"
    return plain(value) + plain(
        f" ({fact.source})", "yellow" if fact.source == "guessed" else "dim"
    )


def _print_stated(program: Program, facts: list[LaunchFact]) -> None:
    if program.built_in:
        return
    made_up = [fact.setting.partition(".")[0] for fact in facts if fact.source == "guessed"]
    text = "  The launch is stated by its manifest"
    if made_up:
        text += f", but the data of {', '.join(made_up)} is made up"
    say(plain(f"{text}.", "dim"))
