"""The command line."""

import os

# Before NumPy loads. After one small product, BLAS threads spin on every core, which would disturb
# a timed run.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
