// One time step for each launch. The host launches it again and again, and reads the state back each time.
typedef float real;
#include "hh_model.h"

kernel void hh_step(global float *V, global float *n, global float *m, global float *h,
                    global const float *current, float dt, int count)
{
    int i = get_global_id(0);
    if (i >= count)   // the global size is padded to a whole number of work-groups
        return;

    Neuron neuron = {V[i], n[i], m[i], h[i]};
    neuron = advance(neuron, current[i], dt);

    V[i] = neuron.v;
    n[i] = neuron.n;
    m[i] = neuron.m;
    h[i] = neuron.h;
}
