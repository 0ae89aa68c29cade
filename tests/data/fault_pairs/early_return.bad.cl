// Three-point smoothing within each work-group.
kernel void run(global const float *x, global float *y, local float *tile, int n)
{
    int i = get_global_id(0), l = get_local_id(0);
    if (i >= n)
        return;
    tile[l] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = 0.5f * (tile[l] + tile[max(l - 1, 0)]);
}
