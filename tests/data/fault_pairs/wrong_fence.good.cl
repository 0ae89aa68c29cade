// Squares, then differences within each work-group, passed through global memory.
kernel void run(global const float *x, global float *squares, global float *y, int n)
{
    int i = get_global_id(0);
    if (i < n)
        squares[i] = x[i] * x[i];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (i < n)
        y[i] = get_local_id(0) > 0 ? squares[i] - squares[i - 1] : 0.0f;
}
