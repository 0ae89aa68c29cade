// The largest of each item and the three before it.
kernel void run(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float best = -INFINITY;
    for (int k = max(i - 3, 0); k <= i; k++)
        if (x[k] > best)
            best = x[k];
    y[i] = best;
}
