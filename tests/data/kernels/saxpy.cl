// Updates y in place.
__kernel void saxpy(const float a,             // the scale, (with a bracket
                    __global const float *x,   /* read, never written */
                    __global float *restrict y,
                    const unsigned int n)
{
    const size_t i = get_global_id(0);
    if (i < n)
        y[i] += a * x[i];
}
