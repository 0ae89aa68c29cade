// How many of each work-group's items are above a half.
kernel void run(global const float *x, global int *counts, int n)
{
    local int above;
    int i = get_global_id(0);
    if (i < n && x[i] > 0.5f)
        atomic_inc(&above);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        counts[get_group_id(0)] = above;
}
