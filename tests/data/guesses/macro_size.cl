// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void brightness(global const float *planes, global float *grey)
{
    size_t i = get_global_id(0);
    grey[i] = planes[i] + planes[PLANE + i] + planes[2 * PLANE + i];
}
