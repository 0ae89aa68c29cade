// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void pile(global const int *depths, global const int *picks, global const float *weights, global float *load, int n)
{
    int site = get_global_id(0);
    if (site >= n) return;
    float w = 0;
    for (int layer = 0; layer < depths[site]; layer++) w += weights[picks[layer * n + site]];
    load[site] = w;
}
