"""Initial and expected data, from a file or from the caller, with an account of what was read."""

from clviz.reader.data.fitting import Data, from_caller
from clviz.reader.data.loading import from_file

__all__ = ["Data", "from_caller", "from_file"]
