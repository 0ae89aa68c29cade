"""The table of commands."""

import functools
import importlib
import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from clviz.cli.options import Command, declare
from clviz.model.errors import InputError, StoppedError, nearest
from clviz.model.guarding import guarding
from clviz.version import __version__

# Name: module and function. Only the command that is asked for is imported.
COMMANDS = {
    "window": "window:window",
    "devices": "lists:devices",
    "kernels": "lists:kernels",
    "studies": "study:studies",
    "capture": "capture:capture",
    "run": "run:run",
    "check": "check:check",
    "inspect": "inspect:inspect",
    "sweep": "sweep:sweep",
    "study": "study:study",
    "compare": "compare:compare",
    "limits": "limits:limits",
    "setup": "machines:setup",
    "relay": "machines:relay",
    "export": "export:export",
    "screenshot": "window:screenshot",
}
HELP = (
    "Profile OpenCL kernels and check their output. "
    "With no command, or with only a file, opens the window.\n\n"
    "Exit status: 0 ok or unchecked; 1 unsafe or corrupt; 2 bad input; "
    "3 the device, driver or kernel failed."
)
Verbose = Annotated[
    bool, typer.Option("--verbose", help="Log what the engine does, on standard error.")
]


def _with_verbose(command: Command) -> Command:
    @functools.wraps(command)
    def logged(verbose: bool, **values: Any) -> None:
        if verbose:
            from clviz.cli.terminal import show_log

            show_log()
        with guarding():
            try:
                command(**values)
            except KeyboardInterrupt:  # which some versions of click report as a failure
                raise typer.Exit(StoppedError.exit_status) from None

    by_name = inspect.Parameter.KEYWORD_ONLY
    flag = inspect.Parameter("verbose", by_name, default=False, annotation=Verbose)
    declare(logged, [*inspect.signature(command, eval_str=True).parameters.values(), flag])
    return logged


def _app(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        help=HELP, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(lambda: None)
    for name in names:
        module, function = COMMANDS[name].split(":")
        command = getattr(importlib.import_module(f"clviz.cli.{module}"), function)
        # What follows a captured program's name is that program's own.
        settings = {"allow_interspersed_args": name != "capture"}
        app.command(name, context_settings=settings, hidden=name == "relay")(_with_verbose(command))
    return app


def run_command(words: list[str]) -> None:
    if words[:1] == ["--verbose"] and len(words) > 1 and words[1] in COMMANDS:
        words = [words[1], "--verbose", *words[2:]]
    first = words[0] if words else ""
    if first == "--version":
        print(f"clviz {__version__}")
    elif first in ("-h", "--help"):
        _app(list(COMMANDS))(words, prog_name="clviz")
    elif first in COMMANDS:
        _app([first])(words, prog_name="clviz")
    else:
        from clviz.reader.library import built_ins

        if first.isalpha() and not Path(first).exists() and first not in built_ins():
            raise InputError(
                f"'{first}' is not a command, a file or a built-in kernel. "
                f"{nearest(first, COMMANDS)}"
            )
        _app(["window"])(["window", *words], prog_name="clviz")
