// The step of hh_model.h, rearranged to take the fewest instructions.
// The rates need exp(-V/k) for k = 10, 18, 20 and 80, and those are all powers of one another.
#pragma OPENCL FP_CONTRACT ON
#define INLINE static inline __attribute__((always_inline))

typedef struct { real v, n, m, h; } Neuron;
typedef struct { real by10, by18, by20, by80; } Decays;   // byK is exp(-V/K)

#if NATIVE
// A GPU has hardware for 2^x and 1/x, but an eighth as much as for multiplying: use it sparingly.
#define DIVIDE(a, b) ((a) * native_recip(b))

INLINE Decays decays(real v)
{
    Decays e;
    e.by18 = native_exp2(v * (-M_LOG2E_F / 18.0f));
    e.by80 = native_exp2(v * (-M_LOG2E_F / 80.0f));
    real by40 = e.by80 * e.by80;
    e.by20 = by40 * by40;
    e.by10 = e.by20 * e.by20;
    return e;
}
#else
// A CPU has no such hardware. But 720 is a multiple of every k, and exp(-V/720) is so flat
// that a quartic gives it to float precision from -40 to 140 mV.
#define DIVIDE(a, b) ((a) / (b))
#if LANES == 1
#define ANY(condition) (condition)
#else
#define ANY(condition) any(condition)
#endif

INLINE Decays decays(real v)
{
    real u = 1.0f + v * (-1.38888985e-03f + v * (9.64515607e-07f + v * (-4.45903814e-10f + v * 1.44647572e-13f)));
    if (ANY(fabs(v - 50.0f) > 90.0f))   // only a violent start gets here
        u = exp(v * (-1.0f / 720.0f));

    Decays e;
    real u2 = u * u, u4 = u2 * u2;
    e.by80 = u4 * u4 * u;
    real by40 = e.by80 * e.by80;
    e.by20 = by40 * by40;
    e.by18 = e.by20 * u4;
    e.by10 = e.by20 * e.by20;
    return e;
}
#endif

// scale * x / (e^x - 1). It is 0/0 at x = 0 and loses digits nearby, where its series takes over.
INLINE real x_over_expm1(real x, real expm1_x, float scale)
{
    real series = scale + x * (-0.5f * scale + x * (scale / 12.0f));
    return fabs(x) < 0.15f ? series : DIVIDE(scale * x, expm1_x);
}

// The part of a step in V that never changes: the input, and the leak's pull towards 10.613 mV.
INLINE real drive_of(real current, float dt)
{
    return dt * (current + 0.3f * 10.613f);
}

// Factors of dt are folded into the constants, which the compiler works out once, before the loop.
INLINE Neuron advance(Neuron old, real drive, float dt)
{
    real v = old.v, n = old.n, m = old.m, h = old.h;
    Decays e = decays(v);

    real alpha_n = x_over_expm1(1.0f - 0.1f * v, 2.718281828f * e.by10 - 1.0f, 1.0f);   // e^1
    real alpha_m = x_over_expm1(2.5f - 0.1f * v, 12.18249396f * e.by10 - 1.0f, 1.0f);   // e^2.5
    real closing_h = DIVIDE(h, 20.08553692f * e.by10 + 1.0f);                           // e^3

    real change = drive - (0.3f * dt) * v;
    change -= (n * n) * (n * n) * ((36.0f * dt) * v + (36.0f * 12.0f * dt));
    change -= (m * m) * (m * h) * ((120.0f * dt) * v - (120.0f * 115.0f * dt));

    Neuron next;
    next.v = v + change;
    next.n = n + (0.1f * dt) * (alpha_n - n * (1.25f * e.by80 + alpha_n));
    next.m = m + dt * (alpha_m - m * (4.0f * e.by18 + alpha_m));
    next.h = h + dt * (e.by20 * (0.07f - 0.07f * h) - closing_h);
    return next;
}
