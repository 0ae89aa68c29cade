"""Kernels whose memory counters were measured on hardware. Each one's second line is its launch."""

import re
from pathlib import Path

import tomlkit

FOLDER = Path(__file__).parents[1] / "data" / "access"
KERNELS = sorted(FOLDER.glob("*.cl"))
LENGTH = 1 << 17  # of every buffer
_STRUCTS = {"Point": dict.fromkeys("abc", "float"), "Row": dict.fromkeys("abcde", "int")}


def launch_of(path):
    sizes = re.search(r"global=(\S+) local=(\S+)", path.read_text()).groups()
    return [[int(side) for side in size.split(",")] for size in sizes]


def buffers_of(path):
    """Whether each is const, its type and its name."""
    head = re.search(r"kernel void \w+\((.*?)\)", path.read_text())[1]
    return re.findall(r"global (const )?(\w+) \*(\w+)", head)


def write_manifest(path, folder, init=0):
    global_size, local_size = launch_of(path)
    args = {
        name: {"role": "input" if const else "inout", "type": kind, "length": LENGTH, "init": init}
        for const, kind, name in buffers_of(path)
    }
    manifest = {
        "source": path.name,
        "defaults": {"work_group": local_size},
        "structs": _STRUCTS,
        "args": args,
        "launches": [{"kernel": path.stem, "args": list(args), "global": global_size}],
        "outputs": {"y": {"partial": True}},
    }
    (folder / path.name).write_text(path.read_text())
    (folder / f"{path.stem}.toml").write_text(tomlkit.dumps(manifest))
    return folder / f"{path.stem}.toml"
