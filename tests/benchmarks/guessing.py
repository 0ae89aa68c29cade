"""How the time to guess a launch grows with the source: python -m tests.benchmarks.guessing"""

import tempfile
import time
from pathlib import Path

from clviz.model.spec import Spec
from clviz.reader.load import load_program

STATEMENTS = {
    "taps": "s += x[i + {k}];",
    "rows": "s += x[{k} * n + i];",
    "variables": "float v{k} = x[i + {k}]; if (v{k} > s) s = v{k};",
    "guards": "if (i + {k} < n) s += x[i + {k}];",
    "loops": "for (int j = 0; j < {k}; j++) s += x[i + j];",
}


def guessing_s(folder, statement, length):
    body = "\n".join(statement.format(k=k) for k in range(length))
    path = Path(folder, "k.cl")
    path.write_text(
        "kernel void k(global const float *x, global float *y, int n) {\n"
        f"int i = get_global_id(0); if (i >= n) return; float s = 0;\n{body}\ny[i] = s; }}"
    )
    began_s = time.process_time()
    load_program(Spec(kernel=str(path)))
    return time.process_time() - began_s


def main():
    with tempfile.TemporaryDirectory() as folder:
        guessing_s(folder, "", 1)
        for name, statement in STATEMENTS.items():
            short_s, long_s = (guessing_s(folder, statement, length) for length in (500, 4000))
            print(
                f"  {name}: {short_s:.2f} s for 500 statements and {long_s:.2f} s for 4,000, "
                f"{long_s / short_s:.1f} times as long (target 8)"
            )


if __name__ == "__main__":
    main()
