// One time step for each launch, with four neurons in each work-item.
// The buffers are rounded up to a multiple of four, and the spare neurons are never shown.
typedef float4 real;
#include "hh_model.h"

kernel void hh_step4(global float4 *V, global float4 *n, global float4 *m, global float4 *h,
                     global const float4 *current, float dt, int count)
{
    int i = get_global_id(0);
    if (i >= count)   // count is in vectors, not neurons
        return;

    Neuron four = {V[i], n[i], m[i], h[i]};
    four = advance(four, current[i], dt);

    V[i] = four.v;
    n[i] = four.n;
    m[i] = four.m;
    h[i] = four.h;
}
