// Whole structs and vectors are copied, with their padding.
typedef struct { char tag; float3 at; } Point;

kernel void run(global const float *x, global Point *points, global float3 *unit, global float4 *parts, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    Point p;
    p.tag = 1;
    p.at = (float3)(x[i], 1.0f, 2.0f);
    points[i] = p;
    unit[i] = normalize(p.at);
    parts[i].x = x[i];
    parts[i].y = 1.0f;
    parts[i].zw = (float2)(2.0f, 3.0f);
}
