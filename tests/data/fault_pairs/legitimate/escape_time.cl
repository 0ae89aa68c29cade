// Integer output, with thresholds that a fused multiply-add can tip.
kernel void run(global int *turns, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), k = 0;
    if (x >= width || y >= height)
        return;
    float2 c = (float2)(3.0f * x / width - 2.0f, 2.0f * y / height - 1.0f), z = 0.0f;
    for (; k < 200 && z.x * z.x + z.y * z.y < 4.0f; k++)
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
    turns[y * width + x] = k;
}
