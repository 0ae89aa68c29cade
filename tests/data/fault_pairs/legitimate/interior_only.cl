// The edges are left to the host.
kernel void run(global const float *in, global float *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        out[at] = in[at - 1] + in[at + 1] + in[at - width] + in[at + width] - 4.0f * in[at];
}
