// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void rows4(global const float *a, global const float *v, global float *y, int rows)
{
    int first = get_global_id(0) * 4;
    if (first >= rows) return;
    for (int r = first; r < min(first + 4, rows); r++) {
        float s = 0.0f;
        for (int k = 0; k < 8; k++) s += a[r * 8 + k] * v[k];
        y[r] = s;
    }
}
