// The logistic map: any change in rounding grows until the values have nothing in common.
kernel void run(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float v = x[i];
    for (int k = 0; k < 100; k++)
        v = 0.97f * native_sin(3.14159f * v);
    y[i] = v;
}
