// Groups of 48 leave every second warp half empty, and out of line.
// global=4800 local=48
kernel void partial_warps(global const short *x, global short *y)
{
    int i = get_global_id(0);
    if (i < 4790)
        y[i + 3] = x[3 * i];
}
