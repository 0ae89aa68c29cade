"""`--host` and `--via`, `clviz setup`, and the command that runs at the far end."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Annotated

from clviz.cli.options import flag
from clviz.cli.terminal import say, watching
from clviz.engine.client import Engine
from clviz.model.errors import InputError
from clviz.model.machine import Machine
from clviz.runs.progress import Progress, Watcher

Host = Annotated[str | None, flag("--host", "NAME", "Run on this machine, through ssh.")]
Via = Annotated[
    str | None, flag("--via", "'COMMAND'", "Run through a command, such as 'srun --gres=gpu:1'.")
]
FarCommand = Annotated[
    str | None, flag("--command", "'COMMAND'", "Install nothing: this starts clviz there.")
]


@contextlib.contextmanager
def engine_on(host: str | None, via: str | None) -> Iterator[tuple[Engine, Watcher]]:
    """With progress shown, and Ctrl-C as Stop."""
    with Engine(machines=[Machine.of(host, via)]) as engine, watching(engine.stop) as watcher:
        engine.on_waiting = lambda text: watcher(Progress(text))
        yield engine, watcher


def flags_for(host: str | None, via: str | None) -> list[str]:
    """For a suggested command that should run on the same machine."""
    given = {"--host": host, "--via": via}
    return [word for name, value in given.items() if value for word in (name, value)]


def setup(host: Host = None, command: FarCommand = None) -> None:
    """Install this clviz on another machine, in your home folder there."""
    from clviz.engine.remote.commands import set_command, settings_path
    from clviz.machines.installing import install_on

    name = Machine.of(host).host
    if not name:
        raise InputError("Name the machine with --host.")
    if command:
        set_command(name, command)
    else:
        stop = threading.Event()
        with watching(stop) as watcher:
            command = install_on(name, lambda text: watcher(Progress(text)), stop.is_set)
    say(f"{name} starts clviz with: {command}")
    say(f"That is kept in {settings_path()}.")
    say(f"Next: clviz devices --host {name}")


def relay() -> None:
    """Serve another machine's clviz. --host and --via start this."""
    from clviz.machines.relay import serve

    serve()
