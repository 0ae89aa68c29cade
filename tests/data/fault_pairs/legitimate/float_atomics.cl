// The order of the additions varies, and so do the sum's last bits.
void add(volatile global float *total, float value)
{
    uint seen, before = as_uint(*total);
    while ((seen = atomic_cmpxchg((volatile global uint *)total, before, as_uint(as_float(before) + value))) != before)
        before = seen;
}

kernel void run(global const float *x, global float *total, int n)
{
    int i = get_global_id(0);
    if (i < n)
        add(&total[0], x[i]);
}
