"""Tells which hardware each device is, so that two workers never take the same."""

import contextlib
import os
import platform
import uuid
from pathlib import Path
from typing import Any

import pyopencl as cl

from clviz.engine.child.devices import found_devices
from clviz.engine.child.link import Answer, Link
from clviz.engine.wire import Frame

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")  # a container has its host's
# Each vendor's word for the slot that a card is in.
_ADDRESSES = (("pci_bus_id_nv", "pci_slot_id_nv", "pci_domain_id_nv"), ("topology_amd",))
_VISIBLE = ("_VISIBLE_DEVICES", "ZE_AFFINITY_MASK")


def answer(request: Frame, link: Link) -> Answer:
    """For each device in the request's order, its parts. Two devices that share a part are one."""
    computer = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else _by_name()
    devices = found_devices()
    seats = [_parts(key, devices[key]) for key in request.head["device_keys"]]
    return Answer({"seats": [[f"{computer} {part}" for part in parts] for parts in seats]})


def _by_name() -> str:
    return f"{platform.node()} {uuid.getnode()}"


def _parts(key: str, device: Any) -> list[str]:
    if device.type & cl.device_type.CPU:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else [0]
        return [f"core {core}" for core in cores]
    for names in _ADDRESSES:
        with contextlib.suppress(cl.Error, AttributeError):
            return [f"slot {[_plain(getattr(device, name)) for name in names]}"]
    # A queue gives each job its own cards, and calls the first of them 0.
    shown = [value for name, value in sorted(os.environ.items()) if name.endswith(_VISIBLE)]
    return [f"{key} {shown}"]


def _plain(value: Any) -> object:
    return (value.bus, value.device, value.function) if hasattr(value, "bus") else value
