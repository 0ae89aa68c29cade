// Sixteen bytes for each lane.
// global=4096 local=256
kernel void wide_copy(global const float4 *x, global float4 *y)
{
    int i = get_global_id(0);
    y[i] = x[i];
}
