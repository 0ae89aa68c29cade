"""Words a link's failure, from its command's exit status and what ssh or Slurm printed."""

import re

from clviz.model.errors import LinkError, SetUpError
from clviz.model.machine import Machine
from clviz.model.shell_words import joined_words
from clviz.version import __version__

SSH_FAILED = 255
NOT_FOUND = (126, 127)
# What ssh prints, and what to do about it.
_SSH_ADVICE = {
    "IDENTIFICATION HAS CHANGED": "Its host key has changed. Ask its administrator why.",
    "Host key verification failed": "Its host key is not known. Run {ssh} once, and check the key.",
    "Permission denied": "It refused your key. Check that {ssh} works with no password: add the "
    "key to your agent, or share a login through ControlMaster.",
    "Could not resolve": "Check the name, and ~/.ssh/config.",
}
_TIME_LIMIT = "TIME LIMIT"
# A login or a scheduler may miss other things, so the line must also name what starts clviz.
_NO_CLVIZ = re.compile(
    r"(clviz|python)\S*:? .*(No such file or directory|not found)|No module named|is not a command"
)


def last_line(said: str) -> str:
    return said.strip().rpartition("\n")[2].strip()[:300]


def _quoting(said: str) -> str:
    return f' It said: "{last_line(said)}"' if said.strip() else ""


def _mending(machine: Machine) -> str:
    if not machine.host:
        return f"{machine.label} must be able to run this same Python, with clviz {__version__}."
    command = joined_words(["clviz", "setup", "--host", machine.host])
    return f"To install this version there, run: {command}"


def other_version(machine: Machine, version: str) -> LinkError:
    return SetUpError(
        f"{machine.label} has clviz {version:.40}, and this is {__version__}. {_mending(machine)}"
    )


def cannot_start(command: str, error: OSError) -> LinkError:
    advice = " Install OpenSSH's client." if command == "ssh" else ""
    return LinkError(f"Cannot start {command}: {error.strerror}.{advice}")


def unreached(machine: Machine, said: str) -> LinkError:
    ssh = joined_words(["ssh", machine.host])
    known = (advice for words, advice in _SSH_ADVICE.items() if words in said)
    advice = next(known, "Check that {ssh} works.").format(ssh=f"`{ssh}`")
    return LinkError(f"Cannot reach {machine.host}. {advice}{_quoting(said)}")


def never_greeted(machine: Machine, status: int, said: str) -> LinkError:
    if machine.host and status == SSH_FAILED:
        return unreached(machine, said)
    is_via_missing = bool(machine.via) and f"{machine.via[0]}: not found" in said
    if not is_via_missing and (status in NOT_FOUND or _NO_CLVIZ.search(said)):
        return SetUpError(
            f"{machine.label} has no clviz {__version__}.{_quoting(said)} {_mending(machine)}"
        )
    return LinkError(f"clviz did not start on {machine.label}.{_quoting(said)}")


def lost(machine: Machine, said: str) -> LinkError:
    if _TIME_LIMIT in said:
        return LinkError(
            f"The job on {machine.label} reached its time limit. Ask the scheduler for longer."
        )
    return LinkError(f"The link to {machine.label} was lost.{_quoting(said)}")


def garbled(label: str, why: object) -> LinkError:
    return LinkError(f"{label} sent something that clviz cannot read ({why!s:.200}).")
