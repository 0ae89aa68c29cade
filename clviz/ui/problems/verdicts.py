"""What the banner says, and the ways from it to a bad sample, the evidence and the fix."""

from collections.abc import Callable, Sequence

from clviz.analysis.explain import brief, first_blank, first_nan_of_the_kernel, safe_spec, tone_of
from clviz.checks.report import Report
from clviz.model.finding import VERDICT_SYMBOLS, Verdict
from clviz.model.run import BaseRun, Run
from clviz.ui.output.sheet import Sample
from clviz.ui.output.views import OutputViews
from clviz.ui.problems.catalogue import Catalogue
from clviz.ui.problems.second_runs import SecondRuns
from clviz.ui.problems.workspace import ProblemsWorkspace
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.banner import READY, Notice, Offer
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import ViewName, WorkspaceName

# A single run's verdict over these views would mislead.
OWN_VERDICTS = (ViewName.SWEEP, ViewName.STUDY)
SAMPLE_VIEWS = (
    ViewName.TRACES,
    ViewName.HEAT_MAP,
    ViewName.PICTURE,
    ViewName.RASTER,
    ViewName.DIFFERENCE,
)
CHECK_WORKSPACES = (WorkspaceName.PROBLEMS, WorkspaceName.CODE)
ASIDE = {
    "ok": "gave the right output",
    "unsafe": "was unsafe",
    "corrupt": "gave corrupt output",
    "unchecked": "ran with no reference",
}


def _subject(run: BaseRun) -> str:
    return run.name or f"{run.subject} on {run.device_label}"


def _word(verdict: Verdict) -> str:
    return f"{VERDICT_SYMBOLS[verdict]} {verdict.upper()}"


def _check_notice(report: Report) -> Notice:
    """These probes cannot show a kernel to be right, so they never say OK."""
    faults = [finding for finding in report.findings if finding.severity != "note"]
    if not faults:
        return Notice("CHECK", f"{report.program.name}: {report.headline}")
    sentence = f"Check of {report.program.name}: {faults[0].message}"
    return Notice(_word(report.verdict), sentence, report.verdict, (Offer.WHY,))


class Verdicts:
    """Keeps the banner on the selected run, or on a check that stands apart from any run."""

    def __init__(
        self,
        shell: Shell,
        outputs: OutputViews,
        catalogue: Catalogue,
        problems: ProblemsWorkspace,
        second_runs: SecondRuns,
        capture_offers: Callable[[], Sequence[Offer]],
    ) -> None:
        self._capture_offers = capture_offers
        self._shell = shell
        self._outputs = outputs
        self._catalogue = catalogue
        self._problems = problems
        self._second_runs = second_runs
        self._banner = shell.window.banner
        self._runs = shell.runs
        self._sample: Sample | None = None
        self._kernel = shell.choices.kernel
        self._other_kernel = False
        shell.runs.current_changed.connect(self._run_changed)
        shell.runs.removed.connect(self._redraw_if_changed)
        shell.tabs.view_changed.connect(self._redraw_if_changed)
        catalogue.changed.connect(self._redraw_if_changed)
        shell.choices.changed.connect(self._choices_changed)
        shell.worker.busy_changed.connect(self._busy_changed)
        outputs.sample_chosen.connect(self._sample_chosen)
        buttons = self._banner.buttons
        buttons[Offer.SHOW].clicked.connect(self._show_blank)
        buttons[Offer.WHY].clicked.connect(self._explain)
        buttons[Offer.FIX].clicked.connect(lambda: shell.tabs.show_view(ViewName.HOST_CODE))
        shell.actions.add(
            MenuGroup("View", 20),
            Action(
                "next-bad",
                "Next bad sample",
                lambda: self._next(1),
                keys=("F8", "N"),
                enabled=self._has_bad_samples,
            ),
            Action(
                "previous-bad",
                "Previous bad sample",
                lambda: self._next(-1),
                keys=("Shift+F8", "Shift+N"),
                enabled=self._has_bad_samples,
            ),
            Action(
                "why", "Why?", self._explain, keys=("Ctrl+/",), enabled=lambda: self._runs.current
            ),
        )

    def _has_bad_samples(self) -> bool:
        run = self._runs.current
        return bool(run and (run.damage or first_blank(run)))

    def _lone_report(self) -> Report | None:
        """Where the window shows it, or has nothing else to show."""
        in_view = self._shell.tabs.current_workspace in CHECK_WORKSPACES
        if self._catalogue.stands_alone and (in_view or self._runs.current is None):
            return self._catalogue.report
        return None

    def _notice(self) -> Notice:
        run = self._runs.current
        if report := self._lone_report():
            return _check_notice(report)
        if run is None:
            return READY
        if run.running:
            return Notice("RUNNING", f"{_subject(run)}: {run.settings}.")
        if self._other_kernel or self._shell.tabs.current_name in OWN_VERDICTS:
            return Notice("SELECTED RUN", f"{_subject(run)} {ASIDE[run.verdict]}{run.marks}.")
        return self._verdict(run)

    def _verdict(self, run: BaseRun) -> Notice:
        tone = tone_of(run)
        word = f"{VERDICT_SYMBOLS[tone]} {run.verdict.upper()}"
        sentence = brief(run)
        offers = [Offer.WHY, *self._capture_offers()]
        seems_sound = run.verdict in ("ok", "unchecked")
        faults = self._catalogue.faults if self._catalogue.run is run else []
        if blank := first_blank(run):
            if run.records and blank.item is not None:
                offers.append(Offer.SHOW)
            if first_nan_of_the_kernel(run):
                offers.append(Offer.FIND_LINE)
        elif seems_sound and faults:
            tone = "unsafe"
            finder = "Check" if faults[0].fault else "Inspect"
            sentence = f"This run shows no fault, but {finder} found one: {faults[0].title}."
        else:
            offers += self._second_runs.offers(run)
        if safe_spec(run):
            offers.append(Offer.FIX)
        notes = run.plan.notes if isinstance(run, Run) else ()
        more = "\n".join(dict.fromkeys((sentence, run.checked, *notes)))
        return Notice(word + run.marks, sentence, tone, tuple(offers), more)

    def _redraw(self) -> None:
        self._banner.show_notice(self._notice())

    def _redraw_if_changed(self) -> None:
        """An error, or the answer in the second line, outlasts what does not concern it."""
        notice = self._notice()
        if self._banner.has_error:
            self._banner.notice = notice
        elif notice != self._banner.notice:
            self._banner.show_notice(notice)

    def _run_changed(self) -> None:
        self._sample = None
        if self._outputs.selection.marked:
            self._outputs.mark_items(())
        self._other_kernel = False
        self._redraw()

    def _choices_changed(self) -> None:
        """An error was about the earlier settings, and a verdict perhaps about another kernel."""
        kernel = self._shell.choices.kernel
        changed = self._kernel != kernel
        self._kernel = kernel
        if changed:
            run = self._runs.current
            self._other_kernel = isinstance(run, Run) and not self._shell.choices.has_kernel_of(run)
        if changed or self._banner.has_error:
            self._redraw()

    def _busy_changed(self, busy: bool) -> None:
        if busy and self._banner.has_error:
            self._redraw()

    def _next(self, direction: int) -> None:
        if self._shell.tabs.current_name not in SAMPLE_VIEWS:
            self._shell.tabs.show_view(ViewName.TRACES)
        self._outputs.next_bad(direction)

    def _sample_chosen(self, sample: Sample) -> None:
        self._runs.choose(sample.run_key)  # side by side shows two runs
        self._sample = sample

    def _show_blank(self) -> None:
        run = self._runs.current
        if run and (blank := first_blank(run)):
            self._problems.show_samples(blank)

    def _explain(self) -> None:
        if self._lone_report() is None:
            self._catalogue.return_to_run()
        self._problems.explain(self._sample if self._catalogue.run else None)
