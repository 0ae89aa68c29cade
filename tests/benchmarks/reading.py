"""Reading tables, beside numpy.loadtxt. Each is read in a fresh process, whose peak is the memory.

python -m tests.benchmarks.reading [MIB]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROWS_AT_A_TIME = 50_000
MEASURE = """
import re, sys, time, pathlib
import numpy as np
{imports}
path = pathlib.Path(sys.argv[1])
start = time.process_time()
{read}
took_s = time.process_time() - start
peak_kib = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(took_s, int(peak_kib) * 1024 / 1e6)
"""
OUR_IMPORTS = """
from clviz.model.manifest import Init
from clviz.reader.data import from_file
Init(kind="ramp")
"""
# The header, how a row is written, the buffer's type, the column, and loadtxt's options.
TABLES = {
    "one column": ("v", "{1:.6f}", "f4", None, ""),
    "one of three columns": ("t,v,w", "{0},{1:.6f},{2:.6f}", "f4", "v", "usecols=1"),
    "a grid of three": ("", "{1:.6f},{2:.6f},{1:.6f}", "f8", None, ""),
    "64-bit integers": ("v", "9007199254{0:09}", "i8", None, "dtype='i8'"),
    "labelled rows": ("name,v", "item{0},{1:.6f}", "f4", None, "usecols=1"),
}


def write(path: Path, header: str, row: str, size_bytes: int) -> None:
    rng = np.random.default_rng(1)
    rows = (row.format(at, *pair) for at, pair in enumerate(rng.normal(size=(ROWS_AT_A_TIME, 2))))
    block = "\n".join(rows) + "\n"
    with path.open("w") as file:
        file.write(header + "\n")
        for _ in range(size_bytes // len(block)):
            file.write(block)


def measured(path: Path, read: str, imports: str = "") -> tuple[float, float]:
    """The least of three: seconds of processor time, and megabytes."""
    command = [sys.executable, "-c", MEASURE.format(imports=imports, read=read), str(path)]
    repeats = 3 if path.stat().st_size < 100 << 20 else 1
    return min(tuple(map(float, subprocess.check_output(command).split())) for _ in range(repeats))


def ours(path: Path, dtype: str, column: str | None) -> tuple[float, float]:
    init = f"Init(kind='file', path=path.name, column={column!r})"
    return measured(path, f"from_file({init}, path.parent, np.dtype('{dtype}'))", OUR_IMPORTS)


def report(name: str, own: tuple[float, float], plain: tuple[float, float]) -> None:
    print(
        f"{name:<26}{own[0]:6.2f} s {own[1]:6.0f} MB   loadtxt {plain[0]:6.2f} s {plain[1]:6.0f} MB"
        f"   {own[0] / plain[0]:.1f}x the time, {own[1] / plain[1]:.1f}x the memory",
        flush=True,
    )


def main() -> None:
    size_mib = int(sys.argv[1]) if sys.argv[1:] else 30
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, (header, row, dtype, column, options) in TABLES.items():
            write(path, header, row, size_mib << 20)
            plain = measured(path, f"np.loadtxt(path, delimiter=',', skiprows=1, {options})")
            report(f"{size_mib} MiB, {name}", ours(path, dtype, column), plain)
            if size_mib > 100:
                break
            if column:
                path.write_text(path.read_text().translate(str.maketrans(",.", ";,")))
                report("  with decimal commas", ours(path, dtype, column), plain)


if __name__ == "__main__":
    main()
