"""The sentence on a breakdown agrees with the breakdown, and with the ranking, wherever it is."""

import pytest

from clviz.analysis.diagnosis import diagnose
from clviz.analysis.time.largest import time_headline
from clviz.cli.run import print_run
from clviz.model.timing import Timing
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS, Request

TRANSFERS_LEAD = {"write": 0.24, "kernel": 0.32, "read": 0.20, "idle": 0.24}


def timing_of(shares, estimated=False):
    wall_ms = sum(shares.values())
    return Timing(
        wall_ms=wall_ms, apparent_ms=wall_ms, phases_ms=shares, host_ms={}, estimated=estimated
    )


@pytest.mark.parametrize(
    ("shares", "opening"),
    [
        (TRANSFERS_LEAD, "44% transfers: "),
        ({"write": 1, "kernel": 6, "read": 1, "idle": 2}, "60% kernel: "),
        ({"write": 2, "kernel": 1, "read": 2, "idle": 5}, "50% idle: "),
        ({"write": 0, "kernel": 0, "read": 0, "idle": 0}, "No time was measured."),
    ],
)
def test_writes_and_reads_count_together(shares, opening):
    assert time_headline(timing_of(shares)).startswith(opening)


def test_an_estimate_says_so():
    assert time_headline(timing_of(TRANSFERS_LEAD, estimated=True)).startswith("About 44%")


def test_the_terminal_the_report_and_the_ranking_agree(execute, capsys, tmp_path):
    run = execute("square", items=1024, repeats=1, unprofiled="off")
    phases_ms = {phase: share * run.timing.wall_ms for phase, share in TRANSFERS_LEAD.items()}
    run = run.but(timings=(run.timing.model_copy(update={"phases_ms": phases_ms}),))
    top = diagnose(run).advice[0]
    assert top.kind == "transfers"
    assert top.phases_ms["write"] + top.phases_ms["read"] == pytest.approx(0.44 * top.wall_ms)
    print_run(run)
    assert "44% transfers" in capsys.readouterr().out
    report = tmp_path / "report.html"
    export = next(each for each in EXPORTS if each.suffix == ".html")
    export.write(report, Request(Bundle(runs=(run,))))
    assert "44% transfers" in report.read_text(encoding="utf-8")
