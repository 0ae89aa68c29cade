"""Puts the devices' timestamps on the host's clock."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from clviz.model.base import Array
from clviz.model.events import STAMPS, UNMAPS, EventLog, Op, has_op, is_command

BLOCK = 256  # commands that share one offset, where the clocks drift apart
# NVIDIA's driver leaves zeros or old values on such a command when it has no work to do.
_MAYBE_UNTIMED = (Op.MAP_WRITE, Op.MAP_READ, *UNMAPS, Op.MARKER, Op.BARRIER, Op.MIGRATE)
_STRAY_NS = 1_000_000


def commands_by_clock(log: EventLog) -> Iterator[Array]:
    """The numbers of the rows that are commands, device by device."""
    devices = [queue.device for queue in log.tables.queues]
    commands = is_command(log.rows)
    for device in dict.fromkeys(devices):
        is_its_queue = np.array([each == device for each in devices])
        if len(own := np.flatnonzero(commands & is_its_queue[log.rows["queue"]])):
            yield own


def untimed(commands: Array) -> Array:
    """Which of one device's commands its driver did not time."""
    suspect = has_op(commands, *_MAYBE_UNTIMED)
    if suspect.all() or not suspect.any():
        return np.zeros(len(commands), bool)
    anchor = commands[np.argmin(suspect)]
    queued = commands["queued"] - anchor["queued"] + anchor["call_start"]
    drift_ns = commands["call_end"] // 1000
    slack_ns = anchor["call_end"] - anchor["call_start"] + _STRAY_NS + drift_ns
    before_call = queued < commands["call_start"] - slack_ns
    after_call = queued > commands["call_end"] + slack_ns
    ran_unqueued = np.minimum(commands["start"], commands["end"]) < commands["queued"] - _STRAY_NS
    found: Array = suspect & (before_call | after_call | ran_unqueued)
    return found


def align(log: EventLog) -> EventLog:
    """The log on the host's clock, with how far off that may be."""
    rows = log.rows.copy()
    error_ns = 0
    for own in commands_by_clock(log):
        commands = log.rows[own]
        missing = untimed(commands)
        if missing.any():
            for stamp in STAMPS:
                rows[stamp][own[missing]] = commands["call_end"][missing]
            commands = commands[~missing]
            own = own[~missing]
        stamps, own_error_ns = _on_host_clock(commands)
        for stamp in STAMPS:
            rows[stamp][own] = stamps[stamp]
        error_ns = max(error_ns, own_error_ns)
    tables = log.tables.model_copy(update={"clock_error_ns": error_ns})
    return dataclasses.replace(log, rows=rows, tables=tables)


def _on_host_clock(commands: Array) -> tuple[dict[str, Array], int]:
    """One device's timestamps, and their error in ns.

    A command is QUEUED during the call that enqueues it, and a blocking one has ended when the
    call returns. Each of these bounds the offset between the clocks. Drivers' own
    `device_and_host_timer` fails too often to use.
    """
    since = {stamp: commands[stamp] - commands["queued"][0] for stamp in STAMPS}
    least = commands["call_start"] - since["queued"]
    most = commands["call_end"] - since["queued"]
    by_ending = np.where(commands["blocking"], commands["call_end"] - since["end"], most)
    tighter = np.minimum(most, by_ending)
    if least.max() <= tighter.min():
        most = tighter
    one_offset_fits = least.max() <= most.min()
    firsts = np.arange(0, len(commands), len(commands) if one_offset_fits else BLOCK)
    low = np.maximum.reduceat(least, firsts)
    high = np.minimum.reduceat(most, firsts)
    middles = (firsts + np.append(firsts[1:], len(commands)) - 1) // 2
    knots = np.maximum.accumulate(since["queued"][middles])
    offsets = (low + high) / 2
    stamps = {
        stamp: ns + np.interp(ns, knots, offsets).astype(np.int64) for stamp, ns in since.items()
    }
    return stamps, int(np.abs(high - low).max() // 2)


def without_device_times(log: EventLog) -> EventLog:
    """For a timer that is of no use: each command takes no time, at the end of its call."""
    rows = log.rows.copy()
    for stamp in STAMPS:
        rows[stamp] = np.where(is_command(rows), rows["call_end"], 0)
    return EventLog(rows, log.dependencies, log.tables.model_copy(update={"device_timed": False}))
