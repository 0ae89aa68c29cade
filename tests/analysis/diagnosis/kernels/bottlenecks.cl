// Each manifest in this folder gives one of these kernels one plain bottleneck.

// Next to no work: whatever surrounds it takes the time.
kernel void tick(global float *state) {
    state[get_global_id(0)] += 1.0f;
}

// Reads one element of a large input, all of which has to be sent.
kernel void peek(global const float *large, global float *out) {
    out[get_global_id(0)] = large[get_global_id(0)];
}

// A long chain of arithmetic on one float.
kernel void grind(global float *state, int turns) {
    float x = state[get_global_id(0)];
    for (int i = 0; i < turns; i++) x = x * 0.5f + 0.25f;
    state[get_global_id(0)] = x;
}

// One addition for every eight bytes, in a buffer that stays on the device.
kernel void pour(global float *large, global float *out) {
    size_t i = get_global_id(0);
    large[i] += 1.0f;
    if (i == 0) out[0] = 1.0f;
}
