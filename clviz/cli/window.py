"""The commands that load Qt: the window itself, and `clviz screenshot`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from clviz.cli.options import check_writable
from clviz.model.errors import InputError
from clviz.ui.preflight import open_window, require_qt


def window(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]", help="A kernel, manifest or run file.")
    ] = None,
) -> None:
    """Open the window (the default)."""
    raise typer.Exit(open_window(files or []))


def pixel_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,5})[x×]([0-9]{1,5})", text.strip().lower())
    if not match or not all(200 <= int(side) <= 8192 for side in match.groups()):
        raise InputError(
            f"The size cannot be '{text}'. Write it as 1366x768, with each side from 200 to 8192."
        )
    return int(match[1]), int(match[2])


def screenshot(
    files: Annotated[
        list[Path], typer.Argument(metavar="[FILE.clviz] OUT.png", show_default=False)
    ],
    size: Annotated[str, typer.Option(metavar="WxH")] = "1366x768",
    theme: Annotated[str, typer.Option(metavar="light|dark")] = "light",
    view: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="output, time, problems, code, tune, or a view such as heat-map."
        ),
    ] = None,
) -> None:
    """Save a picture of the window, on a run file or on a fresh example. Needs no display."""
    *sources, out = files
    if out.suffix.lower() != ".png":
        raise InputError(
            f"The last argument is the picture to write, and must end in .png, not '{out.name}'."
        )
    if theme not in ("light", "dark"):
        raise InputError(f"The theme cannot be '{theme}'. Choose from: light, dark.")
    check_writable(out)
    pixels = pixel_size(size)
    require_qt(offscreen=True)
    from clviz.ui.screenshot import take_screenshot

    take_screenshot(sources, out, pixels, theme, view)
