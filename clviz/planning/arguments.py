"""Resolves a launch's arguments, and checks them against the kernel that the driver built."""

from collections.abc import Mapping

import numpy as np

from clviz.model.device import BuiltKernel, Device
from clviz.model.errors import InputError, UnansweredError
from clviz.model.expression import Expression, Number, evaluate, evaluate_size, names_in
from clviz.model.manifest import BUFFER_ROLES, Arg, Launch, Manifest
from clviz.model.plan import ArgPlan
from clviz.model.remedy import Remedy
from clviz.model.types import components, dtype_of, from_plain, split_type
from clviz.model.units import size
from clviz.planning.names import ROUND_NAMES


def resolve_args(
    manifest: Manifest,
    launch: Launch,
    names: Mapping[str, Number],
    device: Device,
    kernel: BuiltKernel,
) -> tuple[ArgPlan, ...]:
    args = tuple(
        _resolve(manifest, name, manifest.args[name], names) for name in manifest.args_of(launch)
    )
    _check_count(launch.kernel, args, kernel)
    _check_types(launch.kernel, args, kernel)
    local_bytes = kernel.local_bytes + sum(arg.local_bytes for arg in args)
    if local_bytes > device.local_bytes:
        raise InputError(
            f"{launch.kernel} needs {size(local_bytes)} of local memory, and this device has "
            f"{size(device.local_bytes)}. Try a smaller work-group."
        )
    return args


def _resolve(manifest: Manifest, name: str, arg: Arg, names: Mapping[str, Number]) -> ArgPlan:
    if arg.role == "local":
        declared = "work_group" if arg.length is None else arg.length
        length = evaluate_size(declared, names, f"The length of {name}")
        size_bytes = length * dtype_of(arg.type, manifest.structs).itemsize
        return ArgPlan(name=name, role=arg.role, type=arg.type, local_bytes=size_bytes)
    if arg.role == "sampler":
        modes = arg.normalized, arg.addressing, arg.filtering
        return ArgPlan(name=name, role=arg.role, type=arg.type, sampler=modes)
    if arg.role != "scalar":
        return ArgPlan(name=name, role=arg.role, type=arg.type)
    given = name if arg.value is None and name in names else arg.value
    if given is None:
        remedy = Remedy(option="params", name=name)
        raise UnansweredError(f"Argument {name} has no value. Give one with ", remedy, ".")
    dtype = dtype_of(arg.type, manifest.structs)
    wanted = len(list(components(np.empty(0, dtype))))
    parts: tuple[Expression, ...] = given if isinstance(given, tuple) else (given,) * wanted
    if len(parts) != wanted:
        raise InputError(
            f"Argument {name} is a {arg.type} and needs {wanted} values, not {len(parts)}."
        )
    last_round = {**names, "step": names["steps"] - 1}
    numbers = [evaluate(part, last_round, f"Argument {name}") for part in parts]
    if any(abs(number) >= 2**64 for number in numbers if isinstance(number, int)):
        raise InputError(f"Argument {name} is too large for a {arg.type}.")
    from_plain(numbers, dtype, f"Argument {name}")
    values = tuple(
        part if names_in(part) & ROUND_NAMES else n for part, n in zip(parts, numbers, strict=True)
    )
    return ArgPlan(name=name, role=arg.role, type=arg.type, values=values)


def _check_count(name: str, args: tuple[ArgPlan, ...], kernel: BuiltKernel) -> None:
    if len(args) == kernel.arg_count:
        return
    given = [arg.name for arg in args]
    theirs = f" ({', '.join(arg.name for arg in kernel.args)})" if kernel.args else ""
    ours = ", ".join(given) or "none"
    advice = (
        "Make the manifest's [args] match, in order, "
        "or delete the manifest to have the launch guessed again."
    )
    lacking = next((arg for arg in kernel.args or () if arg.name not in given), None)
    if lacking and len(args) < kernel.arg_count:
        role = {"private": "scalar", "local": "local"}.get(lacking.space, "input")
        entry = f'role = "{role}", type = "{lacking.type.rstrip("* ")}"'
        if role == "scalar":
            entry += ", value = 1"
        advice = f"In the manifest, add {lacking.name} = {{ {entry} }} in its place under [args]."
    raise InputError(
        f"{name} takes {kernel.arg_count} arguments{theirs}, but the manifest gives: {ours}. "
        f"{advice}"
    )


def _address_spaces(arg: ArgPlan) -> tuple[str, ...]:
    if arg.role in (*BUFFER_ROLES, "null"):
        return ("global", "constant")
    return ("local",) if arg.role == "local" else ("private",)


def _check_types(name: str, args: tuple[ArgPlan, ...], kernel: BuiltKernel) -> None:
    """Drivers take any four bytes for an int, so a wrong type would run and give nonsense."""
    for arg, built in zip(args, kernel.args or (), strict=False):
        if arg.role == "sampler" or built.type.startswith("image"):
            continue
        if built.space not in _address_spaces(arg):
            actual = "a value" if built.space == "private" else f"a {built.space} pointer"
            raise InputError(
                f"Argument {built.name} of {name} is {actual}, but '{arg.name}' has the role "
                f"{arg.role}."
            )
        theirs_type = split_type(built.type.rstrip("* "))
        ours_type = split_type(arg.type)
        # A buffer of floats may feed a float4 pointer; a value must match exactly.
        compared = slice(None) if arg.role == "scalar" else slice(1)
        if (
            arg.role != "null"
            and theirs_type
            and ours_type
            and theirs_type[compared] != ours_type[compared]
        ):
            raise InputError(
                f"Argument {built.name} of {name} is {built.type}, but the manifest says "
                f"{arg.type}. Set the type of '{arg.name}' to {built.type.rstrip('* ')}."
            )
