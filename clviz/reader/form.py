"""A launch as rows of short text. Editing a field means setting its key, as `--set` would."""

from dataclasses import dataclass, replace

from clviz.model.expression import RESERVED_NAMES
from clviz.model.guesswork import Origin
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
    origin: Origin | None = None  # where it is a fact about the launch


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
    rows += [
        FormRow(field.key, {"value": field}, reasons.get(field.key, "")) for field in launch_fields
    ]
    return [
        replace(row, fields={name: _sourced(program, field) for name, field in row.fields.items()})
        for row in rows
    ]


def _sourced(program: Program, field: Field) -> Field:
    """Where a manifest states everything, that is said once, and not in each field."""
    is_fact = field.key.partition(".")[2] in ("", "role", "length", "image", "init")
    name = field.key.partition(".")[0]
    if field.key.endswith(".image") and not program.manifest.args[name].image:
        return replace(field, origin=_sourced(program, Field(f"{name}.length", field.text)).origin)
    if len(field.choices) == 1:  # the signature leaves no choice
        return field
    has_value = field.text or (field.key.endswith(".init") and name in program.data)
    if not (is_fact and has_value and (program.guessed or program.captured)):
        return field
    return replace(field, origin=program.origin(field.key))


def _plot(manifest: Manifest, arg: Arg, output: Output) -> str:
    if output.image or output.volume or arg.image:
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
            texts.setdefault("image", (list_text(output.image or output.volume), ()))
    fields = {
        field: Field(f"{name}.{field}", text, choices) for field, (text, choices) in texts.items()
    }
    if arg.role == "scalar":
        param = name if arg.value is None else str(arg.value)
        key = param if param in params else name
        text = params.get(param, list_text(arg.value))
        fields["value"] = Field(key, text, needed=not text and name not in RESERVED_NAMES)
    return fields
