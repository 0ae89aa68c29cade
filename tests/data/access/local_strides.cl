// Local words four apart, one word for all, and bytes that share words.
// global=2048 local=256
kernel void local_strides(global const float *x, global float *y)
{
    local float words[1024];
    local uchar bytes[256];
    int l = get_local_id(0);
    words[4 * l] = x[get_global_id(0)];
    bytes[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    y[get_global_id(0)] = words[4 * (255 - l)] + words[4 * (l / 64)] + bytes[(l * 5) % 256];
}
