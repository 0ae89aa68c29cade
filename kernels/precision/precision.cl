// Six operations, to be compared with float64 in ULPs (units in the last place). Built three ways:
//   strict      OpenCL bounds the error: 0.5 ULP for a product, 2.5 to 4 for the others.
//   fast-math   -cl-fast-relaxed-math lets the compiler trade accuracy for speed.
//   native      native_exp and its kin use what the hardware has, and promise no accuracy at all.
#ifdef NATIVE
#define MATH(name) native_##name
#define DIVIDE(a, b) native_divide(a, b)
#else
#define MATH(name) name
#define DIVIDE(a, b) ((a) / (b))
#endif

kernel void precision(global const float *x, global float *sines, global float *exponentials,
                      global float *logarithms, global float *roots, global float *quotients,
                      global float *squares, int count)
{
    int i = get_global_id(0);
    if (i >= count)
        return;

    float value = x[i];
    sines[i] = MATH(sin)(value);
    exponentials[i] = MATH(exp)(value);
    logarithms[i] = MATH(log)(value);
    roots[i] = MATH(sqrt)(value);
    quotients[i] = DIVIDE(3.0f, value);
    squares[i] = value * value;
}
