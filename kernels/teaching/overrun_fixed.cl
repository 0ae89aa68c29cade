// Gain and offset.
kernel void scale(global const float *x, global float *y, int count)
{
    int i = get_global_id(0);
    if (i < count)   // the global size is padded to a whole number of work-groups
        y[i] = 2.0f * x[i] + 1.0f;
}
