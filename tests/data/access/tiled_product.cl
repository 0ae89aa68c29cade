// A matrix product through tiles of 16 by 16.
// global=64,64 local=16,16
kernel void tiled_product(global const float *x, global const float *w, global float *y)
{
    local float left[16][17], right[16][17];
    int c = get_local_id(0), r = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < 64; start += 16) {
        left[r][c] = x[row * 64 + start + c];
        right[r][c] = w[(start + r) * 64 + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll 1
        for (int k = 0; k < 16; k++)
            sum += left[r][k] * right[k][c];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    y[row * 64 + col] = sum;
}
