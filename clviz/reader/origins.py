"""Settles the source of each fact about a launch, once the user's own choices are known."""

import dataclasses
from collections.abc import Collection

from clviz.model.guesswork import Fact
from clviz.model.program import Program
from clviz.model.spec import Spec

STATED = Fact(origin="stated")
_MADE_UP = Fact(origin="guessed", reason="It is filled at random.")


def with_origins(program: Program, spec: Spec, arrays: Collection[str]) -> Program:
    """`arrays` names the arguments whose values came from the caller."""
    manifest = program.manifest
    stated = {key for name in spec.params for key in (name, f"{name}_arg")}
    for name in arrays:
        stated.add(name if manifest.args[name].role == "scalar" else f"{name}.init")
    stated |= {option for option in ("items", "work_group") if dict(spec)[option] is not None}
    facts = dict(program.guesswork.facts)
    for name, arg in manifest.args.items():
        if arg.role in ("input", "inout") and not arg.init and name not in program.data:
            facts.setdefault(f"{name}.init", _MADE_UP)
    for key in [key for key in facts if key.endswith("_arg")]:
        facts.setdefault(key.removesuffix("_arg"), facts[key])
    facts |= dict.fromkeys(stated, STATED)
    rivals = tuple(rival for rival in program.guesswork.rivals if stated.isdisjoint(rival.keys))
    guesswork = program.guesswork.model_copy(update={"facts": facts, "rivals": rivals})
    names = (*manifest.args, "global", "local", "work_group") if program.guessed else ()
    reasons = {name: why for name in names if (why := guesswork.reason_for(name))}
    return dataclasses.replace(program, guesswork=guesswork, reasons=reasons)
