// Halves a signal.
kernel void run(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i > n)
        return;
    y[i] = 0.5f * x[i];
}
