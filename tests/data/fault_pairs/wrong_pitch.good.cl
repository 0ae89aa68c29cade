__kernel void luma(__global const uchar4 *rgba, __global float *grey, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    float4 p = convert_float4(rgba[y * width + x]);
    grey[y * width + x] = 0.299f * p.x + 0.587f * p.y + 0.114f * p.z;
}
