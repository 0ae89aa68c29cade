"""A real sshd on the loopback address, with keys of its own, and an ssh that knows of it."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
# What the far side's programs need of the tests' own surroundings.
PASSED_ON = ("POCL_CACHE_DIR", "OCL_ICD_VENDORS", "XDG_CACHE_HOME", "LD_LIBRARY_PATH")


@dataclass
class Server:
    folder: Path
    port: int
    pid: int

    def processes(self):
        """All that has been started through it, orphans too."""
        found = []
        for process in psutil.process_iter():
            try:
                if process.environ().get("FAR_SIDE") == str(self.folder):
                    found.append(process)
            except psutil.Error:
                continue
        return found

    def becomes_empty(self, timeout_s=20):
        return eventually(lambda: not self.processes(), timeout_s)

    def cut_links(self):
        for process in psutil.Process(self.pid).children(recursive=True):
            if process.name().startswith("sshd"):
                process.kill()


def eventually(holds, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.05)
    return bool(holds())


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_configs(folder, port):
    for key in ("host_key", "user_key", "wrong_key"):
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
        subprocess.run(command, check=True)
    (folder / "bin").mkdir()
    (folder / "far").mkdir()
    script(folder / "far/clviz", f'PYTHONPATH="{ROOT}" exec "{sys.executable}" -P -m clviz "$@"')
    script(folder / "bin/ssh", f'exec "{shutil.which("ssh")}" -F "{folder}/ssh_config" "$@"')
    far = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    far |= {"FAR_SIDE": folder, "PATH": f"{folder}/far:/usr/bin:/bin"}
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nPidFile none\n"
        f"AuthorizedKeysFile {folder}/user_key.pub\nStrictModes no\nUsePAM no\n"
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f"SetEnv {' '.join(f'{name}={value}' for name, value in far.items())}\n"
    )
    (folder / "known_hosts").write_text(f"far {(folder / 'host_key.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f"Host refusing\n  IdentityFile {folder}/wrong_key\n"
        "Host stranger\n  HostKeyAlias stranger\n"
        f"Host * !refusing\n  IdentityFile {folder}/user_key\n"
        f"Host *\n  HostName 127.0.0.1\n  Port {port}\n  User {getpass.getuser()}\n"
        f"  HostKeyAlias far\n  UserKnownHostsFile {folder}/known_hosts\n  IdentitiesOnly yes\n"
    )


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    program = shutil.which("sshd", path="/usr/sbin:/usr/bin")
    assert program, "These tests need OpenSSH's server. On Debian: apt install openssh-server."
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    folder = tmp_path_factory.mktemp("sshd")
    port = _free_port()
    write_configs(folder, port)
    command = [program, "-D", "-f", folder / "sshd_config", "-E", folder / "log"]
    with subprocess.Popen(command) as process:
        assert eventually(lambda: _is_listening(port)), (folder / "log").read_text()
        yield Server(folder, port, process.pid)
        process.terminate()


@pytest.fixture
def far(sshd, monkeypatch):
    """Any host's name leads to the server, but "refusing" has a wrong key and "stranger" is new."""
    monkeypatch.setenv("PATH", f"{sshd.folder}/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("DISPLAY", raising=False)
    yield sshd
    assert sshd.becomes_empty(), [each.cmdline() for each in sshd.processes()]
