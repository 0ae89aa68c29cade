// C = A B for square matrices of side N. A group of GX x GY work-items makes one block of C, and
// each work-item WX x WY elements of it, from tiles that are DEPTH deep in local memory.
#define WIDE (GX * WX)
#define TALL (GY * WY)
// A work-item's elements are either side by side, or a whole group apart.
#define COLUMN(w) (APART ? x + (w) * GX : x * WX + (w))
#define ROW(w) (APART ? y + (w) * GY : y * WY + (w))

kernel __attribute__((reqd_work_group_size(GX, GY, 1)))
void matmul(global const float *A, global const float *B, global float *C, int N)
{
    local float left[TALL][DEPTH + PAD], right[DEPTH][WIDE];
    int x = get_local_id(0), y = get_local_id(1), me = y * GX + x;
    int column = get_group_id(0) * WIDE, row = get_group_id(1) * TALL;
    float sums[WY][WX] = {{0}};

    for (int start = 0; start < N; start += DEPTH) {
        for (int at = me; at < TALL * DEPTH; at += GX * GY)
            left[at / DEPTH][at % DEPTH] = A[(row + at / DEPTH) * N + start + at % DEPTH];
        for (int at = me; at < DEPTH * WIDE; at += GX * GY)
            right[at / WIDE][at % WIDE] = B[(start + at / WIDE) * N + column + at % WIDE];
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll 4
        for (int k = 0; k < DEPTH; k++)
            for (int j = 0; j < WY; j++)
                for (int i = 0; i < WX; i++)
                    sums[j][i] += left[ROW(j)][k] * right[k][COLUMN(i)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int j = 0; j < WY; j++)
        for (int i = 0; i < WX; i++)
            C[(row + ROW(j)) * N + column + COLUMN(i)] = sums[j][i];
}
