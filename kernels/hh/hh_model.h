// The Hodgkin-Huxley neuron, in the 1952 convention: rest is 0 mV and C is 1 uF/cm2.
// Define `real` as float or float4 before including this file.

#define G_K  36.0f    // conductances, mS/cm2
#define G_NA 120.0f
#define G_L  0.3f
#define E_K  -12.0f   // reversal potentials, mV
#define E_NA 115.0f
#define E_L  10.613f

typedef struct { real v, n, m, h; } Neuron;

// x / (e^x - 1) is 0/0 at V = 10 and V = 25, and loses digits nearby. Its series has neither fault.
real x_over_expm1(real x)
{
    real series = 1.0f - 0.5f * x + x * x * (1.0f / 12.0f - x * x * (1.0f / 720.0f));
    return select(x / (exp(x) - 1.0f), series, isless(fabs(x), (real)0.25f));
}

real gate(real open, real alpha, real beta, float dt)
{
    return open + dt * (alpha * (1.0f - open) - beta * open);
}

// One forward Euler step. V advances with the old gates: the new ones would put spikes up to 0.85 ms off.
Neuron advance(Neuron old, real current, float dt)
{
    real v = old.v;
    real potassium = G_K * old.n * old.n * old.n * old.n * (v - E_K);
    real sodium = G_NA * old.m * old.m * old.m * old.h * (v - E_NA);
    real leak = G_L * (v - E_L);

    Neuron next;
    next.v = v + dt * (current - potassium - sodium - leak);
    next.n = gate(old.n, 0.1f * x_over_expm1((10.0f - v) / 10.0f), 0.125f * exp(-v / 80.0f), dt);
    next.m = gate(old.m, x_over_expm1((25.0f - v) / 10.0f), 4.0f * exp(-v / 18.0f), dt);
    next.h = gate(old.h, 0.07f * exp(-v / 20.0f), 1.0f / (exp((30.0f - v) / 10.0f) + 1.0f), dt);
    return next;
}
