"""Makes the plan, or refuses with the cause and a value that would work."""

import bisect
import math
from collections.abc import Mapping

import psutil

from clviz.model.device import BuiltKernel, Device
from clviz.model.errors import InputError, ValueRangeError, nearest
from clviz.model.expression import Expression, Number, evaluate
from clviz.model.manifest import Launch, Manifest
from clviz.model.plan import BufferPlan, LaunchPlan, Plan
from clviz.model.program import Program
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec, work_group_text, work_group_total
from clviz.model.units import count
from clviz.planning import ranges, recording, streaming
from clviz.planning.arguments import resolve_args
from clviz.planning.buffers import constant_buffers, resolve_buffers
from clviz.planning.memory import TooLargeError, check_memory
from clviz.planning.names import base_names, make_build, needs_work_group, with_defaults

Built = Mapping[str, BuiltKernel]

MAX_COMMANDS = 2_000_000  # every event is kept until the run ends, at about 1 KB each in the driver
RING = 8
RING_BYTES = 256 << 20


def make_plan(
    program: Program, spec: Spec, device: Device, built: Built, free_bytes: int | None = None
) -> Plan:
    """`free_bytes` is the host memory that the run may use; by default, what is free now."""
    free = psutil.virtual_memory().available if free_bytes is None else free_bytes
    spec = streaming.streamed_spec(program.manifest, with_defaults(program.manifest, spec))
    try:
        if _asks_for_items_in_vain(program.manifest, spec):
            return _at_its_own_size(program, spec, device, built, free)
        return _plan(program, spec, device, built, free)
    except TooLargeError as error:
        advice = "Make the buffers smaller."
        if most := _most_items(program, spec, device, built, free):
            advice = f"Try {most:,} items or fewer."
        sentence = [*error.sentence, f" {advice}"]
        if error.on_device and program.manifest.stream and spec.stream == "off":
            streamed = Remedy(option="stream", value="double")
            sentence += [" Or stream it in pieces, with ", streamed, "."]
        raise InputError(*sentence) from None


def _asks_for_items_in_vain(manifest: Manifest, spec: Spec) -> bool:
    is_stated = "items" in manifest.defaults.model_fields_set
    if not is_stated or spec.items == manifest.defaults.items:
        return False
    return (
        not any(isinstance(value, str) for value in spec.params.values())
        and not manifest.uses_items
    )


def _at_its_own_size(
    program: Program, spec: Spec, device: Device, built: Built, free_bytes: int
) -> Plan:
    """Or its time would be reported for a size that never ran."""
    items = program.manifest.defaults.items
    plan = _plan(program, spec.but(items=items), device, built, free_bytes)
    note = f"It ran {count(items, 'item')}, not {spec.items:,}: this launch has a fixed size."
    return plan.model_copy(update={"notes": (*plan.notes, note)})


def _most_items(program: Program, spec: Spec, device: Device, built: Built, free_bytes: int) -> int:
    """The largest item count that fits, rounded down to two figures. 0 if none does."""

    def too_large(items: int) -> bool:
        smaller = spec.model_copy(update={"items": items, "work_group": "auto"})
        try:
            _plan(program, smaller, device, built, free_bytes)
        except InputError as refusal:
            return isinstance(refusal, TooLargeError | ValueRangeError)
        return False

    most = bisect.bisect_left(range(1, min(spec.items or 1, 2**62)), True, key=too_large)
    rounding: int = 10 ** max(0, len(str(most)) - 2)
    return most // rounding * rounding


def _adjustable_launches(manifest: Manifest, built: Built) -> list[Launch]:
    """Those whose work-group size is the user's to choose."""
    return [
        launch
        for launch in manifest.launches
        if not ranges.is_fixed(launch, _kernel(built, launch.kernel))
    ]


def work_group_choices(program: Program, spec: Spec, device: Device, built: Built) -> list[int]:
    """The sizes to offer. Empty where the kernel fixes its own."""
    manifest = program.manifest
    names = base_names(manifest, with_defaults(manifest, spec), device)
    offers = []
    for launch in _adjustable_launches(manifest, built):
        wanted = ranges.wanted_size(launch, names)
        offers.append(set(ranges.legal_work_groups(launch, wanted, device, built[launch.kernel])))
    return sorted(set.intersection(*offers)) if offers else []


def lowered_work_group(program: Program, spec: Spec, device: Device, built: Built) -> int | None:
    """The size to use where the user chose none, and the default is too large for this device."""
    default = work_group_total(program.manifest.defaults.work_group)
    if spec.work_group is not None or default is None:
        return None
    launches = _adjustable_launches(program.manifest, built)
    limits = [ranges.largest_group(device, built[launch.kernel]) for launch in launches]
    most = min(limits, default=default)
    if all(len(launch.global_size) == 1 for launch in launches):
        most = min(most, device.max_work_items[0])
    if default <= most:
        return None
    choices = work_group_choices(program, spec, device, built)
    return max((size for size in choices if size <= most), default=None)


def _kernel(built: Built, name: str) -> BuiltKernel:
    if name not in built:
        raise InputError(f"The source has no kernel named '{name}'. {nearest(name, built)}")
    return built[name]


def _plan(program: Program, spec: Spec, device: Device, built: Built, free_bytes: int) -> Plan:
    manifest = program.manifest
    _check_locking(spec)
    names = base_names(manifest, spec, device)
    sizes = _launch_sizes(manifest, spec, names, device, built)
    most_items = recording.recorded_items(manifest, int(names["steps"]), spec.record_mib << 20)
    names["recorded"] = min(most_items, int(names["items"]))
    chunk = recording.chunk_steps(manifest, names, device.max_alloc_bytes)
    names |= {"chunk": chunk, "step": 0}
    constants = constant_buffers(program, built)
    buffers = resolve_buffers(program, names, device, constants)
    widest = max((wanted for wanted, _ in sizes), key=len)
    outputs = recording.resolve_outputs(manifest, names, buffers, widest, spec.record_mib << 20)
    read_bytes = sum(buffers[output.arg].size_bytes for output in outputs.values())
    rounds = -(-int(names["steps"]) // chunk)
    ring = ring_depth(spec, rounds, read_bytes)

    def piece_launches(items: int) -> tuple[LaunchPlan, ...]:
        piece_names = names | {"items": items}
        # Where clviz chose the work-group for the whole run, the build may depend on it, so the
        # pieces keep it.
        chosen = spec.work_group == "auto" and needs_work_group(manifest)
        piece_spec = spec.model_copy(update={"work_group": names["work_group"]}) if chosen else spec
        piece_sizes = _launch_sizes(manifest, piece_spec, piece_names, device, built)
        return _launches(manifest, piece_names, piece_sizes, device, built)

    stream = streaming.plan_stream(manifest, spec, device, names, buffers, piece_launches)
    check_memory(buffers, constants, ring * read_bytes, spec, device, free_bytes, stream)
    _check_swaps(manifest, buffers)
    launches = _launches(manifest, names, sizes, device, built)
    reads = sum(output.timed for output in outputs.values())
    if spec.host_memory == "mapped":
        reads *= 2  # a map and an unmap
    _check_commands(rounds, len(launches) + reads, chunk)

    def total(per_item: Expression | None, what: str) -> float | None:
        if per_item is None:
            return None
        return float(evaluate(per_item, names, what) * names["items"] * names["steps"])

    plan = Plan(
        spec=spec,
        device=device,
        build=make_build(program, spec, device),
        names=names,
        structs=manifest.structs,
        buffers=buffers,
        launches=launches,
        outputs=outputs,
        swap=manifest.loop.swap,
        chunk=chunk,
        ring=ring,
        stream=stream,
        dt=None if manifest.loop.dt is None else evaluate(manifest.loop.dt, names, "loop.dt"),
        time_unit=manifest.loop.time_unit,
        work_bytes=total(manifest.work.bytes, "work.bytes"),
        work_flops=total(manifest.work.flops, "work.flops"),
    )
    return plan.model_copy(update={"notes": tuple(_notes(plan))})


def _launches(
    manifest: Manifest,
    names: Mapping[str, Number],
    sizes: list[tuple[ranges.Size, ranges.Size | None]],
    device: Device,
    built: Built,
) -> tuple[LaunchPlan, ...]:
    return tuple(
        LaunchPlan(
            kernel=launch.kernel,
            when=launch.when,
            args=resolve_args(manifest, launch, names, device, built[launch.kernel]),
            wanted_size=wanted,
            global_size=ranges.padded(wanted, local),
            local_size=local,
            global_offset=ranges.global_offset(launch, names),
        )
        for launch, (wanted, local) in zip(manifest.launches, sizes, strict=True)
    )


def _launch_sizes(
    manifest: Manifest, spec: Spec, names: dict[str, Number], device: Device, built: Built
) -> list[tuple[ranges.Size, ranges.Size | None]]:
    """The wanted and local size of each launch. Adds the main launch's geometry to `names`."""
    must_choose = needs_work_group(manifest)
    launches = manifest.launches
    main = next((launch for launch in launches if launch.when == "each"), launches[0])
    sizes = {}
    for launch in (main, *(other for other in launches if other is not main)):
        kernel = _kernel(built, launch.kernel)
        local = ranges.local_size(
            launch, names, spec.work_group or "auto", device, kernel, must_choose
        )
        wanted = ranges.wanted_size(launch, names)
        sizes[id(launch)] = wanted, local
        if launch is main and local:
            whole = math.prod(ranges.padded(wanted, local))
            names |= dict(zip(("local_x", "local_y", "local_z"), (*local, 1, 1), strict=False))
            names |= {"global_size": whole, "groups": whole // math.prod(local)}
            if launch.local_size is None or ranges.is_fixed(launch, kernel):
                names["work_group"] = math.prod(local)
    return [sizes[id(launch)] for launch in launches]


def _check_commands(rounds: int, per_round: int, chunk: int) -> None:
    if rounds * per_round > MAX_COMMANDS:
        raise InputError(
            f"This run would enqueue {rounds * per_round:,} commands, above the limit of "
            f"{MAX_COMMANDS:,}. Try {MAX_COMMANDS // per_round * chunk:,} steps or fewer, "
            "or a kernel that loops inside."
        )


def ring_depth(spec: Spec, rounds: int, read_bytes: int) -> int:
    """How many sets of host arrays the reads rotate through."""
    if spec.locking != "events" or spec.host_memory == "mapped":
        return 1
    return min(RING, rounds, max(2, RING_BYTES // max(read_bytes, 1)))


def _check_locking(spec: Spec) -> None:
    if spec.force_race and (spec.locking != "none" or spec.finish == "step"):
        raise InputError(
            "The race can be forced only with locking none and no finish at each step: "
            "any other mode waits for the read that is being held back."
        )


def _check_swaps(manifest: Manifest, buffers: Mapping[str, BufferPlan]) -> None:
    for a, b in manifest.loop.swap:
        if (buffers[a].type, buffers[a].length) != (buffers[b].type, buffers[b].length):
            raise InputError(f"{a} and {b} swap each step, so they need the same type and length.")


def _notes(plan: Plan) -> list[str]:
    notes = streaming.stream_notes(plan)
    local = plan.main_launch.local_size
    asked = work_group_total(plan.spec.work_group)
    if local and asked is None:
        notes.append(
            f"The work-group is {work_group_text(local)}: this kernel cannot leave the size to "
            "the driver."
        )
    elif local and asked != math.prod(local):
        notes.append(
            f"The work-group is {work_group_text(local)}, not {asked}: the manifest sets the "
            "local size."
        )
    thinned = next((out for out in plan.outputs.values() if out.recorded < out.count), None)
    if thinned:
        notes.append(
            f"Recorded {thinned.recorded:,} of {thinned.count:,} items, evenly spread from the "
            f"first to the last, to stay within {plan.spec.record_mib:,} MiB."
        )
    if sparse := next((out for out in plan.outputs.values() if out.every > 1), None):
        notes.append(
            f"Recorded {count(sparse.rows, 'whole frame')}, one in every {sparse.every:,} steps "
            f"up to the last, to stay within {plan.spec.record_mib:,} MiB."
        )
    if plan.host_memory == "mapped" and any(buffer.image for buffer in plan.buffers.values()):
        notes.append("Images are copied, not mapped.")
    return notes
