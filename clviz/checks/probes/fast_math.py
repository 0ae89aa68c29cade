"""Fast math: relaxed arithmetic against strict, and native_ functions against precise ones."""

from clviz.checks import differences, variants
from clviz.checks.controls import innocent
from clviz.checks.faults import Observation
from clviz.checks.rig import ProbeNotes, Rig
from clviz.checks.traits import ROUGH_CALL

PURPOSE = "Shows what relaxed arithmetic and native_ functions cost in accuracy."
LOOSE_FIX = (
    "Build without the option. It lets the compiler reorder sums, "
    "and assume that no value is NaN or infinite."
)


def probe(rig: Rig, sheet: ProbeNotes) -> None:
    if not rig.traits.uses_floats or not rig.start.outputs:
        sheet.needless("No output depends on floating-point arithmetic.")
        return
    loose = variants.loose_options(rig.start)
    sheet.detail = f"Built it with and without {' '.join(loose) or variants.FAST_MATH}."
    sheet.add(_made_strict(rig, " ".join(loose)) if loose else _made_loose(rig, sheet))
    if rig.traits.rough_calls:
        sheet.detail += f" Tried {', '.join(rig.traits.rough_calls)} at full precision."
        sheet.add(_made_precise(rig))


def _made_loose(rig: Rig, sheet: ProbeNotes) -> Observation | None:
    """The user did not ask for fast math, so whatever it does is no fault."""
    fast = rig.run(variants.with_options(rig.start, add=[variants.FAST_MATH]))
    difference, large = differences.compare(rig.baseline(), fast)
    if difference is None or not rig.steady:
        return None
    change = f"would change {difference.name} {difference.in_ulps}."
    if not large:  # true of most kernels, so not worth a note
        sheet.detail += f" It {change} That is rounding."
        return None
    message = f"{variants.FAST_MATH} {change} That is more than rounding: keep it off."
    return difference.observe("fast-math", "note", message, ("when strict", "with fast math"))


def _made_strict(rig: Rig, options: str) -> Observation | None:
    strict = rig.run(variants.with_options(rig.start, drop=variants.LOOSE_OPTIONS))
    difference, large = differences.compare(strict, rig.baseline())
    if difference is None:
        return None
    sides = ("when strict", f"with {options}")
    message = f"{options} changes {difference.name} {difference.in_ulps}."
    if not large or not rig.steady:
        return difference.observe("fast-math", "note", message, sides)
    note = innocent(rig, difference, sides)
    return note or difference.observe("precision", "corrupt", message, sides, fix=(LOOSE_FIX,))


def _made_precise(rig: Rig) -> Observation | None:
    exact = rig.run(variants.precise(rig.start))
    rough = rig.baseline()
    calls = ", ".join(rig.traits.rough_calls)
    places = rig.traits.places(ROUGH_CALL.pattern)
    caution = "Each device chooses how accurate that is, so check on the ones you will use."
    difference, large = differences.compare(exact, rough)
    if difference is None:
        if not rig.program.guessed:
            return None
        message = f"The source has {calls}, and full precision gives the same bits here. {caution}"
        return Observation("precision", "note", message, places=places)
    sides = ("at full precision", f"with {calls}")
    message = f"Using {calls} changes {difference.name} {difference.in_ulps}."
    if not large or not rig.steady:
        return difference.observe("precision", "note", f"{message} {caution}", sides, places=places)
    output = rough.channels[difference.name].plan
    promised = not output.timed and (output.declared.atol, output.declared.rtol) != (None, None)
    note = None if promised else innocent(rig, difference, sides)
    return note or difference.observe("precision", "corrupt", message, sides, places=places)
