"""Installs this very clviz on a host, in an environment of its own and without Qt."""

import importlib.metadata
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from clviz.engine.remote import failures
from clviz.engine.remote.commands import over_ssh, set_command
from clviz.model.errors import LinkError, StoppedError
from clviz.model.machine import Machine
from clviz.model.paths import bundled
from clviz.version import __version__

FOLDER = f"~/.local/share/clviz/{__version__}"
_NOT_NEEDED = re.compile(r"pyside|pyqtgraph|.*\bextra\s*==", re.IGNORECASE)
# Its arguments are the folder, and then what pip is to install. The package comes as its input.
_SCRIPT = (
    'set -e; folder=$1; shift; python3 -c "import sys; sys.exit(sys.version_info < (3, 11) and '
    '\'clviz needs Python 3.11 or newer, as python3\')"; python3 -m venv "$folder"; '
    'site=$("$folder/bin/python" -c "import sysconfig; print(sysconfig.get_path(\'purelib\'))"); '
    'rm -rf "$site/clviz"; tar -xzf - -C "$site"; '
    '"$folder/bin/python" -m pip install --disable-pip-version-check "$@"'
)


def requirements() -> list[str]:
    declared = importlib.metadata.requires("clviz") or []
    return [each for each in declared if not _NOT_NEEDED.match(each)]


def _pack(file: IO[bytes]) -> None:
    """As a wheel lays it out, whether this is one or a checkout."""

    def unless_cached(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if "__pycache__" in entry.name else entry

    package = Path(__file__).resolve().parents[1]
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.add(package, "clviz", filter=unless_cached)
        for name in ("kernels", "resources"):
            if not (package / name).is_dir():
                archive.add(bundled(name), f"clviz/{name}", filter=unless_cached)
    file.seek(0)


def install_on(host: str, tell: Callable[[str], object], is_stopped: Callable[[], bool]) -> str:
    """Returns the command that starts it, which is now the host's."""
    command = over_ssh(host, ["sh", "-c", _SCRIPT, "sh", FOLDER, *requirements()])
    said = ""
    with tempfile.TemporaryFile() as package:
        _pack(package)
        with _started(command, package) as process:
            for line in process.stdout or ():
                said = f"{said}{line.decode(errors='replace')}"[-4000:]
                tell(failures.last_line(said))
                if is_stopped():
                    process.terminate()
    if is_stopped():
        raise StoppedError("Stopped.")
    if process.returncode == failures.SSH_FAILED:
        raise failures.unreached(Machine(host), said)
    if process.returncode:
        raise LinkError(f"Could not install clviz on {host}. It said:\n{said.strip()[-1000:]}")
    clviz = f"{FOLDER}/bin/python -P -m clviz"
    set_command(host, clviz)
    return clviz


def _started(command: list[str], package: IO[bytes]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command, stdin=package, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise failures.cannot_start(command[0], error) from None
