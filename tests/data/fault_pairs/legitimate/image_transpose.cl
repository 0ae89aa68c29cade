// The output is h by w, which a guess of w by h gets right only for a square.
kernel void transpose(read_only image2d_t in, write_only image2d_t out, int w, int h)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h)
        return;
    write_imagef(out, (int2)(y, x), read_imagef(in, (int2)(x, y)));
}
