"""The Help menu."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from clviz.ui.shell.actions import Action
from clviz.ui.shell.controls import LOCKING, TIPS
from clviz.ui.workbench import Workbench
from clviz.version import __version__

ORDER = 90


def install(bench: Workbench) -> None:
    def tell(title: str, text: str, text_format: Qt.TextFormat = Qt.TextFormat.PlainText) -> None:
        box = QMessageBox(
            QMessageBox.Icon.NoIcon, title, text, QMessageBox.StandardButton.Close, bench.window
        )
        box.setTextFormat(text_format)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def locking() -> None:
        modes = "".join(f"<p><b>{name}</b><br>{meaning}</p>" for name, meaning in LOCKING.values())
        tell("What locking means", f"<p>{TIPS['locking']}</p>{modes}", Qt.TextFormat.RichText)

    def shortcuts() -> None:
        def column(*menus: str) -> str:
            rows = []
            for menu in menus:
                listed = [
                    a
                    for a, _ in bench.actions.table.values()
                    if a.keys and a.menu.partition("/")[0] == menu
                ]
                rows += [f"<tr><th align=left>{menu}</th></tr>"] + [
                    f"<tr><td>{'Export: ' * (a.menu == 'File/Export')}{a.text.removesuffix('...')}</td>"
                    f"<td style='padding: 0 24px 0 12px'>{', '.join(a.keys[:2])}</td></tr>"
                    for a in sorted(listed, key=lambda a: a.group)
                ]
            return f"<td><table style='white-space: nowrap'>{''.join(rows)}</table></td>"

        tell(
            "Keyboard shortcuts",
            f"<table><tr>{column('Run', 'File')}{column('View')}</tr></table>",
            Qt.TextFormat.RichText,
        )

    about = f"clviz {__version__}\n\nWhere did the time go, is the output right, and why?"
    bench.actions.add(
        Action("locking-help", "Help", "What locking means", locking, group=10),
        Action("shortcuts", "Help", "Keyboard shortcuts", shortcuts, ("F1",), group=10),
        Action("about", "Help", "About clviz", lambda: tell("About clviz", about), group=99),
    )
