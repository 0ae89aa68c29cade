// The smallest useful kernel: one load, one multiply and one store for each work-item.
#if EACH != 4
kernel void square(global const float *x, global float *y, int count)
{
    int i = get_global_id(0);
    if (i < count)   // the global size is padded to a whole number of work-groups
        y[i] = x[i] * x[i];
}

#else
// With one float each, a GPU's work-items keep too few bytes in flight to fill its memory bus.
// So once the data is too large for the caches, the manifest gives each work-item four.
kernel void square(global const float *x, global float *y, int count)
{
    int quad = get_global_id(0);
    if (quad < count / 4) {
        float4 four = ((global const float4 *)x)[quad];
        ((global float4 *)y)[quad] = four * four;
    } else if (quad == count / 4) {
        for (int i = 4 * quad; i < count; i++) {   // the last one to three
            float one = x[i];
            y[i] = one * one;
        }
    }
}
#endif
