// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
R"(
kernel void halve(global float *level, int n)
{
    int i = get_global_id(0);
    if (i < n) level[i] *= 0.5f;
}
)"
