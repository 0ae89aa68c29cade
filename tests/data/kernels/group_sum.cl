kernel void group_sum(global const int *x, global int *sums, local int *scratch, int n)
{
    int i = get_global_id(0), l = get_local_id(0);
    scratch[l] = i < n ? x[i] : 0;
    for (int half_size = get_local_size(0) / 2; half_size > 0; half_size >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < half_size)
            scratch[l] += scratch[l + half_size];
    }
    if (l == 0)
        sums[get_group_id(0)] = scratch[0];
}
