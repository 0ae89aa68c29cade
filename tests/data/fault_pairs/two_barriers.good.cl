#define TS 8
__kernel void matmul(const int M, const int N, const int K, __global const float *A, __global const float *B, __global float *C)
{
    __local float As[TS][TS], Bs[TS][TS];
    int lc = get_local_id(0), lr = get_local_id(1);
    int col = get_global_id(0), row = get_global_id(1);

    float acc = 0.0f;
    for (int t = 0; t < (K + TS - 1) / TS; t++) {
        As[lr][lc] = (row < M && t * TS + lc < K) ? A[row * K + t * TS + lc] : 0.0f;
        Bs[lr][lc] = (col < N && t * TS + lr < K) ? B[(t * TS + lr) * N + col] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TS; k++)
            acc += As[lr][k] * Bs[k][lc];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < M && col < N)
        C[row * N + col] = acc;
}
