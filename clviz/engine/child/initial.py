"""Makes the data that buffers start with."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from clviz.engine.child.user_code import call
from clviz.engine.wire import Frame
from clviz.model.base import Array
from clviz.model.errors import InputError, ValueRangeError
from clviz.model.expression import evaluate
from clviz.model.manifest import Init
from clviz.model.plan import ArgPlan, Plan, spread
from clviz.model.types import DType, components, from_plain, is_vector, to_plain


def _ramp(init: Init, length: int) -> Array:
    count = int(init.count or length)
    index = np.minimum(np.arange(length), count - 1)
    step = float(init.step)
    if init.stop is not None:
        step = (float(init.stop) - float(init.start)) / max(count - 1, 1)
    ramp: Array = float(init.start) + step * index
    return ramp


def _random(init: Init, length: int, dtype: DType, rng: np.random.Generator, what: str) -> Array:
    low = float(init.low or 0)
    default_high = 1 if dtype.kind == "f" else 100
    high = float(default_high if init.high is None else init.high)
    if not low < high:
        raise InputError(f"{what}: low ({low:g}) must be below high ({high:g}).")
    if dtype.kind == "f":
        precision = np.float64 if dtype.itemsize == 8 else np.float32
        return low + (high - low) * rng.random(length, precision)
    limits = np.iinfo(dtype)
    if low < limits.min or high > limits.max + 1:
        raise ValueRangeError(
            f"{what}: the range {low:g} to {high:g} does not fit the type {dtype}."
        )
    return rng.integers(int(low), max(int(high), int(low) + 1), length, dtype)


def _column(
    plan: Plan, init: Init, length: int, dtype: DType, rng: np.random.Generator, what: str
) -> Array:
    if init.kind == "random":
        return _random(init, length, dtype, rng, what)
    if init.kind == "indices":
        return rng.integers(0, int(init.below), length)
    if init.kind == "permutation":
        return rng.permutation(length)
    if init.kind == "recorded":
        slots = np.full(max(length, plan.items), -1)
        kept = spread(plan.items, int(plan.names["recorded"]))
        slots[kept] = np.arange(len(kept))
        return slots[:length]
    if init.kind == "ramp":
        ramp = _ramp(init, length)
        return ramp if dtype.kind == "f" else ramp.round()
    return np.array([init.value])


def initial_data(request: Frame, plan: Plan, name: str) -> Array | None:
    buffer = plan.buffers[name]
    dtype = plan.dtype(buffer.type)
    init = buffer.init
    what = f"The initial data of {name}"
    if buffer.data_key:
        return request.arrays[f"data:{name}"].view(dtype)[: buffer.length]
    if init is None:
        return None
    if init.kind == "python":
        extra = {"length": buffer.length, "rng": np.random.default_rng(init.seed)}
        offered = Offered(request, plan, extra, without=name)
        made = call(request.head["python"], str(init.function), offered)
        data = from_plain(made, dtype, what)
        if len(data) != buffer.length:
            raise InputError(
                f"{init.function} returned {len(data):,} elements, but {name} has "
                f"{buffer.length:,}."
            )
        return data
    data = np.zeros(buffer.length, dtype)
    rng = np.random.default_rng(init.seed)
    parts = [part for _, part in components(data)]
    if is_vector(dtype) and init.kind in ("ramp", "permutation"):
        # These run on through the components.
        numbers = _column(plan, init, buffer.length * len(parts), parts[0].dtype, rng, what)
        return from_plain(numbers, dtype, what)
    for part in parts:
        numbers = _column(plan, init, buffer.length, part.dtype, rng, what)
        part[...] = from_plain(numbers, part.dtype, what)
    return data


def scalar_value(plan: Plan, arg: ArgPlan, names: Mapping[str, Any]) -> Array:
    what = f"Argument {arg.name}"
    numbers = [evaluate(value, names, what) for value in arg.values]
    return from_plain(numbers, plan.dtype(arg.type), what)


def _known(value: Any) -> Callable[[], Any]:
    return lambda: value


def _recorded_items(plan: Plan) -> Array | None:
    return next((output.items for output in plan.outputs.values()), None)


def _plain_scalar(plan: Plan, arg: ArgPlan) -> Any:
    return to_plain(scalar_value(plan, arg, plan.names))[0].tolist()


def _plain_buffer(request: Frame, plan: Plan, name: str) -> Array | None:
    """A copy, which the user's code may change."""
    data = initial_data(request, plan, name)
    if data is None:
        return None
    if image := plan.buffers[name].image:
        width, height = image
        data = data.reshape(height, width)
    return to_plain(data).copy()


class Offered(Mapping[str, Any]):
    """What a manifest's Python may ask for by naming a parameter. Each is made on request."""

    def __init__(
        self, request: Frame, plan: Plan, extra: Mapping[str, Any], without: str = ""
    ) -> None:
        self._makers = {name: _known(number) for name, number in plan.names.items()}
        self._makers["recorded"] = functools.partial(_recorded_items, plan)
        for launch in plan.launches:
            for arg in launch.args:
                if arg.role == "scalar":
                    self._makers[arg.name] = functools.partial(_plain_scalar, plan, arg)
        for name in plan.buffers:
            if name != without:
                self._makers[name] = functools.partial(_plain_buffer, request, plan, name)
        self._makers |= {name: _known(value) for name, value in extra.items()}

    def __getitem__(self, name: str) -> Any:
        return self._makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)
