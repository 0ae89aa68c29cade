// The step of hh_model.h, rearranged to take the fewest instructions.
// The rates need exp(-V/k) for k = 10, 18, 20 and 80, and those are all powers of one another.
#pragma OPENCL FP_CONTRACT ON
#define INLINE static inline __attribute__((always_inline))

typedef struct { real v, n, m, h; } Neuron;
typedef struct { real by10, by18, by20, by80; } Decays;   // byK is exp(-V/K)

#if NATIVE
// A GPU has hardware for 2^x and 1/x, but far less of it than for multiplying: use it sparingly.
#if LANES == 1 && (defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll))
// NVIDIA wraps its native_ functions in extra instructions for denormal numbers, whatever the
// build options say. No rate is ever that small, so ask for the bare instructions.
INLINE float quick_exp2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
INLINE float quick_recip(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#else
#define quick_exp2 native_exp2
#define quick_recip native_recip
#endif
#define DIVIDE(a, b) ((a) * quick_recip(b))
#define NEAR_ZERO(x) (fabs(x) < 0.15f)

INLINE void find_decays(Decays *e, real v, bool careful)
{
    e->by18 = quick_exp2(v * (-M_LOG2E_F / 18.0f));
    e->by80 = quick_exp2(v * (-M_LOG2E_F / 80.0f));
    real by40 = e->by80 * e->by80;
    e->by20 = by40 * by40;
    e->by10 = e->by20 * e->by20;
}
#else
// A CPU has no such hardware. But 720 is a multiple of every k, and exp(-V/720) is so flat
// that a quartic gives it to float precision from -40 to 140 mV.
#define DIVIDE(a, b) ((a) / (b))
// PoCL calls even fabs as a function, and saves every register to do it. So the loop uses operators only.
#define NEAR_ZERO(x) (AS_MASK((x) * (x) - 0.15f * 0.15f) < 0)

INLINE void find_decays(Decays *e, real v, bool careful)
{
    real u = careful ? exp(v * (-1.0f / 720.0f))
                     : 1.0f + v * (-1.3888899e-3f + v * (9.6451561e-7f + v * (-4.4590381e-10f + v * 1.4464757e-13f)));
    real u2 = u * u, u4 = u2 * u2;
    e->by80 = u4 * u4 * u;
    real by40 = e->by80 * e->by80;
    e->by20 = by40 * by40;
    e->by18 = e->by20 * u4;
    e->by10 = e->by20 * e->by20;
}
#endif

// Sets the sign bit of each lane whose voltage is outside the quartic's range.
INLINE mask beyond_quick_exp(real v)
{
    return AS_MASK(v + 40.0f) | AS_MASK(140.0f - v);
}

// x / (e^x - 1) is 0/0 at x = 0 and loses digits nearby, where its series takes over.
// Both are worked out before one is chosen, which costs less than a branch.
INLINE real x_over_expm1(real x, real expm1_x)
{
    real series = 1.0f + x * (-0.5f + x * (1.0f / 12.0f));
    real quotient = DIVIDE(x, expm1_x);
    return NEAR_ZERO(x) ? series : quotient;
}

// The part of a step in V that never changes: the input, and the leak's pull towards 10.613 mV.
INLINE real drive_of(real current, float dt)
{
    return dt * (current + 0.3f * 10.613f);
}

// Factors of dt are folded into the constants, which the compiler works out once, before the loop.
INLINE void advance(Neuron *neuron, real drive, float dt, bool careful)
{
    real v = neuron->v, n = neuron->n, m = neuron->m, h = neuron->h;
    Decays e;
    find_decays(&e, v, careful);

    real alpha_n = x_over_expm1(1.0f - 0.1f * v, 2.718281828f * e.by10 - 1.0f);   // e^1
    real alpha_m = x_over_expm1(2.5f - 0.1f * v, 12.18249396f * e.by10 - 1.0f);   // e^2.5
    real closing_h = DIVIDE(h, 20.08553692f * e.by10 + 1.0f);                     // e^3

    real change = drive - (0.3f * dt) * v;
    change -= (n * n) * (n * n) * ((36.0f * dt) * v + (36.0f * 12.0f * dt));
    change -= (m * m) * (m * h) * ((120.0f * dt) * v - (120.0f * 115.0f * dt));

    neuron->v = v + change;
    neuron->n = n + (0.1f * dt) * (alpha_n - n * (1.25f * e.by80 + alpha_n));
    neuron->m = m + dt * (alpha_m - m * (4.0f * e.by18 + alpha_m));
    neuron->h = h + dt * (e.by20 * (0.07f - 0.07f * h) - closing_h);
}
