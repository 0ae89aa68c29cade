"""Installs this very clviz on a host, in an environment of its own and without Qt."""

import contextlib
import importlib.metadata
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from clviz.engine.remote import failures
from clviz.engine.remote.commands import over_ssh, set_command
from clviz.model.errors import LinkError, StoppedError
from clviz.model.machine import Machine
from clviz.model.paths import bundled
from clviz.version import __version__

FOLDER = f"~/.local/share/clviz/{__version__}"
_POLL_S = 0.1
_NOT_NEEDED = re.compile(r"pyside|pyqtgraph|.*\bextra\s*==", re.IGNORECASE)
# Its arguments are the folder, and then what pip is to install. The package comes as its input.
_SCRIPT = (
    'set -e; folder=$1; shift; python3 -c "import sys; sys.exit(sys.version_info < (3, 11) and '
    '\'clviz needs Python 3.11 or newer, as python3\')"; python3 -m venv "$folder"; '
    'site=$("$folder/bin/python" -c "import sysconfig; print(sysconfig.get_path(\'purelib\'))"); '
    'rm -rf "$site/clviz"; tar -xzf - -C "$site"; '
    '"$folder/bin/python" -m pip install --disable-pip-version-check --progress-bar off "$@"'
)


def requirements() -> list[str]:
    declared = importlib.metadata.requires("clviz") or []
    return [each for each in declared if not _NOT_NEEDED.match(each)]


def _pack(path: Path) -> None:
    """As a wheel lays it out, whether this is one or a checkout."""

    def unless_cached(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if "__pycache__" in entry.name else entry

    package = Path(__file__).resolve().parents[1]
    with tarfile.open(path, "w:gz") as archive:
        archive.add(package, "clviz", filter=unless_cached)
        for name in ("kernels", "resources"):
            if not (package / name).is_dir():
                archive.add(bundled(name), f"clviz/{name}", filter=unless_cached)


def install_on(host: str, tell: Callable[[str], object], is_stopped: Callable[[], bool]) -> str:
    """Returns the command that starts it, which is now the host's."""
    command = over_ssh(host, ["sh", "-c", _SCRIPT, "sh", FOLDER, *requirements()])
    with tempfile.TemporaryDirectory(prefix="clviz-install-") as folder:
        package = Path(folder, "package")
        transcript = Path(folder, "said")
        _pack(package)
        with _started(command, package, transcript) as process:
            while not _has_ended(process) and not is_stopped():
                news = failures.last_line(_said_in(transcript))
                tell(f"Installing on {host}: {news or 'starting'}")
            process.terminate()
        said = _said_in(transcript)
    if is_stopped():
        raise StoppedError("Stopped.")
    if process.returncode == failures.SSH_FAILED:
        raise failures.unreached(Machine(host), said)
    if process.returncode:
        raise LinkError(f"Could not install clviz on {host}. It said:\n{said.strip()[-1000:]}")
    clviz = f"{FOLDER}/bin/python -P -m clviz"
    set_command(host, clviz)
    return clviz


def _started(command: list[str], package: Path, transcript: Path) -> subprocess.Popen[bytes]:
    """What it says goes to a file, since a wait on a silent pipe would be deaf to Stop."""
    try:
        with package.open("rb") as stdin, transcript.open("wb") as stdout:
            return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=subprocess.STDOUT)
    except OSError as error:
        raise failures.cannot_start(command[0], error) from None


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_POLL_S)
    return process.returncode is not None


def _said_in(transcript: Path) -> str:
    return transcript.read_bytes()[-4000:].decode(errors="replace")
