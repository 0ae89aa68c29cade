"""How the run is cut into chunks, and how much of each output is kept."""

import math
from collections.abc import Mapping

from clviz.model.errors import InputError
from clviz.model.expression import Number, evaluate_size
from clviz.model.manifest import Manifest, Output
from clviz.model.picture import PictureShape
from clviz.model.plan import BufferPlan, OutputPlan
from clviz.model.remedy import Remedy
from clviz.model.types import dtype_of
from clviz.model.units import size

CHUNK_BYTES = 32 << 20
CHOSEN_CHUNK_BYTES = 128 << 20  # where the manifest sets loop.chunk
CHUNKS_FOR_LIVE = 26
LEAST_CHUNK = 100
OVERDRAFT = 4  # the first and last items are kept even over the budget, up to this many times it


def _item_bytes(manifest: Manifest, name: str, output: Output) -> int:
    return dtype_of(manifest.args[output.arg or name].type, manifest.structs).itemsize


def _is_timed(manifest: Manifest, output: Output) -> bool:
    return output.history or (manifest.loop.kind == "step" and output.read == "each")


def recorded_items(manifest: Manifest, steps: int, budget_bytes: int) -> int:
    """How many items of each output fit the budget."""
    item_bytes = sum(
        _item_bytes(manifest, name, output) * (steps if _is_timed(manifest, output) else 1)
        for name, output in manifest.read_back.items()
    )
    if 2 * item_bytes > OVERDRAFT * budget_bytes:
        raise InputError(
            f"Recording even two items over {steps:,} steps takes {size(2 * item_bytes)}, far "
            f"above the budget of {size(budget_bytes)}. Use fewer steps, or try ",
            Remedy(option="record_mib", value=-(-2 * item_bytes // 2**20)),
            ".",
        )
    return max(2, budget_bytes // max(item_bytes, 1))


def chunk_steps(manifest: Manifest, names: Mapping[str, Number], max_alloc_bytes: int) -> int:
    """Steps in one round: few enough that traces are live and the history fits, and no fewer."""
    steps = int(names["steps"])
    loop = manifest.loop
    if loop.kind != "chunk":
        return 1 if loop.kind == "step" else steps
    history_bytes = [
        _item_bytes(manifest, name, output) * _stride(name, output, names)
        for name, output in manifest.outputs.items()
        if output.history
    ]
    row_bytes = max(history_bytes, default=1)
    wanted = max(LEAST_CHUNK, -(-steps // CHUNKS_FOR_LIVE))
    most_bytes = CHUNK_BYTES
    if loop.chunk is not None:
        wanted = evaluate_size(loop.chunk, names, "loop.chunk")
        most_bytes = CHOSEN_CHUNK_BYTES
    return max(1, min(steps, wanted, min(most_bytes, max_alloc_bytes) // row_bytes))


def _count(name: str, output: Output, names: Mapping[str, Number], default: int) -> int:
    if output.count is None:
        return default
    return evaluate_size(output.count, names, f"The count of {name}")


def _stride(name: str, output: Output, names: Mapping[str, Number]) -> int:
    if output.recorded_only:
        least = int(names["recorded"])
    else:
        least = _count(name, output, names, int(names["items"]))
    if output.stride is None:
        return least
    return evaluate_size(output.stride, names, f"The stride of {name}", least)


def resolve_outputs(
    manifest: Manifest,
    names: Mapping[str, Number],
    buffers: Mapping[str, BufferPlan],
    launch_size: tuple[int, ...],
    budget_bytes: int,
) -> dict[str, OutputPlan]:
    most_items = recorded_items(manifest, int(names["steps"]), budget_bytes)
    outputs = {}
    shapes = {}
    for name, output in manifest.read_back.items():
        buffer = buffers[output.arg or name]
        shape = _declared_shape(name, output, names, buffer)
        if shape:
            whole = shape.elements
        elif output.history:
            whole = int(names["items"])
        else:
            whole = buffer.length
        count = int(names["items"]) if output.recorded_only else _count(name, output, names, whole)
        stride = _stride(name, output, names) if output.history else count
        needed = stride * (int(names["chunk"]) if output.history else 1)
        if needed > buffer.length:
            to_what = ", to chunk * items for a history" if output.history else ""
            raise InputError(
                f"Output {name} needs {needed:,} elements, but its buffer has {buffer.length:,}. "
                f"Raise its length{to_what}."
            )
        timed = _is_timed(manifest, output)
        outputs[name] = OutputPlan(
            arg=output.arg or name,
            type=buffer.type,
            count=count,
            stride=stride,
            rows=int(names["steps"]) if timed else 1,
            timed=timed,
            recorded=min(count, most_items),
            image=None,
            declared=output,
        )
        if shape and count == shape.elements:
            shapes[name] = shape
    # A launch of two or three dimensions with an element for each work-item also makes a picture.
    grid = math.prod(launch_size) if len(launch_size) > 1 else None
    pictures = [name for name, output in outputs.items() if name in shapes or output.count == grid]
    outputs |= _whole_pictures(manifest, outputs, pictures, budget_bytes)
    for name, shape in shapes.items():
        if outputs[name].recorded == shape.elements:
            is_plain = shape.depth == shape.channels == 1
            folded = {"image": (shape.width, shape.height)} if is_plain else {"picture": shape}
            outputs[name] = outputs[name].model_copy(update=folded)
    return outputs


def _declared_shape(
    name: str, output: Output, names: Mapping[str, Number], buffer: BufferPlan
) -> PictureShape | None:
    sides = output.volume or output.image or buffer.image
    if not sides:
        return None
    sizes = {
        noun: evaluate_size(side, names, f"The {noun} of {name}")
        for noun, side in zip(("width", "height", "depth"), sides, strict=False)
    }
    channels = evaluate_size(output.channels, names, f"The channels of {name}")
    return PictureShape(**sizes, channels=channels)


def _whole_pictures(
    manifest: Manifest, outputs: Mapping[str, OutputPlan], pictures: list[str], budget_bytes: int
) -> dict[str, OutputPlan]:
    """Some of a picture's pixels show nothing, so over the budget it keeps fewer frames instead.

    Nothing changes where the check needs every step, or even one frame is far over the budget.
    """
    own = {name: outputs[name] for name in pictures}
    if all(output.recorded == output.count for output in own.values()):
        return {}
    if any(_needs_every_step(manifest, output) for output in own.values()):
        return {}

    def row_bytes(output: OutputPlan, items: int) -> int:
        return items * dtype_of(output.type, manifest.structs).itemsize

    others = (output for name, output in outputs.items() if name not in own)
    fixed_bytes = sum(output.rows * row_bytes(output, output.recorded) for output in others)
    fixed_bytes += sum(row_bytes(each, each.count) for each in own.values() if not each.timed)
    frame_bytes = sum(row_bytes(each, each.count) for each in own.values() if each.timed)
    if fixed_bytes + frame_bytes > OVERDRAFT * budget_bytes:
        return {}
    frames = max(1, (budget_bytes - fixed_bytes) // max(1, frame_bytes))
    return {name: _with_frames(output, frames) for name, output in own.items()}


def _needs_every_step(manifest: Manifest, output: OutputPlan) -> bool:
    declared = output.declared
    follows_steps = bool(manifest.reference and manifest.reference.step) or declared.shift > 0
    return declared.recorded_only or follows_steps or declared.spike_threshold is not None


def _with_frames(output: OutputPlan, most: int) -> OutputPlan:
    """Evenly spaced, and ending with the last step."""
    every = -(-output.rows // most)
    changes = {
        "recorded": output.count,
        "rows": -(-output.rows // every),
        "every": every,
        "first_step": (output.rows - 1) % every,
    }
    return output.model_copy(update=changes)
