"""Writes what a command measured, so that a failed save costs nothing that was measured."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import typer

from clviz.cli.terminal import print_error
from clviz.model.errors import ClvizError, InputError, explained
from clviz.model.guarding import current_guard
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle

Writing = tuple[Path | None, Callable[[Path], None]]


@contextlib.contextmanager
def saving(bundle: Bundle, out: Path | None, *others: Writing) -> Iterator[None]:
    """Saves first. The block prints the results, and only then is a failure reported."""
    failures: list[ClvizError] = []
    run_file: Writing = (out, lambda path: save_bundle(path, bundle))
    for path, write in (run_file, *others):
        try:
            if path:
                current_guard().check(path)
                write(path)
        except (ClvizError, MemoryError) as error:
            failures.append(explained(error))
    whereabouts = _rescued(bundle) if failures else ""
    try:
        yield
    finally:
        if failures:
            # Not as JSON: standard output already holds the results, as one document.
            print_error(InputError(" ".join((*map(str, failures), whereabouts))), as_json=False)
    if failures:
        raise typer.Exit(InputError.exit_status)


def _rescued(bundle: Bundle) -> str:
    from clviz.store.recovery import keep_anywhere, keep_for_recovery

    if folder := keep_for_recovery(bundle):
        return f"Nothing is lost: the window's File, Recover unsaved work has it, from {folder}."
    if path := keep_anywhere(bundle):
        return f"Nothing is lost: the results are in {path}."
    return "There was no room for a copy either, so the printed results are all that there is."
