"""Asks the child to measure a device's limits."""

from collections.abc import Callable

from clviz.engine.client import Engine
from clviz.engine.wire import Frame
from clviz.model.device import Device
from clviz.model.errors import BuildError, DeviceError, InputError, StoppedError
from clviz.model.limits import DeviceLimits
from clviz.model.remedy import Remedy


def measure_limits(
    engine: Engine, device: Device, on_stage: Callable[[str, float], None]
) -> DeviceLimits:
    if device.kind == "simulator":
        raise InputError(
            f"{device.name} is a simulator, so its speed says nothing about hardware. Try ",
            Remedy(option="device", value="cpu"),
            ".",
        )
    device.require_opencl_1_2()

    def progress(frame: Frame) -> bool:
        on_stage(frame.head["text"], frame.head["fraction"])
        return True

    head = {"type": "limits", "device": device.model_dump(mode="json")}
    try:
        answer = engine.request(device.key, head, on_progress=progress, what="Measuring the device")
    except BuildError as error:
        raise DeviceError(
            f"The driver of {device.label} could not build the measuring kernels: {error}"
        ) from None
    if answer.head["limits"] is None:
        raise StoppedError("Stopped.")
    return DeviceLimits(**answer.head["limits"])
