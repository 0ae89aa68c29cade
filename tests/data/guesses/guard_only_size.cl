// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
#define INSIDE(v, first, last) ((v) >= (first) && (v) <= (last))
kernel void negate(global const float *a, global float *b, int wide, int tall)
{
    int x = get_group_id(0) * 8 + get_local_id(0), y = get_group_id(1) * 8 + get_local_id(1);
    if (INSIDE(y, 0, tall - 1) && INSIDE(x, 0, wide - 1)) b[y * wide + x] = -a[y * wide + x];
}
