kernel void gather(global const float *table, global const int *indices, global float *y, int n)
{
    int i = get_global_id(0);
    if (i < n)
        y[i] = table[indices[i]];
}

kernel void scatter(global const int *places, global int *y, int n)
{
    int i = get_global_id(0);
    if (i < n)
        y[places[i]] = i;
}

kernel void histogram(global const uchar *pixels, global uint *bins, int n)
{
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&bins[pixels[i]]);
}

kernel void window(global const float *x, global float *y, int taps, int n)
{
    int i = get_global_id(0);
    float sum = 0.0f;
    if (i >= n)
        return;
    for (int k = 0; k < taps; k++)
        sum += x[i + k];
    y[i] = sum;
}
