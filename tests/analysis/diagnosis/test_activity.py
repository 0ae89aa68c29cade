"""What a diagnosis reads from logs that no plan could make."""

from clviz.analysis.diagnosis.activity import Activity, Traffic
from clviz.model.events import Op
from tests.logs import log_of_calls, log_of_words


def launch(call_start, start, end, **more):
    call = {"call_start": call_start, "call_end": call_start + 1, "queued": call_start + 1}
    return {"op": Op.KERNEL, "start": start, "end": end, **call, **more}


def test_calls_are_counted_on_every_queue():
    activity = Activity(log_of_words("write! kernel@1 copy@2 kernel read@1 wait:4 drain!"))
    assert (activity.commands, activity.launches, activity.waits) == (5, 2, 2)


def test_only_bytes_between_the_host_and_a_device_are_traffic():
    ops = (Op.WRITE, Op.MAP_WRITE, Op.COPY, Op.FILL, Op.READ)
    activity = Activity(log_of_calls([{"op": op, "size_bytes": 100} for op in ops]))
    assert (activity.written, activity.read) == (Traffic(2, 200), Traffic(1, 100))


def test_a_gap_is_time_when_no_queue_was_at_work():
    """The launch that was enqueued second runs first, and leaves the other a gap of 10 ns."""
    log = log_of_calls([launch(0, 100, 200), launch(1, 10, 90, queue=1, target=1)])
    assert Activity(log).launch_gaps_ns == 10 + 9
    assert Activity(log).kernel_shares() == {0: (1, 100 / 180), 1: (1, 80 / 180)}


def test_a_thread_prepares_a_launch_from_its_own_last_call():
    other = {"op": Op.LOOK, "thread": 1, "call_start": 0, "call_end": 50}
    assert Activity(log_of_calls([other, launch(50, 60, 70)])).launch_gaps_ns == 60
