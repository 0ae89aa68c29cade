// The gather of gather.cl, with the table in an image, WIDTH entries to a row.
// A GPU reads images through its texture cache. A CPU has none, and does the addressing in software.
constant sampler_t EXACT = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

float entry(read_only image2d_t table, uint at)
{
    return read_imagef(table, EXACT, (int2)(at % WIDTH, at / WIDTH)).x;
}

kernel void gather_image(read_only image2d_t table, global const uint *index, global float *out, uint count)
{
    size_t quad = get_global_id(0);
    if (quad < count / 4) {
        uint4 at = ((global const uint4 *)index)[quad];
        ((global float4 *)out)[quad] =
            (float4)(entry(table, at.x), entry(table, at.y), entry(table, at.z), entry(table, at.w));
    } else {
        for (size_t i = 4 * quad; i < count; i++)   // the last one to three
            out[i] = entry(table, index[i]);
    }
}
