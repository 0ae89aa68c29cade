"""What a driver reports about a device and about a built kernel."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from clviz.model.base import Frozen
from clviz.model.errors import DeviceError, DriverError, InputError

DeviceKind: TypeAlias = Literal["gpu", "cpu", "accelerator", "simulator"]
_CPU_BIT = 2  # these two are of CL_DEVICE_TYPE
_GPU_BIT = 4
ANOTHER_CPU_DRIVER = (
    'To use the CPU, run pip install "clviz[intel]", which needs no root and also suits AMD\'s '
    "processors, or install PoCL (Debian and Ubuntu: apt install pocl-opencl-icd)."
)
STUCK_TIMER = "The driver's timestamps do not follow real time, so only the host's side is timed."
NO_DEVICE = (
    f"No OpenCL device was found. Install your GPU's driver. {ANOTHER_CPU_DRIVER} "
    "If OCL_ICD_VENDORS is set, check where it points."
)


class Device(Frozen):
    """A copy of the driver's answers, so it needs no driver and can be stored in a run file."""

    key: str  # stays the same from one start to the next, as the index does not
    name: str
    kind: DeviceKind
    vendor: str
    platform: str
    version: str
    driver: str
    compute_units: int
    clock_mhz: int
    max_work_group: int
    max_work_items: tuple[int, ...]
    global_bytes: int
    max_alloc_bytes: int
    local_bytes: int
    constant_bytes: int
    cache_bytes: int
    align_bytes: int
    shares_host_memory: bool
    max_image: tuple[int, int] | None
    keeps_denormals: bool = True  # of floats
    rounds_correctly: bool = True  # it can, when it divides floats or takes their roots
    # These two are found by trying it, once.
    timer_works: bool = True
    fault: Literal["build", "vectors"] | None = None  # it builds nothing, or fails on wide vectors
    float_lanes: int
    timer_resolution_ns: int
    extensions: tuple[str, ...]
    machine: str = ""  # the label of the machine that it is in, unless that is this one
    host: str = ""  # that label again, where it is all that --host needs

    @property
    def short_name(self) -> str:
        """Without the driver's prefixes and the vendor's marks, for lists and legends."""
        name = self.name
        if "portable computing" in self.platform.lower() and not name.startswith("basic"):
            name = re.sub(r"^(pthread|cpu)(-[a-z0-9_]+)*-", "", name)  # cpu-skylake-avx512-Intel...
        for mark in ("(R)", "(TM)", "NVIDIA ", " Processor"):
            name = name.replace(mark, "")
        return " ".join(name.split())

    @property
    def label(self) -> str:
        name = self.short_name
        if self.kind not in name.lower().split():  # "Oclgrind Simulator" says it already
            kind = self.kind.upper() if self.kind in ("cpu", "gpu") else self.kind.capitalize()
            name = f"{kind} {name}"
        return f"{name} @ {self.machine}" if self.machine else name

    @property
    def driver_label(self) -> str:
        """Some drivers put the platform's name in their version."""
        if self.driver.startswith(self.platform):
            return self.driver
        return f"{self.platform} {self.driver}"

    @property
    def has_nvidias_driver(self) -> bool:
        return "nvidia" in self.platform.lower()

    @property
    def is_amd_gpu(self) -> bool:
        return self.kind == "gpu" and "amd accelerated" in self.platform.lower()

    @property
    def is_usable(self) -> bool:
        """It is real and builds kernels, though wide vectors may fail on it."""
        return self.kind != "simulator" and self.fault != "build"

    @property
    def is_sound(self) -> bool:
        """It is real, and has no known fault."""
        return self.kind != "simulator" and not self.fault

    @property
    def fault_text(self) -> str:
        if self.fault is None:
            return ""
        what = "cannot build any kernel"
        if self.fault == "vectors":
            what = "fails on wide vectors such as float16, whatever the kernel"
        remedy = "Update it, or choose another device."
        if self.kind == "cpu":
            remedy = f"Its compiler may not know this processor. {ANOTHER_CPU_DRIVER}"
        return f"{self.driver_label} {what}, on {self.label}. {remedy}"

    def require_opencl_1_2(self) -> None:
        """An older driver has no entry for some of the calls, so the process would crash."""
        if self.version.startswith(("OpenCL 1.0", "OpenCL 1.1")):
            raise InputError(
                f"{self.label} has {self.version[:10]}, and clviz needs 1.2 or later. "
                "Update its driver, or choose another device."
            )


class BuiltArg(Frozen):
    """One parameter of a compiled kernel, as the driver saw it."""

    name: str
    type: str
    space: str  # global, constant, local or private


class BuiltKernel(Frozen):
    """The limits and parameters of one kernel, once it is compiled for one device."""

    max_work_group: int
    required_work_group: tuple[int, ...] | None
    local_bytes: int
    arg_count: int
    args: tuple[BuiltArg, ...] | None  # None where the driver keeps no argument info


def device_kind(platform: str, type_bits: int) -> DeviceKind:
    if "oclgrind" in platform.lower():  # it claims to be every kind at once
        return "simulator"
    if type_bits & _GPU_BIT:
        return "gpu"
    return "cpu" if type_bits & _CPU_BIT else "accelerator"


def full_name(name: str, board: str) -> str:
    """AMD's drivers give a code, such as gfx1030, and the board's name only if asked for it."""
    return f"{board} ({name})" if board and board != name else name


def key_of(name: str, driver: str) -> str:
    """A capture and an engine must agree on it, or a kept launch would not find its device."""
    return f"{name.strip()} ({driver.strip()})"


def key_on(machine: str, key: str) -> str:
    """Two machines may have the same device, and its key must tell them apart."""
    return f"{key} @ {machine}" if machine else key


def choose_device(devices: Sequence[Device], wanted: str | None) -> Device:
    """By kind, index, key or part of a name.

    The default is a GPU if there is one, on the first machine that has any device. It is never a
    simulator, nor a device that cannot build.
    """
    real = [device for device in devices if device.kind != "simulator"]
    nearest = [device for device in real if device.machine == real[0].machine]
    found = sorted(nearest, key=lambda device: device.kind != "gpu")
    if wanted:
        found = _matching(devices, wanted)
    if found:
        best = min(found, key=lambda device: (None, "vectors", "build").index(device.fault))
        if best.fault == "build":
            raise DriverError(best.fault_text)
        return best
    if not real:
        raise DeviceError(NO_DEVICE)
    present = ", ".join(f"{index} ({device.label})" for index, device in enumerate(devices))
    raise InputError(f"No device matches '{wanted}'. The devices here are: {present}.")


def others_at_hand(devices: Sequence[Device], first: Device) -> list[Device]:
    """The sound, real devices that `first` can be compared with, where the user has named none.

    A third machine may mean a wait in its queue, which nobody has asked for.
    """
    near = [device for device in devices if device.machine in ("", first.machine)]
    return [device for device in near if device.is_sound and device.key != first.key]


def _matching(devices: Sequence[Device], wanted: str) -> list[Device]:
    """The best matches first."""
    word = wanted.strip().lower()
    if word in ("cpu", "gpu", "accelerator"):
        return [device for device in devices if device.kind == word]
    if word.isdecimal() and len(word) < 3:
        return [device for index, device in enumerate(devices) if index == int(word)]
    by_key = [device for device in devices if device.key == wanted]
    by_name = [device for device in devices if word in device.name.lower()]
    by_label = [device for device in devices if word in f"{device.platform} {device.label}".lower()]
    return by_key or by_name + by_label
