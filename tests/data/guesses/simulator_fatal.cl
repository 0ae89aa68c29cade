// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void turn(global const float *angle, global float *along)
{
    size_t i = get_global_id(0);
    float3 across;
    float3 up = sincos((float3)(angle[i], 1, 2), &across);
    along[i] = dot(up, across);
}
