"""What the shape of a launch costs: compute units left unused, and work-groups of a poor size."""

import math
from dataclasses import dataclass

import numpy as np

from clviz.model.device import Device
from clviz.model.limits import DeviceLimits
from clviz.model.plan import LaunchPlan
from clviz.model.spec import by_nearness

USUAL_LANES = 32  # of a GPU whose own figure has not been measured


@dataclass(frozen=True)
class Geometry:
    """How well one launch's work-groups suit the device."""

    launch: LaunchPlan
    ms: float  # computing, over all the launches
    items: int  # work-items, without padding
    size: int | None  # None where the driver chose
    groups: int  # where the driver chose, the most that would be of use
    lanes: int  # work-items that run in step; 1 on a CPU
    used: float  # the share of the device that so many work-groups can keep busy
    filled: float  # the share of the lanes in those groups that hold a wanted item
    starting_ms: float  # spent on starting groups, beyond what the best size would spend

    @property
    def unused_ms(self) -> float:
        return self.ms * (1 - self.used)

    @property
    def group_saving_ms(self) -> float:
        # Fuller groups are fewer groups, which gains nothing while some units have none.
        if self.used <= 0.5:
            return self.starting_ms
        return max(self.ms * (1 - self.filled), self.starting_ms)

    @property
    def group_ms(self) -> float:
        return self.group_saving_ms * self.used


def geometry_of(
    launch: LaunchPlan, count: int, ms: float, device: Device, limits: DeviceLimits | None
) -> Geometry:
    # A CPU's preferred multiple is no constraint: kernels with vector types run best there in
    # groups of 1.
    lanes = 1
    if device.kind == "gpu":
        lanes = limits.lanes if limits else USUAL_LANES
    items = math.prod(launch.wanted_size)
    size = math.prod(launch.local_size) if launch.local_size else None
    groups = launch.groups or -(-items // lanes)
    occupied = groups * -(-(size or lanes) // lanes) * lanes
    starting_ms = count * items * _excess_s(size, limits) * 1e3 if size and limits else 0.0
    used = _used(groups, occupied, device, limits)
    filled = items / occupied if size and device.kind == "gpu" else 1.0
    return Geometry(launch, ms, items, size, groups, lanes, used, filled, min(ms, starting_ms))


def _used(groups: int, occupied: int, device: Device, limits: DeviceLimits | None) -> float:
    units = max(1, device.compute_units)
    if device.kind != "gpu":  # one group at a time on each unit, so the last wave may be part empty
        return groups / (-(-groups // units) * units)
    # The peak rate, at one multiply-add a cycle, tells how many work-items the device computes for
    # at once.
    at_once = 1.0
    if limits and device.clock_mhz > 100:
        at_once = limits.flops_per_s / (2e6 * device.clock_mhz)
    return min(1.0, groups / units, occupied / at_once)


def _excess_s(size: int, limits: DeviceLimits) -> float:
    """For each work-item, from the curve that a very light kernel gave."""
    if not limits.groups:
        return 0.0
    best = max(limits.groups, key=lambda each: each.items_per_s)
    if size >= best.work_group:
        return 0.0
    # The cost is for each group, so for each item it is linear in 1 / size.
    points = sorted((1 / each.work_group, 1 / each.items_per_s) for each in limits.groups)
    item_s = float(np.interp(1 / size, [x for x, _ in points], [y for _, y in points]))
    return item_s - 1 / best.items_per_s if item_s > 1.25 / best.items_per_s else 0.0


def resized(geometry: Geometry, wanted: int, padded: bool, device: Device) -> int | None:
    """The legal work-group size nearest to `wanted`. None if that is no change."""
    most = min(device.max_work_group, device.max_work_items[0], 256)
    extents = geometry.launch.wanted_size
    powers = range(most.bit_length())
    if padded:
        legal = [1 << power for power in powers]
    elif len(extents) > 1:
        # A power of two is split into a near-square shape, whose sides must divide the range.
        legal = []
        for power in powers:
            longest_side = 1 << math.ceil(power / len(extents))
            if all(extent % longest_side == 0 for extent in extents):
                legal.append(1 << power)
    else:
        legal = [size for size in range(1, most + 1) if geometry.items % size == 0]
    legal = [size for size in legal if size % geometry.lanes == 0] or legal
    best = by_nearness(legal, max(1, wanted))[0]
    return None if best == geometry.size else best
