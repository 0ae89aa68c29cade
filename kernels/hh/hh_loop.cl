// The time loop is inside the kernel, so one launch does many steps.
// Every step's state goes to a flat history, [step * count + item], which is sized at run time.
// The host runs the kernel in chunks of steps, so that any number of steps fits in memory.
typedef float real;
#include "hh_model.h"

kernel void hh_loop(global float *V, global float *n, global float *m, global float *h,
                    global const float *current, float dt, int count, int steps,
                    global float *V_history, global float *n_history,
                    global float *m_history, global float *h_history)
{
    int i = get_global_id(0);
    if (i >= count)
        return;

    Neuron neuron = {V[i], n[i], m[i], h[i]};
    float input = current[i];

    for (int step = 0; step < steps; step++) {
        neuron = advance(neuron, input, dt);

        size_t at = (size_t)step * count + i;   // neighbours write to neighbouring addresses
        V_history[at] = neuron.v;
        n_history[at] = neuron.n;
        m_history[at] = neuron.m;
        h_history[at] = neuron.h;
    }

    // The next chunk starts from here.
    V[i] = neuron.v;
    n[i] = neuron.n;
    m[i] = neuron.m;
    h[i] = neuron.h;
}
