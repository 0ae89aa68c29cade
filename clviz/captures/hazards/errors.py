"""Calls that the driver refused."""

import collections
from collections.abc import Iterator

import numpy as np

from clviz.captures.hazards.witness import Witness
from clviz.captures.tapes import is_function
from clviz.model.events import READS, has_op
from clviz.model.finding import Finding
from clviz.model.units import count

# OpenCL numbers its errors down from -1, and its invalid arguments down from -30.
_FAILURES = """DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE
    MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE
    MEM_COPY_OVERLAP IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE
    MAP_FAILURE MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    COMPILE_PROGRAM_FAILURE LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED
    KERNEL_ARG_INFO_NOT_AVAILABLE"""
_INVALID = """VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE HOST_PTR
    MEM_OBJECT IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM
    PROGRAM_EXECUTABLE KERNEL_NAME KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE KERNEL_ARGS
    WORK_DIMENSION WORK_GROUP_SIZE WORK_ITEM_SIZE GLOBAL_OFFSET EVENT_WAIT_LIST EVENT OPERATION
    GL_OBJECT BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY IMAGE_DESCRIPTOR COMPILER_OPTIONS
    LINKER_OPTIONS DEVICE_PARTITION_COUNT PIPE_SIZE DEVICE_QUEUE SPEC_ID"""
ERROR_NAMES = {-1 - at: f"CL_{name}" for at, name in enumerate(_FAILURES.split())}
ERROR_NAMES |= {-30 - at: f"CL_INVALID_{name}" for at, name in enumerate(_INVALID.split())}
# Programs try these to learn what a machine has, so a refusal is an answer.
_QUESTIONS = r"clGet\w+|clCreateContextFromType|clCreateSubDevices\w*|clUnload\w+"
_LAUNCHES = "clEnqueueNDRangeKernel|clEnqueueTask"
_WORK = rf"{_LAUNCHES}|clEnqueue(Read|Write|Copy|Fill)\w+|clSetKernelArg"
FIX = "Test the status of this call, and stop or recover if it is not CL_SUCCESS."


def api_errors(witness: Witness, program_succeeded: bool) -> Iterator[Finding]:
    """Unsafe only where work was lost and never tried again, and the program went on."""
    process = witness.process
    records = process.records
    failed = (records["status"] != 0) & ~is_function(records, _QUESTIONS)
    groups = collections.defaultdict(list)
    kinds = records[["function", "status", "target"]][failed].tolist()
    launches = is_function(records, _LAUNCHES)
    for row, (function, status, target) in zip(np.flatnonzero(failed).tolist(), kinds, strict=True):
        kernel = process.objects.kernel_of(target).name if launches[row] else ""
        groups[function, status, kernel].append(row)
    last_read = np.flatnonzero(has_op(witness.rows, *READS)).max(initial=-1)
    for (_, status, kernel), rows in groups.items():
        first = rows[0]
        site = witness.site_of(first)
        message = process.function_at(first)
        if kernel:
            message += f" of {kernel}"
        message += f" failed with {ERROR_NAMES.get(status, f'error {status}')}"
        if site.file:
            message += f" {site.at}"
        if len(rows) > 1:
            message += f", {count(len(rows), 'time')}"
        is_ignored = program_succeeded and _is_lost(witness, rows[-1], kernel, last_read, first)
        if is_ignored:
            message += ". The program went on to read results, and reported success"
        yield witness.finding(
            "api-error",
            "unsafe" if is_ignored else "note",
            first,
            message=f"{message}.",
            fix=FIX if is_ignored else "",
            count=len(rows),
            places=[("The call", site)],
        )


def _is_lost(witness: Witness, last: int, kernel: str, last_read: int, first: int) -> bool:
    """A program that tries work-group sizes until one fits has lost nothing."""
    process = witness.process
    records = process.records
    if last_read < first or process.tapes.ended_by or not is_function(records[last], _WORK):
        return False
    succeeded = records[
        (records["function"] == records["function"][last]) & (records["status"] == 0)
    ]
    if kernel:
        shapes = np.unique(succeeded["target"]).tolist()
        return all(process.objects.kernel_of(shape).name != kernel for shape in shapes)
    later = succeeded[succeeded["began_ns"] > records["began_ns"][first]]
    return not (later["target"] == records["target"][last]).any()
