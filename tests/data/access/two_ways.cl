// Lanes part at a branch, and each way has a store of its own.
// global=4096 local=256
kernel void two_ways(global const float *x, global float *y, global int *z)
{
    int i = get_global_id(0);
    float v = x[i];
    if (i % 3 == 0)
        y[2 * i] = v;
    else if (i % 64 < 40)
        z[i] = (int)v;
}
