// The same neurons as hh_loop.cl, as fast as each kind of device allows. Three changes do it:
//
// 1. Fewer exponentials. All six rates follow from one or two (see hh_tuned_model.h).
// 2. Several neurons in each work-item: PACKS vectors of LANES. That fills a CPU's SIMD registers,
//    and gives any processor independent work while it waits for a result.
// 3. History only for the neurons that will be looked at. `order` puts those first, so that they
//    fill whole vectors. The others take the same steps, and store only their last state.
//
// The manifest sets LANES, PACKS and NATIVE from the device's properties.
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#if LANES == 1
typedef float real;
#else
typedef JOIN(float, LANES) real;
#endif
#include "hh_tuned_model.h"

#define EACH_PACK _Pragma("unroll") for (int p = 0; p < PACKS; p++)

static real currents_of(global const float *current, global const int *order)
{
    union { real pack; float lane[LANES]; } input;
    for (int lane = 0; lane < LANES; lane++)
        input.lane[lane] = current[order[lane]];
    return input.pack;
}

// Every length is a whole number of work-items' worth, and is counted in vectors.
kernel void hh_tuned(global real *V, global real *n, global real *m, global real *h,
                     global const float *current, global const int *order,
                     float dt, int packs, int recorded_packs, int steps,
                     global real *V_history, global real *n_history,
                     global real *m_history, global real *h_history)
{
    int first = get_global_id(0) * PACKS;
    if (first >= packs)
        return;

    Neuron neuron[PACKS];
    real drive[PACKS];
    EACH_PACK {
        int i = first + p;
        neuron[p] = (Neuron){V[i], n[i], m[i], h[i]};
        drive[p] = drive_of(currents_of(current, order + (size_t)i * LANES), dt);
    }

    if (first < recorded_packs) {
        int at = first;
        for (int step = 0; step < steps; step++, at += recorded_packs) {
            EACH_PACK {
                neuron[p] = advance(neuron[p], drive[p], dt);
                V_history[at + p] = neuron[p].v;
                n_history[at + p] = neuron[p].n;
                m_history[at + p] = neuron[p].m;
                h_history[at + p] = neuron[p].h;
            }
        }
    } else {
        for (int step = 0; step < steps; step++)
            EACH_PACK neuron[p] = advance(neuron[p], drive[p], dt);
    }

    // The next chunk starts from here.
    EACH_PACK {
        V[first + p] = neuron[p].v;
        n[first + p] = neuron[p].n;
        m[first + p] = neuron[p].m;
        h[first + p] = neuron[p].h;
    }
}
