"""The base of every validated record, and the array type."""

from typing import Any, TypeAlias

import numpy.typing as npt
from pydantic import BaseModel, ConfigDict

Array: TypeAlias = npt.NDArray[Any]


class Frozen(BaseModel):
    """A record that is validated once, never changes, and refuses fields that it does not know."""

    # Validators are built on first use, which keeps start-up short.
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants"
    )
