"""Which guesses a fault may rest on, and how to say so."""

from collections.abc import Iterable

from clviz.model.guesswork import Keys, Reliance
from clviz.model.program import Program
from clviz.model.remedy import Remedy, Sentence
from clviz.model.types import split_type

MOST_NAMED = 3
_PHRASES = {
    "init": "the made-up data of",
    "length": "the guessed length of",
    "": "the guessed value of",
}


def under_an_index(program: Program, reliances: Iterable[Reliance]) -> Keys:
    """For an access out of bounds: any made-up number in an index may be out of range."""
    reliances = list(reliances)
    index = [key for reliance in reliances for key in reliance.index]
    return guessed(program, [*index, *under_a_choice(program, reliances)])


def under_a_choice(program: Program, reliances: Iterable[Reliance]) -> Keys:
    """For any other fault. Integers may have a structure that made-up ones lack; floats seldom."""
    keys = (key for reliance in reliances for key in (*reliance.index, *reliance.path))
    return guessed(program, [key for key in keys if not _holds_floats(program, key)])


def under_a_buffer(program: Program, name: str) -> Keys:
    reliance = program.guesswork.buffers.get(name, Reliance())
    return guessed(program, [f"{name}.length", *under_an_index(program, [reliance])])


def under_a_crash(program: Program) -> Keys:
    guesswork = program.guesswork
    if not program.guessed:  # nothing has followed the indices, so any integer may be one
        inits = (f"{name}.init" for name in program.manifest.args)
        return guessed(program, [key for key in inits if not _holds_floats(program, key)])
    lengths = [f"{name}.length" for name in guesswork.buffers]
    return guessed(program, [*under_an_index(program, guesswork.everywhere), *lengths])


def under_a_hang(program: Program) -> Keys:
    return guessed(program, program.guesswork.trips)


def guessed(program: Program, keys: Iterable[str]) -> Keys:
    facts = program.guesswork.facts
    return tuple(
        key for key in dict.fromkeys(keys) if key in facts and facts[key].origin == "guessed"
    )


def _holds_floats(program: Program, key: str) -> bool:
    arg = program.manifest.args.get(key.partition(".")[0])
    built_in = split_type(arg.type) if arg else None
    return built_in is not None and built_in[0] in ("half", "float", "double")


def listed(keys: Keys) -> str:
    """Such as "the made-up data of to and the guessed value of k"."""
    phrases = []
    for field, phrase in _PHRASES.items():
        names = [
            key.partition(".")[0].removesuffix("_arg")
            for key in keys
            if key.partition(".")[2] == field
        ]
        if "work_group" in names:
            names.remove("work_group")
            phrases.append("the guessed work-group")
        rest = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        if names:
            phrases.append(f"{phrase} {', '.join(names[:MOST_NAMED])}{rest}")
    return " and ".join(phrases)


def how_to_settle(keys: Keys) -> Sentence:
    key = min(keys, key=lambda key: not key.endswith(".init"))
    value = "FILE" if key.endswith(".init") else None
    remedy = Remedy(option="params", name=key, value=value)
    if key == "work_group":
        remedy = Remedy(option=key)
    return "State it, as with ", remedy, ", or capture the program and open its own launch."
