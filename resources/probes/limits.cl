// The kernels that measure a device's limits. WIDE is the float vector that suits the device.

// All the time that this takes is overhead.
kernel void nothing(global float *out) {}

// So little work that the cost of starting each work-group shows.
kernel void touch(global float *out) {
    out[get_global_id(0)] = 1.0f;
}

// Neighbouring work-items read neighbouring vectors. The mask folds the reads into the start of the
// buffer, so one launch measures a cache or main memory.
kernel void stream(global const WIDE *data, global WIDE *out, uint per_item, uint mask) {
    uint stride = get_local_size(0);
    uint at = get_group_id(0) * stride * per_item + get_local_id(0);
    WIDE a = 0, b = 0, c = 0, d = 0;
    for (uint i = 0; i < per_item; i += 4, at += 4 * stride) {
        a += data[at & mask];
        b += data[(at + stride) & mask];
        c += data[(at + 2 * stride) & mask];
        d += data[(at + 3 * stride) & mask];
    }
    // The data is positive, so nothing is written, but the compiler cannot know that.
    WIDE sum = a + b + c + d;
    if (any(sum < 0)) out[0] = sum;
}

#define TIMES_8(step) step step step step step step step step

// 64 multiply-adds a turn in each lane, in eight chains, so that none waits for the one before.
// The chains start from loaded values, or the compiler would work out one lane and copy it.
#define PEAK(name, type)                                                                  \
    kernel void name(global const type *data, global type *out, uint turns) {             \
        type k = data[get_global_id(0) & 63];                                             \
        type a = k + 1, b = k + 2, c = k + 3, d = k + 4;                                  \
        type e = k + 5, f = k + 6, g = k + 7, h = k + 8;                                  \
        for (uint i = 0; i < turns; i++) {                                                \
            TIMES_8(a = a * k + k; b = b * k + k; c = c * k + k; d = d * k + k;           \
                    e = e * k + k; f = f * k + k; g = g * k + k; h = h * k + k;)          \
        }                                                                                 \
        out[get_global_id(0)] = a + b + c + d + e + f + g + h;                            \
    }

#pragma OPENCL FP_CONTRACT ON
PEAK(peak_float, FLOATS)

#ifdef DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
PEAK(peak_double, DOUBLES)
#endif

// The same 64 multiply-adds as plain code often has them: one float at a time, each needing the last.
kernel void chain(global const float *data, global float *out, uint turns) {
    float k = data[get_global_id(0) & 63], a = k + 1;
    for (uint i = 0; i < turns; i++) {
        TIMES_8(TIMES_8(a = a * k + k;))
    }
    out[get_global_id(0)] = a;
}
