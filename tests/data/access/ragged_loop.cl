// Lanes leave a loop at different turns.
// global=2048 local=128
kernel void ragged_loop(global const float *x, global float *y)
{
    int i = get_global_id(0);
    float sum = 0;
    #pragma unroll 1
    for (int k = 0; k < i % 7 + i / 512; k++)
        sum += x[k * 2048 + i];
    y[i] = sum;
}
