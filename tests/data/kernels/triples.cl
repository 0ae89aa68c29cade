// Points are packed as x, y, z. There is no count, so the range must not be padded.
kernel void radius(global const float *points, global float *radii)
{
    int i = get_global_id(0);
    global const float *p = points + 3 * i;
    radii[i] = p[0] * p[0] + p[1] * p[1] + p[2] * p[2];
}
