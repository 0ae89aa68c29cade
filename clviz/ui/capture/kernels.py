"""The kernels that a captured program launched, the costliest first, each beside its source."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QSplitter,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from clviz.captures.result import Capture
from clviz.model.kept import KeptLaunch
from clviz.model.units import duration
from clviz.reader.kept import kernel_lines
from clviz.ui.code.listing import CodeListing
from clviz.ui.theme import announcer
from clviz.ui.widgets import ElidingLabel, having, tip


class KernelsPanel(QSplitter):
    """Its buttons act on the chosen kernel's first kept launch, or else on its first launch."""

    open_wanted = Signal(object, str, object)  # the capture, a kernel, and a launch's number
    save_wanted = Signal(object, object)  # the capture, and a KeptLaunch

    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self._capture: Capture | None = None
        self.table = having(QTreeWidget(), rootIsDecorated=False, objectName="flush")
        self.table.setAccessibleName("Kernels")
        self.table.setHeaderLabels(["Kernel", "Launches", "Time"])
        header = self.table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.listing = CodeListing()
        self.about = ElidingLabel(muted=True)
        self.open_button = QPushButton("Open this launch")
        self.open_button.setToolTip("Edit the kernel, and run it on the data that it had")
        self.save_button = QPushButton("Save as a manifest...")
        self.save_button.setToolTip("With its source and data files, in a folder of yours")
        self._lay_out()
        self.table.currentItemChanged.connect(self._show_kernel)
        self.table.itemActivated.connect(self.open_button.click)
        self.open_button.clicked.connect(self._ask_to_open)
        self.save_button.clicked.connect(lambda: self.save_wanted.emit(self._capture, self._kept()))
        announcer().applied.connect(self.listing.set_theme)

    def _lay_out(self) -> None:
        row = having(QHBoxLayout(), spacing=6)
        row.setContentsMargins(10, 4, 8, 4)
        row.addWidget(self.about, 1)
        row.addWidget(self.save_button)
        row.addWidget(self.open_button)
        right = QWidget()
        column = having(QVBoxLayout(right), spacing=0)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row)
        column.addWidget(self.listing, 1)
        self.addWidget(self.table)
        self.addWidget(right)
        self.setSizes([3_300, 6_700])

    @property
    def kernel(self) -> str:
        item = self.table.currentItem()
        return item.text(0) if item else ""

    def show_capture(self, capture: Capture | None) -> None:
        chosen = self.kernel
        self._capture = capture
        self.table.clear()
        kernels = capture.timing.kernels if capture else ()
        is_timed = capture is not None and capture.timing.device_timed
        self.table.setColumnHidden(2, not is_timed)
        for kernel in sorted(kernels, key=lambda each: (-each.total_ms, -each.launches)):
            item = QTreeWidgetItem([kernel.name, f"{kernel.launches:,}", duration(kernel.total_ms)])
            for column in (1, 2):
                right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                item.setTextAlignment(column, right)
                self.table.headerItem().setTextAlignment(column, right)
            self.table.addTopLevelItem(item)
            if kernel.name == chosen or not self.kernel:
                self.table.setCurrentItem(item)
        self._show_kernel()

    def _kept(self) -> KeptLaunch | None:
        return self._capture.kept_launch(self.kernel) if self._capture else None

    def _ask_to_open(self) -> None:
        kept = self._kept()
        self.open_wanted.emit(self._capture, self.kernel, kept.number if kept else 1)

    def _show_kernel(self) -> None:
        capture = self._capture
        kept = self._kept()
        source = capture.source_of(self.kernel) if capture else None
        text = source.text if source else ""
        self.listing.show_text(f"{self.kernel}.cl", text, kernel_lines(self.kernel, text)[:1])
        about = self._about(source is not None, kept)
        self.about.setText(about)
        self.about.setToolTip(tip(about))
        self.save_button.setVisible(kept is not None and not kept.obstacle)
        has_ended = capture is not None and not capture.running
        self.open_button.setEnabled(
            has_ended and bool(self.kernel) and not (kept and kept.obstacle)
        )

    def _about(self, has_source: bool, kept: KeptLaunch | None) -> str:
        capture = self._capture
        if capture is None:
            return "Capture a program to see its kernels."
        if capture.running:
            return "The source appears when the program ends."
        if not self.kernel:
            return "The program launched no kernel."
        if kept and kept.obstacle:
            return f"It cannot be opened: {kept.obstacle}."
        if kept:
            return f"Launch {kept.number:,} was kept."
        if has_source:
            return "No launch was kept."
        return "It came from a binary. If that is the program's cache, keeping gets its source."
