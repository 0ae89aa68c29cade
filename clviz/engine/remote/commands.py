"""The command that reaches a machine, and the file in which users set each host's clviz."""

import shlex
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

from clviz.model.errors import InputError
from clviz.model.machine import Machine, command_words
from clviz.model.paths import atomic_write, config_dir

# A forwarding in the user's config would open a port, and a command there would displace ours.
SSH = ("ssh", "-T", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "--")
_THIS_CLVIZ = (
    "import sys; sys.path.append(sys.argv.pop(1)); from clviz.cli.main import main; main()"
)
# With no terminal, the end of a connection signals nothing, and a job would stay in its queue. So
# a second process writes a byte to the link each second, and ends the job once it cannot.
_TENDED = (
    'exec 3<&0; "$@" <&3 & job=$!; '
    "(trap '' PIPE; while kill -0 $job 2>/dev/null; do printf '\\0' >&2 || kill $job; sleep 1; "
    "done) </dev/null >/dev/null & wait $job"
)


def settings_path() -> Path:
    return config_dir() / "machines.toml"


def _settings_text() -> str:
    path = settings_path()
    try:
        return path.read_text(encoding="utf-8-sig") if path.exists() else ""
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def command_of(host: str) -> str:
    """What starts clviz there."""
    try:
        entry = tomllib.loads(_settings_text()).get(host, {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{settings_path()} is not valid TOML: {error}.") from None
    command = entry.get("command", "clviz") if isinstance(entry, dict) else None
    if not isinstance(command, str) or not command.strip():
        raise InputError(f'In {settings_path()}, ["{host}"] needs a line like: command = "clviz"')
    return command


def set_command(host: str, command: str) -> None:
    """The rest of the file stays as the user wrote it."""
    import tomlkit  # late, to keep start-up short

    if not command_words(command, "The command"):
        raise InputError("The command is empty.")
    command_of(host)  # refuses a file that cannot be read, and so would be lost
    document = tomlkit.parse(_settings_text())
    document.setdefault(host, tomlkit.table())["command"] = command
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(settings_path()) as file:
        file.write(tomlkit.dumps(document).encode())


def _quoted(word: str) -> str:
    """All is text to the far shell, but for a leading ~/."""
    if word.startswith("~/"):
        return f"~/{shlex.quote(word[2:])}"
    return shlex.quote(word)


def over_ssh(host: str, words: Sequence[str]) -> list[str]:
    return [*SSH, host, " ".join(["exec", *map(_quoted, words)])]


def relay_command(machine: Machine) -> list[str]:
    if not machine.host:
        package_folder = str(Path(__file__).resolve().parents[3])
        return [*machine.via, sys.executable, "-P", "-c", _THIS_CLVIZ, package_folder, "relay"]
    words = [*command_words(command_of(machine.host), f"The command for {machine.host}"), "relay"]
    if machine.via:
        words = ["sh", "-c", _TENDED, "sh", *machine.via, *words]
    return over_ssh(machine.host, words)
