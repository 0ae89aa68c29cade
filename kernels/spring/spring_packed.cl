// The springs of spring_scalar.cl, packed by hand: sixteen to a work-item, in one float16.
// That fills a CPU's SIMD lanes whatever the work-group size. A GPU's lanes were already full,
// and it now has a sixteenth as many work-items to spread over them.
kernel void spring_packed(global const float16 *stiffness, global float16 *position,
                          float dt, float damping, int ticks, int packs)
{
    int i = get_global_id(0);
    if (i >= packs)
        return;

    float16 pull = stiffness[i] * dt;
    float keep = 1.0f - damping * dt;
    float16 x = 1.0f, v = 0.0f;
    for (int tick = 0; tick < ticks; tick++) {
        v = keep * v - pull * x;
        x += dt * v;
    }
    position[i] = x;
}
