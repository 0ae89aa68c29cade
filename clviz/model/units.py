"""Numbers as people read them."""

from collections.abc import Iterable


def three_figures(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:#.3g}".rstrip(".")


def duration(ms: float) -> str:
    if ms == 0:
        return "0 ms"
    for unit, scale in (("s", 1e3), ("ms", 1.0), ("µs", 1e-3)):
        if abs(ms) >= scale * 0.9995:
            return f"{three_figures(ms / scale)} {unit}"
    return f"{ms * 1e6:.0f} ns"


def size(size_bytes: float) -> str:
    for unit, power in (("PiB", 50), ("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size_bytes >= 2**power:
            value = size_bytes / 2**power
            number = f"{value:,.0f}" if value.is_integer() else three_figures(value)
            return f"{number} {unit}"
    return f"{size_bytes:.0f} B"


def rate(per_second: float, unit: str) -> str:
    for prefix, scale in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if per_second >= scale:
            return f"{three_figures(per_second / scale)} {prefix}{unit}/s"
    return f"{three_figures(per_second)} {unit}/s"


def percent(part: float, whole: float) -> str:
    share = 100 * part / whole if whole else 0.0
    return "<1%" if 0 < share < 0.5 else f"{share:.0f}%"


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as "3 runs". `plural` is for a noun that does not simply take an s."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def listed(names: Iterable[str], most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c, d and 7 more"."""
    words = list(names)
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(0, most - 1)] + "…"


def times(factor: float) -> str:
    if factor >= 9.95:
        return f"{factor:,.0f}×"
    if factor >= 1.095:
        return f"{factor:.1f}×"
    return f"{factor:.2f}×"
