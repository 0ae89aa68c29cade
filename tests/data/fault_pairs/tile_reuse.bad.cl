// Each item's summed distance to all others, a tile at a time.
kernel void run(global const float *x, global float *y, local float *tile, int n)
{
    int i = get_global_id(0), l = get_local_id(0), width = get_local_size(0);
    float mine = i < n ? x[i] : 0.0f, sum = 0.0f;
    for (int first = 0; first < n; first += width) {
        tile[l] = first + l < n ? x[first + l] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < min(width, n - first); k++)
            sum += fabs(tile[k] - mine);
    }
    if (i < n)
        y[i] = sum;
}
