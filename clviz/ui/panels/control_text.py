"""What the controls say: the name of each choice, and tooltips that teach."""

LOCKING = {
    "all": ("all: every read blocks", "Every output is read with a blocking call. Safe, and the slowest."),
    "vout": (
        "vout: only Vout blocks",
        "The other outputs are read without blocking, then the primary one with a blocking call. "
        "Safe, because the queue runs in order.",
    ),
    "none": (
        "none: no read blocks",
        "No read blocks, and the host looks at its array straight away. A real race: the data may not be there yet.",
    ),
    "events": (
        "events: wait, then look",
        "No read blocks. The host waits on each event, in a ring of arrays, before it looks. Safe and fast.",
    ),
}
FINISH = {
    "never": ("never", "The host loop never calls finish(). If no read blocks, its clock stops before the work does."),
    "end": ("at the end", "One finish() before the clock stops."),
    "step": ("each step", "A finish() before the host looks at each step. Safe in every locking mode."),
}
HOST_MEMORY = {
    "pageable": ("pageable", "Ordinary arrays. A GPU's driver copies them through a staging area."),
    "pinned": ("pinned", "Page-locked arrays, which a GPU can reach directly."),
    "mapped": ("mapped", "The host maps the buffer and looks at it in place."),
}
STREAM = {
    "off": ("off", "All the data is on the device at once."),
    "serial": ("serial", "Write a chunk, run it, read it, then start on the next."),
    "double": ("double-buffered", "Two queues, so that one chunk travels while another is computed."),
}
TIPS = {
    "stream": "Send the data through the device in chunks, for data larger than its memory.",
    "stream_mib": "The most device memory that a streamed run may use.",
    "device": "Where the kernel runs. Run > Device details shows its limits.",
    "kernel": "A built-in kernel, or one of yours: drop a .cl file on the window.",
    "items": "How many things to compute: neurons, array elements, rows. Any count works, such as 302 or 1e6.",
    "work_group": "How many work-items run together and can share local memory. The list comes from this device's "
    "and this kernel's limits.\nauto leaves it to the driver. For a 2-D range, type a shape such as 16x8.",
    "locking": "Locking means a blocking read: the call returns only when the data has arrived.\n"
    "Without it the call returns at once, and the array holds old values until the device catches up.",
    "steps": "How many time steps to run.",
    "finish": "When the host calls finish(), which waits until the queue is empty.",
    "host_memory": "The kind of memory that transfers use on the host's side.",
    "repeats": "How many timed runs. The median is shown, with quartiles.",
    "reference": "What the output is checked against: the manifest's own reference, or the same kernel with safe "
    "locking on a device.",
    "force_race": "With locking none, hold every read back until the host has looked. This shows the race on any "
    "device, and the run is labelled as forced.",
    "record_mib": "The most output to keep. Beyond it, an even spread of items is recorded.",
    "timeout_s": "End a repeat that takes longer than this. Left empty, a run ends after 60 s without progress.",
    "kernel_name": "Which of the file's kernels to run.",
    "build": "Options for the compiler, such as -D TILE=16 -I include -cl-fast-relaxed-math.",
}

# Settings leaves a problem out while the banner shows the very same words.
DOES_NOT_BUILD = "The kernel does not build. The Source tab lists the errors."
