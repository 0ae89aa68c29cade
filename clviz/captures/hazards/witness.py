"""What the searches for hazards share: one process's log, and the making of findings from it."""

import functools
from collections.abc import Sequence

from clviz.analysis.time.ordering import known_complete
from clviz.captures.log import ProcessLog
from clviz.captures.sites import Site, Sites, excerpt
from clviz.captures.sources import Sources
from clviz.captures.tapes import NoteKind
from clviz.model.base import Array
from clviz.model.finding import Finding, Severity

HOW_TO_GET_LINES = "To see the lines, build the program with -g, and have addr2line installed."


class Witness:
    """One process's calls, with when the host knew each to be complete and where it made them."""

    def __init__(self, process: ProcessLog, sources: Sources) -> None:
        self.process = process
        self.sources = sources
        self.log = process.log
        self.rows = process.log.rows
        self.notes = process.tapes.notes
        self.sites = Sites(self.notes[NoteKind.SITE])

    @functools.cached_property
    def known(self) -> Array:
        """For each row, the first row at which some thread had waited for it."""
        return known_complete(self.log)

    @functools.cached_property
    def uses(self) -> Array:
        """With our numbers for their rows, and in their order."""
        uses = self.process.tapes.uses.copy()
        rows = self.process.rows_of(uses["row"])
        uses["row"] = rows
        uses = uses[rows >= 0]
        ordered: Array = uses[uses["row"].argsort(kind="stable")]
        return ordered

    @property
    def unseen_commands(self) -> list[str]:
        """Extensions' functions that the program has asked for. They bypass every layer."""
        return sorted({note.text for note in self.notes[NoteKind.EXTENSION]})

    def site_of(self, row: int) -> Site:
        return self.sites.site(int(self.process.records["site"][row]))

    def finding(
        self,
        kind: str,
        severity: Severity,
        row: int,
        *,
        message: str,
        fix: str,
        count: int,
        places: Sequence[tuple[str, Site]],
        output: str | None = None,
    ) -> Finding:
        """`places` have captions, and the first is the one at fault."""
        placed = [site for _, site in places if site.file]
        file = placed[0].file if placed else None
        lines = [site.line for site in placed if site.file == file and site.line]
        if placed and not any(site.line for site in placed):
            fix = f"{fix} {HOW_TO_GET_LINES}".strip()
        return Finding(
            kind=kind,
            severity=severity,
            message=message,
            fix=fix,
            output=output,
            file=file,
            lines=tuple(dict.fromkeys(lines)),
            count=count,
            figures={"at_ns": int(self.rows["call_start"][row])},
            evidence=_evidence(places),
        )


def _evidence(places: Sequence[tuple[str, Site]]) -> str:
    """Places that lie close together share one excerpt."""
    sites = [site for _, site in places]
    captions = [f"{caption}, {site.at}" for caption, site in places]
    if sites and all(site.is_near(sites[0]) for site in sites):
        parts = [(". ".join(captions), excerpt(sites))]
    else:
        parts = [(caption, excerpt([site])) for caption, site in zip(captions, sites, strict=True)]
    return "\n\n".join(f"{caption}:\n{lines}" if lines else caption for caption, lines in parts)
