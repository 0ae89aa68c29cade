"""What travels over a link, and what is made of nonsense."""

import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.engine.measure import Measurement
from clviz.engine.remote import failures, protocol
from clviz.engine.wire import Frame
from clviz.machines.data_cache import DataCache
from clviz.machines.outbox import PRINTED_BLOCK_BYTES, Outbox
from clviz.model.calls import CALL
from clviz.model.errors import LinkError, SetUpError
from clviz.model.machine import Machine


def test_reports_that_pile_up_are_joined_and_lose_no_row():
    outbox = Outbox()
    for number in range(3):
        rows = {"output:V": np.full(2, number, np.uint8)}
        outbox.put(Frame({"type": "progress", "rounds_seen": number}, rows), is_joinable=True)
    outbox.put(Frame({"type": "done"}, {}))
    joined = outbox.next(0)
    assert joined.head["rounds_seen"] == 2
    assert joined.arrays["output:V"].tolist() == [0, 0, 1, 1, 2, 2]
    assert outbox.next(0).head == {"type": "done"}


def test_a_flood_of_output_waits_outside_memory_and_arrives_whole_before_the_result():
    outbox = Outbox()
    blocks = [bytes([number]) * 50_000 for number in range(200)]
    tracemalloc.start()
    for block in blocks:
        outbox.put_printed({"type": "progress"}, block)
    waiting_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert waiting_bytes < 2 * PRINTED_BLOCK_BYTES

    first = outbox.next(0)
    outbox.put_printed({"type": "progress"}, b"the end")
    outbox.put(Frame({"type": "done"}, {}))
    *frames, last = first, *iter(lambda: outbox.next(0), None)
    assert last.head == {"type": "done"}
    arrived = b"".join(frame.arrays["output"].tobytes() for frame in frames)
    assert arrived == b"".join(blocks) + b"the end"


@given(st.data())
def test_a_damaged_message_is_refused_or_read(data):
    stream = io.BytesIO()
    protocol.send(stream, {"type": "done", "a": [1]}, {"x": np.arange(4)})
    raw = bytearray(stream.getvalue())
    raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.integers(0, 255))
    try:
        frame = protocol.Listener(io.BytesIO(raw)).receive()
    except (EOFError, ValueError):
        return
    assert isinstance(frame.head["type"], str)


def test_a_cache_that_has_lost_its_data_says_so():
    assert DataCache().whole({"data:x": "0" * 64}, {}) is None
    assert DataCache().whole({"data:x": "../../etc/passwd"}, {}) is None


@pytest.mark.parametrize(
    "frame",
    [
        Frame({"wall_ns": -1}, {}),
        Frame({"rounds_seen": 10**6}, {}),
        Frame({"busy_ns": {"kernel": "long"}}, {}),
        Frame({}, {"output:y": np.zeros(7, np.uint8)}),
        Frame({}, {"events": np.full(CALL.itemsize, 9, np.uint8)}),
    ],
)
def test_a_measurement_that_does_not_fit_its_plan_is_refused(execute, frame):
    plan = execute("square", items=8, repeats=1).plan
    device = plan.device.model_copy(update={"machine": "gpu1"})
    with pytest.raises(LinkError, match="gpu1 sent something"):
        Measurement(plan.model_copy(update={"device": device})).absorb(frame)


def test_a_job_that_ran_out_of_time_is_told_from_a_lost_link():
    said = "slurmstepd: error: *** STEP 4.0 ON n1 CANCELLED AT 12:00 DUE TO TIME LIMIT ***"
    assert "time limit" in str(failures.lost(Machine.of("", "srun"), said))


@pytest.mark.parametrize(
    ("said", "is_missing"),
    [
        ("slurmstepd: error: execve(): clviz: No such file or directory\nsrun: error: n1", True),
        ('exec: "clviz": executable file not found in $PATH', True),
        (".bashrc: line 3: module: command not found\nsrun: error: invalid partition", False),
        ('Error from server (NotFound): pods "trainer" not found', False),
    ],
)
def test_clviz_is_called_missing_only_if_it_is_what_was_not_found(said, is_missing):
    failure = failures.never_greeted(Machine.of("gpu1", "srun"), 1, said)
    assert isinstance(failure, SetUpError) == is_missing
