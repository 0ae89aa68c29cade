"""Whether the Python in a run file may run unasked. A file's own word is never taken for it."""

import hashlib

from clviz.model.errors import InputError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.reader.library import built_ins
from clviz.reader.load import load_program

# SHA-256 of the built-ins' Python in release 0.1.0, so that its run files still run unasked.
_RELEASED = {
    "a70caefe5cd0c22c340b6fd3c8654d90d5867fdeafa165c764aaf2c303d565cb",  # chase_reference.py
    "5c35126af4c490e518852bd39a61374c9bb8ce71f6530c38215f3caa0c1044e9",  # gather_reference.py
    "86f8bc9a78601aecd925653c0264e34e5f2e2fe2d192f264008737738cc4ed62",  # hh_reference.py
    "6ce30172ac0e9d4f62453466292e618536f49731091ad031e63eda6248cfa0a9",  # hh_tuned_order.py
    "329365917e61a39e975d74f42b464d9b3d5e2755aff118f4a7f3df73c077c361",  # precision_reference.py
    "5d9b0142831441f80f0f72641ae6a571d9cb453d4d92ce9674c195d922f5d89d",  # search_data.py
    "be4d2ed87710157a4f30ef076c6beb697857e625b553d27b4cebfc6511c7463d",  # search_reference.py
    "8cd4ae5bb17f6b803a477c9d0f5e19b56b0278d85c05e788e6a39e39f3a99dbf",  # spring_reference.py
    "3b5603d66b0e1521e29bebcbe2d1f3fddbeddbca8b0ebdb6bf706abbf9b3492c",  # square_reference.py
    "464574e1bc9f3edece2c960c774ad5b0c41ac1a0a213375a05f91a926caeac9e",  # teaching_reference.py
}


def installed_twin(program: Program) -> Program | None:
    """The built-in of the same name, as it is installed here."""
    if program.name not in built_ins():
        return None
    try:
        return load_program(Spec(kernel=program.name))[0]
    except InputError:
        return None


def is_installed_python(program: Program) -> bool:
    """clviz's own code, called in the same places: its other functions may not be harmless."""
    twin = installed_twin(program)
    if twin is None or not twin.built_in:
        return False
    if program.python.keys() != twin.python.keys() or _calls(program) != _calls(twin):
        return False
    changed = [code for name, code in program.python.items() if code != twin.python[name]]
    return all(_digest(code) in _RELEASED for code in changed)


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()


def _calls(program: Program) -> object:
    manifest = program.manifest
    inits = {
        name: arg.init.function
        for name, arg in manifest.args.items()
        if arg.init and arg.init.kind == "python"
    }
    reference = manifest.reference
    return inits, reference and (reference.python, reference.step, reference.kernel)
