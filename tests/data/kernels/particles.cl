typedef struct {
    float3 position;
    char kind;
    float charge[2];
} Particle;

struct Field { float strength; int sign; };

kernel void push(global const Particle *particles, global float3 *moved, float3 wind, struct Field field, int n)
{
    int i = get_global_id(0);
    if (i < n)
        moved[i] = particles[i].position + wind * (field.strength * field.sign * particles[i].charge[1]);
}
