"""Neurons with a race in the host: it looks at each step's voltages before they have arrived.

Capture it with `clviz capture --check --watch advance.Vout -- python racy_neurons.py`.
To mend it, wait for `read` before the look, as `--wait` does.
"""

import sys

import numpy as np
import pyopencl as cl

NEURONS = 302
STEPS = 2000
SOURCE = """
// One millisecond of Izhikevich's neuron, in two half steps.
kernel void advance(global float *Vout, global float *recovery, global const float *current)
{
    size_t i = get_global_id(0);
    float v = Vout[i];
    float u = recovery[i];
    if (v >= 30.0f) {
        v = -65.0f;
        u += 8.0f;
    }
    for (int part = 0; part < 2; part++)
        v += 0.5f * (0.04f * v * v + 5.0f * v + 140.0f - u + current[i]);
    v = fmin(v, 30.0f);
    Vout[i] = v;
    recovery[i] = u + 0.02f * (0.2f * v - u);
}
"""


def best_device() -> cl.Device:
    """A GPU if there is one, and never a simulator."""
    platforms = [platform for platform in cl.get_platforms() if platform.name != "Oclgrind"]
    devices = [device for platform in platforms for device in platform.get_devices()]
    return max(devices, key=lambda device: bool(device.type & cl.device_type.GPU))


def main() -> None:
    context = cl.Context([best_device()])
    queue = cl.CommandQueue(context)
    advance = cl.Program(context, SOURCE).build().advance
    voltages = np.full(NEURONS, -65, np.float32)
    starts = (voltages, 0.2 * voltages, np.linspace(2, 12, NEURONS, dtype=np.float32))
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=start) for start in starts]
    reads = []  # pyopencl waits for a read when its event is dropped
    spikes = 0
    for _ in range(STEPS):
        advance(queue, (NEURONS,), None, *buffers)
        read = cl.enqueue_copy(queue, voltages, buffers[0], is_blocking=False)
        reads.append(read)
        if "--wait" in sys.argv:
            read.wait()
        spikes += np.count_nonzero(voltages >= 30)
    queue.finish()
    print(f"{spikes} spikes in {STEPS} steps")


if __name__ == "__main__":
    main()
