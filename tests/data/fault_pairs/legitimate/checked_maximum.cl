// The plain read only saves an atomic.
kernel void run(global const int *x, volatile global int *largest, int n)
{
    int i = get_global_id(0);
    if (i < n && x[i] > largest[0])
        atomic_max(largest, x[i]);
}
