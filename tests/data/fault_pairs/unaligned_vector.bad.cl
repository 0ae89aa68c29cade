// The sum of four neighbours.
kernel void run(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    int first = min(i, n - 4);
    float4 four = *(global const float4 *)(x + first);
    y[i] = four.x + four.y + four.z + four.w;
}
