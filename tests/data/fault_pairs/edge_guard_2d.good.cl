// Inverts an image.
kernel void run(global const float *in, global float *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    out[y * width + x] = 1.0f - in[y * width + x];
}
