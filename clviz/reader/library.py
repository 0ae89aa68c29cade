"""The built-in kernels."""

from pathlib import Path

from clviz.model.paths import bundled


def built_ins() -> dict[str, Path]:
    """Each built-in's manifest, by name, family by family."""
    return {path.stem: path for path in sorted(bundled("kernels").glob("*/*.toml"), key=lambda p: (p.parent, p.stem))}
