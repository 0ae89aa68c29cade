"""Rewrites Qt's SVG so that it is small, easy to edit, and the same in every viewer."""

import html
import re

_NUMBER = r"-?[\d.]+(?:e[+-]?\d+)?"
_PAIR = rf"{_NUMBER},{_NUMBER}"
_SEGMENT = rf'<polyline fill="none" vector-effect="none" points="({_PAIR}) ({_PAIR}) " />\s*'
_HAIRLINE = 'vector-effect="non-scaling-stroke"'
_TRANSFORMED = r'(<g [^>]*?) transform="matrix\(([^)]*)\)"([^>]*>)((?:\s*<(?:path|polyline|rect) [^>]*/>)+\s*</g>)'
_RECT = rf'<rect ([^>]*?) ?x="({_NUMBER})" y="({_NUMBER})" width="({_NUMBER})" height="({_NUMBER})"'
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def tidied(text: str, title: str) -> bytes:
    heading = f"<title>{html.escape(title)}</title>"
    text = re.sub(r"<title>.*?</title>\s*<desc>.*?</desc>", lambda _: heading, text, count=1)
    text = re.sub(_TRANSFORMED, _in_page_units, text)
    text = re.sub(f"(?:{_SEGMENT}){{2,}}", _joined, text)
    for _ in range(2):  # Qt opens a group within a group for each change of pen, used or not
        text = re.sub(r"<g [^>]*>\s*</g>\s*", "", text)
    return re.sub(_NOT_XML, "\ufffd", text).encode()


def _in_page_units(group: re.Match[str]) -> str:
    """pyqtgraph draws in the data's units with a pen in pixels, which some viewers scale into a slab of ink."""
    before, matrix, after, shapes = group.groups()
    if _HAIRLINE not in shapes:
        return group[0]
    a, b, c, d, e, f = map(float, matrix.split(","))

    def moved(pair: re.Match[str]) -> str:
        x, y = map(float, pair[0].split(","))
        return f"{a * x + c * y + e:.2f},{b * x + d * y + f:.2f}"

    shapes = re.sub(_PAIR, moved, re.sub(_RECT, _as_path, shapes))
    return before + after + shapes.replace(_HAIRLINE, 'vector-effect="none"')


def _as_path(rect: re.Match[str]) -> str:
    x, y, width, height = map(float, rect.groups()[1:])
    return (
        f'<path {rect[1]} d="M{x},{y} {x + width},{y} {x + width},{y + height} {x},{y + height}Z"'
    )


def _joined(segments: re.Match[str]) -> str:
    """Lines are drawn as thousands of loose segments, for speed. An editor wants one path for each."""
    steps = []
    at = ""
    for start, end in re.findall(_SEGMENT, segments[0]):
        steps.append(f" {end}" if start == at else f"M{start} {end}")
        at = end
    return f'<path fill="none" stroke-linejoin="round" d="{"".join(steps)}"/>\n'
