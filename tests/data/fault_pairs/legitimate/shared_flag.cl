// Many work-items store the same value.
kernel void run(global const float *x, global int *found, int n)
{
    int i = get_global_id(0);
    if (i < n && x[i] > 0.9f)
        found[0] = 1;
}
