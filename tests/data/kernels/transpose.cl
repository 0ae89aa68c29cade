// The work-group must be as large as the tile.
kernel void transpose(global const float *in, global float *out, int width, int height)
{
    local float tile[TILE][TILE + 1];
    int lx = get_local_id(0), ly = get_local_id(1);
    int x = get_group_id(0) * TILE + lx, y = get_group_id(1) * TILE + ly;

    tile[ly][lx] = x < width && y < height ? in[y * width + x] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x < width && y < height)
        out[x * height + y] = tile[ly][lx];
}
