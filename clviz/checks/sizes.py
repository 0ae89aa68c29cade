"""Chooses the sizes to check at: small enough to be quick, and awkward enough to matter."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

from clviz.checks.traits import Traits
from clviz.model.errors import BuildError, InputError
from clviz.model.expression import names_in
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.model.types import components
from clviz.planning.names import FALLBACK_WORK_GROUP, with_defaults

MOST_ITEMS = 4096
MOST_STEPS = 32
# Squares, so that they suit kernels that lay their items out in two dimensions. 729 and 4,096 are
# cubes too.
RAGGED = (13**2, 25**2, 27**2, 37**2, 67**2)
LARGEST_STRIDE = 64  # an index may count bytes
OBLONG = (21, 13)
ROUND = (256, 1024, 4096, 16384, 65536)

Planner: TypeAlias = Callable[..., Plan]  # takes changes to the spec


def small_enough(spec: Spec) -> Spec:
    """For settings that were chosen for timing: Check chooses its own in place of large sizes."""
    items = spec.items if (spec.items or 0) <= MOST_ITEMS else None
    return spec.but(items=items, steps=spec.steps and min(spec.steps, MOST_STEPS), repeats=None)


def safe_spec(program: Program, spec: Spec) -> Spec:
    """A host loop with no race of its own, so that whatever differs is the kernel's doing."""
    steps = spec.steps or min(program.manifest.defaults.steps, MOST_STEPS)
    safe = spec.but(
        locking="vout", finish="never", host_memory="pageable", force_race=False, reference="off"
    )
    filled = with_defaults(program.manifest, safe.but(steps=steps, repeats=1, stream="off"))
    # If no work-group was chosen, the default may have to suit the device.
    return filled.but(work_group=spec.work_group)


def require_fit(program: Program, own: int, items: object) -> None:
    """Refuses an item count at which the data or sizes that were given would no longer fit."""
    if not isinstance(items, int) or items == own:
        return
    manifest = program.manifest
    args = manifest.args.values()
    lengths = [arg.length for arg in args if isinstance(arg.length, int)]
    lengths += map(len, program.data.values())
    numbers = [
        *(arg.value for arg in args),
        *(arg.init.below for arg in args if arg.init),
        *(param.default for param in manifest.params.values()),
        *manifest.defines.values(),
    ]
    is_written_in = own in numbers and not program.guessed
    outgrows = any(own <= length < items for length in lengths)
    largest = _largest_index(program, max([own, *lengths]))
    if program.captured or is_written_in or outgrows or largest >= min(items, own):
        raise InputError(f"The data is for {own:,} items.")


def _largest_index(program: Program, longest: int) -> int:
    """Among the integers that were given, leaving out arrays whose values no buffer could hold."""
    found = [0]
    for values in program.data.values():
        for _, part in components(values):
            if part.dtype.kind in "iu" and (largest := int(part.max())) <= LARGEST_STRIDE * longest:
                found.append(largest)
    return max(found)


def first_plan(
    planner: Planner, counts: Iterable[int], wanted: Callable[[Plan], bool], **changes: object
) -> Plan | None:
    for items in counts:
        try:
            if wanted(plan := planner(items=items, **changes)):
                return plan
        except BuildError:
            raise
        except InputError:
            continue
    return None


def starting_plan(planner: Planner, spec: Spec, items_given: bool) -> Plan:
    """With a definite work-group, because the driver's choice could not be repeated elsewhere."""
    plan = None
    if not items_given:
        smaller = [items for items in ROUND if MOST_ITEMS <= items < (spec.items or 0)]
        plan = first_plan(planner, smaller, lambda plan: True)
    plan = plan or planner()
    if plan.main_launch.local_size is None:
        for size in range(FALLBACK_WORK_GROUP, 0, -1):
            with contextlib.suppress(InputError):
                return planner(items=plan.items, work_group=size)
    return plan


def oblongs(planner: Planner, traits: Traits, spec: Spec) -> list[Plan]:
    """A wide range and a tall one. In a square, the width in place of the height does no harm.

    Only where any shape must do: the kernel guards with both sides, and one follows from the other
    and the item count. A third size that follows from a side, such as a row's pitch, may be right
    only in a square. So may an image's guessed shape, and a length that the user set for the range
    in hand.
    """
    manifest = traits.program.manifest
    extents = {str(size) for launch in manifest.launches for size in launch.global_size}
    sides = extents & set(manifest.params)
    if len(sides) != 2 or sides & set(spec.params) or not all(map(traits.compares_with, sides)):
        return []
    if any(key.endswith(".length") for key in spec.params):
        return []
    for arg in manifest.args.values():
        has_fixed_length = isinstance(arg.length, int) and arg.length > 1 and arg.role != "local"
        if arg.image or has_fixed_length:
            return []
    uses = {name: names_in(param.default) for name, param in manifest.params.items()}
    following = [name for name, names in uses.items() if names & sides]
    for first, second in itertools.permutations(sides):
        if following == [second] and uses[second] == {"items", first}:
            with contextlib.suppress(InputError):
                return [
                    planner(items=math.prod(OBLONG), params=spec.params | {first: side})
                    for side in OBLONG
                ]
    return []


def work_items(plan: Plan) -> int:
    return math.prod(plan.main_launch.global_size)


def is_ragged(plan: Plan) -> bool:
    """Whether the last work-group is only partly used."""
    return plan.main_launch.global_size != plan.main_launch.wanted_size


def has_groups(plan: Plan) -> bool:
    return (plan.main_launch.groups or 0) > 1
