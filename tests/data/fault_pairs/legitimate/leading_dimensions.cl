// lda and ldb are guessed to equal one side, which is enough only in a square.
kernel void transpose(global const float *a, global float *b, int m, int n, int lda, int ldb)
{
    int i = get_global_id(0), j = get_global_id(1);
    if (i < m && j < n)
        b[j + i * ldb] = a[i + j * lda];
}
