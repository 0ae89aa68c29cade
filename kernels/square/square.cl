// The smallest useful kernel: one load, one multiply and one store for each work-item.
kernel void square(global const float *x, global float *y, int count)
{
    int i = get_global_id(0);
    if (i < count)   // the global size is padded to a whole number of work-groups
        y[i] = x[i] * x[i];
}
