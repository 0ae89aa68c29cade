"""The nvidia model beside the hardware's counters: python -m tests.benchmarks.counters [OUT.json]

Nsight Compute measures only CUDA, so each kernel of tests/data/access is compiled as CUDA. It needs
nvcc, ncu and an NVIDIA GPU. What it writes to OUT.json is that folder's counters.json.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import clviz
from tests.inspection.access import KERNELS, LENGTH, buffers_of, launch_of, write_manifest

METRICS = {
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "local_load_requests": "smsp__inst_executed_op_shared_ld.sum",
    "local_store_requests": "smsp__inst_executed_op_shared_st.sum",
    "local_load_passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "local_store_passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
}
PRELUDE = """
typedef unsigned char uchar;
#define SIDE(of, d) ((d) == 0 ? of.x : (d) == 1 ? of.y : of.z)
#define get_local_id(d) SIDE(threadIdx, d)
#define get_group_id(d) SIDE(blockIdx, d)
#define get_local_size(d) SIDE(blockDim, d)
#define get_global_id(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))
#define barrier(fence) __syncthreads()
template <class T> T *zeros(size_t length)
{
    T *buffer;
    cudaMalloc(&buffer, length * sizeof(T));
    cudaMemset(buffer, 0, length * sizeof(T));
    return buffer;
}
"""
WORDS = {
    r"\bkernel\b": "__global__",
    r"\bglobal\b": "",
    r"\blocal\b": "__shared__",
    r"(?m)^float ": "__device__ float ",
}


def as_cuda(path):
    text = path.read_text()
    for opencl, cuda in WORDS.items():
        text = re.sub(opencl, cuda, text)
    return text


def launch_line(path):
    global_size, local_size = launch_of(path)
    groups = [whole // side for whole, side in zip(global_size, local_size, strict=True)]
    shape = ", ".join(f"dim3({', '.join(map(str, sides))})" for sides in (groups, local_size))
    buffers = ", ".join(f"zeros<{kind}>({LENGTH})" for _, kind, _ in buffers_of(path))
    return f"{path.stem}<<<{shape}>>>({buffers});\n"


def measured(folder):
    launches = "".join(map(launch_line, KERNELS))
    main = f"int main() {{\n{launches}return cudaDeviceSynchronize();\n}}\n"
    (folder / "all.cu").write_text(PRELUDE + "".join(map(as_cuda, KERNELS)) + main)
    subprocess.run(["nvcc", "-w", "-arch=native", "-o", "all", "all.cu"], cwd=folder, check=True)
    flags = ["--csv", "--clock-control", "none", "--metrics", ",".join(METRICS.values())]
    log = subprocess.check_output(["ncu", *flags, "./all"], cwd=folder, text=True)
    values = {
        (row["Kernel Name"].partition("(")[0], row["Metric Name"]): row["Metric Value"]
        for row in csv.DictReader(line for line in log.splitlines() if line.startswith('"'))
    }
    return {
        path.stem: {
            key: int(values[path.stem, metric].replace(",", "")) for key, metric in METRICS.items()
        }
        for path in KERNELS
    }


def main():
    with tempfile.TemporaryDirectory() as name:
        hardware = measured(Path(name))
        if sys.argv[1:]:
            Path(sys.argv[1]).write_text(json.dumps(hardware, indent=1) + "\n")
        for path in KERNELS:
            model = clviz.inspect(write_manifest(path, Path(name)), model="nvidia").totals
            apart = [
                f"{key} {model[key]:,} against {count:,}"
                for key, count in hardware[path.stem].items()
                if model[key] != count
            ]
            print(f"{path.stem:16}", "; ".join(apart) or "equal", flush=True)


if __name__ == "__main__":
    main()
