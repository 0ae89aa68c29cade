"""Kernel Tuner's strategies, in its simulation mode. `tuning.py` starts this in another Python."""

import contextlib
import json
import math
import random
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from kernel_tuner import tune_kernel

STRATEGIES = (
    *("random_sample", "genetic_algorithm", "simulated_annealing", "dual_annealing", "pso"),
    *("diff_evo", "greedy_ils", "greedy_mls", "mls", "bayes_opt"),
)
COSTS = ("compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time")


def cache_of(request):
    names = list(request["settings"])
    cache = {
        ",".join(map(str, point)): {
            **dict(zip(names, point, strict=True)),
            "time": ms if math.isfinite(ms) else "RuntimeFailedConfig",
            "times": [ms],
            **dict.fromkeys(COSTS, 0),
        }
        for point, ms in request["times_ms"]
    }
    return {
        "device_name": "replayed",
        "kernel_name": "matmul",
        "problem_size": 1,
        "tune_params_keys": names,
        "tune_params": request["settings"],
        "objective": "time",
        "cache": cache,
    }


def searched(request, cache, strategy, seed):
    random.seed(seed)
    np.random.seed(seed)
    results, _ = tune_kernel(
        "matmul",
        "__kernel void matmul() {}",
        1,
        [],
        request["settings"],
        restrictions=request["where"],
        lang="OpenCL",
        cache=str(cache),
        simulation_mode=True,
        strategy=strategy,
        strategy_options={"max_fevals": request["trials"]},
        quiet=True,
    )
    different = {tuple(one[name] for name in request["settings"]): one for one in results}
    times = [one.get("time") for one in different.values()]
    return [ms if isinstance(ms, float) else math.inf for ms in times][: request["trials"]]


def main():
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    answer = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        cache = Path(folder) / "cache.json"
        cache.write_text(json.dumps(cache_of(request)))
        for strategy in STRATEGIES:
            seeds = range(request["seeds"])
            answer[strategy] = [searched(request, cache, strategy, seed) for seed in seeds]
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
