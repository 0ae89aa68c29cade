"""What a device can do at best, as measured on it."""

from pydantic import Field

from clviz.model.base import Frozen
from clviz.model.spec import HostMemory

METHOD = 1  # raise it when a probe changes, so that cached figures are measured again
CACHE_GAIN = 1.25  # small data that is read this much faster than large data came from a cache


class LaunchLimits(Frozen):
    """Medians, for a kernel that does nothing."""

    latency_us: float = Field(ge=0)  # QUEUED to START, on an idle queue
    empty_kernel_us: float = Field(ge=0)  # START to END
    round_trip_us: float = Field(ge=0)  # from the call until a wait for it returns
    back_to_back_us: float = Field(ge=0)  # for each of many launches with no wait between them
    call_us: float = Field(ge=0)  # the host's time inside one enqueue call
    # The part of a call that is spent before the driver does any work.
    python_us: float = Field(ge=0)


class TransferRate(Frozen):
    """Blocking transfers in one direction, on the host's clock."""

    latency_us: float = Field(ge=0)  # for four bytes
    bytes_per_s: float = Field(gt=0)


class TransferLimits(Frozen):
    """Both directions, for one kind of host memory."""

    write: TransferRate
    read: TransferRate


class MemoryLevel(Frozen):
    """Bandwidth for data of one size. Small data stays in a cache, and is faster."""

    size_bytes: int = Field(gt=0)
    bytes_per_s: float = Field(gt=0)


class GroupRate(Frozen):
    """How fast a very light kernel runs at one work-group size."""

    work_group: int = Field(gt=0)
    items_per_s: float = Field(gt=0)


class DeviceLimits(Frozen):
    """The ceilings that a run is judged against. They hold for one device under one driver."""

    method: int = METHOD
    device_key: str
    device_label: str
    driver: str
    created: str
    took_s: float
    other_load: float = 0.0  # the share of the host's processors that other programs used meanwhile
    launch: LaunchLimits
    transfers: dict[HostMemory, TransferLimits]
    transfer_size_bytes: int
    # Smallest first; the last is beyond the caches.
    memory: tuple[MemoryLevel, ...] = Field(min_length=1)
    flops_per_s: float = Field(gt=0)  # float multiply-adds, at the best vector width
    # The same, as one chain of plain floats in each work-item.
    scalar_flops_per_s: float = Field(gt=0)
    double_flops_per_s: float | None = Field(None, gt=0)
    lanes: int = Field(gt=0)  # the driver's preferred multiple for work-group sizes
    groups: tuple[GroupRate, ...] = ()

    @property
    def memory_bytes_per_s(self) -> float:
        return self.memory[-1].bytes_per_s

    @property
    def disturbed(self) -> bool:
        return self.other_load > 0.25

    def bandwidth_for(self, size_bytes: int) -> float:
        """A ceiling for data of this size: the best seen from the nearest smaller size upwards."""
        within = [index for index, each in enumerate(self.memory) if each.size_bytes <= size_bytes]
        first = max(within, default=0)
        return max(level.bytes_per_s for level in self.memory[first:])
