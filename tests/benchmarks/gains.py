"""Each gain that the diagnosis predicts, beside the one measured:

python -m tests.benchmarks.gains [DEVICE]
"""

import statistics
import sys

from clviz.analysis.diagnosis import diagnose
from clviz.engine.client import Engine
from clviz.model.device import choose_device
from clviz.model.spec import Spec
from clviz.runs.limits import limits_of
from clviz.runs.running import execute
from clviz.runs.trying import try_change

MILLION = 1 << 20
NOISE = 1.1  # a gain may pass its bound by this much
POOR_CHOICES = [
    {"kernel": "hh-step", "steps": 1000},
    {"kernel": "hh-step", "steps": 1000, "locking": "vout"},
    {"kernel": "hh-step", "steps": 1000, "locking": "events"},
    {"kernel": "hh-step", "steps": 1000, "finish": "step"},
    {"kernel": "hh-step", "steps": 100, "items": 30_002},
    {"kernel": "hh-step", "steps": 1000, "host_memory": "mapped"},
    {"kernel": "hh-loop", "steps": 1000, "items": 512, "work_group": 512},
    {"kernel": "hh-loop", "steps": 200, "items": 4096, "work_group": 1},
    {"kernel": "hh-tuned", "steps": 1000, "items": 4096},
    {"kernel": "square", "items": 1024},
    {"kernel": "square", "items": 8 * MILLION},
    {"kernel": "square", "items": MILLION, "work_group": 1},
    {"kernel": "square", "items": MILLION, "work_group": 3},
    {"kernel": "square-heavy", "items": 65_536, "work_group": 1},
    {"kernel": "square-heavy", "items": 1024, "work_group": 1024},
    {"kernel": "precision-strict"},
    {"kernel": "spring-scalar"},
    {"kernel": "gather", "work_group": 1},
    {"kernel": "search-rows", "work_group": 1},
]


def trials(engine, device):
    limits = limits_of(engine, device)
    for choices in POOR_CHOICES:
        spec = Spec.of(device=device.key, reference="off", repeats=5, **choices)
        run = execute(engine, spec).but(limits=limits)
        for advice in diagnose(run).advice:
            if advice.change:
                yield choices, advice, try_change(engine, run, advice.change)[1]


def main(wanted=None):
    estimates = []
    bounds = []
    with Engine() as engine:
        device = choose_device(engine.devices(), wanted)
        print(device.label)
        for choices, advice, trial in trials(engine, device):
            is_bound = trial.change.is_bound
            (bounds if is_bound else estimates).append(trial.measured_gain / trial.predicted_gain)
            print(f"  {' '.join(map(str, choices.values())):28} {trial.change.label:32}", end=" ")
            print(f"{'at most' if is_bound else 'about':7} {trial.predicted_gain:6.2f},", end=" ")
            print(f"measured {trial.measured_gain:6.2f}  {advice.side_effects[-28:]}", flush=True)
    print(f"{sum(ratio > NOISE for ratio in bounds)} of {len(bounds)} bounds were passed.")
    errors = [max(ratio, 1 / ratio) for ratio in estimates]
    print(
        f"{len(errors)} estimates were out by a median of {statistics.median(errors):.2f} times, "
        f"and at most {max(errors):.2f}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
