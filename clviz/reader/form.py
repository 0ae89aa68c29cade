"""A launch as rows of short text. Editing a field means setting its key, as `--set` would."""

from dataclasses import dataclass

from clviz.model.expression import RESERVED_NAMES
from clviz.model.manifest import BUFFER_ROLES, Arg, Manifest, Output
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.reader.settings import PLOTS
from clviz.reader.short_text import init_text, list_text

_FLAGS = ("false", "true")


@dataclass(frozen=True)
class Field:
    """One editable cell of the form."""

    key: str  # in `Spec.params`
    text: str
    choices: tuple[str, ...] = ()  # empty for free text
    needed: bool = False  # nothing runs until it has a value


@dataclass(frozen=True)
class FormRow:
    """One thing that the launch needs, with the reason for it if it was guessed."""

    name: str  # an argument, a parameter that is no argument, or global, local, pad or swap
    # Those that apply, of: role, type, length, image, init, value, plot, partial, expected.
    fields: dict[str, Field]
    reason: str = ""


def launch_form(program: Program, spec: Spec | None = None) -> list[FormRow]:
    """With `spec`, parameters show the user's values in place of their defaults."""
    manifest = program.manifest
    reasons = program.reasons
    values = {name: param.default for name, param in manifest.params.items()}
    if spec:
        values |= spec.params
    texts = {name: list_text(values[name]) for name in manifest.params}
    rows = [
        FormRow(name, _fields(program, name, arg, texts), reasons.get(name, ""))
        for name, arg in manifest.args.items()
    ]
    shown = {row.fields["value"].key for row in rows if "value" in row.fields}
    for name, param in manifest.params.items():
        if name not in shown:
            value = Field(name, texts[name], needed=not texts[name])
            rows.append(FormRow(name, {"value": value}, param.help))
    launch = next(
        (launch for launch in manifest.launches if launch.when == "each"), manifest.launches[0]
    )
    launch_fields = (
        Field("global", list_text(launch.global_size)),
        Field("local", list_text(launch.local_size)),
        Field("pad", _FLAGS[launch.pad], _FLAGS),
        Field("swap", "; ".join(map(list_text, manifest.loop.swap))),
    )
    return rows + [
        FormRow(field.key, {"value": field}, reasons.get(field.key, "")) for field in launch_fields
    ]


def _plot(manifest: Manifest, arg: Arg, output: Output) -> str:
    if output.image or arg.image:
        return "image"
    if output.history or (manifest.loop.kind == "step" and output.read == "each"):
        return "traces"
    return "index"


def _fields(program: Program, name: str, arg: Arg, params: dict[str, str]) -> dict[str, Field]:
    roles = BUFFER_ROLES if arg.role in BUFFER_ROLES else (arg.role,)
    texts: dict[str, tuple[str, tuple[str, ...]]] = {"role": (arg.role, roles)}
    if arg.role != "sampler":
        texts["type"] = arg.type, ()
    if arg.role in (*BUFFER_ROLES, "local"):
        texts["image" if arg.image else "length"] = list_text(arg.image or arg.length), ()
    if arg.role in BUFFER_ROLES:
        texts["init"] = init_text(arg.init), ()
    manifest = program.manifest
    for key, output in manifest.read_back.items():
        if (output.arg or key) == name:
            expected = manifest.reference.files.get(key) if manifest.reference else None
            texts["plot"] = _plot(manifest, arg, output), PLOTS
            texts["partial"] = _FLAGS[output.partial], _FLAGS
            texts["expected"] = init_text(expected), ()
            texts.setdefault("image", (list_text(output.image), ()))
    fields = {
        field: Field(f"{name}.{field}", text, choices) for field, (text, choices) in texts.items()
    }
    if arg.role == "scalar":
        param = name if arg.value is None else str(arg.value)
        key = param if param in params else name
        text = params.get(param, list_text(arg.value))
        fields["value"] = Field(key, text, needed=not text and name not in RESERVED_NAMES)
    return fields
