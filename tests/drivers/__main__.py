"""The device tests, on every device of every driver: python -m tests.drivers [FOLDER ...]

Each FOLDER holds the .icd files of drivers that are not installed for the whole system.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from clviz.engine.client import Engine
from clviz.model.device import Device

TESTS = Path(__file__).with_name("test_device.py")
ROOT = Path(__file__).parents[2]


def devices(folders: list[str]) -> dict[str, tuple[Device, dict[str, str]]]:
    """By key, each with the environment in which it is seen."""
    found = {}
    environments = [{"OCL_ICD_VENDORS": str(Path(folder).absolute())} for folder in folders]
    for environment in ({}, *environments):
        with Engine(environment) as engine:
            for device in engine.devices():
                if device.kind != "simulator":
                    found.setdefault(device.key, (device, environment))
    return found


def outcomes(device: Device, environment: dict[str, str]) -> dict[str, list[str]]:
    """The names of the tests, by what came of them."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            f"--junitxml={report}",
            TESTS,
        ]
        variables = os.environ | environment | {"CLVIZ_TEST_DEVICE": device.key}
        subprocess.run(command, env=variables, cwd=ROOT)
        if not report.exists():
            return {"passed": [], "skipped": [], "failed": ["pytest itself"]}
        cases = list(ElementTree.parse(report).iter("testcase"))
    names: dict[str, list[str]] = {"passed": [], "skipped": [], "failed": []}
    for case in cases:
        tags = {child.tag for child in case}
        outcome = "skipped" if "skipped" in tags else "passed"
        names["failed" if tags & {"failure", "error"} else outcome].append(case.attrib["name"])
    return names


def main() -> int:
    rows = []
    has_failed = False
    for device, environment in devices(sys.argv[1:]).values():
        print(f"\n== {device.key}", flush=True)
        names = outcomes(device, environment)
        has_failed |= bool(names["failed"])
        cells = [f"{device.platform} {device.driver}", device.short_name, len(names["passed"])]
        cells += [", ".join(names[outcome]) or "none" for outcome in ("skipped", "failed")]
        rows.append(f"| {' | '.join(map(str, cells))} |")
    print("\n| Driver | Device | Passed | Skipped | Failed |\n| --- | --- | --- | --- | --- |")
    print(*rows, sep="\n")
    return int(has_failed or not rows)


if __name__ == "__main__":
    sys.exit(main())
