// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void apply(global const Trim *trims, global float *level, int n)
{
    int i = get_global_id(0);
    if (i < n) level[i] = trimmed(trims[i], level[i]);
}
