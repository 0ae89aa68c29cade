// Eight and sixteen bytes for each lane, in local memory.
// global=2048 local=256
kernel void local_wide(global const float4 *x, global float4 *y, global long *z)
{
    local float4 quads[256];
    local long pairs[512];
    int l = get_local_id(0), i = get_global_id(0);
    quads[l] = x[i];
    pairs[2 * l] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = quads[255 - l];
    z[i] = pairs[2 * (l ^ 1)];
}
