"""The tabs show the sweeps and studies that the tests of those packages make."""

from tests.studies.conftest import small, small_file, with_python
from tests.sweeps.conftest import mixed, moody, swept

__all__ = ["mixed", "moody", "small", "small_file", "swept", "with_python"]
