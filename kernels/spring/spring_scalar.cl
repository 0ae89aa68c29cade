// One damped spring for each work-item: much arithmetic, and almost no memory traffic.
// A GPU runs a group's work-items side by side, in lanes. A CPU runs them one after another,
// and leaves its SIMD lanes empty unless the compiler manages to merge neighbours.
kernel void spring_scalar(global const float *stiffness, global float *position,
                          float dt, float damping, int ticks, int count)
{
    int i = get_global_id(0);
    if (i >= count)
        return;

    float pull = stiffness[i] * dt, keep = 1.0f - damping * dt;
    float x = 1.0f, v = 0.0f;
    for (int tick = 0; tick < ticks; tick++) {
        v = keep * v - pull * x;
        x += dt * v;
    }
    position[i] = x;
}
