"""Event logs built by hand, for calls that no plan could make."""

import dataclasses

import numpy as np

from clviz.analysis.time.ordering import unwaited_reads
from clviz.model.events import (
    DEPENDENCY,
    EVENT,
    EventLog,
    HostThread,
    LoggedBuffer,
    LoggedKernel,
    LogTables,
    Op,
    Queue,
)


def log_of_rows(rows, dependencies=(), **tables):
    """With tables just large enough for the rows, unless they are given."""

    def numbers(column):
        return range(int(rows[column].max(initial=0)) + 1)

    enough = {
        "threads": [HostThread(name=f"thread {n}") for n in numbers("thread")],
        "queues": [Queue() for _ in numbers("queue")],
        "kernels": [LoggedKernel(name=f"k{n}") for n in numbers("target")],
        "buffers": [LoggedBuffer(name=f"b{n}") for n in numbers("target")],
    }
    return EventLog(rows, np.array(list(dependencies), DEPENDENCY), LogTables(**enough | tables))


def log_of_columns(**columns):
    rows = np.zeros(len(columns["op"]), EVENT)
    for name, values in columns.items():
        rows[name] = values
    return log_of_rows(rows)


def log_of_calls(calls, **tables):
    """Each call is a dict of columns, with `on` for the rows that it depends on."""
    rows = np.zeros(len(calls), EVENT)
    dependencies = []
    for number, call in enumerate(calls):
        dependencies += [(number, on) for on in call.get("on", ())]
        for name in call.keys() - {"on"}:
            rows[name][number] = call[name]
    return log_of_rows(rows, dependencies, **tables)


def log_of_words(text, **tables):
    """Such as "read@1 marker:0 wait:1 look:0": @ gives the queue, : dependencies, ! blocks."""
    calls = []
    for word in text.split():
        word, _, on = word.partition(":")
        word, _, queue = word.partition("@")
        op = Op[word.rstrip("!").upper()]
        blocking = word.endswith("!") or op in (Op.WAIT, Op.FINISH)
        needed = [int(row) for row in on.split(",") if row]
        calls.append({"op": op, "blocking": blocking, "queue": int(queue or 0), "on": needed})
    return log_of_calls(calls, **tables)


def copy_of(log):
    """With rows that a test may change."""
    return dataclasses.replace(log, rows=log.rows.copy())


def uncovered_looks(log):
    """The rows in which the host looked at data that it had not waited for."""
    return np.unique(unwaited_reads(log)["row"])
