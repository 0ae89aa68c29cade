"""The environment in which a program loads the layer, through a loader that has layers."""

import importlib.util
import logging
import mmap
import os
import subprocess
import sys
from pathlib import Path

from clviz.captures.spec import EVERY_NUMBER, CaptureSpec
from clviz.engine.intel import intel_runtime
from clviz.engine.pocl_cache import with_usable_cache
from clviz.model.errors import InputError

logger = logging.getLogger(__name__)

MOST_CALLS = 8_000_000  # in one process; past it, only totals are kept
SYSTEM_DRIVERS = Path("/etc/OpenCL/vendors")
# A program that loads its kernels from a cache of binaries never shows their source.
NO_BINARY_CACHES = {"PYOPENCL_NO_CACHE": "1", "OPENCV_OPENCL_CACHE_ENABLE": "0"}
_SHOW_LOADED = "import ctypes; ctypes.CDLL('libOpenCL.so.1'); print(open('/proc/self/maps').read())"


def environment_for(spec: CaptureSpec, layer: Path, scratch: Path) -> dict[str, str]:
    """The layer writes its tapes into `scratch`."""
    environment = with_usable_cache(os.environ)
    keep = (*spec.kept_for_user, EVERY_NUMBER) if spec.reference else spec.kept_for_user
    settings = {
        "FOLDER": scratch,
        "TIMES": int(spec.device_times),
        "CHECK": int(spec.check),
        "WATCH": ",".join(spec.watch),
        "KEEP": ",".join(keep),
        "MOST_CALLS": MOST_CALLS,
        "TRACE_BYTES": spec.record_mib << 20 if spec.watch else 0,
        "KEEP_BYTES": spec.keep_mib << 20,
    }
    environment |= {f"CLVIZ_CAPTURE_{name}": str(value) for name, value in settings.items()}
    _put_first(environment, "OPENCL_LAYERS", layer)
    if spec.needs_source:
        environment |= NO_BINARY_CACHES
    if not _system_loader_has_layers():
        _use_bundled_loader(environment, scratch / "loader")
    return with_a_driver(environment, scratch)


def _put_first(environment: dict[str, str], name: str, entry: Path | str) -> None:
    environment[name] = ":".join(filter(None, (str(entry), environment.get(name))))


def bundled_library(pattern: str) -> Path | None:
    """A library that came in a wheel, beside pyopencl."""
    package = importlib.util.find_spec("pyopencl")
    if package is None or package.origin is None:
        return None
    return next(Path(package.origin).with_name(".libs").glob(pattern), None)


def holds(path: Path, text: bytes) -> bool:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            return content.find(text) >= 0
    except (OSError, ValueError):
        return False


def _system_loader_has_layers() -> bool:
    """That of the CUDA toolkit has none. Only the dynamic linker knows which one comes first."""
    command = [sys.executable, "-I", "-S", "-c", _SHOW_LOADED]
    maps = subprocess.run(command, capture_output=True, check=False, stdin=subprocess.DEVNULL)
    for line in os.fsdecode(maps.stdout).splitlines():
        if "/libOpenCL" in line:
            loader = Path(line[line.index("/") :])
            logger.debug("The system's OpenCL loader is %s", loader)
            return holds(loader, b"OPENCL_LAYERS")
    return False


def _use_bundled_loader(environment: dict[str, str], links: Path) -> None:
    """The links serve programs that open a loader by name. Preloading overrides a run path."""
    loader = bundled_library("libOpenCL*")
    if loader is None:
        raise InputError(
            "Capture needs an OpenCL loader that has layers, and this system has none. Install "
            "ocl-icd 2.3 or later (on Debian, ocl-icd-libopencl1)."
        )
    logger.debug("Using the loader %s", loader)
    links.mkdir()
    for name in ("libOpenCL.so", "libOpenCL.so.1", loader.name):
        (links / name).symlink_to(loader)
    _put_first(environment, "LD_LIBRARY_PATH", links)
    # Last, because a sanitizer's library insists on being first.
    environment["LD_PRELOAD"] = f"{environment.get('LD_PRELOAD', '')} {loader.name}".strip()
    environment.setdefault("OCL_ICD_PLATFORM_SORT", "none")  # as other loaders leave them


def _has_driver(environment: dict[str, str]) -> bool:
    if {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"} & environment.keys():
        return True
    folders = [SYSTEM_DRIVERS]
    if prefix := environment.get("CONDA_PREFIX"):
        folders.append(Path(prefix, "etc/OpenCL/vendors"))
    return any(any(folder.glob("*.icd")) for folder in folders)


def with_a_driver(environment: dict[str, str], scratch: Path) -> dict[str, str]:
    """Offers the embedded CPU driver to a program that would find none.

    Intel's comes first, as it is installed only where the embedded PoCL does not do.
    """
    if _has_driver(environment):
        return environment
    driver = intel_runtime() or bundled_library("libpocl*")
    if driver is None:
        return environment
    drivers = scratch / "drivers"
    drivers.mkdir(exist_ok=True)
    (drivers / "own.icd").write_bytes(os.fsencode(driver))
    return environment | {"OCL_ICD_VENDORS": str(drivers)}
