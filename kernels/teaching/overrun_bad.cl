// FAULTY ON PURPOSE. Gain and offset.
kernel void scale(global const float *x, global float *y, int count)
{
    int i = get_global_id(0);
    // 1,000 items in work-groups of 64 launch 1,024 work-items, and the last 24 have no element.
    y[i] = 2.0f * x[i] + 1.0f;
}
