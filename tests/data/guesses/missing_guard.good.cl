// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void interleave(global const float *in, global float *out, int filters)
{
    int i = get_global_id(0);
    if (i >= filters) return;
    for (int t = 0; t < 9; t++)
        out[t * filters + i] = in[i * 9 + t];
}
