"""Finds Intel's CPU runtime where the `intel` extra put it. Its wheels register it nowhere."""

import os
import site
import sys
from collections.abc import Mapping
from pathlib import Path

_PLACES = ("lib/libintelocl.so", "Library/bin/intelocl64.dll")


def intel_runtime() -> Path | None:
    prefixes = [sys.prefix, *([site.getuserbase()] if site.ENABLE_USER_SITE else [])]
    places = (Path(prefix, place) for prefix in prefixes for place in _PLACES)
    return next((place for place in places if place.is_file()), None)


def with_intel_runtime(environment: Mapping[str, str]) -> dict[str, str]:
    """Beside the system's drivers, unless the user has said which drivers there are."""
    library = intel_runtime()
    if library is None or "OCL_ICD_VENDORS" in environment:
        return dict(environment)
    named = filter(None, (environment.get("OCL_ICD_FILENAMES"), str(library)))
    return {**environment, "OCL_ICD_FILENAMES": os.pathsep.join(named)}
