// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void slope(global const float *land, global float *tilt, int w, int h)
{
    int col = get_global_id(0) + 1, row = get_global_id(1) + 1;
    if (col < w - 1)
        tilt[row * w + col] = land[(row + 1) * w + col] - land[(row - 1) * w + col];
}
