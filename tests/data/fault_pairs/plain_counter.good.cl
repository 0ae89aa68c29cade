__kernel void keep_above(__global const float *x, __global float *kept, __global int *count, float threshold, int n)
{
    int i = get_global_id(0);
    if (i < n && x[i] > threshold * 0.5f) {
        int slot = atomic_inc(count);
        kept[slot] = x[i];
    }
}
