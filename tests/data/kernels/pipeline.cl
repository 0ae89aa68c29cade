kernel void square(global const float *x, global float *squares, int n)
{
    int i = get_global_id(0);
    if (i < n)
        squares[i] = x[i] * x[i];
}

kernel void add_pairs(global const float *squares, global float *y, float bias)
{
    int i = get_global_id(0);
    y[i] = squares[2 * i] + squares[2 * i + 1] + bias;
}
