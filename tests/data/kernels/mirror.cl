kernel void mirror(read_only image2d_t source, write_only image2d_t target, sampler_t sampler)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(target, at, read_imagef(source, sampler, (int2)(get_image_width(source) - 1 - at.x, at.y)));
}
