"""Compiles clviz's C on first use, so that installing clviz needs no compiler."""

import functools
import hashlib
import logging
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import platformdirs

from clviz.model.errors import CompilerError
from clviz.model.shell_words import split_words

logger = logging.getLogger(__name__)

FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-g", "-shared", "-fPIC", "-pthread")
LIBRARIES = ("-ldl",)


def compiler() -> list[str]:
    """The command in `CC`, or else the system's."""
    command = split_words(os.environ.get("CC", "")) or [shutil.which("cc") or "gcc"]
    if not shutil.which(command[0]):
        raise CompilerError(
            f"There is no C compiler: '{command[0]}' was not found. Install one (on Debian, gcc "
            "and libc6-dev), or name one in the variable CC."
        )
    return command


@functools.cache
def _spare() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="clviz-native-", ignore_cleanup_errors=True)


def cache_folder() -> Path:
    """The user's cache or, where that is read-only, a folder that goes with this process."""
    folder = platformdirs.user_cache_path("clviz") / "native"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return Path(_spare().name)
    return folder if os.access(folder, os.W_OK) else Path(_spare().name)


def compiled(name: str, *more_flags: str) -> Path:
    """The shared library that the C files in this package's folder `name` make."""
    folder = Path(__file__).with_name(name)
    files = sorted(path for path in folder.iterdir() if path.is_file())
    command = [*compiler(), *FLAGS, *more_flags]
    # Machines of different kinds may share one home.
    digest = hashlib.sha256(repr((command, platform.machine(), platform.libc_ver())).encode())
    for path in files:
        digest.update(path.read_bytes())
    library = cache_folder() / f"libclviz-{name}-{digest.hexdigest()[:16]}.so"
    if not library.exists():
        _compile([*command, *(str(path) for path in files if path.suffix == ".c")], library)
    return library


def compiled_program(source: Path, *linking: str) -> Path:
    """With debug information. It is small, so it is made afresh each time."""
    program = cache_folder() / source.stem
    _compile([*compiler(), "-g", str(source), *linking], program)
    return program


def _compile(command: list[str], library: Path) -> None:
    """By way of another name, because a second process may be about to load the library."""
    logger.debug("Compiling %s", library)
    try:
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            made = Path(scratch, library.name)
            subprocess.run(
                [*command, "-o", str(made), *LIBRARIES],
                check=True,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
            made.replace(library)
    except subprocess.CalledProcessError as error:
        said = error.stderr.strip()[-1000:]
        raise CompilerError(f"The C compiler '{command[0]}' failed:\n{said}") from error
    except OSError as error:
        raise CompilerError(f"Cannot compile into {library.parent}: {error.strerror}.") from error
