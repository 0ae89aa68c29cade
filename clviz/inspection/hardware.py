"""The models of hardware, and what a kernel's resources allow on a real device."""

import functools
import itertools
import math
import tomllib
from typing import Any

from clviz.engine.client import Engine
from clviz.model.device import Device
from clviz.model.errors import InputError, nearest
from clviz.model.inspection import Hardware, KernelResources
from clviz.model.paths import bundled
from clviz.model.plan import LaunchPlan, Plan

USUAL_GROUP = 256
_MAKERS = {"nvidia": "nvidia", "amd": "amd", "advanced micro": "amd", "intel": "intel"}
_REGISTERS = 65_536
_REGISTER_UNIT = 256
_SCHEDULERS = 4  # each has its own quarter of the registers
_NVIDIA_LANES = 32


@functools.cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((bundled("resources") / "inspection" / name).read_text("utf-8"))


def models() -> dict[str, Hardware]:
    return {name: Hardware(name=name, **fields) for name, fields in _table("models.toml").items()}


def model_named(name: str) -> Hardware:
    known = models()
    if name not in known:
        raise InputError(f"There is no model '{name}'. {nearest(name, known)}")
    return known[name]


def model_of(device: Device) -> str:
    """Another maker's GPU is taken for NVIDIA's: most have warps of 32."""
    if device.kind != "gpu":
        return "cpu"
    vendor = device.vendor.lower()
    return next((name for word, name in _MAKERS.items() if word in vendor), "nvidia")


def lanes_filled(members: int, lanes: int) -> float:
    return members / (-(-members // lanes) * lanes)


def best_group(global_size: tuple[int, ...], lanes: int, most: int) -> tuple[int, ...]:
    """Of the work-groups that divide a range, the fullest in lanes, and then the widest."""
    sides = [[side for side in range(1, most + 1) if not whole % side] for whole in global_size]
    shapes = (shape for shape in itertools.product(*sides) if math.prod(shape) <= most)
    return max(shapes, key=lambda shape: (lanes_filled(math.prod(shape), lanes), shape))


def resources_of(
    engine: Engine, plan: Plan, local_sizes: list[tuple[int, ...]]
) -> list[KernelResources]:
    """Of the original kernel of each launch."""
    kernels = sorted({launch.kernel for launch in plan.launches})
    head = {"type": "resources", "build": plan.build.model_dump(), "kernels": kernels}
    answer = engine.request(plan.device.key, head, what="The compiler").head
    unit = _table("occupancy.toml").get(answer["capability"] or "")
    return [
        _with_occupancy(answer["kernels"][launch.kernel], launch, math.prod(local_size), unit)
        for launch, local_size in zip(plan.launches, local_sizes, strict=True)
    ]


def _with_occupancy(
    told: dict[str, int], launch: LaunchPlan, members: int, unit: dict[str, int] | None
) -> KernelResources:
    local_bytes = told["local_bytes"] + sum(arg.local_bytes for arg in launch.args)
    fields: dict[str, Any] = told | {"local_bytes": local_bytes}
    if unit and "registers" in told:
        share, limit = occupancy(unit, members, told["registers"], local_bytes)
        fields |= {"occupancy": share, "limited_by": limit}
    return KernelResources(**fields)


def occupancy(
    unit: dict[str, int], members: int, registers: int, local_bytes: int
) -> tuple[float, str]:
    """The share of an NVIDIA compute unit's warps that fit at once, and what keeps it below all."""
    warps = -(-members // _NVIDIA_LANES)
    warp_registers = -(-max(registers, 1) * _NVIDIA_LANES // _REGISTER_UNIT) * _REGISTER_UNIT
    group_bytes = max(1, local_bytes + unit.get("reserved_bytes", 0))
    groups_allowed = {
        "the size of the work-group": min(unit["groups"], unit["warps"] // warps),
        "registers": _REGISTERS // _SCHEDULERS // warp_registers * _SCHEDULERS // warps,
        "local memory": unit["local_kib"] * 1024 // group_bytes,
    }
    limit = min(groups_allowed, key=groups_allowed.__getitem__)
    share = groups_allowed[limit] * warps / unit["warps"]
    return share, limit if share < 1 else ""
