// Three-point smoothing within each work-group.
kernel void run(global const float *x, global float *y, local float *tile, int n)
{
    int i = get_global_id(0), l = get_local_id(0);
    tile[l] = i < n ? x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n)
        y[i] = 0.5f * (tile[l] + tile[max(l - 1, 0)]);
}
