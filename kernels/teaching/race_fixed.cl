// Counts how many items fall in each of 64 bins.
// Each work-group makes a histogram of its own, and the host would add them up.
#define BINS 64

kernel void histogram(global const int *x, global int *counts, int count)
{
    global int *bins = counts + get_group_id(0) * BINS;
    for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        bins[bin] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);

    int i = get_global_id(0);
    if (i < count)
        atomic_inc(&bins[x[i]]);   // reads, adds and writes as one step
}
