"""The values that a manifest's expressions may use, and the build that follows from them."""

import re
from collections.abc import Iterator

from clviz.model.device import Device
from clviz.model.errors import InputError, UnansweredError
from clviz.model.expression import RESERVED_NAMES, Expression, Number, evaluate, names_in
from clviz.model.manifest import Computed, Manifest, Param
from clviz.model.plan import Build
from clviz.model.program import Program
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec, work_group_total
from clviz.model.types import split_type

GROUP_NAMES = frozenset({"work_group", "groups", "global_size", "local_x", "local_y", "local_z"})
ROUND_NAMES = frozenset({"step", "chunk"})
FALLBACK_WORK_GROUP = 64


def with_defaults(manifest: Manifest, spec: Spec) -> Spec:
    filled = {key: value for key, value in manifest.defaults if getattr(spec, key) is None}
    if not manifest.uses_steps:
        filled["steps"] = 1
    return spec.model_copy(update=filled)


def _expressions(manifest: Manifest) -> Iterator[Expression | None]:
    for arg in manifest.args.values():
        yield "work_group" if arg.role == "local" and arg.length is None else arg.length
        yield from arg.value if isinstance(arg.value, tuple) else (arg.value,)
    for launch in manifest.launches:
        yield from (*launch.global_size, *(launch.local_size or ()))
    yield from (output.count for output in manifest.outputs.values())
    for define in manifest.defines.values():
        if isinstance(define, Computed):
            yield define.expression


def needs_work_group(manifest: Manifest) -> bool:
    """Whether sizes depend on the work-group, so that the driver cannot be left to choose it."""
    return any(names_in(expression) & GROUP_NAMES for expression in _expressions(manifest))


def _defines(manifest: Manifest, spec: Spec) -> dict[str, int | float | str | Computed]:
    return manifest.defines | spec.defines


def base_names(manifest: Manifest, spec: Spec, device: Device) -> dict[str, Number]:
    """Everything that is known before the kernel is built. `spec` has its defaults filled in."""
    fallback = min(FALLBACK_WORK_GROUP, device.max_work_group)
    names: dict[str, Number] = {
        "items": spec.items or 1,
        "steps": spec.steps or 1,
        "work_group": work_group_total(spec.work_group) or fallback,
        "compute_units": device.compute_units,
        "float_lanes": device.float_lanes,
        "is_cpu": int(device.kind == "cpu"),
    }
    # A define called `steps` still reaches the compiler, but leaves the name's meaning in
    # expressions alone.
    defines = {
        name: define
        for name, define in _defines(manifest, spec).items()
        if name not in RESERVED_NAMES
    }
    for name, define in defines.items():
        if isinstance(define, int | float):
            names[name] = define
        elif isinstance(define, str) and re.fullmatch(r"-?[0-9]{1,18}", define):
            names[name] = int(define)
    _require_values(manifest, spec)
    for name, param in manifest.params.items():
        given = spec.params.get(name, param.default)
        assert given is not None
        names[name] = evaluate(given, names, f"Parameter {name}")
        _check_limits(name, param, names[name])
    for name, define in defines.items():
        if isinstance(define, Computed):
            names[name] = evaluate(define.expression, names, f"Define {name}")
    return names


def _require_values(manifest: Manifest, spec: Spec) -> None:
    missing = [
        name
        for name, param in manifest.params.items()
        if spec.params.get(name, param.default) is None
    ]
    if not missing:
        return
    why = " ".join(dict.fromkeys(manifest.params[name].help for name in missing))
    sentence: list[str | Remedy] = [f"{why} Give a value for {', '.join(missing)}:".strip()]
    for name in missing:
        sentence += [" ", Remedy(option="params", name=name)]
    raise UnansweredError(*sentence)


def _check_limits(name: str, param: Param, value: Number) -> None:
    if param.min is not None and value < param.min:
        breach = f"below its minimum of {param.min:g} {param.unit}"
    elif param.max is not None and value > param.max:
        breach = f"above its maximum of {param.max:g} {param.unit}"
    else:
        return
    raise InputError(f"Parameter {name} is {value:g}, {breach.strip()}.")


def _require_features(manifest: Manifest, device: Device) -> None:
    """Before the build, because what a compiler says of a missing feature seldom names it."""
    device.require_opencl_1_2()
    has_doubles = any("fp64" in word for word in device.extensions)
    for name, arg in manifest.args.items():
        if arg.image and device.max_image is None:
            raise InputError(
                f"{name} is an image, and {device.label} does not support images. Try another "
                "device."
            )
        base, _ = split_type(arg.type) or ("", 0)
        if base == "double" and not has_doubles:
            raise InputError(
                f"{name} holds {arg.type}, and {device.label} has no double precision. Use float, "
                "or another device."
            )


def make_build(program: Program, spec: Spec, device: Device) -> Build:
    """Defines go in front of the source, because drivers split `-D` values at spaces."""
    manifest = program.manifest
    _require_features(manifest, device)
    names = base_names(manifest, with_defaults(manifest, spec), device)
    header = []
    for name, define in _defines(manifest, spec).items():
        if isinstance(define, Computed):
            value = str(evaluate(define.expression, names, f"Define {name}"))
        else:
            value = str(define)
        is_macro_name = re.fullmatch(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", name)
        spills_over = re.search(r"[\r\n]|\\$", value)
        if not is_macro_name or spills_over:
            raise InputError(
                f"Cannot define '{name}' as '{value}'. Write ",
                Remedy(option="defines", name="NAME"),
                ", on one line.",
            )
        header.append(f"#define {name} {value}\n")
    return Build(
        device_key=device.key,
        text="".join(header) + program.source.text,
        options=(*manifest.options, *spec.build_options),
        header_lines=len(header),
    )
