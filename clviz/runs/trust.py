"""Whether the Python in a run file may run unasked. A file's own word is never taken for it."""

from clviz.model.errors import InputError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.reader.library import built_ins
from clviz.reader.load import load_program


def installed_twin(program: Program) -> Program | None:
    """The built-in of the same name, as it is installed here."""
    if program.name not in built_ins():
        return None
    try:
        return load_program(Spec(kernel=program.name))[0]
    except InputError:
        return None


def is_installed_python(program: Program) -> bool:
    """The same code, called in the same places: the same file could offer other names that are not harmless."""
    twin = installed_twin(program)
    if twin is None or not twin.built_in:
        return False
    return (program.python, _calls(program)) == (twin.python, _calls(twin))


def _calls(program: Program) -> object:
    manifest = program.manifest
    inits = {
        name: arg.init.function
        for name, arg in manifest.args.items()
        if arg.init and arg.init.kind == "python"
    }
    reference = manifest.reference
    return inits, reference and (reference.python, reference.step, reference.kernel)
