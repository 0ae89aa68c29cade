// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void add_rows(global const float *table, global float *totals, int n)
{
    int r = get_global_id(0);
    if (r < n)
        for (int c = 0; c < n; c++) totals[r] += table[r * n + c];
}
