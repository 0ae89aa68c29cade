// A warp covers four short rows, and the border returns early.
// global=64,64 local=8,8
kernel void narrow_stencil(global const float *x, global float *y)
{
    int c = get_global_id(0), r = get_global_id(1), at = r * 64 + c;
    if (c == 0 || r == 0 || c == 63 || r == 63)
        return;
    y[at] = x[at - 1] + x[at + 1] + x[at - 64] + x[at + 64];
}
