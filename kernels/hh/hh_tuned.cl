// The same neurons as hh_loop.cl, as fast as each kind of device allows. Three changes do it:
//
// 1. Fewer exponentials. All six rates follow from one or two (see hh_tuned_model.h).
// 2. On a CPU, several neurons in each work-item: PACKS vectors of LANES. That fills the SIMD
//    registers, and leaves independent work to do while a result is awaited.
// 3. History only for the neurons that will be looked at. `order` puts those first, so that they
//    fill whole vectors. The others take the same steps, and store only their last state.
//
// The manifest sets LANES, PACKS and NATIVE from the device's properties.
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#if LANES == 1
typedef float real;
typedef int mask;
#define AS_MASK as_int
#else
typedef JOIN(float, LANES) real;
typedef JOIN(int, LANES) mask;
#define AS_MASK JOIN(as_int, LANES)
#endif
#include "hh_tuned_model.h"

#define EACH_PACK _Pragma("unroll") for (int p = 0; p < PACKS; p++)
#if NATIVE
#define EACH_STEP _Pragma("unroll 4") for (int step = 0; step < steps; step++)
#else   // a CPU has too few registers to gain from unrolling
#define EACH_STEP for (int step = 0; step < steps; step++)
#endif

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

    // A CPU's quick exponential holds for the voltages of a living neuron. After a start violent
    // enough to leave them, this work-item takes the chunk again with the real one.
    _Pragma("unroll") for (int careful = NATIVE; careful <= 1; careful++) {
        Neuron neuron[PACKS];
        real drive[PACKS];
        mask strayed = 0;
        EACH_PACK {
            int i = first + p;
            neuron[p] = (Neuron){V[i], n[i], m[i], h[i]};
            drive[p] = drive_of(currents_of(current, order + (size_t)i * LANES), dt);
        }

        if (first < recorded_packs) {
            EACH_STEP
                EACH_PACK {
                    strayed |= beyond_quick_exp(neuron[p].v);
                    advance(&neuron[p], drive[p], dt, careful);
                    int at = step * recorded_packs + first + p;
                    V_history[at] = neuron[p].v;
                    n_history[at] = neuron[p].n;
                    m_history[at] = neuron[p].m;
                    h_history[at] = neuron[p].h;
                }
        } else {
            EACH_STEP
                EACH_PACK {
                    strayed |= beyond_quick_exp(neuron[p].v);
                    advance(&neuron[p], drive[p], dt, careful);
                }
        }

        if (careful || !any(strayed)) {
            EACH_PACK {   // the next chunk starts from here
                V[first + p] = neuron[p].v;
                n[first + p] = neuron[p].n;
                m[first + p] = neuron[p].m;
                h[first + p] = neuron[p].h;
            }
            return;
        }
    }
}
