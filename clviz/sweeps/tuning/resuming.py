"""Refuses to go on with a sweep whose times would not belong beside the new ones."""

from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.units import listed
from clviz.sweeps.axes import axis_label
from clviz.sweeps.result import Sweep, SweepOrigin

_AFRESH = "Put that back, or start afresh with another file."
_FREE = ("timeout_s",)  # these change no time


def likeness(device: Device) -> tuple[str, ...]:
    """Equal for two devices whose times can be ranked as one."""
    return device.name, device.platform, device.driver, str(device.compute_units)


def described(device: Device) -> str:
    return f"{device.label} ({device.compute_units} compute units, driver {device.driver})"


def refuse_if_changed(earlier: Sweep, now: SweepOrigin) -> None:
    """The number of trials may change, and so a search can be made longer."""
    before = earlier.origin
    if before is None:
        raise InputError(
            f"The sweep '{earlier.name}' did not record its lists, so it cannot go on."
        )
    axes = [axis for axis in before.lists | now.lists if axis not in (*_FREE, "device", "kernel")]
    for axis in axes:
        was, asked = (origin.lists.get(axis, ("not set",)) for origin in (before, now))
        if was != asked:
            raise InputError(
                f"The sweep cannot go on, as {_label(axis)} was {listed(was, 6)}, and is now "
                f"{listed(asked, 6)}. {_AFRESH}"
            )
    if _varying(before) != _varying(now):
        raise InputError(f"The sweep cannot go on, as its lists were in another order. {_AFRESH}")
    if before.digests != now.digests:
        raise InputError(
            f"The sweep cannot go on, as the kernel, manifest or data has changed. {_AFRESH}"
        )
    if before.where != now.where:
        conditions = " and ".join(before.where) or "none"
        raise InputError(f"The sweep cannot go on, as its conditions were: {conditions}. {_AFRESH}")


def _label(axis: str) -> str:
    try:
        return axis_label(axis)
    except KeyError:  # a file may name anything
        return axis[:40]


def _varying(origin: SweepOrigin) -> list[tuple[str, int]]:
    return [(axis, len(values)) for axis, values in origin.lists.items() if len(values) > 1]


def refuse_other_device(earlier: Sweep, device: Device) -> None:
    known = list(earlier.devices.values())
    if known and likeness(device) not in map(likeness, known):
        raise InputError(
            f"The sweep cannot go on, as it ran on {described(known[0])}, and this is "
            f"{described(device)}. Use that device, or start afresh with another file."
        )
