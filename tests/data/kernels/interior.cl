// The first and last elements are rightly left unwritten.
kernel void curvature(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i > 0 && i < n - 1)
        y[i] = x[i - 1] - 2.0f * x[i] + x[i + 1];
}
