"""Replay: a finished run again, at a chosen speed, with every view at the same instant."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from clviz.analysis.time.replay import USUAL_PLAY_S, Playback, nearest_speed, speeds, why_not
from clviz.model.run import BaseRun
from clviz.ui.charts.axes import unit_for
from clviz.ui.output.views import OutputViews
from clviz.ui.present.replay.bar import ReplayBar
from clviz.ui.present.replay.views import ReplayViews
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import ViewName
from clviz.ui.theme import announcer
from clviz.ui.time.views import TimeViews

FRAME_MS = 16
LONGEST_FRAME_S = 0.25  # after a stall, the replay carries on from where it was seen to be


class Replay(QObject):
    """The clock of a replay. While it is open, every view shows the instant `position_ns`."""

    opened = Signal()

    def __init__(self, shell: Shell, outputs: OutputViews, timing: TimeViews) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._outputs = outputs
        self._timing = timing
        self.playbacks: dict[str, Playback] = {}  # by run key; empty when there is no replay
        self.position_ns = 0.0
        self.wall_ns = 1
        self.speed = 1.0
        self._speeds = [1.0]
        self._parts: tuple[ReplayBar, ReplayViews] | None = None
        self._timeline_before: Mapping[str, Any] = {}
        self._ticked_s = 0.0
        self._timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        # Queued, so that the views have taken the change in first.
        for changed in (self._shell.runs.changed, self._shell.tabs.view_changed):
            changed.connect(self._follow_runs, Qt.ConnectionType.QueuedConnection)
        self._shell.worker.busy_changed.connect(self._make_way)
        self._shell.window.closed.connect(self._timer.stop)

        self._add_actions()

    def _add_actions(self) -> None:
        def while_open(name: str, text: str, do: Callable[[], object], key: str) -> Action:
            return Action(name, text, do, keys=(key,), enabled=lambda: self.is_open)

        tip = "Animate this run, with traces, timeline and breakdown in step"
        self._shell.actions.add(
            MenuGroup("View/Replay", 60),
            Action("replay", "Replay or pause", self.toggle, keys=("Ctrl+P",), tip=tip),
            while_open("replay-faster", "Replay faster", lambda: self.change_speed(1), "]"),
            while_open("replay-slower", "Replay slower", lambda: self.change_speed(-1), "["),
            while_open("replay-forward", "Skip forward", lambda: self.skip(0.5), "Shift+Right"),
            while_open("replay-back", "Skip back", lambda: self.skip(-0.5), "Shift+Left"),
            while_open("replay-end", "End replay", self.close, "Ctrl+Shift+P"),
        )

    @property
    def is_open(self) -> bool:
        return bool(self.playbacks)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    @property
    def bar(self) -> ReplayBar:
        return self._build()[0]

    @property
    def views(self) -> ReplayViews:
        return self._build()[1]

    def open(self) -> bool:
        """Paused at the start."""
        runs = self._wanted()
        reasons = [why_not(run) for run in runs] or [why_not(None)]
        if reason := next(filter(None, reasons), ""):
            self._shell.messages.say(reason)
            return False
        self.close()
        timeline = self._timing.timeline
        self._timeline_before = timeline.view_state()
        timeline.restore_view_state({})
        self._load(runs)
        self.position_ns = 0.0
        self.bar.show()
        self.seek(0)
        self.set_speed(self.wall_ns / 1e9 / USUAL_PLAY_S)
        self.opened.emit()
        self._shell.actions.refresh()
        return True

    def close(self) -> None:
        if not self.is_open:
            return
        self._timer.stop()
        timeline = self._timing.timeline
        playbacks = self.playbacks
        self.playbacks = {}
        self.bar.hide()
        self.views.clear()
        if timeline.plot.run and timeline.plot.run.key in playbacks:
            timeline.restore_view_state(self._timeline_before)
        self._shell.actions.refresh()

    def toggle(self) -> None:
        if self.is_open or self.open():
            self.set_playing(not self.playing)

    def set_playing(self, on: bool) -> None:
        if on and self.position_ns >= self.wall_ns:
            self.seek(0)
        self._ticked_s = time.perf_counter()
        if on:
            self._timer.start()
        else:
            self._timer.stop()
        self.bar.show_state(on, self.speed)

    def set_speed(self, wanted: float) -> None:
        self.speed = nearest_speed(self._speeds, wanted)
        self.views.fit_timeline(self.speed, self.wall_ns)
        self.bar.show_state(self.playing, self.speed)

    def change_speed(self, by: int) -> None:
        index = self._speeds.index(self.speed) + by
        self.set_speed(self._speeds[min(max(index, 0), len(self._speeds) - 1)])

    def skip(self, play_s: float) -> None:
        self.seek(self.position_ns + play_s * self.speed * 1e9)

    def seek(self, ns: float) -> None:
        self.position_ns = min(max(ns, 0.0), self.wall_ns)
        self.views.show(self.playbacks, round(self.position_ns))
        self.views.follow()
        clock = self._clock(round(self.position_ns))
        self.bar.show_position(self.position_ns / self.wall_ns, clock)

    def view_state(self) -> dict[str, Any]:
        if not self.is_open:
            return {}
        return {"position_ns": self.position_ns, "speed": self.speed, "playing": self.playing}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        """A replay that was playing starts over, and one that was paused rests at its instant."""
        ns = state.get("position_ns")
        speed = state.get("speed")
        if not (isinstance(ns, int | float) and isinstance(speed, int | float)):
            return
        if 0 <= ns < 1e18 and 0 < speed < 1e18 and self.open():
            playing = bool(state.get("playing"))
            self.seek(0 if playing else ns)
            self.set_speed(speed)
            self.set_playing(playing)

    def _build(self) -> tuple[ReplayBar, ReplayViews]:
        if self._parts is None:
            bar = ReplayBar()
            self._parts = bar, ReplayViews(self._outputs, self._timing)
            self._shell.window.centre_layout.addWidget(bar)
            bar.hide()
            bar.play_button.clicked.connect(self.toggle)
            bar.close_button.clicked.connect(self.close)
            bar.sought.connect(lambda share: self.seek(share * self.wall_ns))
            bar.speed_chosen.connect(self.set_speed)
            announcer().applied.connect(bar.set_theme)
        return self._parts

    def _wanted(self) -> list[BaseRun]:
        """Runs side by side race on one clock."""
        pair = self._outputs.side_by_side.runs
        current = self._shell.runs.current
        if pair and self._shell.tabs.current_name == ViewName.SIDE_BY_SIDE:
            return list(pair)
        return [current] if current else []

    def _load(self, runs: list[BaseRun]) -> None:
        self.playbacks = {run.key: Playback(run) for run in runs}
        self.wall_ns = max(playback.wall_ns for playback in self.playbacks.values())
        self._speeds = speeds(self.wall_ns, max(run.events.rounds for run in runs))
        self.bar.offer(self._speeds, self.wall_ns, self._clock(self.wall_ns))

    def _follow_runs(self) -> None:
        if not self.is_open:
            return
        runs = self._wanted()
        keys = {run.key for run in runs}
        if keys.isdisjoint(self.playbacks) or any(map(why_not, runs)):
            self.close()
            return
        if keys != set(self.playbacks):
            self._load(runs)
            self.set_speed(self.speed)
        self.seek(self.position_ns)

    def _make_way(self, busy: bool) -> None:
        """Animation would take processor time from whatever is being measured."""
        if busy and self.playing:
            self.set_playing(False)

    def _tick(self) -> None:
        before = self._ticked_s
        self._ticked_s = time.perf_counter()
        if not self.bar.scrubber.isSliderDown():
            self.skip(min(self._ticked_s - before, LONGEST_FRAME_S))
            if self.position_ns >= self.wall_ns:
                self.set_playing(False)

    def _clock(self, ns: int) -> str:
        unit, scale = unit_for(self.wall_ns)
        text = f"{ns / scale:,.3f} of {self.wall_ns / scale:,.3f} {unit}"
        playback = max(self.playbacks.values(), key=lambda each: each.wall_ns)
        if len(self.playbacks) == 1 and playback.run.steps > 1:
            text = f"step {playback.steps_at(ns):,} · {text}"
        return text
