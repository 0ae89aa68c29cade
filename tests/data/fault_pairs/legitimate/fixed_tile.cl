// Written for work-groups of 64 at most.
kernel void run(global const float *x, global float *y, int n)
{
    local float tile[64];
    int i = get_global_id(0), l = get_local_id(0);
    tile[l] = i < n ? x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n)
        y[i] = tile[get_local_size(0) - 1 - l];
}
