"""`clviz devices` and `clviz kernels`."""

import typer

from clviz.cli import options as o
from clviz.cli.machines import Host, Via, engine_on
from clviz.cli.terminal import plain, print_json, print_table, say
from clviz.model.device import STUCK_TIMER, choose_device
from clviz.model.errors import DeviceError
from clviz.model.units import size
from clviz.reader.library import built_ins
from clviz.reader.manifest_file import read_manifest

DEVICE_KEYS = (
    "name",
    "kind",
    "vendor",
    "platform",
    "version",
    "driver",
    "compute_units",
    "max_work_group",
    "global_bytes",
    "max_alloc_bytes",
    "local_bytes",
    "extensions",
    "machine",
    "fault",
    "timer_works",
)
KERNEL_KEYS = ("title", "description", "teaching")


def devices(host: Host = None, via: Via = None, as_json: o.Json = False) -> None:
    """List the OpenCL devices."""
    with engine_on(host, via) as (engine, _):
        found = engine.devices()
    is_any_usable = any(each.is_usable for each in found)
    default = (
        choose_device(found, None)
        if is_any_usable or not any(each.fault for each in found)
        else None
    )
    if as_json:
        listed = [
            {"index": index, "default": device is default}
            | {key: getattr(device, key) for key in DEVICE_KEYS}
            for index, device in enumerate(found)
        ]
        print_json({"devices": listed})
        return
    rows = []
    for index, device in enumerate(found):
        name = f"{device.name} (default)" if device is default else device.name
        sizes = device.compute_units, device.max_work_group, size(device.global_bytes)
        rows.append((index, device.kind, name, *sizes, device.driver_label))
    headings = ("Index", "Kind", "Name", "Units", "Work-group", "Memory", "Driver")
    print_table(headings, rows, right=(0, 3, 4, 5))
    for index, device in enumerate(found):
        for note in filter(None, (device.fault_text, "" if device.timer_works else STUCK_TIMER)):
            say(plain(f"{index}: {note}", "yellow"))
    if default is None:
        raise typer.Exit(DeviceError.exit_status)


def kernels(as_json: o.Json = False) -> None:
    """List the built-in kernels."""
    manifests = {name: read_manifest(path) for name, path in built_ins().items()}
    if as_json:
        listed = [
            {"name": name} | {key: getattr(manifest, key) for key in KERNEL_KEYS}
            for name, manifest in manifests.items()
        ]
        print_json({"kernels": listed})
        return
    rows = [(name, f"{each.title}. {each.description}") for name, each in manifests.items()]
    print_table(("Name", "What it does"), rows)
