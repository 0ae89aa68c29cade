"""Makes the picture in docs/presenting.md, from the example under Help.

python docs/figures/export.py
"""

import os
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from PySide6.QtGui import QImage

from clviz.ui.export.dialog import ExportDialog
from clviz.ui.screenshot import open_bench, settle

bench = open_bench()
try:
    bench.actions.trigger("example")
    settle(bench)
    bench.actions.trigger("export-plot")
    settle(bench)
    picture = (
        bench.window.findChild(ExportDialog)
        .grab()
        .toImage()
        .convertToFormat(QImage.Format.Format_RGB32)
    )
    picture.save(str(Path(__file__).resolve().parents[1] / "images" / "export.png"))
finally:
    bench.shut_down()
