// One step moves every value along by one place.
kernel void shift_right(global const int *now, global int *next, int n)
{
    int i = get_global_id(0);
    if (i < n)
        next[i] = now[(i + n - 1) % n];
}
