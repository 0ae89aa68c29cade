"""`clviz devices` and `clviz kernels`."""

from clviz.cli import options as o
from clviz.cli.terminal import print_json, print_table
from clviz.engine.client import Engine
from clviz.model.device import choose_device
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
)


def devices(as_json: o.Json = False) -> None:
    """List the OpenCL devices."""
    with Engine() as engine:
        found = engine.devices()
    default = choose_device(found, None)
    if as_json:
        listed = [
            {"index": index, "default": device is default}
            | {key: getattr(device, key) for key in DEVICE_KEYS}
            for index, device in enumerate(found)
        ]
        print_json({"devices": listed})
        return
    rows = [
        (
            *(
                index,
                device.kind,
                device.name + " (default)" * (device is default),
                device.compute_units,
            ),
            *(
                device.max_work_group,
                size(device.global_bytes),
                f"{device.platform} {device.driver}",
            ),
        )
        for index, device in enumerate(found)
    ]
    print_table(
        ("Index", "Kind", "Name", "Units", "Work-group", "Memory", "Driver"),
        rows,
        right=(0, 3, 4, 5),
    )


def kernels(as_json: o.Json = False) -> None:
    """List the built-in kernels."""
    manifests = {name: read_manifest(path) for name, path in built_ins().items()}
    if as_json:
        keys = ("title", "description", "teaching")
        print_json(
            {
                "kernels": [
                    {"name": name} | {k: getattr(m, k) for k in keys}
                    for name, m in manifests.items()
                ]
            }
        )
    else:
        print_table(
            ("Name", "What it does"),
            [(name, f"{m.title}. {m.description}") for name, m in manifests.items()],
        )
