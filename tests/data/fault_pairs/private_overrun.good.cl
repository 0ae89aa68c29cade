// A cubic, by Horner's rule.
kernel void run(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float terms[4] = {1.0f, x[i], 0.5f, 0.25f}, sum = 0.0f;
    for (int k = 3; k >= 0; k--)
        sum = sum * x[i] + terms[k];
    y[i] = sum;
}
