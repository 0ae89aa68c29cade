kernel void decay(global const float *start, global float *history, float rate, int n, int steps)
{
    int item = get_global_id(0);
    if (item >= n)
        return;
    float v = start[item];
    for (int step = 0; step < steps; step++) {
        v *= rate;
        history[step * n + item] = v;
    }
}
