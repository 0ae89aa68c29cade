"""Global and local sizes: which are legal, and how a launch is padded."""

import math
from collections.abc import Mapping

from clviz.model.device import BuiltKernel, Device
from clviz.model.errors import InputError
from clviz.model.expression import Number, evaluate_size, names_in
from clviz.model.manifest import Launch
from clviz.model.spec import WorkGroup, by_nearness, work_group_text
from clviz.planning.names import FALLBACK_WORK_GROUP

Size = tuple[int, ...]


def wanted_size(launch: Launch, names: Mapping[str, Number]) -> Size:
    return tuple(
        evaluate_size(size, names, f"The global size of {launch.kernel}")
        for size in launch.global_size
    )


def global_offset(launch: Launch, names: Mapping[str, Number]) -> Size | None:
    if launch.offset is None:
        return None
    what = f"The offset of {launch.kernel}"
    if len(launch.offset) != len(launch.global_size):
        raise InputError(f"{what} must have as many numbers as its global size.")
    return tuple(evaluate_size(start, names, what, least=0) for start in launch.offset)


def shape_for(total: int, dimensions: int, device: Device) -> Size:
    """Split a work-group as evenly as its factors and the device allow.

    The widest side comes first: 64 is 8x8, and 128 is 16x8.
    """
    if dimensions == 1:
        return (total,)
    root = int(min(total, 1 << 20) ** (1 / dimensions) + 1e-9)
    most = min(root, device.max_work_items[dimensions - 1])
    side = max(side for side in range(1, most + 1) if total % side == 0)
    return (*shape_for(total // side, dimensions - 1, device), side)


def largest_group(device: Device, kernel: BuiltKernel) -> int:
    """AMD's drivers report what every kernel can have. One that states its size may have more."""
    if device.is_amd_gpu and kernel.required_work_group:
        return min(device.max_work_items[0], kernel.max_work_group)
    return min(device.max_work_group, kernel.max_work_group)


def _fits(local: Size, wanted: Size, pad: bool, device: Device) -> bool:
    within = all(size <= most for size, most in zip(local, device.max_work_items, strict=False))
    divides = all(whole % size == 0 for whole, size in zip(wanted, local, strict=True))
    return within and (pad or divides)


def legal_work_groups(
    launch: Launch, wanted: Size, device: Device, kernel: BuiltKernel
) -> list[int]:
    """The sizes worth offering: powers of two if the launch may be padded, or else its divisors."""
    limit = largest_group(device, kernel)
    sizes = list(range(1, limit + 1))
    if launch.pad:
        sizes = [1 << power for power in range(limit.bit_length())]
    return [
        size
        for size in sizes
        if _fits(shape_for(size, len(wanted), device), wanted, launch.pad, device)
    ]


def is_fixed(launch: Launch, kernel: BuiltKernel) -> bool:
    """Whether the kernel or its manifest, and not the user, sets the work-group size."""
    if launch.local_size is not None:
        return not any("work_group" in names_in(size) for size in launch.local_size)
    return kernel.required_work_group is not None


def local_size(
    launch: Launch,
    names: Mapping[str, Number],
    work_group: WorkGroup,
    device: Device,
    kernel: BuiltKernel,
    must_choose: bool,
) -> Size | None:
    """None leaves the choice to the driver."""
    wanted = wanted_size(launch, names)
    required = kernel.required_work_group
    if launch.local_size is not None:
        local = tuple(
            evaluate_size(size, names, f"The local size of {launch.kernel}")
            for size in launch.local_size
        )
    elif required and work_group in ("auto", math.prod(required)):
        local = required[: len(wanted)]
    elif isinstance(work_group, tuple):
        local = work_group
    elif isinstance(work_group, int):
        local = shape_for(work_group, len(wanted), device)
    elif must_choose:
        legal = legal_work_groups(launch, wanted, device, kernel)
        total = max(size for size in legal if size <= FALLBACK_WORK_GROUP)
        local = shape_for(total, len(wanted), device)
    else:
        return None
    _refuse_illegal(launch, wanted, local, device, kernel)
    return local


def _refuse_illegal(
    launch: Launch, wanted: Size, local: Size, device: Device, kernel: BuiltKernel
) -> None:
    text = work_group_text(local)
    total = math.prod(local)
    required = kernel.required_work_group
    if len(local) != len(wanted):
        raise InputError(
            f"Work-group size {text} does not suit {launch.kernel}, whose range is {len(wanted)}-D."
        )
    if required and (*local, 1, 1)[:3] != required:
        fits_the_range = math.prod(required[len(wanted) :]) == 1
        needed = work_group_text(required[: len(wanted)] if fits_the_range else required)
        raise InputError(
            f"{launch.kernel} requires work-groups of {needed} (reqd_work_group_size), not {text}."
        )
    if total <= largest_group(device, kernel) and _fits(local, wanted, launch.pad, device):
        return
    legal = legal_work_groups(launch, wanted, device, kernel)
    if total > largest_group(device, kernel):
        whose = "this device's" if total > device.max_work_group else "this kernel's"
        limit = device.max_work_group if total > device.max_work_group else kernel.max_work_group
        advice = f"Try {max(size for size in legal if size <= 256)}."
        if device.is_amd_gpu and not required and total <= device.max_work_items[0]:
            sides = ", ".join(map(str, (*local, 1, 1)[:3]))
            advice += f" Or give the kernel __attribute__((reqd_work_group_size({sides})))."
        raise InputError(f"Work-group size {text} is above {whose} limit of {limit}. {advice}")
    if not _fits(local, wanted, True, device):
        sides = work_group_text(device.max_work_items)
        best = max(size for size in legal if size <= total)
        raise InputError(
            f"Work-group size {text} is above this device's longest sides, {sides}. Try {best}."
        )
    if is_fixed(launch, kernel):
        remedy = f"Try a global size of {work_group_text(padded(wanted, local))}."
    else:
        nearest = by_nearness(legal, total)[:6]
        near = ", ".join(map(str, sorted(nearest)))
        remedy = f"These sizes divide it: {near}. Or try auto."
    raise InputError(
        f"Work-group size {text} does not divide the global size {work_group_text(wanted)}, and "
        f"{launch.kernel} is not known to guard against padding. {remedy}"
    )


def padded(wanted: Size, local: Size | None) -> Size:
    if not local:
        return wanted
    return tuple(-(-whole // size) * size for whole, size in zip(wanted, local, strict=True))
