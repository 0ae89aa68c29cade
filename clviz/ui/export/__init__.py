"""Pictures of charts.

These tables need no Qt, so the command line can list them before it loads any.
"""

from typing import Literal, NamedTuple


class View(NamedTuple):
    """A chart that can be drawn with no window, by `clviz export --view`."""

    takes: Literal["run", "runs", "sweep", "part", "inspections"]
    maker: str  # the module in this package, and its function from a `Subject` to a `Drawn`


VIEWS = {
    "traces": View("run", "figures:traces"),
    "heat-map": View("run", "figures:heat_map"),
    "picture": View("run", "figures:picture"),
    "stages": View("run", "figures:stages"),
    "raster": View("run", "figures:raster"),
    "difference": View("run", "figures:difference"),
    "side-by-side": View("runs", "figures:side_by_side"),
    "breakdown": View("runs", "figures:breakdown"),
    "timeline": View("run", "figures:timeline"),
    "latency": View("run", "figures:latency"),
    "roofline": View("run", "figures:roofline"),
    "inspect": View("inspections", "inspections:lines"),
    "warp": View("inspections", "inspections:warp"),
    "work-item": View("inspections", "inspections:work_item"),
    "sweep": View("sweep", "figures:sweep_lines"),
    "sweep-heat-map": View("sweep", "figures:sweep_heat_map"),
    "sweep-shares": View("sweep", "figures:sweep_shares"),
    "sweep-search": View("sweep", "figures:sweep_search"),
    "sweep-settings": View("sweep", "figures:sweep_settings"),
    "sweep-parallel": View("sweep", "figures:sweep_parallel"),
    "study": View("part", "figures:study"),
}

# Each function paints a `Page` at once, and leaves the slow part to the function that it returns.
PICTURES = {".png": "pictures:png", ".svg": "pictures:svg", ".pdf": "pictures:pdf"}
MOVIES = (".gif", ".mp4")
