"""Random kernels, whose counts must equal a NumPy oracle's, and whose outputs the original's.

A generated statement is its OpenCL C and a function that does the same to the oracle, under a mask
of the work-items that run it.
"""

import collections
import random

import numpy as np
import pytest

from tests.inspection.access import write_manifest

ITEMS = 192
BUFFERS = {"a": ("uchar", 1), "b": ("short", 2), "c": ("int", 4), "d": ("long", 8)}
WORDS = 512  # of local memory
MODELS = {"nvidia": (32, 32, 32), "amd": (64, 64, 32), "intel": (16, 64, 16)}
i = np.arange(ITEMS)


class Oracle:
    """Runs all work-items in step, and counts each access warp by warp."""

    def __init__(self, model, group):
        lanes, self.sector_bytes, self.banks = MODELS[model]
        self.warps = i // group * group + i % group // lanes
        self.totals = collections.Counter()
        self.runs = collections.Counter()
        self.names = {"i": i}
        self.returned = np.zeros(ITEMS, bool)
        self.left = np.zeros(ITEMS, bool)  # the innermost loop, by break
        self.skipped = np.zeros(ITEMS, bool)  # the rest of its turn, by continue

    def going(self, mask):
        return mask & ~(self.returned | self.left | self.skipped)

    def access(self, space, action, offsets, mask):
        for warp in np.unique(self.warps[mask]):
            own = offsets[mask & (self.warps == warp)]
            self.totals[f"{space}_{action}_requests"] += 1
            if space == "global":
                self.totals[f"global_{action}_sectors"] += len(set(own // self.sector_bytes))
            else:
                banks = np.unique(own // 4) % self.banks
                self.totals[f"local_{action}_passes"] += np.bincount(banks).max()


class Generator:
    """Each statement has a line of its own, which also counts how often it runs."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.counted = []
        self.loops = []

    def number(self, modulus):
        """An expression that means the same in C and in NumPy."""
        pick = self.random.choice
        name = pick(["i", *self.loops])
        return f"((i * {pick([0, 1, 1, 2, 3, 17, 32])} + {name} + {pick(range(40))}) % {modulus})"

    def block(self, depth):
        steps = [self.statement(depth) for _ in range(self.random.randint(2, 4))]

        def run(oracle, mask):
            for step in steps:
                step(oracle, oracle.going(mask))

        return run

    def statement(self, depth):
        makers = [self.load, self.load, self.local, self.store]
        if depth:
            makers += [self.branch, self.loop, self.loop]
        if depth < 3:
            makers.append(self.jump)
        return self.random.choice(makers)(depth - 1)

    def plain(self, text, space, action, index, size_bytes):
        """A store to s after each keeps a compiler from holding a load's value."""
        self.lines.append(f"{text} s[i & 1] += sum;")
        line = len(self.lines)
        self.counted.append(line)

        def run(oracle, mask):
            oracle.runs[line] += mask.sum()
            offsets = eval(index, {}, oracle.names) * size_bytes
            oracle.access(space, action, offsets, mask)

        return run

    def load(self, _):
        name = self.random.choice(list(BUFFERS))
        index = self.number(5003)
        form = self.random.choice(
            ["{0}[{1}]", "*({0} + {1})", "AT({0}, {1})", "get_{0}({0} + {1})"]
        )
        text = f"sum = sum * 3 + {form.format(name, index)};"
        return self.plain(text, "global", "load", index, BUFFERS[name][1])

    def store(self, _):
        index = f"(i * 8 + {self.number(8)})"
        return self.plain(f"y[{index}] = sum;", "global", "store", index, 4)

    def local(self, _):
        index = self.number(WORDS)
        return self.plain(f"sum ^= shared[{index}];", "local", "load", index, 4)

    def condition(self):
        return f"{self.number(self.random.choice([2, 5, 64]))} < {self.random.choice([1, 2, 33])}"

    def branch(self, depth):
        test = self.condition()
        self.lines.append(f"if ({test}) {{")
        then = self.block(depth)
        self.lines.append("} else {")
        otherwise = self.block(depth)
        self.lines.append("}")

        def run(oracle, mask):
            holds = eval(test, {}, oracle.names)
            then(oracle, mask & holds)
            otherwise(oracle, mask & ~holds)

        return run

    def loop(self, depth):
        limit = self.number(4)
        name = f"k{len(self.lines)}"
        opening, closing = self.random.choice(
            [
                (f"for (int {name} = 0; {name} < {limit}; {name}++) {{", "}"),
                (f"{{ int {name} = -1; while (++{name} < {limit}) {{", "} }"),
            ]
        )
        self.lines.append(opening)
        self.loops.append(name)
        body = self.block(depth)
        self.loops.pop()
        self.lines.append(closing)

        def run(oracle, mask):
            outer = oracle.left, oracle.skipped
            oracle.left = np.zeros(ITEMS, bool)
            for turn in range(4):
                oracle.skipped = np.zeros(ITEMS, bool)
                oracle.names[name] = turn
                body(oracle, mask & (turn < eval(limit, {}, oracle.names)))
            oracle.left, oracle.skipped = outer

        return run

    def jump(self, _):
        test = self.condition()
        ways = {"return": "returned", "break": "left", "continue": "skipped"}
        word = self.random.choice(list(ways)) if self.loops else "return"
        self.lines.append(f"if ({test}) {word};")

        def run(oracle, mask):
            taken = mask & eval(test, {}, oracle.names)
            setattr(oracle, ways[word], getattr(oracle, ways[word]) | taken)

        return run


def kernel_text(generator, group):
    buffers = ", ".join(f"global const {kind} *{name}" for name, (kind, _) in BUFFERS.items())
    generator.lines += [
        f"// global={ITEMS} local={group}",
        "#define AT(p, k) p[k]",
        *(
            f"{kind} get_{name}(global const {kind} *p) {{ return *p; }}"
            for name, (kind, _) in BUFFERS.items()
        ),
        f"kernel void made({buffers}, global uint *y) {{",
        f"local uint shared[{WORDS}]; uint s[2] = {{0, 0}}, sum = 0; int i = get_global_id(0);",
        f"for (int k = get_local_id(0); k < {WORDS}; k += {group}) shared[k] = k * k;",
        "barrier(CLK_LOCAL_MEM_FENCE);",
    ]
    blocks = [generator.block(3) for _ in range(2)]
    return "\n".join([*generator.lines, "}\n"]), blocks


def check_seed(inspect, folder, seed):
    generator = Generator(seed)
    group = generator.random.choice([16, 48, 64, 96])
    model = generator.random.choice(list(MODELS))
    text, blocks = kernel_text(generator, group)
    (folder / "made.cl").write_text(text)
    found = inspect(write_manifest(folder / "made.cl", folder, init="random"), model=model)
    oracle = Oracle(model, group)
    for block in blocks:
        block(oracle, np.ones(ITEMS, bool))
    assert (found.launches[0].agreement, found.gaps) == ("identical", ())
    keys = [key for key in found.totals if key.startswith(("global", "local_load"))]
    assert {key: found.totals[key] for key in keys} == {key: oracle.totals[key] for key in keys}
    runs = {line.line: line.runs for line in found.lines}
    assert [runs[line] for line in generator.counted] == [oracle.runs[n] for n in generator.counted]


@pytest.mark.parametrize("seed", range(6))
def test_a_generated_kernel(inspect, tmp_path, seed):
    check_seed(inspect, tmp_path, seed)
