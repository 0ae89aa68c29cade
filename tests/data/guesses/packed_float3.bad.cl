// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void radius(global const float3 *p, global float *r, int n)
{
    int i = get_global_id(0);
    if (i < n) r[i] = length(p[i]);
}
