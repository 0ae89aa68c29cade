"""The roofline, beside what was measured of the device."""

from PySide6.QtWidgets import (
    QHeaderView,
    QSplitter,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from clviz.analysis.time.limits_table import disturbance, limit_rows, provenance
from clviz.analysis.time.roofline import place, why_unplaced
from clviz.model.limits import DeviceLimits
from clviz.model.run import Run
from clviz.ui.time.diagnosis.shown import ShownDiagnosis
from clviz.ui.time.roofline import RooflinePlot
from clviz.ui.widgets import having, inset, label, tip

ONE_KERNEL = "A roofline is about one kernel. Open a kept launch to place it."
LIMITS_ELSEWHERE = "This run was saved without its device's limits, and the device is not here."


class LimitsTable(QWidget):
    """What was measured of a device, with when and how."""

    def __init__(self) -> None:
        super().__init__()
        self.tree = QTreeWidget()
        self.tree.setRootIsDecorated(False)
        self.tree.setAccessibleName("Device limits")
        self.tree.setHeaderLabels(["", "Limit", "Measured"])
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.note = label(wrap=True, muted=True)
        inset(self.note, 6, 2)
        self._limits: DeviceLimits | None = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.tree, 1)
        layout.addWidget(self.note)

    def show_limits(self, limits: DeviceLimits | None) -> None:
        if limits != self._limits:
            self._limits = limits
            self._fill()

    def _fill(self) -> None:
        limits = self._limits
        section = ""
        self.tree.clear()
        if limits is None:
            return
        self.note.setText(f"{limits.device_label}. {provenance(limits)} {disturbance(limits)}")
        for row in limit_rows(limits):
            heading = "" if row.section == section else f"{row.section}  "
            section = row.section
            item = QTreeWidgetItem([heading, f"{row.name}  ", row.value])
            for column in range(3):
                item.setToolTip(column, tip(row.meaning))
            self.tree.addTopLevelItem(item)


class LimitsPage(QSplitter):
    """The selected run under its device's ceilings, with one sentence on where it stands."""

    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.roofline = RooflinePlot()
        self.table = LimitsTable()
        self.caption = label(wrap=True, selectable=True)
        inset(self.caption, 12, 3)
        page = having(QWidget(), objectName="sheet")
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.roofline, 1)
        column.addWidget(self.caption)
        self.addWidget(page)
        self.addWidget(self.table)
        self.setSizes([6_000, 4_000])

    def show_state(self, shown: ShownDiagnosis) -> None:
        run = shown.run
        limits = shown.limits
        if not isinstance(run, Run | None):
            self.table.setVisible(False)
            self.roofline.show_runs(None, None)
            self.roofline.set_empty_text(ONE_KERNEL)
            self.caption.setVisible(False)
            return
        if run and run.running:  # drawing would take time from the run that is being measured
            self.caption.setText(why_unplaced(run))
            return
        self.table.show_limits(limits)
        self.table.setVisible(limits is not None)
        self.roofline.show_runs(
            limits, run, [each for each in shown.others if isinstance(each, Run)]
        )
        if limits is None and shown.device and not shown.device_here:
            self.roofline.set_empty_text(LIMITS_ELSEWHERE)
        if run is None:
            text = "Press Run to place a run."
        elif placement := place(run):
            text = placement.text
        else:
            text = why_unplaced(run)
        if limits and limits.disturbed:
            text += " The ceilings were measured on a busy machine."
        self.caption.setText(text)
        self.caption.setVisible(limits is not None)
