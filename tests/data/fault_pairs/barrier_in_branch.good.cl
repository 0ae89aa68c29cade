// The sum of each work-group's items.
kernel void run(global const float *x, global float *sums, local float *part, int n)
{
    int i = get_global_id(0), l = get_local_id(0);
    part[l] = i < n ? x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        if (l < reach) {
            part[l] += part[l + reach];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (l == 0)
        sums[get_group_id(0)] = part[0];
}
