// Keeps the large values, in whatever order the work-items take their slots.
kernel void run(global const float *x, global float *kept, global int *count, int n)
{
    int i = get_global_id(0);
    if (i < n && x[i] > 0.5f)
        kept[atomic_inc(count)] = x[i];
}
