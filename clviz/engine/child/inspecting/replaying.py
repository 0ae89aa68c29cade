"""Runs `replay.cl` on a log, where the log is, so that only the counts travel."""

import math

import numpy as np
import pyopencl as cl

from clviz.engine.child.inspecting.standin import SampleLog, device_copy, device_zeros, host_copy
from clviz.engine.child.programs import built_program
from clviz.engine.inspecting import Counted, SiteField, layout_defines
from clviz.model.base import Array
from clviz.model.inspection import Hardware
from clviz.model.paths import bundled
from clviz.model.plan import Build, Plan


def replay(plan: Plan, log: SampleLog, sites: Array, hardware: Hardware) -> dict[str, Array]:
    """`counts` has each site's counters for the whole launch.

    `examples` has each access's worst request: its group, its warp, and each lane's address plus 1.
    """
    queue = log.queue
    table = sites.view(np.uint32).reshape(-1, len(SiteField))
    access_count = max(1, int(np.count_nonzero(table[:, SiteField.SITE_SIZE])))
    groups = len(log.groups)
    counts = device_zeros(queue, groups * len(table) * len(Counted) * 8)
    examples = device_zeros(queue, groups * access_count * (hardware.lanes + 2) * 8)
    model = [
        hardware.lanes,
        hardware.sector_bytes.bit_length() - 1,
        hardware.banks,
        hardware.bank_bytes.bit_length() - 1,
        hardware.cache_sectors,
        hardware.caches_stores,
    ]
    arguments = [
        *(log.buffers[name] for name in ("log", "starts", "lengths")),
        device_copy(queue, table),
        counts,
        examples,
        device_zeros(queue, groups * hardware.cache_sectors * 8),
        *np.array([math.prod(log.local_size), len(table), access_count], np.uint32),
        np.array(model, np.uint32).tobytes(),
    ]
    kernel = cl.Kernel(built_program(_build(plan.device.key)), "replay")
    for index, argument in enumerate(arguments):
        kernel.set_arg(index, argument)
    cl.enqueue_nd_range_kernel(queue, kernel, (groups,), (1,))
    by_group = host_copy(queue, counts, np.int64).reshape(groups, len(table), len(Counted))
    found = host_copy(queue, examples, np.int64).reshape(groups, access_count, -1)
    worst = found[:, :, 0].argmax(axis=0)
    chosen = found[worst, np.arange(access_count)]
    chosen[:, 0] = log.groups[worst]
    return {"counts": np.tensordot(log.weights, by_group, 1), "examples": chosen}


def _build(device_key: str) -> Build:
    text = (bundled("resources") / "inspection" / "replay.cl").read_text("utf-8")
    return Build(device_key=device_key, text=layout_defines() + text, options=(), header_lines=0)
