// First difference of a signal.
kernel void run(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i < n)
        y[i] = x[i] - x[max(i - 1, 0)];
}
