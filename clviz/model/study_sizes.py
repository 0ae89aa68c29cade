"""Data sizes as people type them: 30 GB, 1.5 TiB."""

import re

from clviz.model.errors import InputError

_PREFIXES = "kmgtp"


def read_size(text: str, what: str) -> int:
    """In bytes. A GB is 10⁹ bytes and a GiB is 2³⁰."""
    number = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,4}|[0-9]{1,15})(?:\.[0-9]{1,9})?"
    match = re.fullmatch(rf"\s*({number})\s*(?:([{_PREFIXES}])(i?)b?|b)\s*", text, re.IGNORECASE | re.ASCII)
    if match:
        power = _PREFIXES.index(match[2].lower()) + 1 if match[2] else 0
        size_bytes: int = round(float(match[1].replace(",", "")) * (1024 if match[3] else 1000) ** power)
        if 0 < size_bytes < 2**70:
            return size_bytes
    raise InputError(f"{what} cannot be '{text[:40]}'. Give a number above zero and a unit, such as 30 GB or 512 MiB.")
