"""The words of the Check tab, as rich text. Whatever came from a user's file is escaped."""

from html import escape

from clviz.jobs.check import probe_module
from clviz.model.check import PROBES, STATE_WORDS, Cell, Fault
from clviz.ui.theme import VERDICT_SYMBOLS, Theme

NOTE_SYMBOL = "•"
NOT_PROOF = (
    "Other inputs, sizes or devices may still show a fault. Check cannot see a wrong formula: "
    "for that, name a file under Expected in the Launch tab, and press Run."
)


def purpose(probe: str) -> str:
    return str(probe_module(probe).PURPOSE)


def fault_title(fault: Fault) -> str:
    finding = fault.finding
    lines = f", line{'s' * (len(finding.lines) > 1)} {', '.join(map(str, finding.lines))}" if finding.lines else ""
    if finding.severity == "note":
        return f"{NOTE_SYMBOL} Note: {finding.kind}{lines}"
    return f"{VERDICT_SYMBOLS[finding.severity]} {finding.kind.replace('-', ' ').capitalize()}{lines}"


def fault_html(fault: Fault, theme: Theme) -> str:
    """A link's address is the index of its place."""
    finding = fault.finding
    parts = [f"<p><b>{escape(finding.message)}</b></p>"]
    for index, place in enumerate(fault.places):
        link = f'<a href="#{index}" style="color: {theme.accent}">{escape(place.file)}:{place.line}</a>'
        action = f'<span style="color: {theme.muted}">{escape(place.action)}</span>'
        parts.append(f'<p style="margin: 2px 0">{link} {action}<br><code>{escape(place.text[:200])}</code></p>')
    if finding.fix:
        parts.append(f"<p><b>Fix.</b> {escape(finding.fix)}</p>")
    parts += [
        f'<p style="color: {theme.muted}; margin: 4px 0">{escape(line)}</p>' for line in finding.evidence.splitlines()
    ]
    return "".join(parts)


def cell_html(cell: Cell, theme: Theme) -> str:
    return (
        f"<p><b>{PROBES[cell.probe]}, {escape(cell.device)}: {STATE_WORDS[cell.state].lower()}</b></p>"
        f'<p>{escape(cell.detail)}</p><p style="color: {theme.muted}">{purpose(cell.probe)}</p>'
    )


def overview_html(cells: tuple[Cell, ...], theme: Theme) -> str:
    """What was tried, which is all that a clean result means."""
    ordered = sorted(cells, key=lambda cell: cell.state != "untested")
    parts = []
    for cell in {(cell.probe, cell.detail): cell for cell in ordered if cell.state != "needless"}.values():
        title = PROBES[cell.probe] + " (not tested)" * (cell.state == "untested")
        parts.append(f'<p style="margin: 3px 0"><b>{title}.</b> {escape(cell.detail)}</p>')
    return "".join(parts) + f'<p style="color: {theme.muted}">{NOT_PROOF}</p>'
