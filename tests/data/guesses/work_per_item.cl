// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void wander(global float *ends, int draws)
{
    float at = get_global_id(0);
    for (int d = 0; d < draws; d++) at = 1.0f + 1.0f / (at + 1.0f);
    ends[get_global_id(0)] = at;
}
