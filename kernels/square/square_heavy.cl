// Squares x, then sums its powers: 1 + x^2 + x^4 + ... Every work-item takes the same long time,
// so a launch lasts as many rounds as it takes to get through its work-groups.
// Time against items is then a staircase, and each stair is as wide as the groups that run at once.
kernel void square_heavy(global const float *x, global float *y, int terms, int count)
{
    int i = get_global_id(0);
    if (i >= count)
        return;

    float square = x[i] * x[i];
    float sum = 0.0f;
    for (int term = 0; term < terms; term++)
        sum = sum * square + 1.0f;   // Horner's rule: each term waits for the one before
    y[i] = sum;
}
