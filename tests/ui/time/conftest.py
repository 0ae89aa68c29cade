"""The diagnosis tab is shown the runs that the tests of the diagnosis make."""

from tests.analysis.diagnosis.conftest import _own_cache, bottleneck, limits_for

__all__ = ["_own_cache", "bottleneck", "limits_for"]
